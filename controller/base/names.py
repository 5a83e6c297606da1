"""What a harness may be called, and how its name is spelled in a unit's."""

import re
from collections.abc import Collection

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
    from difflib import get_close_matches

    listing = {"harness": "list", "project": "ps"}.get(what, f"{what}s")
    nearest = get_close_matches(name[:300], list(names), n=1)
    hint = f"did you mean {nearest[0]!r}?" if nearest else f"`harnessgen {listing}` shows them all"
    raise Refusal(f"there is no {what} named {name[:300]!r}", hint=hint)
