"""Finds the line of each table and key in a TOML document, which the parser does not report."""

import re
from collections.abc import Iterator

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


def key_lines(text: str) -> dict[KeyPath, int]:
    """The line on which each path first appears. The text must be valid TOML."""
    lines: dict[KeyPath, int] = {}
    table: KeyPath = ()
    key: KeyPath = ()
    enclosing: list[tuple[str, KeyPath]] = []  # Each open [ or { of a value, with the key that it belongs to.
    in_header = in_value = False
    for token, line in _tokens(text):
        if token[0] == "\n":
            if not enclosing:
                key, in_value = table, False
        elif token in ("]", "}") and enclosing:
            key, in_value = enclosing.pop()[1], True
        elif in_value:
            if token in ("[", "{"):
                enclosing.append((token, key))
                in_value = token == "["
            elif token == "," and enclosing[-1][0] == "{":
                key, in_value = enclosing[-1][1], False
        elif token == "[":
            key, in_header = (), True
        elif token == "]":
            if in_header:
                table, in_header = key, False
        elif token == "=":
            in_value = True
        elif token != ".":
            key = (*key, _unquoted(token))
            lines.setdefault(key, line)
    return lines


def _tokens(text: str) -> Iterator[tuple[str, int]]:
    line = 1
    for match in _TOKEN.finditer(text):
        if not match[0].startswith("#"):
            yield match[0], line
        line += match[0].count("\n")


def _unquoted(token: str) -> str:
    if token[0] not in "\"'":
        return token
    return str(tomli.loads(f"key = {token}")["key"]) if "\\" in token else token[1:-1]
