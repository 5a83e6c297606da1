"""Small pieces of command-line handling that the agents share."""

import os
from collections.abc import Mapping, Sequence

from ...model.config import Harness
from ...model.work import COMMAND_PREFIXES


def options_of(args: Sequence[str]) -> Sequence[str]:
    return args[: args.index("--")] if "--" in args else args


def option_value(args: Sequence[str], *names: str) -> str | None:
    """The last value given to an option: after it, after a `=`, or joined to its short name."""
    value = None
    words = iter(options_of(args))
    for word in words:
        if word in names:
            value = next(words, None)
        elif word.partition("=")[0] in names:
            value = word.partition("=")[2]
        elif word[:2] in names:
            value = word[2:]
    return value


def valued(options: Mapping[str, object]) -> list[str]:
    """Each option that has a value, joined to it so that a leading dash or a variadic option can do no harm."""
    return [f"{option}={value}" for option, value in options.items() if value]


def with_last_option(args: Sequence[str], option: str) -> list[str]:
    options = options_of(args)
    return [*options, option, *args[len(options) :]]


def with_only(args: Sequence[str], name: str, short: str, value: str) -> list[str]:
    """Sets an option that may be given only once. It takes the place of the last, which may end another's values."""
    options, kept, place = options_of(args), list[str](), None
    words = iter(options)
    for word in words:
        if word in (name, short):
            next(words, None)
        elif not word.startswith((f"{name}=", short)):
            kept.append(word)
            continue
        place = len(kept)
    kept.insert(len(kept) if place is None else place, f"{name}={value}")
    return [*kept, *args[len(options) :]]


def with_operand(args: Sequence[str], word: str) -> list[str]:
    return [*args, word] if "--" in args else [*args, "--", word]


def is_command(prompt: str) -> bool:
    """Whether it is a terminal agent's own command, such as /review, which runs only from its command line."""
    return prompt.startswith(COMMAND_PREFIXES)


def keys_set(harness: Harness, reasons: Mapping[str, str]) -> dict[str, str]:
    defaults = Harness(name=harness.name)
    return {key: reason for key, reason in reasons.items() if getattr(harness, key) != getattr(defaults, key)}


def give_as_input(text: str) -> None:
    """Makes text the standard input of the program that this process becomes, as other users can read its arguments.

    A file in memory holds any length, so nothing has to stay behind to write it.
    """
    with open(os.memfd_create("prompt"), "w+b") as file:  # noqa: PTH123 (a descriptor)
        file.write(os.fsencode(text))
        file.seek(0)
        os.dup2(file.fileno(), 0)
