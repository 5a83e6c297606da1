"""The budgets of a day: tokens, runs and dollars, and the operator's leave to pass them."""

import math
import shlex
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import NamedTuple

from ...base.values import replace
from ...model.holds import Hold, HoldKind
from ...model.notices import Priority
from ...model.phases import Phase
from ...model.records import Record, Run
from ...model.spending import Overdraft
from ...model.turns import Ending
from ..case import Case
from ..turns import retries
from ..usage import activity
from . import pacing, tallies, task_limits, unknowns

ALL_HARNESSES = "[budget] daily_cost_usd"
ROUNDING = 0.001  # dollars
CLOCK_JITTER = timedelta(seconds=5)


class DollarBudget(NamedTuple):
    key: str
    most: float
    spent: float


def holds(case: Case) -> list[Hold]:
    """Those of every budget that is spent, whatever leave it has to pass them."""
    found = (_tokens(case), _runs(case), *_dollars(case), *_unknowns(case), _overreach(case), *pacing.holds(case))
    return list(filter(None, found))


def empty_cap(case: Case) -> Hold | None:
    """A cap of 0 on each run. No leave passes a run's own cap, and no new day ends it."""
    key = next((key for key in ("max_cost_usd", "max_tokens") if getattr(case.harness, key) == 0), None)
    if key is None:
        return None
    way_out = f"raising {key} runs it now"
    return Hold(kind=HoldKind.CAP, reason=f"at its cap of {key} = 0", since=case.now, way_out=way_out)


def _tokens(case: Case) -> Hold | None:
    most = case.harness.daily_tokens
    return None if most is None or case.spending.tokens < most else _hold(case, _kind(case), "daily_tokens", most)


def _runs(case: Case) -> Hold | None:
    most = case.harness.max_runs_per_day
    if most == 0:
        return _hold(case, _kind(case), "max_runs_per_day", most)
    if most is None or case.spending.runs < most or continues_a_run(case):
        return None
    return replace(_hold(case, HoldKind.BUDGET, "max_runs_per_day", most), spares_run=True, spares_launch=True)


def _dollars(case: Case) -> list[Hold]:
    return [_hold(case, _kind(case), key, most) for key, most, spent in dollar_budgets(case) if spent >= most]


def _unknowns(case: Case) -> Iterator[Hold]:
    for each in unknowns.of(case):
        if not (each.is_passing and case.phase in (Phase.LAUNCHING, Phase.RUNNING)):
            yield Hold(
                kind=_kind(case),
                reason=f"unable to keep its budget, as {each.cause}",
                since=case.now,
                until=each.until,
                way_out=f"{each.remedy}, or {pacing.overdraft_hint(case)}, lets it run",
                spares_run=each.is_passing,
                spares_launch=each.is_passing,
            )


def _overreach(case: Case) -> Hold | None:
    """A one-shot whose dollars come only at its exit is stopped to tell them, and goes on with what is left."""
    tally, cap = unknowns.current_tally(case), case.harness.max_cost_usd
    exits_at = case.record.budgets.run_spending.exits_at
    if case.phase is not Phase.RUNNING or not (keeps_its_budget(case) and tally and tally.is_cost_unknown):
        return None
    own = math.inf if exits_at is None else _promised(case.record)
    is_over = any(own > left + ROUNDING for left in dollars_free(case))
    if not (is_over or (cap is not None and (exits_at is None or exits_at > cap + ROUNDING))):
        return None
    return Hold(
        kind=HoldKind.SPENT,
        reason="allowed more than is now left of its budget",
        since=case.now,
        way_out="it goes on by itself with what is left",
        spares_launch=True,
    )


def _kind(case: Case) -> HoldKind:
    if case.harness.one_shot or (case.agent and activity.cannot_be_told_to_save(case)):
        return HoldKind.SPENT
    return HoldKind.ALLOWANCE if case.agent and case.agent.has_hooks else HoldKind.BUDGET


def _hold(case: Case, kind: HoldKind, key: str, most: float) -> Hold:
    return Hold(
        kind=kind,
        reason=f"over its budget of {key} = {most:.12g}",
        since=case.now,
        until=case.today.ends if most else None,  # no new day ends a budget of 0
        way_out=f"raising {key}, or {pacing.overdraft_hint(case)}, runs it now",
    )


