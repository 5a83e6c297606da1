"""Figures that no agent keeps the past of: an account's usage, and the cost of a conversation that is still open.

Each file is a line of JSON for each change. They are only for the report, so nothing is synced and nothing raises.
"""

import json
import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from ..base import codec, machine
from ..base.files import replace_file
from ..base.paths import Paths
from ..model.records import Account, State
from . import catalog, documents

MOST_BYTES = 1024 * 1024  # of one file; then its older half goes
LONGEST_LINE = 512


@dataclass(frozen=True, kw_only=True)
class Figure:
    at: datetime
    of: str  # a window, or a session
    value: float  # percent, or dollars
    until: datetime | None = None  # the window's reset


def note_usage(paths: Paths, before: State, after: State) -> None:
    for folder, account in after.accounts.items():
        known, now = before.accounts.get(folder, Account()).readings, machine.now()
        news = [
            Figure(at=min(each.observed_at or now, now), of=each.window, value=each.percent, until=each.resets_at)
            for each in account.readings
            if each not in known
        ]
        if news:
            _add(catalog.USAGE_FIGURES.path(paths, folder), news)


def note_cost(paths: Paths, name: str, session: str, dollars: float) -> None:
    path = catalog.COST_FIGURES.path(paths, name)
    if [(each.of, each.value) for each in _parse(_tail(path))][-1:] != [(session, dollars)]:
        _add(path, [Figure(at=machine.now(), of=session, value=dollars)])


def usage(paths: Paths, account: str) -> list[Figure]:
    return _parse(documents.read_text(catalog.USAGE_FIGURES.path(paths, account), 2 * MOST_BYTES) or "")


def costs(paths: Paths, name: str) -> list[Figure]:
    return _parse(documents.read_text(catalog.COST_FIGURES.path(paths, name), 2 * MOST_BYTES) or "")


def _parse(text: str) -> list[Figure]:
    found = []
    for line in filter(None, text.split("\n")):
        with suppress(ValueError, RecursionError):
            found.append(codec.decode(Figure, json.loads(line)))
    return [each for each in found if 0 <= each.value < 1e9]


def _tail(path: Path) -> str:
    with suppress(OSError), open(path, "rb", opener=_open) as file:
        file.seek(max(0, os.fstat(file.fileno()).st_size - LONGEST_LINE))
        return file.read(LONGEST_LINE).decode(errors="replace")
    return ""


def _add(path: Path, news: Iterable[Figure]) -> None:
    # Each begins its own line, so one that a power cut left unfinished spoils no other.
    text = "".join(f"\n{json.dumps(codec.encode(each))}" for each in news)
    with suppress(OSError):
        path.parent.mkdir(mode=0o700, exist_ok=True)
        with open(path, "ab", opener=_open) as file:
            file.write(text.encode())
        if path.stat().st_size > MOST_BYTES:
            replace_file(path, (documents.read_text(path) or "")[-MOST_BYTES // 2 :], durable=False)


def _open(name: str, flags: int) -> int:
    return os.open(name, flags | os.O_NONBLOCK | os.O_NOFOLLOW, 0o600)
