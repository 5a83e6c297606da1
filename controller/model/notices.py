"""A line for the journal, as a value."""

from collections.abc import Mapping
from datetime import datetime
from enum import IntEnum

from ..base.values import field, frozen

HOURS_CHANGED = "harness_hours_changed"
# The `event` of every notification. docs/scripts.md says when each is sent.
NOTIFIED = (
    *("ask", "ask-refused", "needs-input", "signed-out", "api-error", "turn-cut", "stalled", "stall-restart"),
    *("failed", "run-end", "run-skipped", "forced-stop", "events-dropped"),
    *("task-end", "task-blocked", "queue-stopped", "done", "idle-prompts-spent"),
    *("paused", "long-wait", "resumed", "resume-failed", "limit-near", "over-budget", "run-capped", "week-short"),
    *("cannot-start", "state-unsaved", "state-unreadable", "state-busy", "state-damaged", "runtime-unwritable"),
    *("config-refused", "config-unapplied", "config-damaged", "controller-down", "code-broken", "fault"),
    *("history-unsaved", "asks-unusable", "asks-damaged", "report", "report-failed", "firing-lost"),
    *("webhook-not-listening", "webhook-service-fails", "webhook-secret", "webhook-unsaved", "webhook-refused"),
)


class Priority(IntEnum):
    """syslog's numbers."""

    ERROR = 3
    WARNING = 4
    NOTICE = 5


@frozen()
class Notice:
    kind: str
    harness: str | None  # None: about harnessgen itself
    message: str
    reason: str = ""
    next: datetime | None = None
    priority: Priority = Priority.NOTICE
    fields: Mapping[str, str] = field(default_factory=dict)
    notify: bool = False  # it is a notification too
    others: tuple[str, ...] = ()  # harnesses that its notification stands for as well
    unquoted: str = ""  # if the message or the reason has an agent's free text, what a notification says instead
