"""Stretches of time that a suspend would spoil."""

from dataclasses import dataclass
from datetime import datetime


@dataclass(frozen=True)
class AwakeReason:
    """A wait for a usage reset, or the work that was resumed after one."""

    harness: str
    until: datetime | None  # None: resumed work, whose end nobody knows
    why: str
    inhibit: bool  # it wants the machine kept awake
