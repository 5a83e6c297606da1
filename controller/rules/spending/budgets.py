"""The budgets of a day: tokens, runs and dollars, and the operator's leave to pass them."""

import shlex
from datetime import datetime, timedelta
from typing import NamedTuple

from ...base.values import replace
from ...model.events import Priority
from ...model.holds import Hold, HoldKind
from ...model.records import Firing
from ...model.spending import Overdraft
from ..case import Case
from ..life import failed_turns
from . import pacing, tallies

ALL_HARNESSES = "[budget] daily_cost_usd"
CLOCK_JITTER = timedelta(seconds=5)


class DollarBudget(NamedTuple):
    key: str
    most: float
    spent: float


def holds(case: Case) -> list[Hold]:
    """Whatever leave it has to pass them."""
    return [*filter(None, (_tokens(case), _runs(case))), *_dollars(case), *pacing.holds(case)]


def _tokens(case: Case) -> Hold | None:
    most, since = case.harness.daily_tokens, case.record.spending.tokens_spent_at
    if most is None or since is None:
        return None
    return replace(_hold(case, HoldKind.BUDGET, "daily_tokens", most), since=since, spares_run=case.harness.is_job)


def _runs(case: Case) -> Hold | None:
    most = case.harness.max_runs_per_day
    if most is None or case.record.spending.runs < most or continues_a_run(case):
        return None
    return replace(_hold(case, HoldKind.BUDGET, "max_runs_per_day", most), spares_run=True, spares_launch=True)


def _dollars(case: Case) -> list[Hold]:
    winds_down = case.agent is not None and case.agent.has_hooks
    kind = HoldKind.SPENT if case.harness.one_shot else HoldKind.ALLOWANCE if winds_down else HoldKind.BUDGET
    return [_hold(case, kind, key, most) for key, most, spent in dollar_budgets(case) if spent >= most]


def _hold(case: Case, kind: HoldKind, key: str, most: float) -> Hold:
    return Hold(
        kind=kind,
        reason=f"over its budget of {key} = {most:.12g}",
        since=case.now,
        until=case.today.ends,
        way_out=f"raising {key}, or {pacing.overdraft_hint(case)}, runs it now",
    )


def is_cost_measurable(case: Case) -> bool:
    agent, prices = case.agent, case.facts.applied.config.budget.prices
    return agent is not None and (agent.records_cost or (agent.counts_tokens and bool(prices)))


def dollar_budgets(case: Case) -> list[DollarBudget]:
    own, shared, found = case.harness.daily_cost_usd, case.facts.applied.config.budget.daily_cost_usd, []
    if own is not None and case.agent:
        found.append(DollarBudget("daily_cost_usd", own, case.record.spending.dollars))
    if shared is not None and is_cost_measurable(case):
        found.append(DollarBudget(ALL_HARNESSES, shared, spent_by_all(case)))
    return found


def spent_by_all(case: Case) -> float:
    """Today, also by harnesses that have left the config since."""
    spent = case.facts.state.dollars_by_day.get(case.today.name, {})
    others = sum(spent.values()) - spent.get(case.name, 0) - spent.get(case.record.renamed_from or "", 0)
    return round(others + case.record.spending.dollars, 9)


def continues_a_run(case: Case) -> bool:
    """Whether its next start finishes a run that a pause or an API error interrupted, and so is not one more."""
    record = case.record
    if case.harness.fired:
        return record.run is not None and record.goes_on_with(record.run)
    return record.is_put_off or (
        record.owes_resume and (record.resume is not None or failed_turns.retry_due(case) is not None)
    )


def refund_run(case: Case) -> Case:
    """For a start that ran nothing."""
    spending = case.record.spending
    if case.harness.max_runs_per_day is None or continues_a_run(case):
        return case
    return case.change(spending=replace(spending, runs=max(0, spending.runs - 1)))


def count_run(case: Case) -> Case:
    case = tallies.begin_run(case)
    if case.harness.max_runs_per_day is None or continues_a_run(case):
        return case
    return case.change(spending=replace(case.record.spending, runs=case.record.spending.runs + 1))


def may_overdraw(case: Case) -> bool:
    return overdraft_of(case) is not None or has_leave(case, case.record.run)


def has_leave(case: Case, run: Firing | None) -> bool:
    """Leave for one run ends with its day, as that run may be resumed much later."""
    return run is not None and run.over_budget and run.fired_at >= case.today.begins


def overdraft_of(case: Case) -> Overdraft | None:
    """A clock that is set back ends one, rather than stretch it."""
    found = case.record.overdraft
    if found is None:
        return None
    ends = found.until or case.facts.calendar.day_at(found.since).ends
    return found if found.since - CLOCK_JITTER <= case.now < ends else None


def allow_overdraft(case: Case, until: datetime | None) -> Case:
    span = f"until {case.say(until)}" if until else "for one run"
    return case.change(overdraft=Overdraft(since=case.now, until=until)).tell(
        "overdraft",
        f"The operator lets it pass its budgets {span}. `harnessgen stop {shlex.quote(case.name)}` ends that.",
        reason="operator",
        next=until,
        priority=Priority.WARNING,
    )


def review(case: Case) -> Case:
    return case.change(overdraft=overdraft_of(case))


def end_run(case: Case) -> Case:
    """Leave for one run ends with it."""
    found = case.record.overdraft
    return case.change(overdraft=None) if found and found.until is None and not case.record.owes_resume else case
