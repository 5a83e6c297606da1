"""Text from users and agents, made safe to show."""

import re
from collections.abc import Iterable

# Compiled at first use, since every hook imports this module.
_SEQUENCE = r"\x1b(?:\[[0-?]*[ -/]*[@-~]|[\]PX^_][^\x07\x1b]*(?:\x07|\x1b\\)?|[ -/]*[0-~])"
# Controls, the marks that reorder a line, and bytes that were not UTF-8.
_CONTROL = "[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"

_LAYOUT = r"[\s│|]+"
_WRAP = r"(?:[ │|]*\n[ │|]*)?"

MASK = "***"
# Shorter values, such as `1` or `on`, are no secrets, and masking them would shred the text.
MIN_SECRET = 4


def plain(text: str) -> str:
    """What a terminal would be left showing, without its escape sequences: a redrawn line keeps its last form."""
    lines = re.sub(_SEQUENCE, "", text).split("\n")
    last_forms = (next((form for form in reversed(line.split("\r")) if form.strip()), "") for line in lines)
    return re.sub(_CONTROL, "", "\n".join(last_forms))


def one_line(text: str) -> str:
    """Nothing is dropped, so the reader can see what odd character a name or a path holds."""
    if text.isprintable():
        return text
    visible = re.sub(_CONTROL, lambda match: match[0].encode("unicode_escape").decode(), text)
    return visible.replace("\n", "\\n").replace("\t", "\\t")


def pieces_of(secrets: Iterable[str]) -> set[str]:
    """Each whole, and each of its lines: output is cut, quoted and passed on a line at a time."""
    return {piece.strip() for secret in secrets for piece in (secret, *secret.split("\n"))}


def masked(text: str, secrets: Iterable[str], *, shortest: int = MIN_SECRET) -> str:
    squeezed = re.sub(_LAYOUT, "", text)  # a key's pattern is slow to compile, and seldom needed
    for secret in sorted(pieces_of(secrets), key=len, reverse=True):
        if len(secret) >= shortest and re.sub(_LAYOUT, "", secret) in squeezed:
            # A full-screen program breaks a long value over lines, with its own borders in between.
            lines = (_WRAP.join(map(re.escape, line.strip())) for line in secret.split("\n") if line.strip())
            text = re.sub(r"[\s│|]*".join(lines), MASK, text)
    return text


def gist(text: str, width: int) -> str:
    """On one line, and no longer than `width`. Mask it first."""
    words = " ".join(text.split())
    return words if len(words) <= width else f"{words[: width - 1].rstrip()}…"
