"""OpenCode's command lines."""

import re
from collections.abc import Sequence

from ..shared.arguments import option_value, options_of

# With one of these it is no terminal interface, or its turns run in another process.
_SERVICES = ("attach", "serve", "web", "acp", "run")
_SESSION_OPTION = r"(?s)-[sc](=.*)?|--(session|continue)(=.*)?"


def chooses_session(args: Sequence[str]) -> bool:
    return runs_elsewhere(args) or any(re.fullmatch(_SESSION_OPTION, word) for word in options_of(args))


def runs_elsewhere(args: Sequence[str]) -> bool:
    return (bool(args) and args[0] in _SERVICES) or has(args, "--attach")


def has(args: Sequence[str], *options: str) -> bool:
    return any(word.partition("=")[0] in options for word in options_of(args))


def session_in(args: Sequence[str]) -> str | None:
    """The one that it opens, if that is known beforehand."""
    return None if has(args, "--fork") else option_value(args, "-s", "--session")


def without_prompt(args: Sequence[str]) -> tuple[list[str], str | None]:
    options, kept, prompt = options_of(args), [], None
    words = iter(options)
    for word in words:
        if word == "--prompt":
            prompt = next(words, None)
        elif word.startswith("--prompt="):
            prompt = word.partition("=")[2]
        else:
            kept.append(word)
    return [*kept, *args[len(options) :]], prompt
