"""Every way that `enabled` and a lease are set: by the config, or by an operator."""

import shlex
from datetime import datetime, timedelta

from harnessgen.controller.config.model import Harness
from harnessgen.controller.errors import Refusal
from harnessgen.controller.rules import restarts
from harnessgen.controller.rules.case import Case
from harnessgen.controller.rules.facts import Facts, Phase
from harnessgen.controller.rules.holds import holds_on
from harnessgen.controller.rules.records import Record

DEFAULT_LEASE = timedelta(hours=1)


def open_case(harness: Harness, facts: Facts, now: datetime) -> Case:
    """The harness with its record brought up to date with the config."""
    expression = harness.operating_hours.expression if harness.operating_hours else None
    record = facts.state.harnesses.get(harness.name)
    if record is None and facts.state.rebuilding:
        was_up = facts.phase(harness.name) in (Phase.LAUNCHING, Phase.RUNNING)
        record = Record(enabled=was_up, configured_enabled=harness.enabled, hours=expression)
    case = Case(harness, record or Record(), facts, now)

    if case.record.configured_enabled != harness.enabled:
        if case.record.enabled and not harness.enabled:
            case = stop(case, by="an edit to the config")
        case = case.change(enabled=harness.enabled, configured_enabled=harness.enabled)
    if case.record.hours != expression:
        if case.record.hours is None or case.record.in_hours:
            case = case.change(excused_until=facts.applied.at)
        case = case.change(hours=expression)
    return case


def start(case: Case, length: timedelta | None = None, *, may_lease: bool = True) -> Case:
    """An operator's start. Out of hours it makes a lease, or replaces the one there is."""
    for hold in holds_on(case):
        if hold.kind != "hours":
            raise Refusal(f"{case.name} is {hold.reason}", hint=hold.way_out)
    if case.name in case.facts.masked:
        raise Refusal(f"the unit of {case.name} is masked", hint="`harnessgen doctor` prints the command to unmask it")
    if length is not None and case.in_hours:
        why = "is inside its operating hours" if case.harness.operating_hours else "has no operating hours"
        raise Refusal(f"no lease applies: {case.name} {why}", hint="start it without --for")
    if not case.in_hours and not may_lease:
        raise Refusal(f"{case.name} is outside its hours, and a harness may not grant a lease", hint="ask the operator")

    already_running = case.record.enabled and case.phase is Phase.RUNNING
    case = case.change(enabled=True, failed=False, held_by="", start_problem="")
    if not already_running:
        case = restarts.forget_crashes(case)
    if not case.in_hours:
        return _lease(case, length or DEFAULT_LEASE)
    if already_running:
        return case
    closes = case.hours_next
    message = "Started by the operator." + (f" Its hours close {case.say(closes)}." if closes else "")
    return case.tell("start", message, reason="operator", next=closes)


def _lease(case: Case, length: timedelta) -> Case:
    # To the nearest second, which is when ticks fall.
    until = (case.now + length + timedelta(seconds=0.5)).replace(microsecond=0)
    message = f"Lease: the operator runs it outside its hours until {case.say(until)}."
    return case.change(lease_until=until).tell("lease-start", message, reason="operator", next=until)


def stop(case: Case, *, by: str = "the operator") -> Case:
    if case.lease_until:
        case = case.tell("lease-end", f"Lease dropped: stopped by {by}.", reason="stopped")
    if case.record.enabled:
        message = f"Stopped by {by}. It stays down until `harnessgen start {shlex.quote(case.name)}`."
        case = case.tell("stop", message, reason=by.removeprefix("the "))
    return restarts.forget_crashes(case).change(enabled=False, lease_until=None, closing_since=None, held_by="")


def enable(case: Case, profile: str) -> Case:
    """A profile sets the intent, and leaves it to the holds whether the harness runs."""
    if case.record.enabled:
        return case
    return case.change(enabled=True).tell("start", f"Enabled by profile {profile}.", reason="profile")
