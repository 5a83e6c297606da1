"""When a run has to be down, worked out ahead for the backstop, which can only compare times."""

from collections.abc import Iterator
from datetime import datetime, timedelta, tzinfo
from functools import lru_cache
from typing import NamedTuple

from ...base.values import replace
from ...model.config import is_capped
from ...model.holds import HoldKind
from ...model.hours import Hours
from ..case import Case
from ..holds import all_holds
from ..spending import budgets
from . import closing

# A machine may sleep through many closes. The last one is given no end, so that no run outlasts them all.
CLOSES_AHEAD = 32
# Only the controller counts. Each minute it moves this deadline on, so the backstop meets it only in an outage.
UNCOUNTED_FOR = timedelta(minutes=3)


class Deadline(NamedTuple):
    """From `at` up to `until`, the run may not be up."""

    at: datetime
    until: datetime | None
    kind: HoldKind
    reason: str
    waits: bool  # else the close does not wait


class _Held(NamedTuple):
    since: datetime
    until: datetime | None
    kind: HoldKind
    reason: str


def deadlines(case: Case) -> list[Deadline]:
    """Soonest first, if nothing changes but the time. The brake is left out: the backstop looks for it itself."""
    found = list(_uncounted(case))
    began: datetime | None = None
    held_until: datetime | None = None
    spans = [*_held_now(case), *_held_after_overdraft(case), *_held_later(case)]
    for held in sorted(spans, key=lambda held: held.since):
        if began is None or (held_until and held_until < held.since):
            began, held_until = held.since, held.until
        else:  # a close that goes on under another hold keeps its first start
            held_until = held_until and held.until and max(held_until, held.until)
        waits = (case.harness.hours_shutdown != "immediate" or held.kind.always_waits) and not held.kind.never_waits
        at = max(held.since, began + case.harness.hours_shutdown_timeout) if waits else held.since
        if held.until is None or at < held.until:
            found.append(Deadline(at, held.until, held.kind, held.reason, waits))
    return sorted(found, key=lambda deadline: deadline.at)


def _uncounted(case: Case) -> Iterator[Deadline]:
    harness, budget = case.harness, case.facts.applied.config.budget
    if budgets.may_overdraw(case):
        harness, budget = replace(harness, daily_cost_usd=None, daily_tokens=None), replace(budget, daily_cost_usd=None)
    if case.record.budgets.run_spending.exits_at and budgets.keeps_its_budget(case):
        harness, budget = replace(harness, daily_cost_usd=None, max_cost_usd=None), replace(budget, daily_cost_usd=None)
    task = case.tasks.in_hand
    has_own_limit = task and (task.timeout or (task.max_cost_usd is not None and not budgets.keeps_its_budget(case)))
    if case.agent and (is_capped(harness, budget) or has_own_limit):
        at = case.now.replace(second=0, microsecond=0) + UNCOUNTED_FOR
        kind = HoldKind.SPENT if harness.one_shot else HoldKind.BUDGET
        yield Deadline(at, None, kind, "under a budget that only the controller can keep", False)


def _held_now(case: Case) -> list[_Held]:
    holds = tuple(hold for hold in all_holds(case) if not hold.spares_run and hold.kind is not HoldKind.BRAKE)
    since = closing.began(case, holds)
    return [_Held(since, hold.until, hold.kind, hold.reason) for hold in holds if not hold.spares_turn]


def _held_after_overdraft(case: Case) -> list[_Held]:
    overdraft = budgets.overdraft_of(case)
    if overdraft is None or overdraft.until is None or budgets.has_leave(case, case.run):
        return []
    holds = (hold for hold in budgets.holds(case) if not hold.spares_run)
    return [_Held(overdraft.until, hold.until, hold.kind, hold.reason) for hold in holds]


def _held_later(case: Case) -> Iterator[_Held]:
    hours, change, lease = case.harness.operating_hours, case.hours_next, case.lease_until
    if hours is None or case.harness.fired:
        return
    closes = _closes(hours, case.facts.zone, change) if change else ()
    # A lease that lasts until the hours open ends there.
    if lease and (change is None or lease < change):
        closes = ((lease, change), *closes)
    for since, until in closes:
        yield _Held(since, until, HoldKind.HOURS, "outside operating hours")


@lru_cache(maxsize=256)
def _closes(hours: Hours, zone: tzinfo, change: datetime) -> tuple[tuple[datetime, datetime | None], ...]:
    """Each close from this change of the hours on, with the opening that ends it."""
    closes: list[tuple[datetime, datetime | None]] = []
    close = hours.next_change(change, zone) if hours.contains(change, zone) else change
    while close:
        opening = hours.next_change(close, zone) if len(closes) + 1 < CLOSES_AHEAD else None
        closes.append((close, opening))
        close = opening and hours.next_change(opening, zone)
    return tuple(closes)
