"""Reads env files. They hold secrets, so nothing here puts a value or a raw line in a message."""

import re
from collections.abc import Iterable
from pathlib import Path

from ..base.errors import Refusal
from ..base.values import field, frozen
from .env_quotes import QUOTES, read_quoted
from .quoting import printable
from .text_file import Missing, Unreadable, read_text

# Linux will not start a program with an argument or a NAME=value of this many bytes.
EXEC_STRING_LIMIT = 128 * 1024

_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_.-]*")
_USUAL_NAME = re.compile(r"[A-Z_][A-Z0-9_]{0,63}")


class UnusableEnvFile(Refusal):
    def __init__(self, path: Path, cause: Unreadable) -> None:
        place = printable(f"{path}:{cause.line}" if cause.line else str(path))
        super().__init__(f"env file {place}: {cause.problem}", hint=cause.hint)
        self.cause = cause


@frozen()
class Suspect:
    """A line that is skipped, or that probably does not mean what its author thinks."""

    file: Path
    line: int
    name: str | None
    problem: str

    def __str__(self) -> str:
        name = f"{self.name}: " if self.name else ""
        return printable(f"{self.file}:{self.line}: {name}{self.problem}")


@frozen()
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
            raise UnusableEnvFile(path, error) from None
    return environment


def _add_lines(environment: Environment, path: Path, text: str) -> None:
    lines, number = re.split(r"\r\n?|\n", text), 0
    # Below a quote that nothing closes, or straight below a skipped line, a line may be more of a secret.
    unclosed, skipped_at = False, -1
    while number < len(lines):
        raw, number = lines[number], number + 1
        if not raw.strip() or raw.lstrip().startswith("#"):
            continue
        name, equals, written = re.sub(r"\Aexport\s+", "", raw.lstrip()).partition("=")
        name, written, line = name.strip(), written.lstrip(), number
        in_doubt = unclosed or skipped_at == line - 1
        if not equals or not _NAME.fullmatch(name) or (in_doubt and _is_base64_tail(name, written)):
            environment.suspect.append(Suspect(path, line, None, "the line is skipped; write it as NAME=value"))
            skipped_at = line
            continue
        quoted = read_quoted(written, lines, number) if written.startswith(QUOTES) else None
        value = quoted.value if quoted else written.rstrip()
        if len(f"{name}={value}".encode()) >= EXEC_STRING_LIMIT:
            raise Unreadable("the value is too long to pass to a program", hint="keep it under 128 KiB", line=line)
        environment.values[name] = value
        if problem := _surprise(name, value, written[0] if quoted else ""):
            shown = name if _safe_to_show(name, value) and not in_doubt else None
            environment.suspect.append(Suspect(path, line, shown, problem))
        number += quoted.lines - 1 if quoted else 0
        unclosed = unclosed or (written.startswith(QUOTES) and not quoted)


def _is_base64_tail(name: str, written: str) -> bool:
    """The last line of a wrapped secret looks like NAME=."""
    return bool(re.fullmatch(r"=*[\"']?", written.rstrip())) and not (_USUAL_NAME.fullmatch(name) and not written)


def _safe_to_show(name: str, value: str) -> bool:
    return bool(_USUAL_NAME.fullmatch(name) and value.strip("=\"'"))


def _surprise(name: str, value: str, quote: str) -> str | None:
    if not quote and value.startswith(QUOTES):
        return "the opening quote is kept, as no line ends with its match; close it, or remove it"
    if not quote and re.search(r"(\A|\s)#", value):
        return "the # and what follows it are part of the value; quote the value, or give the comment its own line"
    if re.search(r"\n(export +)?[A-Z_][A-Z0-9_]*=[^=\n]", value):
        return "the quoted value takes in lines that look like variables; check where its closing quote is"
    if not quote and value.startswith(("\u2018", "\u201c")):
        return "curly quotes are part of the value; use straight ones"
    if re.search(rf"\$\{{?{re.escape(name)}\b", value) or (name == "PATH" and re.search(r"[$~]", value)):
        return "$ and ~ are not expanded; write the value out in full"
    if quote != "'" and re.fullmatch(r"\$\(.*\)|`.*`", value):
        return "the command is not run; write the value out in full"
    return None
