"""What a cap cannot be kept without: a whole count, and a price for each model. A harness that lacks one is held."""

import json
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import NamedTuple

from ...base.values import replace
from ...model.phases import Phase
from ...model.spending import NO_MODEL, Gap, Tally, Uncounted
from ...model.turns import Turn, Unattributed
from ..case import Case
from . import tallies

# A read may fail once on a busy machine, and a long count take a few ticks. Neither is worth a turn.
GRACE = timedelta(minutes=2)
HURRY_FOR, THEN_EVERY = timedelta(minutes=10), timedelta(seconds=10)

_GAPS = {
    Gap.BEHIND: ("its records have not been counted to their end", "the end of that count"),
    Gap.UNREAD: ("its agent's records cannot be read", "making them readable"),
    Gap.NO_ROOM: ("the disk with its agent's records is full or read-only", "making room there"),
    Gap.UNTIED: ("no conversation can be tied to its run", "a workdir of its own, from the next day"),
}


class Unknown(NamedTuple):
    cause: str
    remedy: str
    until: datetime | None
    is_passing: bool = False  # so far it only delays a start


def of(case: Case) -> Iterator[Unknown]:
    yield from filter(None, (uncounted(case), unpriced(case)))


def review(case: Case) -> Case:
    spending = case.spending
    if case.agent is None or not spending.day:
        return case
    since = min(spending.uncounted.since, case.now) if spending.uncounted else case.now
    gap = _gap(case)
    late = set(spending.needs_prices)
    if has_no_status_line(case):
        late |= set(tallies.unpriced_models(spending.tallies.values())) - {NO_MODEL}
    found = Uncounted(gap=gap, since=since) if gap else None
    return case.change_budgets(spending=replace(spending, uncounted=found, needs_prices=tuple(sorted(late))))


def _gap(case: Case) -> Gap | None:
    run, before = tallies.counted_run(case), case.spending.uncounted
    if not tallies.has_a_cap(case):
        is_behind = any(tally.is_behind for tally in case.spending.tallies.values())
        return Gap.BEHIND if is_behind else None  # for its history
    if before and before.gap is Gap.UNTIED and case.phase is not Phase.RUNNING:
        return Gap.UNTIED if _has_lasted(case, before) else None  # what that run spent stays unknown
    if case.name in case.facts.unread:
        return Gap.UNREAD
    if run is None or run.counts is None:
        return before.gap if before else None
    if not run.has_room:
        return Gap.NO_ROOM
    if any(count.is_behind for count in run.counts):
        return Gap.BEHIND
    return Gap.UNTIED if _is_untied(case) else None


def _is_untied(case: Case) -> bool:
    run, turn, launch = case.launch_facts, case.facts.turns.get(case.name), case.record.launch
    if case.phase is not Phase.RUNNING or run is None or run.conversation or (case.harness.one_shot and run.counts):
        return False
    if isinstance(turn, Unattributed):
        would_tell = case.agent is not None and case.agent.has_hooks and not run.report.hooks_disabled
        return not would_tell or run.report.hooks_fired or bool(launch and launch.prompted)  # else it has had no turn
    return isinstance(turn, Turn) and turn.activity == "working" and not run.counts


def _has_lasted(case: Case, found: Uncounted) -> bool:
    return found.gap is Gap.NO_ROOM or case.now - found.since >= GRACE


def uncounted(case: Case) -> Unknown | None:
    found = case.spending.uncounted
    if found is None or not tallies.has_a_cap(case):
        return None
    until = case.today.ends if found.gap is Gap.UNTIED else None
    return Unknown(*_GAPS[found.gap], until, is_passing=not _has_lasted(case, found))


def next_count(case: Case) -> datetime | None:
    """When to count again, although no file has changed."""
    found = case.spending.uncounted
    if found is None or (found.gap is Gap.UNTIED and case.phase is Phase.DOWN):
        return None
    is_hurried = found.gap is Gap.BEHIND and case.now - found.since < HURRY_FOR
    return case.now + (timedelta(seconds=1) if is_hurried else THEN_EVERY)


def unpriced(case: Case) -> Unknown | None:
    harness, budget, agent = case.harness, case.facts.applied.config.budget, case.agent
    caps = (harness.daily_cost_usd, budget.daily_cost_usd, harness.max_cost_usd)
    if agent is None or not any(caps):  # 0 holds it whatever it has spent
        return None
    if not (agent.records_cost or budget.prices):  # as in a project that was up before the budget was set
        return Unknown("its agent records no dollars", 'giving [budget.prices."MODEL"]', None)
    if agent.keeps_a_budget and not any(caps[:2]) and not case.record.owes_resume:
        return None  # each new run is told its whole cap
    if not (models := _unpriced_models(case)):
        return None
    if named := [model for model in models if model != NO_MODEL]:
        remedy = f"giving [budget.prices.{json.dumps(named[0])}]"
        return Unknown(f"the cost of its tokens on {', '.join(named)} is unknown", remedy, case.today.ends)
    remedy = "a model whose prices its agent knows, from the next day"
    return Unknown("its agent has answered and recorded no cost", remedy, case.today.ends)


def _unpriced_models(case: Case) -> list[str]:
    budget, spending = case.facts.applied.config.budget, case.spending
    awaited = current_tally(case) if _is_awaited(case) else None
    models = tallies.unpriced_models(tally for tally in spending.tallies.values() if tally is not awaited)
    return sorted({*models, *(model for model in spending.needs_prices if model not in budget.prices)})


def current_tally(case: Case) -> Tally | None:
    conversation = case.record.conversation
    return case.spending.tallies.get(conversation.session) if conversation else None


def _is_awaited(case: Case) -> bool:
    """Whether its dollars are coming: in a status line, or at the exit of a one-shot that keeps its budget."""
    tally = current_tally(case)
    if not (tally and case.agent and case.agent.keeps_a_budget and (case.record.launch or tally.is_behind)):
        return False
    return case.harness.one_shot or tally.unrecorded < tallies.SILENT_AFTER


def has_no_status_line(case: Case) -> bool:
    """Whether its agent tells its dollars only at each stop, so that it would be started only to be held again."""
    run, tally = case.launch_facts, current_tally(case)
    if not (run and tally and case.agent and case.agent.keeps_a_budget) or case.harness.one_shot:
        return False
    is_silent = tally.unrecorded >= tallies.SILENT_AFTER and not tally.is_behind
    return is_silent or run.report.hooks_disabled or bool(run.report.readings_blocked)
