"""When a plan next changes, so that an idle controller need not make it again each second."""

from collections.abc import Iterable, Iterator
from datetime import datetime

from ..model.days import Calendar, DayStart
from ..model.phases import Phase
from ..model.readings import DATED_AHEAD
from .closing import wind_down
from .decision import Decision, Plan
from .holds import all_holds
from .life import attention
from .runs import firings
from .spending import tallies, task_limits, unknowns
from .tasks import readiness
from .turns import restarts, retries
from .usage import accounts, pauses
from .work import failover, handing_over, idling


def next_change(plan: Plan, now: datetime) -> datetime | None:
    """The first instant at which the same facts could be decided or shown otherwise; None if they never will."""
    if plan.notices:  # what one rule did may be news to a rule that came before it
        return now
    if plan.watchers_to("start") or plan.watchers_to("stop") or any(map(_is_in_motion, plan.decisions.values())):
        return now
    return next_boundary(plan.decisions.values(), now)


def next_boundary(decisions: Iterable[Decision], now: datetime) -> datetime | None:
    changes = (moment for decision in decisions for moment in _changes(decision))
    return min((moment for moment in changes if moment and moment > now), default=None)


def _is_in_motion(decision: Decision) -> bool:
    case, record = decision.case, decision.case.record
    if case.is_stale or decision.action != "leave" or record.closing.since or handing_over.is_in_motion(case):
        return True
    if case.phase is Phase.LAUNCHING:
        return (restarts.retry_at(case) or case.now) <= case.now
    if case.phase is Phase.RUNNING:
        return record.usage.resume is not None or restarts.cannot_start(case)
    return case.phase is not Phase.DOWN or pauses.is_going_down(case)


def _changes(decision: Decision) -> Iterator[datetime | None]:
    case, record = decision.case, decision.case.record
    yield from (case.hours_next, case.lease_until, firings.next_firing(case), *(hold.until for hold in all_holds(case)))
    yield from (firings.retries_end(case), firings.sign_in_retry(case), retries.due(case))
    yield from (readiness.typing_ends(case), idling.next_look(case), failover.due(case))
    yield from (wind_down.begins_at(case), unknowns.next_count(case), task_limits.next_look(case))
    if record.attention and not record.attention.journalled:
        yield record.attention.since + attention.SECOND_LOOK
    if record.manual_hold:
        yield from (record.manual_hold.begins, record.manual_hold.ends)
    if record.exits.recent:
        due = record.exits.recent[-1] + restarts.delay(case)
        yield from (record.exits.recent[-1], due, due + restarts.FLAP_WINDOW)
    if tallies.has_a_day(case) or record.budgets.spending.tallies:
        yield case.today.ends
    if record.budgets.overdraft:
        yield record.budgets.overdraft.until
    if case.harness.closed_on:
        yield Calendar(DayStart(), case.zone).day_at(case.now).ends
    if case.launch_facts:  # a clock that was set back catches up with its records, and their order may change
        session = case.launch_facts.session
        dates = (session.last_answer, *(reading.observed_at for reading in session.readings if reading.rejected))
        yield from (date - DATED_AHEAD for date in dates if date and date > case.now)
    account, pause = case.account, record.usage.pause
    readings = (*account.readings, *([pause.reading] if pause else ()))
    yield from (accounts.ends_at(reading, case.harness.limits) for reading in readings)
    yield from (dismissal.until for dismissal in account.dismissals)
