"""One TOML file and its tables, with a way to report a problem at the right line."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from difflib import get_close_matches
from functools import cached_property
from itertools import islice, takewhile
from pathlib import Path
from typing import Any, TypeVar

import tomli

from ..base.errors import Refusal
from ..base.values import frozen
from .inactive_keys import find_inactive, inactive_names
from .key_lines import KeyPath, key_lines
from .keys import BUDGET_KEYS, LIMITS_KEYS, Key
from .kinds import wrong_type
from .quoting import printable, shortened
from .text_file import Missing, Unreadable, as_text, read_text

T = TypeVar("T")

# Of one file. Each error costs a search for a hint, and nobody reads this far.
MOST_ERRORS = 200
MOST_LINES = MOST_VALUES = 100_000
_MOST_WORDS_TO_GUESS_FROM = 2000
_LIMITS = {*BUDGET_KEYS, *LIMITS_KEYS, "daily_tokens", "max_runs_per_day", "max_cost_usd", "max_tokens"} - {"mode"}
_SYNTAX_HINTS = {
    "Invalid value": 'text needs straight quotes, as in "text", and true and false are lower case',
    "Invalid statement": "each line is a [table], a key = value or a # comment",
    "Cannot overwrite": "a key is set twice",
    "Cannot declare": "a table appears twice",
    "Unescaped": "write \\\\ for a backslash, or use 'single quotes'",
    "Illegal character '\\n'": "the closing quote is missing",
    "Expected '='": "write key = value, or start a comment with #",
    "Expected newline": "text needs quotes, and a comment starts with #",
    "Expected ']'": 'a name with spaces or symbols needs quotes, as in [harness."my app"]',
}


@frozen()
class Problem:
    """What is wrong with a config, and where."""

    file: Path
    line: int | None
    harness: str | None
    key: str | None
    problem: str
    hint: str = ""

    def __str__(self) -> str:
        parts = [f"{self.file}:{self.line}" if self.line else str(self.file)]
        if self.harness is not None:
            parts.append(f"harness {shortened(self.harness, 250)}")
        if self.key is not None:
            parts.append(shortened(self.key))
        parts.append(f"{self.problem}; {self.hint}" if self.hint else self.problem)
        return printable(": ".join(parts))


class Document:
    """A parsed file and its problems. One that cannot be read or parsed has one error and no values."""

    def __init__(self, file: Path, draft: bytes | None = None) -> None:
        self.file = file
        # The first error about a key is the one to fix; later ones mostly follow from it.
        self.errors: dict[KeyPath, Problem] = {}
        self.warnings: list[Problem] = []
        self.advice: list[Problem] = []
        self._text = ""
        try:
            self._text = read_text(file, limit_mib=4) if draft is None else as_text(draft, limit_mib=4)
            values = _parse_within_limits(self._text)
        except Unreadable as error:
            hint = "create it, or check the path" if isinstance(error, Missing) else error.hint
            self.errors[()] = Problem(file, error.line, None, None, error.problem, hint)
            values = {}
        self.root = Table(self, (), values)

    @cached_property
    def lines(self) -> dict[KeyPath, int]:
        """The line of each key. Lazy, since a file with nothing to report needs no second pass."""
        return key_lines(self._text)

    @property
    def full(self) -> bool:
        return len(self.errors) > MOST_ERRORS

    def until_full(self, items: Iterable[T]) -> Iterator[T]:
        return takewhile(lambda _: not self.full, items)


def _values_in(outermost: object) -> Iterator[object]:
    """The value, and everything inside it."""
    pending = [outermost]
    while pending:
        yield (value := pending.pop())
        pending += value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()


def _parse_within_limits(text: str) -> dict[str, Any]:
    hint = "check that it is the file you meant"
    if text.count("\n") > MOST_LINES:
        raise Unreadable(f"the file has over {MOST_LINES} lines", hint=hint)
    values = _parse(text)
    if any(True for _ in islice(_values_in(values), MOST_VALUES + 1, None)):
        raise Unreadable(f"the file has over {MOST_VALUES} keys and list items", hint=hint)
    return values


def _parse(text: str) -> dict[str, Any]:
    try:
        return tomli.loads(text)
    except tomli.TOMLDecodeError as error:
        problem = f"not valid TOML at column {error.colno}: {shortened(error.msg, 200)}"
        raise Unreadable(problem, hint=_syntax_hint(error), line=error.lineno) from None
    except RecursionError:
        raise Unreadable("not valid TOML: it is nested too deeply") from None
    except ValueError:
        raise Unreadable("not valid TOML: a number has too many digits") from None


def _syntax_hint(error: tomli.TOMLDecodeError) -> str:
    found = error.doc[error.pos : error.pos + 1]
    if found == "\r":
        return "save the file with LF or CRLF line ends"
    if found not in "\t\n" and not found.isprintable():
        return f"retype the invisible character there, U+{ord(found):04X}"
    return next((hint for start, hint in _SYNTAX_HINTS.items() if error.msg.startswith(start)), "")


@frozen()
class Table:
    document: Document
    path: KeyPath
    values: Mapping[str, Any]
    harness: str | None = None

    def __contains__(self, key: str) -> bool:
        return key in self.values

    @property
    def line(self) -> int | None:
        return self.document.lines.get(self.path)

    def error(self, key: str | None, problem: str, hint: str = "") -> None:
        """Report a key of this table, or with None the table itself."""
        path = self.path if key is None else (*self.path, key)
        errors = self.document.errors
        if path in errors or self.document.full:
            return
        if len(errors) < MOST_ERRORS:
            errors[path] = self._problem(key, problem, hint)
        else:
            problem = f"only the first {MOST_ERRORS} errors are listed"
            errors[path] = Problem(self.document.file, None, None, None, problem, "fix them and check again")

    @contextmanager
    def reporting(self, key: str | None) -> Iterator[None]:
        """Turns a Refusal into an error about the key."""
        try:
            yield
        except Refusal as refusal:
            self.error(key, refusal.problem, refusal.hint)

    def warn(self, key: str, problem: str, hint: str = "") -> None:
        self.document.warnings.append(self._problem(key, problem, hint))

    def advise(self, key: str, problem: str, hint: str) -> None:
        """A warning that may not apply, so only `check` gives it."""
        self.document.advice.append(self._problem(key, problem, hint))

    def guess(self, word: str, known: Collection[str], *, cutoff: float = 0.6) -> str:
        """A hint that names the nearest known word, or nothing."""
        if len(self.document.warnings) > MOST_ERRORS or len(known) > _MOST_WORDS_TO_GUESS_FROM:
            return ""
        matches = get_close_matches(shortened(word).lower(), known, n=1, cutoff=cutoff)
        return f"did you mean {matches[0]}?" if matches else ""

    def child(self, key: str, *, is_harness: bool = False) -> "Table":
        """The table under a key. It is empty if there is none, or something else is there, which is reported."""
        value = self.values.get(key, {})
        if not isinstance(value, dict):
            header = shortened(".".join((*self.path, key)))
            self.error(key, wrong_type(value, "a table").problem, f"start it with [{header}], in single brackets")
            value = {}
        return Table(self.document, (*self.path, key), value, key if is_harness else self.harness)

    def named_tables(self, key: str) -> Iterator["Table"]:
        """Each [key.NAME]."""
        hint = f"put each {key}'s keys under [{key}.NAME], in single brackets"
        if not isinstance(self.values.get(key, {}), dict):
            self.error(key, wrong_type(self.values[key], "a table").problem, hint)
            return
        group = self.child(key)
        for name, value in self.document.until_full(group.values.items()):
            if isinstance(value, dict):
                yield group.child(name, is_harness=key == "harness")
            else:
                group.error(name, wrong_type(value, "a table").problem, hint)

    def read(self, section: str, keys: Mapping[str, Key], *, tables: Collection[str] = ()) -> dict[str, Any]:
        """The model's fields for each key that is valid. Every other key is reported, but for the caller's tables."""
        fields = {}
        for name, value in self.document.until_full(self.values.items()):
            if name in tables:
                continue
            if name not in keys:
                self.report_inactive(section, name, [*keys, *tables])
            elif self._free_of_nul(name):
                with self.reporting(name):
                    fields[keys[name].field] = keys[name].kind.parse(value, self.document.file.absolute().parent)
        return fields

    def report_inactive(self, section: str, name: str, active: Collection[str]) -> None:
        if not self._free_of_nul(name):
            return
        inactive = find_inactive(section, name)
        if inactive and inactive.refused:
            self.error(name, inactive.problem, inactive.hint)
        elif inactive and name in _LIMITS:  # as when a line is added at the end of a file that ends in [server]
            self.error(name, "is a limit, and would not be kept here", "check which table it is under")
        elif inactive:
            self.warn(name, inactive.problem, inactive.hint or self.guess(name, active, cutoff=0.85))
        elif self.harness is not None and isinstance(self.values[name], dict) and not self.guess(name, active):
            self.error(name, "unknown table", 'if the dot is part of the name, use quotes: [harness."a.b"]')
        else:
            hint = self.guess(name, active, cutoff=0.8) or self.guess(name, [*active, *inactive_names(section)])
            self.error(name, "unknown key", hint or "remove it, or check which table it is under")

    def _free_of_nul(self, key: str) -> bool:
        for value in _values_in({key: self.values[key]}):
            texts = value if isinstance(value, dict) else [value] if isinstance(value, str) else ()
            if any("\0" in text for text in texts):
                self.error(key, "has a NUL character", "remove the \\u0000")
                return False
        return True

    def _problem(self, key: str | None, problem: str, hint: str) -> Problem:
        path = self.path if key is None else (*self.path, key)
        line = self.document.lines.get(path, self.line)
        # Under a harness the label leaves out the harness's own header, which is one word in a bare table.
        skipped = 0 if self.harness is None else 2 if path[0] == "harness" else 1
        label = ".".join(path[skipped:]) or None
        return Problem(self.document.file, line, self.harness, label, problem, hint)
