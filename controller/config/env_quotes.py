"""Where a quoted value in an env file ends. Nothing is unescaped: the value is the text between the quotes."""

import re
from collections.abc import Sequence
from typing import NamedTuple

QUOTES = ("'", '"')


class Quoted(NamedTuple):
    value: str
    lines: int


def read_quoted(first: str, lines: Sequence[str], following: int) -> Quoted | None:
    """`first` starts at the opening quote, and may go on at `lines[following]`. None if nothing closes it."""
    quote, rest = first[0], first[1:]
    if not _goes_on(rest, quote):
        value = _before_closing(rest, quote)
        return None if value is None else Quoted(value, 1)
    taken = [rest]
    for index in range(following, len(lines)):
        if _count(lines[index], quote) % 2 or re.match(rf"[^{quote}\\]*{quote}\s+#", lines[index]):
            last = _before_closing(lines[index], quote)
            return None if last is None else Quoted("\n".join([*taken, last]), len(taken) + 1)
        taken.append(lines[index])
    return None


def _goes_on(rest: str, quote: str) -> bool:
    if _count(rest, quote) % 2:
        return False
    # One backslash before the last quote ends a Windows path. Escaped quotes in pairs are JSON's.
    escaped = rest.count(quote) - _count(rest, quote)
    return _before_closing(rest, quote) is None or (escaped > 0 and escaped % 2 == 0 and not _count(rest, quote))


def _count(text: str, quote: str) -> int:
    """The quotes that a shell would heed."""
    return (re.sub(r"\\.", "", text) if quote == '"' else text).count(quote)


def _before_closing(text: str, quote: str) -> str | None:
    text = text.rstrip()
    # A comment may hold quotes, and so may a value: the first quote closes it only if a comment plainly follows.
    if found := re.match(rf"((?:[^{quote}\\]|\\.)*+){quote}\s+#", text):
        return found[1]
    if text.endswith(quote):
        return text[:-1]
    return found[1] if (found := re.match(rf"(.*){quote}\s*#", text)) else None
