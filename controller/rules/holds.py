"""What keeps an enabled harness from running."""

import shlex
from datetime import datetime

from ..model.facts import LONG_AGO
from ..model.holds import Hold, HoldKind
from ..model.phases import Phase
from .case import Case
from .spending import budgets
from .tasks import one_shots
from .turns import retries
from .usage import accounts, pauses


def holds_on(case: Case) -> tuple[Hold, ...]:
    """Every hold that bears on the harness as it is now, the one to show first."""
    holds = all_holds(case)
    if case.phase in (Phase.DOWN, Phase.QUEUED):
        return holds
    if case.phase is Phase.LAUNCHING:
        return tuple(hold for hold in holds if not hold.spares_launch)
    return tuple(hold for hold in holds if not hold.spares_run)


def all_holds(case: Case) -> tuple[Hold, ...]:
    """Every hold that bears on a start."""
    first = (rule(case) for rule in (_brake, _removal, _usage, _handover, _api_retry, _answer))
    spent = () if budgets.may_overdraw(case) else budgets.holds(case)
    return tuple(filter(None, (*first, budgets.empty_cap(case), *spent, _manual_hold(case), _hours(case))))


def returns_at(case: Case, holds: tuple[Hold, ...]) -> datetime | None:
    """When the last hold is over and the hours are open; None if one has no end."""
    ends = [hold.until for hold in holds if hold.kind is not HoldKind.HOURS]
    if not holds or None in ends:
        return None
    return case.first_allowed(max([case.now, *filter(None, ends)]))


def reasons(holds: tuple[Hold, ...]) -> str:
    return " and ".join(hold.reason for hold in holds)


def _brake(case: Case) -> Hold | None:
    if not case.facts.braked:
        return None
    way_out = "`harnessgen brake off` releases it"
    return Hold(kind=HoldKind.BRAKE, reason="under the brake", since=LONG_AGO, way_out=way_out)


def _removal(case: Case) -> Hold | None:
    if case.name in case.facts.applied.config.harnesses:
        return None
    retired = case.facts.applied.retired.get(case.name)
    since, way_out = retired.since if retired else LONG_AGO, "put it back in the config to run it again"
    return Hold(kind=HoldKind.REMOVED, reason="removed from the config", since=since, way_out=way_out)


def _usage(case: Case) -> Hold | None:
    if not case.record.is_paused:
        return None
    pause = case.record.usage.pause
    return Hold(
        kind=HoldKind.USAGE,
        reason=pauses.reason(case),
        cause=accounts.describe(pause.reading) if pause else "",
        since=pause.since if pause else retries.waiting_since(case),
        until=pauses.resume_due(case),
        way_out=f"{pauses.resume_hint(case)} runs it now",
        # All that is left is to give it its prompt, which can wait.
        spares_turn=pause is not None and pauses.is_over(case, pause),
    )


def _handover(case: Case) -> Hold | None:
    for name, retired in case.facts.applied.retired.items():
        if case.name in retired.successors:
            return Hold(
                kind=HoldKind.HANDOVER,
                reason=f"waiting for {name}, which has left the config, to go down",
                since=retired.since,
                way_out="it starts by itself after that",
                spares_run=True,
            )
    return None


def _api_retry(case: Case) -> Hold | None:
    """Holds a one-shot until its retry. A terminal agent waits at its prompt, where its user can take over."""
    due = retries.due(case)
    if due is None or case.now >= due or not case.harness.one_shot or case.record.retry:
        return None
    return Hold(
        kind=HoldKind.RETRY,
        reason="waiting to try again after an API error",
        since=case.now,
        until=due,
        way_out=f"`harnessgen start {shlex.quote(case.name)}` tries now",
        spares_run=True,
    )


def _answer(case: Case) -> Hold | None:
    if not one_shots.waits_for_a_task(case):
        return None
    is_blocked = bool(case.tasks.blocked)
    return Hold(
        kind=HoldKind.ANSWER,
        reason="waiting for the answer that its task is blocked on" if is_blocked else "waiting for a task to begin",
        since=case.now,
        way_out="`harnessgen asks` shows the question" if is_blocked else "`harnessgen tasks` says what each waits for",
        spares_run=True,
    )


def _manual_hold(case: Case) -> Hold | None:
    manual_hold = case.record.manual_hold
    if manual_hold is None or case.now >= manual_hold.ends:
        return None
    return Hold(
        kind=HoldKind.MANUAL,
        reason="on hold by the operator",
        since=manual_hold.begins,
        until=manual_hold.ends,
        way_out=f"`harnessgen start {shlex.quote(case.name)}` ends that now",
        spares_run=case.harness.is_job,
    )


def _hours(case: Case) -> Hold | None:
    hours = case.harness.operating_hours
    if hours is None or case.in_hours or case.lease_until:
        return None
    record = case.record
    allowed_until = (hours.last_close(case.now, case.facts.zone), record.seen.excused_until, record.lease_until)
    name = shlex.quote(case.name)
    run_now = f"trigger {name}" if case.harness.fired else f"start {name} --for 1h"
    return Hold(
        kind=HoldKind.HOURS,
        reason="outside operating hours" + (" on a day off" if hours.is_day_off(case.now, case.facts.zone) else ""),
        # An instant in the future is left over from before the clock was set back.
        since=max((moment for moment in allowed_until if moment and moment <= case.now), default=LONG_AGO),
        until=case.hours_next,
        way_out=f"`harnessgen {run_now}` runs it now, and `harnessgen stop {name}` keeps it down",
        spares_run=case.harness.fired,
        spares_launch=case.harness.fired,
    )
