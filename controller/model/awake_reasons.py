"""Stretches of time that a suspend would spoil."""

from datetime import datetime

from ..base.values import frozen


@frozen()
class AwakeReason:
    """A wait for a usage reset, or the work that was resumed after one."""

    harness: str
    until: datetime | None  # None: resumed work, whose end nobody knows
    why: str
    inhibit: bool  # it wants the machine kept awake
