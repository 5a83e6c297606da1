"""A task, from `send` to its outcome, and the one table of what can happen to it.

A task is in hand while it is sending, working or checking, and a harness has at most one in hand. A cut turn, a hold or
a restart is no move: the task stays where it was, and the next launch goes on with it.
"""

import zlib
from collections.abc import Iterable, Mapping
from datetime import datetime
from enum import Enum, StrEnum, auto
from typing import Any

from ..base.values import field, frozen, replace
from .spending import TaskSpending


class Stage(StrEnum):
    """The values are stored."""

    QUEUED = "queued"
    STRANDED = "stranded"  # behind a task that will not land
    SENDING = "sending"  # a prompt for it has yet to show in the transcript
    WORKING = "working"
    CHECKING = "checking"
    BLOCKED = "blocked"  # on an ask
    DONE = "done"
    UNCHANGED = "unchanged"  # its agent changed nothing, and did not say that it was done
    FAILED = "failed"
    CANCELLED = "cancelled"


class Move(Enum):
    STRANDED = auto()
    FREED = auto()  # what it waits for may land after all
    TAKEN = auto()
    HANDED_ON = auto()  # to another agent of its shared queue
    PROMPT_ARRIVED = auto()
    CONVERSATION_LOST = auto()
    TURN_ENDED = auto()
    ASKED = auto()  # its turn has ended with an ask of its own unanswered
    ANSWERED = auto()
    SENT_BACK = auto()  # with a check that failed, or a conflict
    PASSED = auto()  # as does one with no check
    CHANGED_NOTHING = auto()
    FAILED = auto()
    CANCELLED = auto()


_CUT_SHORT = {Move.FAILED: Stage.FAILED, Move.CANCELLED: Stage.CANCELLED}
_IN_HAND = {Move.HANDED_ON: Stage.QUEUED, **_CUT_SHORT}
_AFTER_A_TURN = {Move.TURN_ENDED: Stage.CHECKING, Move.ASKED: Stage.BLOCKED}
MOVES: Mapping[Stage, Mapping[Move, Stage]] = {
    Stage.QUEUED: {Move.TAKEN: Stage.SENDING, Move.STRANDED: Stage.STRANDED, **_CUT_SHORT},
    Stage.STRANDED: {Move.FREED: Stage.QUEUED, Move.CANCELLED: Stage.CANCELLED},
    # A one-shot's exit ends its turn, whether or not its transcript was seen.
    Stage.SENDING: {Move.PROMPT_ARRIVED: Stage.WORKING, **_AFTER_A_TURN, **_IN_HAND},
    Stage.WORKING: {Move.CONVERSATION_LOST: Stage.SENDING, **_AFTER_A_TURN, **_IN_HAND},
    Stage.CHECKING: {
        Move.PASSED: Stage.DONE,
        Move.CHANGED_NOTHING: Stage.UNCHANGED,
        Move.SENT_BACK: Stage.SENDING,
        **_IN_HAND,
    },
    Stage.BLOCKED: {Move.ANSWERED: Stage.SENDING, Move.CANCELLED: Stage.CANCELLED},
    Stage.DONE: {},
    Stage.UNCHANGED: {},
    Stage.FAILED: {},
    Stage.CANCELLED: {},
}
IN_HAND = (Stage.SENDING, Stage.WORKING, Stage.CHECKING)
NOT_BEGUN = (Stage.QUEUED, Stage.STRANDED)
TITLE_LENGTH = 72
TASK_BRANCHES = "harness-task/"  # and then the key
MOST_FAILED_CHECKS = 4
_KEPT_BY_A_RETRY = ["id", "profile", "queued_at", "text", "new", "check", "after", "timeout", "max_cost_usd", "model"]
_KEPT_BY_A_RETRY += ["item", "repository", "landing", "branch", "commits", "summary"]
_SHARED = "profile\t"  # no harness's name has a tab


class Flag(StrEnum):
    """What a reviewer should know. The values are stored and shown."""

    UNCHECKED = "unchecked"
    CHECK_CHANGED = "check-changed"
    TESTS_REMOVED = "tests-removed"
    DENIED = "denied"


class NoSuchMove(Exception):
    """A fault of ours: a rule has tried a move that the table does not list."""


@frozen(kw_only=True)
class Span:
    since: datetime
    until: datetime | None = None


@frozen(kw_only=True)
class Commit:
    id: str
    identity: str  # equal for a commit and its rebased or cherry-picked copies
    subject: str = ""


def shared_queue(profile: str) -> str:
    """The name of a profile's queue. A harness's own queue has the harness's name."""
    return f"{_SHARED}{profile}"


def profile_of(queue: str) -> str | None:
    return queue.removeprefix(_SHARED) if queue.startswith(_SHARED) else None


def title_of(text: str) -> str:
    """Its first line. Mask the text first, as the line may be cut."""
    words = " ".join(text.lstrip().partition("\n")[0][: 10 * TITLE_LENGTH].split())
    return words if len(words) <= TITLE_LENGTH else f"{words[: TITLE_LENGTH - 1].rstrip()}…"


