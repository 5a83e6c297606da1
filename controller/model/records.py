"""What is remembered between ticks, and across reboots."""

from datetime import datetime
from enum import StrEnum

from ..base.values import field, frozen
from .readings import Reading
from .spending import Overdraft, Paced, RunSpending, Spending
from .stalls import Stalls
from .turns import Ending, LastTurn, Launch, NextStart
from .work import Work


class Need(StrEnum):
    """Why a harness needs its owner. The values are stored, and are `attention.kind` in JSON."""

    DIALOG = "dialog"
    PERMISSION = "permission"
    SIGNED_OUT = "signed-out"
    API_ERROR = "api-error"
    TURN_CUT = "turn-cut"
    CANNOT_START = "cannot-start"
    STALLED = "stalled"
    QUEUE_STOPPED = "queue-stopped"


@frozen(kw_only=True)
class Attention:
    kind: Need
    detail: str
    since: datetime
    retry_at: datetime | None = None
    prompt: str = ""  # the id of the permission request, once a hook has waited at it
    journalled: bool = False
    notified: bool = False


@frozen(kw_only=True)
class Conversation:
    """An agent's session, and where it makes sense to reopen it."""

    session: str
    adapter: str
    workdir: str


@frozen(kw_only=True)
class Pause:
    reading: Reading  # what paused it
    since: datetime
    cancelled: bool = False  # it waits for the operator
    due: datetime | None = None  # set by the operator, in place of the reset
    topic: str = ""  # of an account's pauses with the same one, only the first is notified
    quiet: bool = False  # it was not the first


@frozen(kw_only=True)
class Resume:
    """From the end of a pause until the agent has shown that it is back."""

    prompted_at: datetime | None = None
    answered: bool = False


@frozen(kw_only=True)
class ManualHold:
    since: datetime
    until: datetime
    over: bool = False  # kept even so, in case the clock that ended it is put back
    since_by_wrong_clock: datetime | None = None  # while the clock is far from its dates, it runs its length from here

    @property
    def begins(self) -> datetime:
        return self.since_by_wrong_clock or self.since

    @property
    def ends(self) -> datetime:
        return self.begins + (self.until - self.since)


@frozen(kw_only=True)
class LeaseClock:
    """What a lease's end was worked out from."""

    seconds: float
    boot: str
    booted_at: datetime | None = None


@frozen(kw_only=True)
class Run:
    """One firing of a scheduled or triggered harness: waiting, in flight, or over."""

    id: int
    source: str  # schedule, manual, path.NAME or webhook.NAME
    fired_at: datetime
    started_at: datetime | None = None
    ended_at: datetime | None = None
    retrying_since: datetime | None = None  # the start of its first attempt, if that failed
    outcome: str = ""  # on one in flight: it is being stopped, and this is why
    exit_code: int | None = None
    detail: str = ""
    denials: int = 0  # tool calls that its agent denied for want of a permission
    session: str | None = None
    resumes: int | None = None  # the paused run that this one finishes; it waits for holds instead of being skipped
    over_budget: bool = False  # by the operator's leave
    ticket: int | None = None  # its place in the line for max_concurrent
    event_id: str | None = None  # of the event that was saved for it
    event_under: str | None = None  # the name that its harness had then
    first: int | None = None  # of one that resumes: the run that began the work, whose event and folders it has
    catches_up: bool = False
    coalesced: int = 0  # firings before it, from its source, that were skipped too
    put_back: bool = False  # its program may have run, and it waits to go on as the same run
    cuts: int = 0  # the times that the machine went down under it

    @property
    def origin(self) -> int:
        return self.first or self.id

    @property
    def is_triggered(self) -> bool:
        return "." in self.source

    @property
    def has_begun(self) -> bool:
        """Whether it had an attempt before the one that is in flight, or yet to start."""
        return bool(self.resumes or self.retrying_since or self.put_back)


@frozen(kw_only=True)
class Chain:
    """An agent's triggered runs in a row that were each followed by a new firing."""

    runs: int = 0
    is_counted: bool = False  # the last run is among them
    ended_at: datetime | None = None  # of the last run
    subject: str = ""  # of the last firing


@frozen(kw_only=True)
class Seen:
    """The config and the hours as last seen, to tell an edit or a change from a steady value."""

    configured_enabled: bool | None = None
    hours: str | None = None
    in_hours: bool | None = None
    excused_until: datetime | None = None  # a lease end or a reload: a close counts from no earlier


