"""The parts of reading usage and errors that are the same for every agent."""

from collections.abc import Callable, Iterable
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from typing import Literal

from ...base.files import Stamp, stamp
from ...model.readings import Usage
from . import records

MOST_PERCENT = 1000  # paid extra usage takes a figure past 100; one far past it is an epoch, or on another scale
FailureKind = Literal["passing", "signed-out", "rejected", "context-full"]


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


def kind_of_status(status: int) -> FailureKind:
    if status in (401, 402, 403):
        return "signed-out"
    return "passing" if status in (408, 409, 425, 429) or status >= 500 else "rejected"


@lru_cache(maxsize=1024)
def _cached(read: Callable[[Path], Usage], file: Path, version: Stamp) -> Usage:
    return read(file)
