"""What the operator is owed, worked out without the rules, and the promises that are checked against it."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

DAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
MAX_RUNS, MOST_CUTS, LONGEST_CHAIN = 4, 5, 10
CAP = timedelta(minutes=15)


class Broken(AssertionError):
    def __init__(self, promise, name):
        super().__init__(f"{name}: {promise}")
        self.promise = promise


@dataclass(frozen=True)
class Week:
    zone: str
    days: int  # from Monday on
    opens: int  # minutes into the day
    closes: int  # at or before `opens`: on the next day

    def __str__(self):
        opens, closes = (f"{minute // 60:02}:{minute % 60:02}" for minute in (self.opens, self.closes))
        return f"TZ={self.zone} Mon-{DAYS[self.days - 1]} {opens}-{closes}"

    def contains(self, moment):
        wall = moment.astimezone(ZoneInfo(self.zone))
        minute, today, yesterday = wall.hour * 60 + wall.minute, wall.weekday(), (wall.weekday() - 1) % 7
        if self.opens < self.closes:
            return today < self.days and self.opens <= minute < self.closes
        return (today < self.days and minute >= self.opens) or (yesterday < self.days and minute < self.closes)


@dataclass
class Owed:
    """One harness."""

    kind: str  # a key of year.KEYS
    week: Week | None
    enabled: bool
    lease_until: datetime | None = None
    closed_until: datetime | None = None
    excused: list[datetime] = field(default_factory=list)  # the ends of leases, and reloads
    crashes: int = 0  # since the operator's last start
    clean_exits: int = 0  # likewise
    # Its last one, if that did not finish: cut, cancelled, braked, fresh, or "either" where the clock was set back.
    turn: str = ""
    runs: Counter = field(default_factory=Counter)  # by day
    resumes: Counter = field(default_factory=Counter)  # after a pause, which count as no run; by day
    over_budget_since: datetime | None = None  # while it is still up
    limit_until: datetime | None = None  # when its account's last pause is over, unless the operator has ended that
    waived_until: datetime | None = None  # that time, while the operator's waiver stands
    met_the_limit: bool = False  # the run that is up, or another on its account meanwhile
    may_miss_the_limit: bool = False  # an older record hides that rejection
    ended_at: datetime = datetime.min.replace(tzinfo=UTC)  # its last run
    triggered: bool = False  # by the operator, since the last stop
    overdraft: tuple[datetime, datetime] | None = None
    pause: str = ""  # what the operator did with it: cancelled, ended, or "either" once a stop has followed
    events: list[str] = field(default_factory=list)  # that were accepted and have not run, oldest first
    by_a_trigger: bool = False  # its last run was fired
    cuts: int = 0  # of that run, by reboots
    chain: int = 0  # such runs since the operator's last start

    @property
    def fired(self):
        return self.kind in ("scheduled", "path", "webhook")

    @property
    def one_shot(self):
        return self.fired or self.kind == "one-shot"

    @property
    def may_have_failed(self):
        is_paid_without_end = self.kind == "paced" and self.clean_exits >= 3  # the one agent that has no budget
        # The first run of a chain may have begun before the start.
        return self.crashes >= 6 or is_paid_without_end or self.chain >= LONGEST_CHAIN - 1

    def is_run_by_hand(self, record):
        return self.triggered and record.runs.current is not None and record.runs.current.source == "manual"

    def may_overdraw(self, now):
        return self.overdraft is not None and self.overdraft[0] <= now < self.overdraft[1]

    def in_hours(self, now):
        return self.week is None or self.week.contains(now)

    def is_allowed(self, now):
        return self.in_hours(now) or (self.lease_until is not None and now < self.lease_until)

    def is_within_cap(self, now):
        # The hours turn on whole minutes, so the last instant in hours is just before one.
        edges = (now.replace(second=0, microsecond=0) - timedelta(minutes=n, microseconds=1) for n in range(15))
        excuses = filter(None, (*self.excused, self.lease_until))
        return self.is_allowed(now) or any(map(self.in_hours, edges)) or any(at <= now < at + CAP for at in excuses)

    def forget_what_is_over(self, now):
        if self.lease_until and (now >= self.lease_until or self.in_hours(now)):
            self.excused = [*self.excused[-5:], self.lease_until]
            self.lease_until = None
        if self.waived_until and now >= self.waived_until:
            self.end_waiver()

    def end_waiver(self):
        """The rejection that it waived counts again, whenever the clock is before the reset."""
        if self.waived_until:
            self.limit_until, self.waived_until = max(self.waived_until, self.limit_until or self.waived_until), None

    def is_on_hold(self, now):
        return self.closed_until is not None and now < self.closed_until


def check(name, owed, record, *, now, up, braked, may_be_paused, over_budget):
    """After a tick whose jobs have finished."""
    held = over_budget or braked or may_be_paused or owed.is_on_hold(now) or not owed.is_allowed(now)
    is_cut = owed.by_a_trigger and owed.turn == "cut"
    idle = owed.fired and not (owed.events or (is_cut and owed.cuts))
    waiting = {each.event_id for each in (record.runs.current, record.runs.queued, *record.runs.waiting) if each}
    promises = {
        "enabled changes only for a stated cause": record.enabled == owed.enabled,
        "nothing runs out of hours past its cap": not up or owed.fired or owed.is_within_cap(now),
        "nothing that the operator stopped runs": not up or owed.enabled or owed.is_run_by_hand(record),
        "no hold is lost": not owed.is_on_hold(now) or bool(record.manual_hold and record.manual_hold.ends > now),
        "no lease outlasts its length": not record.lease_until or record.lease_until <= (owed.lease_until or now),
        "nothing runs under the brake": not (up and braked),
        "what is enabled and unheld runs": (up or held or idle or not owed.enabled)
        or (record.failed and owed.may_have_failed),
        "no accepted event is lost": waiting.issuperset(owed.events)
        and (record.runs.current is not None or not is_cut),
        "a pause that the operator ends is over": owed.pause != "ended" or up or not record.is_paused,
    }
    keep(promises, name)


def check_launch(name, owed, record, *, resumed, reopened, now, spent):
    new_run, event = not resumed, record.runs.current and record.runs.current.event_id
    promises = {
        "a cut turn is resumed exactly once": owed.turn not in ("cut", "")
        or (resumed and reopened if owed.turn else not resumed),
        "a cancelled turn is never resumed": not (resumed and owed.turn in ("cancelled", "braked")),
        "no firing starts under a hold": not owed.fired
        or ((owed.is_allowed(now) or owed.is_run_by_hand(record)) and not owed.is_on_hold(now))
        or resumed,
        "no run starts past a budget": owed.may_overdraw(now)
        or not (spent or (new_run and owed.runs[now.date()] > MAX_RUNS)),
        "a fresh start reopens nothing": owed.turn != "fresh" or not reopened,
        "a cancelled resume waits for the operator": owed.pause != "cancelled",
        "events run once each, in order": not (event and new_run) or owed.events[:1] == [event],
    }
    keep(promises, name)


def keep_only(promise, monkeypatch):
    """A planted fault may well break another promise first."""
    real = keep
    monkeypatch.setitem(globals(), "keep", lambda promises, name: real({promise: promises.get(promise, True)}, name))


def keep(promises, name):
    for promise, kept in promises.items():
        if not kept:
            raise Broken(promise, name)