@frozen(kw_only=True)
class Task:
    id: int
    assignee: str  # a harness; empty in a shared queue, until one takes it
    profile: str = ""  # whose queue it was sent to
    queued_at: datetime
    text: str = ""  # left out of the state, as it may be long; and empty if its file is damaged
    new: bool = False  # in a fresh conversation
    check: str = ""  # as it was sent; without one, its harness's applies
    after: tuple[int, ...] = ()  # the tasks that have to land first
    first: bool = False  # it joins its queue at the front
    timeout: float | None = None  # seconds, of its spans
    max_cost_usd: float | None = None
    model: str = ""
    item: str = ""  # of one from a backlog file: a checksum of the item alone, to know it again
    retries: int = 0  # by its owner
    note: str = ""  # its owner's, with the last retry

    stage: Stage = Stage.QUEUED  # only `moved` changes it
    spans: tuple[Span, ...] = ()  # in which its agent was up and on it
    ended_at: datetime | None = None
    session: str | None = None
    workdir: str = ""
    repository: str = ""  # the top of its owner's checkout. With no worktree, this and the next two are empty
    landing: str = ""  # a branch
    branch: str = ""
    commits: tuple[Commit, ...] = ()  # that it landed, oldest first. Only git says where they are now
    cost_usd: float | None = None
    spent: TaskSpending = TaskSpending()  # what that is made from
    is_all_denied: bool = False  # every tool call of its last turn
    said_done: bool = False
    gave_up: str = ""  # why, if its agent said that it cannot be done
    flags: tuple[Flag, ...] = ()
    checked_with: str = ""  # the command that last ran
    check_status: int | None = None
    check_output: str = ""  # its end, masked
    failed_checks: int = 0
    conflicts: int = 0  # with the landing branch, that it was sent back for
    handed_on_by: str = ""  # the harness that was held in the middle of it
    not_for: str = ""  # that harness, for as long as another may take it
    crashes: int = 0  # of a one-shot
    asks: tuple[str, ...] = ()  # that it is blocked on
    summary: str = ""  # the agent's last message
    detail: str = ""  # why it ended as it did, or is stranded
    rejected_at: datetime | None = None
    is_let_pass: bool = False  # accepted although it did not pass, so that those after it may begin
    settled: bool = False  # its branch is deleted for good, so it was accepted unless it was rejected

    def moved(self, move: Move, **changes: Any) -> "Task":
        if move not in MOVES[self.stage]:
            raise NoSuchMove(f"task {self.id} is {self.stage}, and so cannot take {move}")
        return replace(self, stage=MOVES[self.stage][move], **changes)

    @property
    def state(self) -> str:
        """Its stage, as users are shown it."""
        return "running" if self.stage in IN_HAND else "blocked" if self.stage is Stage.STRANDED else self.stage.value

    @property
    def queue(self) -> str:
        """The one that it was sent to."""
        return shared_queue(self.profile) if self.profile else self.assignee

    @property
    def holder(self) -> str:
        """The harness that has it, or else the shared queue that it waits in."""
        return self.assignee or self.queue

    @property
    def key(self) -> str:
        """Its id, and what tells it from a task that had that id before the state folder was deleted."""
        return f"{self.id}-{zlib.crc32(str(self.queued_at.timestamp()).encode()) & 0xFFFF:04x}"

    def queued_again(self, note: str) -> "Task":
        """One that has ended, for another try on its own branch."""
        kept = {name: getattr(self, name) for name in _KEPT_BY_A_RETRY}
        return Task(assignee="" if self.profile else self.assignee, retries=self.retries + 1, note=note, **kept)

    @property
    def is_over(self) -> bool:
        return not MOVES[self.stage]

    @property
    def why_it_will_not_land(self) -> str:
        """Completes "task 3". Empty if it has, or still may."""
        words = {Stage.FAILED: "failed", Stage.UNCHANGED: "changed nothing", Stage.CANCELLED: "was cancelled"}
        words[Stage.STRANDED] = "is blocked"
        if self.rejected_at:
            return "was rejected"
        return "" if self.settled or self.is_let_pass else words.get(self.stage, "")

    @property
    def started_at(self) -> datetime | None:
        return self.spans[0].since if self.spans else None


@frozen(kw_only=True)
class Assigned:
    """The tasks that one harness or shared queue holds in the state, each group in the order of the queue."""

    in_hand: Task | None = None
    queued: tuple[Task, ...] = ()
    stranded: tuple[Task, ...] = ()
    blocked: tuple[Task, ...] = ()  # on an ask
    over: tuple[Task, ...] = ()  # until the history has them

    @staticmethod
    def of(tasks: Iterable[Task]) -> "Assigned":
        groups: dict[str, list[Task]] = {"running": [], "queued": [], "stranded": [], "blocked": [], "over": []}
        for task in tasks:
            groups["over" if task.is_over else "running" if task.stage in IN_HAND else task.stage].append(task)
        in_hand, queued, stranded, blocked, over = map(tuple, groups.values())
        return Assigned(in_hand=next(iter(in_hand), None), queued=queued, stranded=stranded, blocked=blocked, over=over)

    @property
    def open(self) -> tuple[Task, ...]:
        return (*([self.in_hand] if self.in_hand else ()), *self.blocked, *self.queued, *self.stranded)


NO_TASKS = Assigned()


@frozen(kw_only=True)
class QueueState:
    """What keeps a queue from being burnt. Its owner's `send`, `retry` or `start` clears it."""

    failures: int = 0  # in a row
    stopped: str = ""  # why no task of it begins
    broken_checks: tuple[str, ...] = ()  # commands that cannot run, whose tasks wait


@frozen(kw_only=True)
class Repository:
    """Where the tasks of a harness with a worktree land."""

    top: str  # of its owner's checkout
    landings: Mapping[str, str]  # the branch, by queue


@frozen(kw_only=True)
class TaskFiles:
    """What a decision knows of the files of the tasks that one harness or shared queue holds."""

    sent: tuple[Task, ...] = ()  # that the state has yet to take in
    texts: Mapping[int, str] = field(default_factory=dict)  # of those that have begun, and of the next
    gone: frozenset[int] = frozenset()  # from the state: the history has them, or they were deleted while queued
    # Those in the history that others are to come after: why each will not land, or nothing if it has.
    outcomes: Mapping[int, str] = field(default_factory=dict)
