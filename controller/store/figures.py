"""Figures that no agent keeps the past of: an account's usage, and the cost of a conversation that is still open.

Each file is a line of JSON for each change, thinned out as it ages. Nothing is synced, and nothing raises.
"""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING

from ..base import codec, machine
from ..base.files import append_whole, replace_file
from ..base.paths import Paths
from ..base.values import frozen
from . import catalog, documents, harness_folders

if TYPE_CHECKING:
    from ..model.state import State

KEPT_FOR = timedelta(days=90)
RECENT = timedelta(days=2)  # one figure a minute is kept of these, and one an hour of the rest
MOST_BYTES = 2 * 1024 * 1024  # of one file
LONGEST_LINE = 512
MOST_UNSAVED = 20_000  # lines: all that fit, unless they are junk


@frozen(kw_only=True)
class Figure:
    at: datetime
    of: str  # a window, or a session
    value: float  # percent, or dollars
    until: datetime | None = None  # the window's reset


def note_usage(paths: Paths, before: "State", after: "State") -> None:
    for folder, account in after.accounts.items():
        known, now = before.accounts[folder].readings if folder in before.accounts else (), machine.now()
        news = [
            Figure(at=min(each.observed_at or now, now), of=each.window, value=each.percent, until=each.resets_at)
            for each in account.readings
            if each not in known
        ]
        if news:
            _add(catalog.USAGE_FIGURES.path(paths, folder), news)


def note_cost(paths: Paths, name: str, session: str, dollars: float, *, at: datetime | None = None) -> None:
    last = last_cost(paths, name)
    if last is None or (last.of, last.value) != (session, dollars):
        now = at or machine.now()
        # Totals are read in the order of their times, which a clock that is set back must not upset.
        at = last.at + timedelta(microseconds=1) if last and now <= last.at < now + timedelta(days=1) else now
        news, unsaved = [Figure(at=at, of=session, value=dollars)], catalog.UNSAVED_COSTS.path(paths, name)
        # A budget needs these, so while the disk refuses them they wait in the runtime folder.
        waiting = [*_parse(_unsaved_lines(paths, name))]
        with suppress(OSError):
            if not _add(catalog.COST_FIGURES.path(paths, name), [*waiting, *news]):
                harness_folders.make(paths, name)
                harness_folders.write(unsaved, _text([*waiting, *news])[-MOST_BYTES:])
            elif waiting:
                harness_folders.discard(unsaved)


def last_cost(paths: Paths, name: str) -> Figure | None:
    unsaved, saved = _unsaved_lines(paths, name), _part(catalog.COST_FIGURES.path(paths, name), at_end=True)
    return next(_parse(reversed(saved + unsaved)), None)


def _unsaved_lines(paths: Paths, name: str) -> list[str]:
    return harness_folders.read(catalog.UNSAVED_COSTS.path(paths, name), MOST_BYTES).split("\n")[-MOST_UNSAVED:]


def usage(paths: Paths, account: str) -> list[Figure]:
    return list(_parse(_lines(catalog.USAGE_FIGURES.path(paths, account))))


def totals_backwards(paths: Paths, name: str, session: str) -> Iterator[tuple[datetime, float]]:
    """A session's costs, newest first. Parsed only as far as it is read, which for a tick is a line or two."""
    # The unsaved first, so that those that are being saved just now are not missed.
    unsaved, saved = _unsaved_lines(paths, name), _lines(catalog.COST_FIGURES.path(paths, name))
    lines = (line for line in reversed(saved + unsaved) if session in line)
    return ((each.at, each.value) for each in _parse(lines) if each.of == session)


def _lines(path: Path) -> list[str]:
    return (documents.read_text(path, 2 * MOST_BYTES) or "").split("\n")


def _parse(lines: Iterable[str]) -> Iterator[Figure]:
    for line in filter(None, lines):
        with suppress(ValueError, RecursionError):
            figure = codec.decode(Figure, json.loads(line))
            if 0 <= figure.value < 1e9:
                yield figure


def _part(path: Path, *, at_end: bool) -> list[str]:
    with suppress(OSError), open(path, "rb", opener=_open) as file:
        file.seek(max(0, os.fstat(file.fileno()).st_size - LONGEST_LINE) if at_end else 0)
        return file.read(LONGEST_LINE).decode(errors="replace").split("\n")
    return []


def _add(path: Path, news: list[Figure]) -> bool:
    """Appends all of them or none, and thins the file if it is due. Returns whether it took them."""
    try:
        path.parent.mkdir(mode=0o700, exist_ok=True)
        with open(path, "ab", buffering=0, opener=_open) as file:
            append_whole(file, _text(news).encode(), durable=False)
    except OSError:
        return False
    with suppress(OSError):
        oldest, now = next(_parse(_part(path, at_end=False)), news[0]), machine.now()
        # A day late, so that this is done once a day.
        if path.stat().st_size > MOST_BYTES or now - oldest.at > KEPT_FOR + timedelta(days=1):
            kept = _text(_thinned(list(_parse(_lines(path))), now))
            replace_file(path, kept[-MOST_BYTES * 3 // 4 :], durable=False)
    return True


def _thinned(figures: list[Figure], now: datetime) -> list[Figure]:
    """The last of each minute or hour stays, and so do both sides of a fall. No rise is lost."""
    kept: list[Figure] = []
    last: dict[str, tuple[int, bool]] = {}  # for each `of`: its place in `kept`, and whether that may be overwritten
    for figure in (each for each in figures if now - each.at <= KEPT_FOR):
        step = 60 if now - figure.at < RECENT else 3600
        place, gives_way = last.get(figure.of, (None, False))
        rises = place is not None and figure.value >= kept[place].value and figure.until == kept[place].until
        if (
            place is not None
            and rises
            and gives_way
            and figure.at.timestamp() // step == kept[place].at.timestamp() // step
        ):
            kept[place] = figure
        else:
            last[figure.of] = len(kept), rises
            kept.append(figure)
    return sorted(kept, key=lambda figure: figure.at)


def _text(figures: Iterable[Figure]) -> str:
    # Each begins its own line, so one that a power cut left unfinished spoils no other.
    return "".join(f"\n{json.dumps(codec.encode(each))}" for each in figures)


def _open(name: str, flags: int) -> int:
    return os.open(name, flags | os.O_NONBLOCK | os.O_NOFOLLOW, 0o600)
