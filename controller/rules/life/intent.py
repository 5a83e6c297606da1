"""Every way that `enabled` and a lease are set: by the config, or by an operator."""

import shlex
from datetime import datetime, timedelta
from typing import NamedTuple

from ...base.errors import Refusal
from ...model.holds import HoldKind
from ...model.phases import Phase
from ...model.records import LeaseClock, ManualHold
from ...model.turns import Ending
from ..case import Case
from ..holds import all_holds, reasons
from ..runs import firings
from ..spending import budgets
from ..tasks import queue, stops
from ..turns import restarts, retries, turns
from ..work import task_commands

DEFAULT_LEASE = timedelta(hours=1)


class Actor(NamedTuple):
    """Who stops a harness."""

    words: str
    reason: str  # for HARNESS_REASON


OPERATOR = Actor("the operator", "operator")
AN_EDIT = Actor("an edit to the config", "an edit to the config")
THE_BRAKE = Actor("the brake", "brake")


def start(case: Case, length: timedelta | None = None, *, may_loosen: bool = True, over_budget: bool = False) -> Case:
    """An operator's start. Out of hours it makes a lease, or replaces the one there is."""
    if over_budget and not may_loosen:
        raise _for_the_operator(f"let {case.name} pass its budgets")
    if over_budget:
        for_one_run = length is None and case.harness.is_plain_one_shot
        case = budgets.allow_overdraft(case, None if for_one_run else after(case.now, length or DEFAULT_LEASE))
    case = stops.end(case, *queue.queues_of(case)) if may_loosen else case
    holds = all_holds(case)
    for hold in holds:
        if not hold.kind.lifted_by_start and not (hold.spares_run and case.phase is Phase.RUNNING):
            raise Refusal(f"{case.name} is {hold.reason}", hint=hold.way_out)
    _refuse_if_masked(case)
    if length is not None and case.in_hours and not over_budget:
        why = "is inside its operating hours" if case.harness.operating_hours else "has no operating hours"
        closes, name = case.hours_next, shlex.quote(case.name)
        stopped = f"`harnessgen stop {name}`; with operating_hours, a lease would end by itself"
        hint = f"`harnessgen start {name}` runs it until {case.say(closes) if closes else stopped}"
        raise Refusal(f"no lease applies: {case.name} {why}", hint=hint)
    if (holds or not case.in_hours) and not may_loosen:
        raise _for_the_operator(f"grant a lease or end a hold, as starting {case.name} would")

    case, already_running = task_commands.started(case), case.record.enabled and case.phase is Phase.RUNNING
    if case.harness.fired:
        case = firings.arm(case)
    case = case.change(enabled=True, failed=False, problem="", manual_hold=None).change_closing(holds_told="")
    if not already_running:
        case = restarts.forget_crashes(retries.try_now(case))
    # Arming a harness is no reason to let its triggers fire out of hours.
    if not case.in_hours and (length or not case.harness.fired):
        return _lease(case, length or DEFAULT_LEASE)
    if already_running:
        return case
    closes = case.hours_next if case.in_hours else None
    outlook = f" Its hours close {case.say(closes)}." if closes else ""
    message = f"{'Armed' if case.harness.fired else 'Started'} by the operator.{outlook}"
    return case.tell("start", message, reason="operator", next=closes)


def _for_the_operator(action: str) -> Refusal:
    return Refusal(f"a harness may not {action}", hint="ask the operator")


def _refuse_if_masked(case: Case) -> None:
    if case.name in case.facts.masked:
        raise Refusal(f"the unit of {case.name} is masked", hint="`harnessgen doctor` prints the command to unmask it")


def restart(case: Case, *, fresh: bool, may_loosen: bool) -> Case:
    """systemd stops and starts a unit that is up, and its hooks report that. One that is down is started."""
    if fresh and (case.agent is None or case.harness.one_shot or case.harness.fired):
        raise Refusal(f"{case.name} is not a terminal agent, so it keeps no conversation", hint="leave out --fresh")
    up = case.phase in (Phase.LAUNCHING, Phase.RUNNING)
    case = task_commands.restarted(_allow_restart(case)) if up else start(case, may_loosen=may_loosen)
    return turns.start_afresh(case).change_usage(resume=None) if fresh else case


