"""Text from users and agents, made safe to show."""

import re
from collections.abc import Iterable, Iterator, Sequence

from .secrets import MIN_SECRET, shapes_in

# Compiled at first use, since every hook imports this module.
_SEQUENCE = r"\x1b(?:\[[0-?]*[ -/]*[@-~]|[\]PX^_][^\x07\x1b]*(?:\x07|\x1b\\)?|[ -/]*[0-~])"
# Controls, the characters that reorder a line, and bytes that were not UTF-8.
_CONTROL = "[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"

_LAYOUT = r"[\s│|]+"
_WRAP = r"(?:[ │|]*\n[ │|]*)?"

MASK = "***"
_LONGEST_WRAPPED = 4096
_LONGEST_WORD = 12  # a secret that is no longer, and all letters or all digits, may be a part of any word or number


def plain(text: str) -> str:
    """What a terminal would be left showing, without its escape sequences: a redrawn line keeps its last form."""
    lines = re.sub(_SEQUENCE, "", text).split("\n")
    last_forms = (next((form for form in reversed(line.split("\r")) if form.strip()), "") for line in lines)
    return re.sub(_CONTROL, "", "\n".join(last_forms))


def one_line(text: str) -> str:
    """Spells out controls and line breaks, so the reader can see what odd character a name or a path holds."""
    if text.isprintable():
        return text
    visible = re.sub(_CONTROL, lambda match: match[0].encode("unicode_escape").decode(), text)
    return visible.replace("\n", "\\n").replace("\t", "\\t")


def some_of(names: Sequence[str], most: int = 5) -> str:
    """The first few, on one line, and how many more there are."""
    return one_line(", ".join(names[:most]) + (f" and {len(names) - most} more" if names[most:] else ""))


def pieces_of(secrets: Iterable[str]) -> set[str]:
    """Each secret whole, and each of its lines: output is cut, quoted and passed on a line at a time."""
    return {piece.strip() for secret in secrets for piece in (secret, *secret.split("\n"))}


def masked(text: str, secrets: Iterable[str] = (), *, shortest: int = MIN_SECRET) -> str:
    """The text without those secrets, or any that has a well-known shape. Some that overlap become one mask."""
    kept, position = [], 0
    for start, end in sorted((*shapes_in(text), *_places_of(secrets, text, shortest))):
        if start >= position:
            kept += [text[position:start], MASK]
        position = max(position, end)
    return "".join([*kept, text[position:]])


def _places_of(secrets: Iterable[str], text: str, shortest: int) -> Iterator[tuple[int, int]]:
    squeezed = re.sub(_LAYOUT, "", text)  # a key's pattern is slow to compile, and seldom needed
    for secret in pieces_of(secrets):
        if len(secret) > _LONGEST_WRAPPED:
            yield from (found.span() for found in re.finditer(re.escape(secret), text)) if secret in text else ()
        elif len(secret) >= shortest and re.sub(_LAYOUT, "", secret) in squeezed:
            # A full-screen program breaks a long value over lines, with its own borders in between.
            lines = (_WRAP.join(map(re.escape, line.strip())) for line in secret.split("\n") if line.strip())
            pattern = r"[\s│|]*".join(lines)
            if len(secret) <= _LONGEST_WORD and (secret.isalpha() or secret.isdigit()):
                pattern = rf"(?:\b|(?<=\\[nt])|(?<= -[a-z])){pattern}\b"  # as in `mysql -pSECRET` too
            yield from (found.span() for found in re.finditer(pattern, text))


def gist(text: str, width: int) -> str:
    """The text on one line, and no longer than `width`. Mask it first."""
    words = " ".join(text.split())
    return words if len(words) <= width else f"{words[: width - 1].rstrip()}…"
