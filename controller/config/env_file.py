"""Reads env files. They hold secrets, so nothing here puts a value or a raw line in a message."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from ..base.errors import Refusal
from .quoting import printable
from .text_file import Missing, Unreadable, read_text

# Linux will not start a program with an argument or a NAME=value of this many bytes.
EXEC_STRING_LIMIT = 128 * 1024

_QUOTES = ("'", '"')


@dataclass(frozen=True)
class Suspect:
    """A line that is skipped, or that probably does not mean what its author thinks."""

    file: Path
    line: int
    name: str | None
    problem: str

    def __str__(self) -> str:
        name = f"{self.name}: " if self.name else ""
        return printable(f"{self.file}:{self.line}: {name}{self.problem}")


@dataclass(frozen=True)
class Environment:
    values: dict[str, str] = field(default_factory=dict, repr=False)
    missing: list[Path] = field(default_factory=list)
    suspect: list[Suspect] = field(default_factory=list)


def read_env_files(paths: Iterable[Path]) -> Environment:
    """Later lines and later files win."""
    environment = Environment()
    for path in paths:
        try:
            _add_lines(environment, path, read_text(path, limit_mib=1))
        except Missing:
            environment.missing.append(path)
        except Unreadable as error:
            place = printable(f"{path}:{error.line}" if error.line else str(path))
            raise Refusal(f"env file {place}: {error.problem}", hint=error.hint) from None
    return environment


def _add_lines(environment: Environment, path: Path, text: str) -> None:
    for number, raw in enumerate(re.split(r"\r\n?|\n", text), start=1):
        line = raw.strip()
        if not line or line.startswith("#"):
            continue
        name, equals, value = (part.strip() for part in re.sub(r"\Aexport\s+", "", line).partition("="))
        if not equals or not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_.-]*", name):
            environment.suspect.append(Suspect(path, number, None, "the line is skipped; write it as NAME=value"))
            continue
        unquoted = value[1:-1] if _is_quoted(value) else value
        if len(f"{name}={unquoted}".encode()) >= EXEC_STRING_LIMIT:
            raise Unreadable("the value is too long to pass to a program", hint="keep it under 128 KiB", line=number)
        environment.values[name] = unquoted
        if problem := _surprise(name, value):
            environment.suspect.append(Suspect(path, number, name if _safe_to_show(name, value) else None, problem))


def _is_quoted(value: str) -> bool:
    return len(value) > 1 and value.startswith(_QUOTES) and value[0] == value[-1]


def _safe_to_show(name: str, value: str) -> bool:
    """The last line of a wrapped base64 secret also looks like NAME=, so only a conventional name is shown."""
    return bool(re.fullmatch(r"[A-Z_][A-Z0-9_]{0,63}", name) and value.strip("=\"'"))


def _surprise(name: str, value: str) -> str | None:
    quoted = _is_quoted(value)
    if re.search(r"""\A(".*"|'.*')\s*#""" if value.startswith(_QUOTES) else r"(\A|\s)#", value):
        return "the # and what follows it are part of the value; put a comment on a line of its own"
    if value.startswith(_QUOTES) and not quoted:
        return "the opening quote is kept, as the line does not end with its match; put the value on one line"
    if value.startswith(("\u2018", "\u201c")):
        return "curly quotes are part of the value; use straight ones"
    if re.search(rf"\$\{{?{re.escape(name)}\b", value) or (name == "PATH" and re.search(r"[$~]", value)):
        return "$ and ~ are not expanded; write the value out in full"
    if not value.startswith("'") and re.search(r"""\A"?(\$\(.*\)|`.*`)"?\Z""", value):
        return "the command is not run; write the value out in full"
    return None
