"""Stretches of time that a suspend would spoil."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta, tzinfo

from harnessgen.controller.rules.moments import spoken

# A wait that is this far past its end is no longer being looked after.
OVERDUE = timedelta(hours=1)
MOST_NAMED = 10


@dataclass(frozen=True)
class Wait:
    """A wait for a usage reset, or the work that was resumed after one."""

    harness: str
    until: datetime | None  # None: resumed work, whose end nobody knows
    why: str
    inhibit: bool  # it wants the machine kept awake


def wanting_the_lock(waits: Iterable[Wait], now: datetime) -> list[Wait]:
    return [wait for wait in waits if wait.inhibit and (wait.until is None or now - wait.until < OVERDUE)]


def lock_text(waits: Iterable[Wait], zone: tzinfo) -> str:
    """What someone reads who is refused a suspend. Empty with no waits."""
    parts = sorted(
        f"{wait.harness}: {wait.why}" + (f", until {spoken(wait.until, zone)}" if wait.until else "") for wait in waits
    )
    more = [f"and {len(parts) - MOST_NAMED} more"] if len(parts) > MOST_NAMED else []
    return "; ".join(parts[:MOST_NAMED] + more)
