"""Every way that `enabled` and a lease are set: by the config, or by an operator."""

import shlex
from datetime import datetime, timedelta
from typing import NamedTuple

from ...base.errors import Refusal
from ...model.config import Harness
from ...model.facts import Facts
from ...model.holds import HoldKind
from ...model.phases import Phase
from ...model.records import Closure, Record
from ..case import Case
from ..holding import budgets
from ..holding.holds import all_holds, reasons
from . import firings, restarts

DEFAULT_LEASE = timedelta(hours=1)


class Actor(NamedTuple):
    """Who stops a harness."""

    words: str
    reason: str  # for HARNESS_REASON


OPERATOR = Actor("the operator", "operator")
AN_EDIT = Actor("an edit to the config", "an edit to the config")
THE_BRAKE = Actor("the brake", "brake")


def open_case(harness: Harness, facts: Facts, now: datetime) -> Case:
    """The harness with its record brought up to date with the config."""
    expression = harness.operating_hours.identity if harness.operating_hours else None
    record = facts.state.harnesses.get(harness.name)
    configured = harness.enabled or harness.fired  # a schedule or trigger is armed when first seen
    if record is None and facts.state.rebuilding:
        was_up = facts.phase(harness.name) in (Phase.LAUNCHING, Phase.RUNNING)
        record = Record(enabled=was_up, configured_enabled=configured, hours=expression)
    case = Case(harness, record or Record(), facts, now)

    if case.record.configured_enabled != configured:
        if case.record.enabled and not configured:
            case = stop(case, by=AN_EDIT)
        case = case.change(enabled=configured, configured_enabled=configured)
    if case.record.hours != expression:
        if case.record.hours is None or case.record.in_hours:
            case = case.change(excused_until=facts.applied.at)
        case = case.change(hours=expression)
    run_facts = facts.runs.get(harness.name)
    if run_facts and run_facts.conversation and run_facts.conversation != case.record.conversation:
        session = run_facts.conversation.session
        case = case.change(conversation=run_facts.conversation)
        case = case.tell("conversation", f"Its conversation is {session}.", reason="new", HARNESS_SESSION=session)
    return budgets.review(firings.adopt(case))


def start(case: Case, length: timedelta | None = None, *, may_loosen: bool = True) -> Case:
    """An operator's start. Out of hours it makes a lease, or replaces the one there is."""
    holds = all_holds(case)
    for hold in holds:
        if not hold.kind.lifted_by_start and not (hold.spares_run and case.phase is Phase.RUNNING):
            raise Refusal(f"{case.name} is {hold.reason}", hint=hold.way_out)
    _refuse_if_masked(case)
    if length is not None and case.in_hours:
        why = "is inside its operating hours" if case.harness.operating_hours else "has no operating hours"
        raise Refusal(f"no lease applies: {case.name} {why}", hint="start it without --for")
    if (holds or not case.in_hours) and not may_loosen:
        raise Refusal(
            f"a harness may not grant a lease or end a hold, as starting {case.name} would", hint="ask the operator"
        )

    already_running = case.record.enabled and case.phase is Phase.RUNNING
    if case.harness.fired:
        case = firings.arm(case)
    case = case.change(enabled=True, failed=False, held_by="", problem="", closure=None)
    if not already_running:
        case = restarts.forget_crashes(case)
    # Arming a harness is no reason to let its triggers fire out of hours.
    if not case.in_hours and (length or not case.harness.fired):
        return _lease(case, length or DEFAULT_LEASE)
    if already_running:
        return case
    closes = case.hours_next if case.in_hours else None
    message = f"{'Armed' if case.harness.fired else 'Started'} by the operator." + (
        f" Its hours close {case.say(closes)}." if closes else ""
    )
    return case.tell("start", message, reason="operator", next=closes)


def _refuse_if_masked(case: Case) -> None:
    if case.name in case.facts.masked:
        raise Refusal(f"the unit of {case.name} is masked", hint="`harnessgen doctor` prints the command to unmask it")


def allow_restart(case: Case) -> Case:
    """Refuses to stop a running harness that the start check would not let back in."""
    _refuse_if_masked(case)
    for hold in all_holds(case):
        if hold.kind is HoldKind.USAGE or (hold.spares_run and hold.kind is not HoldKind.HOURS):
            raise Refusal(f"{case.name} would not come back: it is {hold.reason}", hint=hold.way_out)
    return case


def after(now: datetime, length: timedelta) -> datetime:
    """To the nearest second, which is when ticks fall."""
    return (now + length + timedelta(seconds=0.5)).replace(microsecond=0)


def _lease(case: Case, length: timedelta) -> Case:
    until = after(case.now, length)
    message = f"Lease: the operator runs it outside its hours until {case.say(until)}."
    return case.change(lease_until=until).tell("lease-start", message, reason="operator", next=until)


def stop(case: Case, *, by: Actor = OPERATOR) -> Case:
    if case.lease_until:
        case = case.tell("lease-end", f"Lease dropped: stopped by {by.words}.", reason="stopped")
    if case.record.enabled:
        message = f"Stopped by {by.words}. It stays down until `harnessgen start {shlex.quote(case.name)}`."
        case = case.tell("stop", message, reason=by.reason)
    case = restarts.forget_crashes(case).change(
        enabled=False, lease_until=None, closing_since=None, held_by="", resume=None
    )
    return firings.cancel(case, f"stopped by {by.words}")


def hold(case: Case, until: datetime, *, may_loosen: bool = True) -> Case:
    """A one-off closure. It keeps `enabled`, and ends by itself."""
    if until <= case.now:
        raise Refusal(f"{case.say(until)} is already past", hint="give a time in the future")
    if case.record.closure and until < case.record.closure.until and not may_loosen:
        raise Refusal(f"a harness may not shorten the hold on {case.name}", hint="ask the operator")
    message = f"The operator put it on hold until {case.say(until)}."
    case = case.change(closure=Closure(since=case.now, until=until))
    return case.tell("closure", message, reason="operator", next=until)


def trigger(case: Case, *, may_loosen: bool = True) -> Case:
    """An operator's firing, which hours do not gate."""
    if not case.harness.fired and not case.harness.one_shot:
        hint = f"`harnessgen start {shlex.quote(case.name)}` runs it"
        raise Refusal(f"{case.name} has no prompt, schedule or triggers, so it cannot be fired", hint=hint)
    if not may_loosen and not (case.in_hours or case.lease_until):
        raise Refusal(f"a harness may not fire {case.name} outside its hours", hint="ask the operator")
    _refuse_if_masked(case)
    if case.harness.fired:
        return firings.fire(case, firings.MANUAL)
    holds = tuple(hold for hold in all_holds(case) if hold.kind is not HoldKind.HOURS)
    if holds or case.phase is not Phase.DOWN:
        return firings.note_run(case, "skipped", None, detail=f"it is {reasons(holds) or 'still running'}")
    return start(case)


def enable(case: Case, by: str) -> Case:
    """A profile sets the intent, and leaves it to the holds whether the harness runs."""
    if case.record.enabled:
        return case
    return case.change(enabled=True).tell("start", f"Enabled by {by}.", reason=by)