@frozen(kw_only=True)
class Closing:
    """How far a harness that is held has got. It belongs to rules/closing/."""

    since: datetime | None = None  # while it is still up
    holds_told: str = ""  # the holds as the journal last told them


@frozen(kw_only=True)
class Exits:
    """What the restart policy counts, as systemd forgets it. It belongs to rules/turns/restarts.py."""

    failures: int = 0
    restart_count: int = 0
    last_code: int | None = None
    recent: tuple[datetime, ...] = ()
    backoff_step: int = 0
    paid: tuple[datetime, ...] = ()  # when an agent ran to its end with nobody there, and was started again


@frozen(kw_only=True)
class AccountUse:
    """Whose usage it spends, and its pause for that. It belongs to rules/usage/."""

    # The agent's config folder as of the last launch, and the variables that put it there.
    account: str | None = None
    locations: dict[str, str] = field(default_factory=dict)
    permission_mode: str | None = None
    pause: Pause | None = None
    resume: Resume | None = None
    resume_notified: datetime | None = None
    warned_until: datetime | None = None


@frozen(kw_only=True)
class Budgets:
    """What it has spent. It belongs to rules/spending/."""

    spending: Spending = Spending()
    other_days: tuple[Spending, ...] = ()  # the last few, in case the clock comes back to one
    counted_through: datetime | None = None  # its conversation's newest answer, as of the last count
    run_spending: RunSpending = RunSpending()
    overdraft: Overdraft | None = None
    paced: dict[str, Paced] = field(default_factory=dict)  # by key, with its value
    forecast_told: datetime | None = None  # the reset of the week that was said to run out early

    @property
    def days(self) -> tuple[Spending, ...]:
        return (self.spending, *self.other_days)


@frozen(kw_only=True)
class Runs:
    """A job's runs, and what fires them. It belongs to rules/runs/."""

    fired_by: str = ""  # the schedule and triggers as last seen
    armed_at: datetime | None = None
    fired_through: datetime | None = None
    watchers_started: bool = False  # its timer or path unit; after that, a stopped one is the user's doing
    count: int = 0
    current: Run | None = None
    queued: Run | None = None
    waiting: tuple[Run, ...] = ()  # events, in the order they came
    owed_firing: str | None = None  # the source of one with no event, which a hold skipped and catch_up makes up for
    chain: Chain | None = None
    history: tuple[Run, ...] = ()
    past_runs: str = ""  # the key of the file that has the older part of a long history

    @property
    def all(self) -> list[Run]:
        return sorted(filter(None, (*self.history, self.current, self.queued, *self.waiting)), key=lambda run: run.id)


@frozen(kw_only=True)
class Record:
    """One harness. It outlives the harness's entry in the config."""

    enabled: bool = False
    lease_until: datetime | None = None
    lease_clock: LeaseClock | None = None
    manual_hold: ManualHold | None = None
    stopping: Ending | None = None  # a stop is decided, and has yet to be reported
    failed: bool = False
    problem: str = ""  # why it last failed, where an exit code does not say
    attention: Attention | None = None
    renamed_from: str | None = None  # the name whose record it takes over once that unit is down

    conversation: Conversation | None = None
    began_with: str | None = None  # a checksum of the first_prompt that the conversation was sent
    # Only rules/turns/turns.py writes these two.
    launch: Launch | None = None
    last_turn: LastTurn | None = None

    seen: Seen = Seen()
    closing: Closing = Closing()
    exits: Exits = Exits()
    usage: AccountUse = AccountUse()
    budgets: Budgets = Budgets()
    runs: Runs = Runs()
    stalls: Stalls = Stalls()
    work: Work = Work()

    @property
    def retry(self) -> LastTurn | None:
        """A turn that waits to be sent a pause's resume again, which is shown as a pause."""
        last = self.last_turn
        return last if last and last.ending is Ending.PAUSE and last.due else None

    @property
    def is_paused(self) -> bool:
        return self.usage.pause is not None or self.retry is not None

    @property
    def owes_resume(self) -> bool:
        return self.last_turn is not None and self.last_turn.next_start is NextStart.RESUME

    @property
    def is_put_off(self) -> bool:
        """Whether a pause or an allowance has interrupted its turn, which goes on when that is over."""
        for_allowance = self.last_turn is not None and self.last_turn.ending is Ending.ALLOWANCE
        return self.owes_resume and (self.is_paused or for_allowance)

    def goes_on_with(self, run: Run) -> bool:
        """Whether this firing carries on a turn, and so waits for holds instead of being skipped."""
        return run.resumes is not None or (run.has_begun and self.owes_resume)