def dollar_budgets(case: Case) -> list[DollarBudget]:
    own, shared, found = case.harness.daily_cost_usd, case.facts.applied.config.budget.daily_cost_usd, []
    if own is not None and case.agent:
        found.append(DollarBudget("daily_cost_usd", own, case.spending.dollars))
    if shared is not None and case.agent:
        found.append(DollarBudget(ALL_HARNESSES, shared, spent_by_all(case)))
    return found


def spent_by_all(case: Case) -> float:
    """The dollars spent today, also by harnesses that have left the config since."""
    spent = case.facts.state.dollars_by_day.get(case.today.name, {})
    others = sum(spent.values()) - spent.get(case.name, 0) - spent.get(case.record.renamed_from or "", 0)
    return round(others + case.spending.dollars, 9)


def keeps_its_budget(case: Case) -> bool:
    """Whether its agent is told the dollars at which to exit."""
    return case.harness.one_shot and case.agent is not None and case.agent.keeps_a_budget


def dollars_free(case: Case, *, to_share: bool = False) -> list[float]:
    """Of each budget, what is neither spent nor promised to another's run. `to_share` leaves half for the others."""
    others = [
        record
        for name, record in case.facts.state.harnesses.items()
        if name != case.name and (harness := case.facts.applied.find(name)) and harness.adapter in case.facts.agents
    ]
    promised = sum(
        _promised(each) for each in others if not (each.budgets.overdraft or has_leave(case, each.runs.current))
    )
    share = 0.5 if to_share and any(each.enabled for each in others) else 1
    return [
        (most - spent - promised) * share if key == ALL_HARNESSES else most - spent
        for key, most, spent in dollar_budgets(case)
    ]


def _promised(record: Record) -> float:
    run = record.budgets.run_spending
    return max(0, run.exits_at - run.dollars) if record.launch and run.exits_at else 0


def continues_a_run(case: Case) -> bool:
    """Whether its next start finishes a run that a pause or an API error interrupted, and so is not one more."""
    record = case.record
    if case.harness.fired:
        return record.runs.current is not None and record.goes_on_with(record.runs.current)
    had_its_share = record.last_turn is not None and record.last_turn.ending is Ending.SPENT
    return record.is_put_off or (
        record.owes_resume and (had_its_share or record.usage.resume is not None or retries.due(case) is not None)
    )


def refund_run(case: Case) -> Case:
    """Takes back the count of a start that ran nothing."""
    return _add_runs(case, -1)


def count_run(case: Case) -> Case:
    return _add_runs(tallies.begin_launch(case), 1)


def _add_runs(case: Case, more: int) -> Case:
    if case.harness.max_runs_per_day is None or continues_a_run(case):
        return case
    return case.change_budgets(spending=replace(case.spending, runs=max(0, case.spending.runs + more)))


def may_overdraw(case: Case) -> bool:
    return overdraft_of(case) is not None or has_leave(case, case.run)


def has_leave(case: Case, run: Run | None) -> bool:
    """Whether the run may pass the budgets. That ends with its day, as it may be resumed much later."""
    return run is not None and run.over_budget and run.fired_at >= case.today.begins


def overdraft_of(case: Case) -> Overdraft | None:
    """The one that is valid now. A clock that is set back ends one, rather than stretch it."""
    found = case.record.budgets.overdraft
    if found is None:
        return None
    ends = found.until or case.facts.calendar.day_at(found.since).ends
    return found if found.since - CLOCK_JITTER <= case.now < ends else None


def allow_overdraft(case: Case, until: datetime | None) -> Case:
    span = f"until {case.say(until)}" if until else "for one run"
    return case.change_budgets(overdraft=Overdraft(since=case.now, until=until)).tell(
        "overdraft",
        f"The operator lets it pass its budgets {span}. `harnessgen stop {shlex.quote(case.name)}` ends that.",
        reason="operator",
        next=until,
        priority=Priority.WARNING,
    )


def review(case: Case) -> Case:
    return task_limits.review(unknowns.review(case.change_budgets(overdraft=overdraft_of(case))))


def end_run(case: Case) -> Case:
    """Leave for one run ends with it."""
    found = case.record.budgets.overdraft
    is_over = found and found.until is None and not case.record.owes_resume
    return case.change_budgets(overdraft=None) if is_over else case
