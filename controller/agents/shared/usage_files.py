"""The parts of reading usage that are the same for every agent."""

import os
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import datetime
from functools import lru_cache
from heapq import nlargest
from pathlib import Path

from ...base.files import Stamp, stamp
from ...model.readings import Usage
from . import records

MOST_RECENT = 24
MOST_PERCENT = 1000  # paid extra usage takes a figure past 100; one far past it is an epoch, or on another scale
FILES_A_SECOND = 200  # the pace of looking for recent files, so a large account is searched less often

_sweeps: dict[Path, tuple[float, list[Path]]] = {}


def percent(value: object, *keys: str, scale: int = 1) -> float | None:
    figure = records.number(value, *keys)
    return None if figure is None or figure * scale > MOST_PERCENT else round(float(figure * scale), 4)


def reset_time(value: object, *keys: str) -> datetime | None:
    return records.from_epoch(records.number(value, *keys))


def usage_in(files: Iterable[Path], read: Callable[[Path], Usage]) -> Usage:
    """What the files say together. Only those that have changed are read again."""
    return together([_cached(read, file, stamp(file)) for file in files])


def together(usages: list[Usage]) -> Usage:
    readings = dict.fromkeys(reading for usage in usages for reading in usage.readings)
    return Usage(
        readings=tuple(readings),
        last_answer=records.latest(usage.last_answer for usage in usages),
        failure=max((usage.failure for usage in usages if usage.failure), key=lambda each: each.at, default=None),
    )


def recently_written(folder: Path) -> list[Path]:
    """The newest JSON Lines files at any depth."""
    due, newest = _sweeps.get(folder, (0.0, []))
    if time.monotonic() >= due:
        found = _written(str(folder))
        newest = [Path(path) for _, path in nlargest(MOST_RECENT, found)]
        _sweeps[folder] = time.monotonic() + len(found) // FILES_A_SECOND, newest
    return newest


def written_since(folder: Path, since: datetime) -> list[Path]:
    earliest = since.timestamp() - 1  # a file's time is coarser than a record's
    return [Path(path) for written, path in _written(str(folder)) if written >= earliest]


def _written(folder: str) -> list[tuple[float, str]]:
    found, folders = [], [folder]
    while folders:
        with suppress(OSError), os.scandir(folders.pop()) as entries:
            for entry in entries:
                try:  # which costs nothing, for each of years of files
                    if entry.is_dir(follow_symlinks=False):
                        folders.append(entry.path)
                    elif entry.name.endswith(".jsonl"):
                        found.append((entry.stat().st_mtime, entry.path))
                except OSError:
                    continue
    return found


@lru_cache(maxsize=1024)
def _cached(read: Callable[[Path], Usage], file: Path, version: Stamp) -> Usage:
    return read(file)
