"""A line for the journal, as a value."""

from collections.abc import Mapping
from datetime import datetime
from enum import IntEnum

from ..base.values import field, frozen

HOURS_CHANGED = "harness_hours_changed"


class Priority(IntEnum):
    """syslog's numbers."""

    ERROR = 3
    WARNING = 4
    NOTICE = 5


@frozen()
class Event:
    kind: str
    harness: str | None  # None: about harnessgen itself
    message: str
    reason: str = ""
    next: datetime | None = None
    priority: Priority = Priority.NOTICE
    fields: Mapping[str, str] = field(default_factory=dict)
    notify: bool = False  # the user is told on the desktop and through notify_command too
    others: tuple[str, ...] = ()  # harnesses that its notification stands for as well
