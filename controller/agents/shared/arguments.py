"""Small pieces of command-line handling that the agents share."""

from collections.abc import Mapping, Sequence

from ...model.config import Harness


def options_of(args: Sequence[str]) -> Sequence[str]:
    return args[: args.index("--")] if "--" in args else args


def option_value(args: Sequence[str], short: str, long: str) -> str | None:
    """The last value given to an option, in any of its four spellings."""
    value = None
    words = iter(options_of(args))
    for word in words:
        if word in (short, long):
            value = next(words, None)
        elif word.startswith(f"{long}="):
            value = word.partition("=")[2]
        elif word.startswith(short):
            value = word.removeprefix(short).removeprefix("=")
    return value


def valued(options: Mapping[str, object]) -> list[str]:
    """Each option that has a value, joined to it so that a leading dash or a variadic option can do no harm."""
    return [f"{option}={value}" for option, value in options.items() if value]


def with_prompt(args: Sequence[str], prompt: str | None) -> list[str]:
    if prompt is None:
        return list(args)
    return [*args, prompt] if "--" in args else [*args, "--", prompt]


def keys_set(harness: Harness, reasons: Mapping[str, str]) -> dict[str, str]:
    defaults = Harness(name=harness.name)
    return {key: reason for key, reason in reasons.items() if getattr(harness, key) != getattr(defaults, key)}
