"""What a harness may be called, and how its name is spelled in a unit's."""

import re
from collections.abc import Collection, Iterable

from .errors import Refusal

# systemd allows 255 bytes. The rest is room for a unit's prefix and suffix, and for its drop-in folder.
LONGEST_ESCAPED_NAME = 200

_UNIT_SUFFIX = r"\.(service|socket|target|device|mount|automount|swap|timer|path|slice|scope)\Z"


def escape_name(name: str) -> str:
    """The unit instance. Unlike systemd-escape this keeps `-`, so that harness@claude-src works as typed."""
    raw = name.replace("/", "-").encode(errors="surrogateescape")
    return re.sub(rb"[^A-Za-z0-9:_.@-]", lambda byte: rb"\x%02x" % ord(byte[0]), raw).decode()


def check_typable(name: str) -> None:
    """Refuse a name that could not be shown in a table or given to a command."""
    if not name.strip():
        raise Refusal("the name is blank", hint="use letters, digits and dashes")
    if not name.isprintable():
        raise Refusal("the name has a control or invisible character", hint="use letters, digits and dashes")
    if name.startswith("-"):
        raise Refusal("a name that starts with - would be taken for an option", hint="start it with a letter")


def check_name(name: str) -> None:
    """Refuse a name that a harness cannot have."""
    check_typable(name)
    if "/" in name:
        raise Refusal("a name cannot contain /", hint="use - instead")
    if name in (".", ".."):
        raise Refusal("the name would be taken for a folder", hint="use letters, digits and dashes")
    if glob := re.search(r"[*?\[\]]", name):
        raise Refusal(f"systemctl would take a name with {glob[0]} for a pattern", hint="leave that character out")
    if suffix := re.search(_UNIT_SUFFIX, name):
        raise Refusal(f"systemctl would take {suffix[0]} for the unit's type", hint=f"end it in -{suffix[1]} instead")
    check_length(name)


def check_length(name: str) -> None:
    if len(escape_name(name)) > LONGEST_ESCAPED_NAME:
        hint = f"keep it to {LONGEST_ESCAPED_NAME} characters, counting four for each byte that systemd needs escaped"
        raise Refusal("the name is too long for a unit", hint=hint)


def known(name: str, names: Collection[str], what: str = "harness") -> str:
    if name in names:
        return name
    listing, meant = {"harness": "list", "project": "ps"}.get(what, f"{what}s"), nearest(name, names)
    hint = f"did you mean {meant!r}?" if meant else f"`harnessgen {listing}` shows them all"
    raise Refusal(f"there is no {what} named {name[:300]!r}", hint=hint)


def nearest(typed: str, words: Iterable[str]) -> str | None:
    """The word that was most likely meant, if any is near."""
    from difflib import get_close_matches

    typed, by_lower = typed[:300].lower(), {word.lower(): word for word in words}
    begun = [word for word in by_lower if typed and word.startswith(typed)]
    shuffled = [word for word in by_lower if sorted(word) == sorted(typed)]
    found = get_close_matches(typed, shuffled, n=1, cutoff=0) or get_close_matches(typed, by_lower, n=1) or begun
    return by_lower[found[0]] if found else None


def no_such_id(what: str, typed: str, ids: Iterable[int | str], hint: str) -> Refusal:
    """Names the nearest of `ids`: the same number, one that a slip of the fingers makes it, or else the closest."""
    numbers = [int(id) for id in map(str, ids) if id.isascii() and id.isdecimal()]
    if numbers and (found := re.search("[0-9]+", typed[:50])):
        digits = str(int(found[0]))
        slips = {digits[:at] + digits[at + 1 :] for at in range(len(digits))}
        slips |= {digits[:at] + digits[at : at + 2][::-1] + digits[at + 2 :] for at in range(len(digits))}
        meant = min(numbers, key=lambda id: (str(id) not in slips, abs(id - int(digits))))
        hint = f"did you mean {meant}? {hint}"
    return Refusal(f"there is no {what} {typed[:50]!r}", hint=hint)