def _allow_restart(case: Case) -> Case:
    """Refuses to stop a running harness that the start check would not let back in."""
    _refuse_if_masked(case)
    for hold in all_holds(case):
        is_spent = hold.kind in (HoldKind.USAGE, HoldKind.ALLOWANCE, HoldKind.SPENT)
        if is_spent or (hold.spares_run and hold.kind not in (HoldKind.HOURS, HoldKind.RETRY)):
            raise Refusal(f"{case.name} would not come back: it is {hold.reason}", hint=hold.way_out)
    return case


def after(now: datetime, length: timedelta) -> datetime:
    """The time that much later, to the nearest second, which is when ticks fall."""
    return (now + length + timedelta(seconds=0.5)).replace(microsecond=0)


def _lease(case: Case, length: timedelta) -> Case:
    until = after(case.now, length)
    message = f"Lease: the operator runs it outside its hours until {case.say(until)}."
    clock = LeaseClock(seconds=length.total_seconds(), boot=case.facts.boot, booted_at=case.facts.booted_at)
    return case.change(lease_until=until, lease_clock=clock).tell("lease-start", message, reason="operator", next=until)


def stop(case: Case, *, by: Actor = OPERATOR) -> Case:
    if case.lease_until:
        case = case.tell("lease-end", f"Lease dropped: stopped by {by.words}.", reason="stopped")
    if case.record.enabled:
        message = f"Stopped by {by.words}. It stays down until `harnessgen start {shlex.quote(case.name)}`."
        case = case.tell("stop", message, reason=by.reason)
    case = restarts.forget_crashes(turns.cancel(case)).change(enabled=False, lease_until=None, lease_clock=None)
    case = case.change_budgets(overdraft=None).change_closing(since=None, holds_told="").change_usage(resume=None)
    return firings.cancel(task_commands.stopped(case, by.words), f"stopped by {by.words}")


def hold(case: Case, until: datetime, *, may_loosen: bool = True) -> Case:
    """Sets a manual hold, which keeps `enabled`, and ends by itself."""
    if until <= case.now:
        raise Refusal(f"{case.say(until)} is already past", hint="give a time in the future")
    if case.record.manual_hold and until < case.record.manual_hold.ends and not may_loosen:
        raise _for_the_operator(f"shorten the hold on {case.name}")
    message = f"The operator put it on hold until {case.say(until)}."
    case = case.change(manual_hold=ManualHold(since=case.now, until=until))
    return case.tell("closure", message, reason="operator", next=until)


def trigger(case: Case, *, may_loosen: bool = True, over_budget: bool = False, event_id: str | None = None) -> Case:
    """An operator's firing, which hours do not gate."""
    if not case.harness.fired and not case.harness.one_shot:
        hint = f"`harnessgen start {shlex.quote(case.name)}` runs it"
        raise Refusal(f"{case.name} has no prompt, schedule or triggers, so it cannot be fired", hint=hint)
    if not may_loosen and not (case.in_hours or case.lease_until):
        raise _for_the_operator(f"fire {case.name} outside its hours")
    _refuse_if_masked(case)
    if over_budget and not may_loosen:
        raise _for_the_operator(f"let {case.name} pass its budgets")
    if case.harness.fired:
        under = case.name if event_id else None
        return firings.fire(case, firings.MANUAL, over_budget=over_budget, event_id=event_id, event_under=under)
    binding = (hold for hold in all_holds(case) if not (over_budget and hold.kind.is_budget))
    holds = tuple(hold for hold in binding if hold.kind is not HoldKind.HOURS)
    if holds or case.phase is not Phase.DOWN:
        case, firing = firings.new(case, firings.MANUAL, case.now)
        return firings.close(case, firing, "skipped", f"it is {reasons(holds) or 'still running'}")
    return start(case.change(enabled=True), over_budget=over_budget)  # for its own prompt, even with tasks waiting


def enable(case: Case, by: str, *, forgives: bool = False) -> Case:
    """A profile sets the intent, and leaves it to the holds whether the harness runs."""
    if forgives:
        case = case.change(failed=False, problem="")
    if case.record.enabled:
        return case
    return case.change(enabled=True).tell("start", f"Enabled by {by}.", reason=by)


def resume_braked(case: Case) -> Case:
    """Owes a turn that the brake cut its resume, due now, so that an agent that is back and idle is restarted."""
    return turns.owe_resume(case, Ending.BRAKE, due=case.now) if turns.is_cut_by_the_brake(case) else case
