"""Takes a harness out of a config's text, or gives it another name, and leaves every other byte as it is.

Each edit is made twice, to the text and to its values. It stands only if the two agree.
"""

import json
import re
from collections.abc import Iterator
from itertools import groupby
from typing import Any, NamedTuple

import tomli

from .key_lines import KeyPath, Token, tokens, unquoted
from .keys import SECTIONS

BOM = "\ufeff"
# Comments right under a table's last key, which no other table follows at once.
_LAST_COMMENTS = re.compile(r"(?:[ \t]*#.*(?:\n|\Z))++(?=[ \t]*\r?(?:\n|\Z))")
_BLANK_LINES = re.compile(r"(?:[ \t]*\r?\n)*")


class Unsafe(Exception):
    """The text is written in a way that cannot be edited."""


class Change(NamedTuple):
    start: int
    end: int
    text: str = ""


def as_key(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else _as_string(name)


def _as_string(name: str) -> str:
    return json.dumps(name, ensure_ascii=False)


def values_of(text: str) -> dict[str, Any]:
    return tomli.loads(text.removeprefix(BOM))


def table_of(values: dict[str, Any], name: str) -> KeyPath | None:
    """[harness.NAME], or a bare [NAME]."""
    if isinstance(values.get("harness"), dict) and name in values["harness"]:
        return ("harness", name)
    is_bare = isinstance(values.get(name), dict) and name not in (section.name for section in SECTIONS)
    return (name,) if is_bare else None


def lines_naming(text: str, name: str) -> list[int]:
    """Those of its table's headers, and of the profiles that list it."""
    body, table = text.removeprefix(BOM), table_of(values_of(text), name)
    found = (each for each in tokens(body) if _is_member(each, name) or (each.role, each.path) == ("key", table))
    return sorted({body.count("\n", 0, each.start) + 1 for each in found})


def without(text: str, name: str) -> tuple[str, str]:
    """The text without the harness, and the lines of its table. Raises Unsafe."""
    body, values = text.removeprefix(BOM), values_of(text)
    cuts, every = [], list(tokens(body))
    if table := table_of(values, name):
        del _holder(values, table)[name]
        cuts = list(_cuts(body, every, table))
    for members in _member_lists(values):
        members[:] = [each for each in members if each != name]
    rest = _changed(body, cuts)
    while member := next((each for each in _tokens_if_valid(rest) if _is_member(each, name)), None):
        rest = _changed(rest, [_cut_of_member(rest, member)])
    return _checked(text, rest, values), "".join(body[cut.start : cut.end] for cut in cuts)


def renamed(text: str, old: str, new: str, *, keeps_checkout: bool = False) -> str:
    """`keeps_checkout` adds worktree_name, with the old name. Raises Unsafe."""
    body, values = text.removeprefix(BOM), values_of(text)
    every, table = list(tokens(body)), table_of(values, old)
    changes = [Change(each.start, each.end, _like(each, new)) for each in every if _is_member(each, old)]
    for members in _member_lists(values):
        members[:] = [new if each == old else each for each in members]
    if table:
        names = [each for each in every if (each.role, each.path) == ("key", table)]
        changes += [Change(each.start, each.end, _like(each, new)) for each in names]
        own = _holder(values, table)[new] = _holder(values, table).pop(old)
        if keeps_checkout:
            own["worktree_name"] = old
            changes.append(_addition(body, every, table, new, f"worktree_name = {_as_string(old)}"))
    return _checked(text, _changed(body, changes), values)


def _holder(values: dict[str, Any], table: KeyPath) -> Any:
    return values["harness"] if table[1:] else values


def _member_lists(values: dict[str, Any]) -> list[list[str]]:
    return [profile["harnesses"] for profile in values.get("profile", {}).values() if "harnesses" in profile]


def _is_member(token: Token, name: str) -> bool:
    is_in_a_list = token.role == "value" and len(token.path) == 3 and token.path[::2] == ("profile", "harnesses")
    return is_in_a_list and unquoted(token.text) == name


def _like(token: Token, name: str) -> str:
    """The name, quoted as that token is."""
    if token.text[0] == "'" and "'" not in name:
        return f"'{name}'"
    return _as_string(name) if token.text[0] in "\"'" else as_key(name)


def _statements(every: list[Token]) -> list[list[Token]]:
    """Each header, and each key with its value."""
    return [list(group) for is_break, group in groupby(every, lambda each: each.role == "break") if not is_break]


def _line_start(text: str, at: int) -> int:
    return text.rfind("\n", 0, at) + 1


def _line_end(text: str, at: int) -> int:
    return text.find("\n", at) + 1 or len(text)


def _cuts(text: str, every: list[Token], table: KeyPath) -> Iterator[Change]:
    """A comment above a header stays, as it may be about more than that table."""
    for is_own, group in groupby(_statements(every), lambda each: each[-1].path[: len(table)] == table):
        if not is_own:
            continue
        own = list(group)
        start, end = _line_start(text, own[0][0].start), _line_end(text, own[-1][-1].end)
        if own[0][0].text == "[" and (comments := _LAST_COMMENTS.match(text, end)):
            end = comments.end()
        if not text[_line_start(text, max(start - 1, 0)) : start].strip():  # one gap is enough
            end = blank.end() if (blank := _BLANK_LINES.match(text, end)) else end
            if end == len(text) and start:
                start = _line_start(text, start - 1)
        yield Change(start, end)


def _cut_of_member(text: str, member: Token) -> Change:
    """With one comma, and with its line if that holds nothing else."""
    every = list(tokens(text))
    at = every.index(member)
    before, after = every[at - 1], every[at + 1]
    if after.text == "," and "\n" in text[member.end : after.start]:  # the comma leads the next line
        return Change(member.start, after.end, text[member.end : after.start])
    start, end = member.start, after.end if after.text == "," else member.end
    first, last = _line_start(text, start), _line_end(text, end)
    if not (text[first:start] + text[end:last]).strip():
        return Change(first, last)
    if after.text != "," and before.text == "," and "\n" not in text[before.start : start]:
        return Change(before.start, end)
    return Change(start, len(text) - len(text[end:].lstrip(" \t")))


def _addition(text: str, every: list[Token], table: KeyPath, name: str, pair: str) -> Change:
    """Puts `pair` first in the table, written in the way that the table is."""
    newline = "\r\n" if "\r\n" in text else "\n"
    line = f"{pair}  # its checkout and branch keep this name{newline}"
    for statement in _statements(every):
        for at, token in enumerate(statement):
            if (token.role, token.path) != ("key", table):
                continue
            following = statement[at + 1].text
            if following == "]":
                end = _line_end(text, token.end)
                indent = text[end:].removesuffix(text[end:].lstrip(" \t"))
                return Change(end, end, indent + line)
            if following == "=":
                return Change(statement[at + 2].end, statement[at + 2].end, f" {pair},")
            if statement[0].text != "[":
                start = _line_start(text, token.start)
                return Change(start, start, f"{text[start : token.start]}{_like(token, name)}.{line}")
    raise Unsafe


def _changed(text: str, changes: list[Change]) -> str:
    for start, end, new in sorted(changes, reverse=True):
        text = text[:start] + new + text[end:]
    return text


def _tokens_if_valid(text: str) -> Iterator[Token]:
    _parsed(text)
    return tokens(text)


def _parsed(text: str) -> dict[str, Any]:
    try:
        return tomli.loads(text)
    except tomli.TOMLDecodeError:
        raise Unsafe from None


def _checked(before: str, body: str, expected: dict[str, Any]) -> str:
    # With its last harness gone, the table of them is empty or absent.
    if {"harness": {}} | _parsed(body) != {"harness": {}} | expected:
        raise Unsafe
    return BOM + body if before.startswith(BOM) else body
