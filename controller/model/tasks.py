"""A task, from `send` to its outcome."""

from collections.abc import Mapping
from datetime import datetime
from enum import StrEnum

from ..base.values import field, frozen


class TaskState(StrEnum):
    """The values are stored, and are `state` in JSON."""

    QUEUED = "queued"
    RUNNING = "running"
    BLOCKED = "blocked"
    DONE = "done"
    FAILED = "failed"
    CANCELLED = "cancelled"


@frozen(kw_only=True)
class Order:
    """What `send` saved. It never changes."""

    id: int
    harness: str
    text: str  # empty if its file is damaged
    queued_at: datetime
    new: bool = False  # in a fresh conversation
    check: str = ""


@frozen(kw_only=True)
class Span:
    since: datetime
    until: datetime | None = None


@frozen(kw_only=True)
class Progress:
    """What has become of an order."""

    id: int
    state: TaskState = TaskState.QUEUED
    spans: tuple[Span, ...] = ()  # in which its agent was up and on it
    ended_at: datetime | None = None
    session: str | None = None
    workdir: str = ""
    failed_checks: int = 0
    crashes: int = 0  # of a one-shot
    asks: tuple[str, ...] = ()  # that it is blocked on
    summary: str = ""  # the agent's last message
    detail: str = ""  # why it ended as it did

    @property
    def started_at(self) -> datetime | None:
        return self.spans[0].since if self.spans else None


@frozen(kw_only=True)
class Task:
    order: Order
    progress: Progress


@frozen(kw_only=True)
class Queue:
    """What a decision knows of one harness's orders."""

    ids: tuple[int, ...] = ()  # all that are not in the history, in order
    orders: Mapping[int, Order] = field(default_factory=dict)  # of those that have begun, and of the next
    filed: frozenset[int] = frozenset()  # of the record's ended tasks, those that the history has
