"""Finds the place of each table and key in a TOML document, which the parser does not report."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

import tomli

KeyPath = tuple[str, ...]

_TOKEN = re.compile(
    r'''
      """(?:[^"\\]|\\.|"(?!""))*+"{3,5}
    | \'\'\'.*?\'{3,5}
    | "(?:[^"\\]|\\.)*+"
    | '[^']*'
    | \#[^\n]*
    | \n(?:\s|\#[^\n]*)*+
    | [\[\]{}=,.]
    | [^\s\[\]{}=,.\#"']+
    ''',
    re.VERBOSE | re.DOTALL,
)


class Token(NamedTuple):
    text: str
    start: int
    role: Literal["key", "value", "mark", "break"]  # a break ends a header, or a key with its value
    path: KeyPath  # of a key, up to this part of it; and else of the key that it belongs to

    @property
    def end(self) -> int:
        return self.start + len(self.text)


def key_lines(text: str) -> dict[KeyPath, int]:
    """The line on which each path first appears. The text must be valid TOML."""
    lines: dict[KeyPath, int] = {}
    line, counted = 1, 0
    for token in tokens(text):
        if token.role == "key":
            line, counted = line + text.count("\n", counted, token.start), token.start
            lines.setdefault(token.path, line)
    return lines


def tokens(text: str) -> Iterator[Token]:
    """All but its comments. The text must be valid TOML."""
    table: KeyPath = ()
    key: KeyPath = ()
    enclosing: list[tuple[str, KeyPath]] = []  # Each open [ or { of a value, with the key that it belongs to.
    in_header = in_value = False
    for match in _TOKEN.finditer(text):
        token = match[0]
        role: Literal["key", "value", "mark", "break"] = "mark"
        if token[0] == "#" or (token[0] == "\n" and enclosing):
            continue
        if token[0] == "\n":
            key, in_value, role = table, False, "break"
        elif token in ("]", "}") and enclosing:
            key, in_value = enclosing.pop()[1], True
        elif in_value:
            if token in ("[", "{"):
                enclosing.append((token, key))
                in_value = token == "["
            elif token != ",":
                role = "value"
            elif enclosing[-1][0] == "{":
                key, in_value = enclosing[-1][1], False
        elif token == "[":
            key, in_header = (), True
        elif token == "]":
            if in_header:
                table, in_header = key, False
        elif token == "=":
            in_value = True
        elif token != ".":
            key, role = (*key, unquoted(token)), "key"
        yield Token(token, match.start(), role, key)


def unquoted(token: str) -> str:
    if token[0] not in "\"'":
        return token
    is_plain = "\\" not in token and token[1:3] != token[0] * 2
    return token[1:-1] if is_plain else str(tomli.loads(f"key = {token}")["key"])
