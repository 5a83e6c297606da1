"""One tick's decision: facts and the time in, a plan out."""

import shlex
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Literal

from ...model.config import Harness
from ...model.events import HOURS_CHANGED, Event
from ...model.facts import Facts
from ...model.holds import Hold
from ...model.phases import Phase
from ...model.records import State
from ..case import Case
from ..holding import closing
from ..holding.holds import holds_on
from ..usage import accounts, pauses, resumes
from . import firings
from .intent import open_case

Action = Literal["start", "stop", "leave"]


@dataclass(frozen=True)
class Decision:
    case: Case
    holds: tuple[Hold, ...]
    action: Action


@dataclass(frozen=True)
class Plan:
    state: State
    decisions: dict[str, Decision]

    @property
    def events(self) -> list[Event]:
        return [event for decision in self.decisions.values() for event in decision.case.events]

    def watchers_to(self, action: Action) -> list[str]:
        """Timers and path units run while their harness is armed."""
        cases = [decision.case for decision in self.decisions.values() if decision.case.harness.fired]
        if action == "start":
            return [case.name for case in cases if case.record.enabled and not case.record.watchers_started]
        return [case.name for case in cases if not case.record.enabled and case.name in case.facts.watched]

    def to(self, action: Action) -> list[str]:
        return [name for name, decision in self.decisions.items() if decision.action == action]


def decide(facts: Facts, now: datetime) -> Plan:
    facts = accounts.with_new_readings(facts, now)
    decisions = {harness.name: _decide(open_case(harness, facts, now)) for harness in _harnesses(facts)}
    records = {name: firings.retire(each) for name, each in facts.state.harnesses.items() if name not in decisions}
    records = facts.state.harnesses | records | {name: decision.case.record for name, decision in decisions.items()}
    still_rebuilding = facts.state.rebuilding and not decisions  # there is no config to rebuild from yet
    return Plan(replace(facts.state, harnesses=records, boot=facts.boot, rebuilding=still_rebuilding), decisions)


def _harnesses(facts: Facts) -> list[Harness]:
    """The configured ones, the retired ones, and any of ours that is up although its definition is lost."""
    applied = facts.applied
    lost = [
        Harness(name=name, enabled=bool(facts.state.harnesses[name].configured_enabled))
        for name, phase in facts.phases.items()
        if phase is not Phase.DOWN and name in facts.state.harnesses and applied.find(name) is None
    ]
    return [*applied.config.harnesses.values(), *(retired.harness for retired in applied.retired.values()), *lost]


def _decide(case: Case) -> Decision:
    case = resumes.review(pauses.review(_end_lease(_note_hours(_note_waiting(case)))))
    if case.record.closure and case.now >= case.record.closure.until:
        case = case.change(closure=None)
    if case.harness.fired:
        case = _keep_watchers(firings.fire_schedule(case))
    holds = holds_on(case)
    if case.phase in (Phase.QUEUED, Phase.STOPPING, Phase.CLEANING_UP):
        # The unit's hook is about to report who is behind this, and asks these same rules.
        return Decision(case, holds, "leave")
    if case.record.failed:
        return Decision(case, holds, "stop" if case.phase is Phase.RUNNING else "leave")
    if case.harness.fired:
        return _decide_fired(case, holds)
    if not case.record.enabled:
        return Decision(case, holds, "leave" if case.phase is Phase.DOWN else "stop")
    return _enforce(case, holds) if holds else _release(case)


def _keep_watchers(case: Case) -> Case:
    return case.change(watchers_started=True) if case.record.enabled and case.name in case.facts.watched else case


def _decide_fired(case: Case, holds: tuple[Hold, ...]) -> Decision:
    run = case.record.run
    if case.phase is Phase.DOWN:
        case = firings.line_up(case).change(held_by="", closing_since=None)
        startable = firings.may_start(case) and case.name not in case.facts.masked
        return Decision(case, holds, "start" if startable else "leave")
    if run and not run.outcome and firings.is_out_of_time(case):
        return Decision(case.change(run=replace(run, outcome="timed_out")), holds, "stop")
    if run is None or run.outcome:
        return Decision(case, holds, "stop")
    return _enforce(case, holds) if holds else Decision(case.change(held_by="", closing_since=None), (), "leave")


def _note_waiting(case: Case) -> Case:
    waiting = case.name in case.facts.waiting
    if waiting and not case.record.waiting_told:
        message = f"It is waiting for input; `harnessgen attach {shlex.quote(case.name)}` joins its terminal."
        case = case.tell(
            "needs-input", message, reason="waiting for input", notify=case.name not in case.facts.attached
        )
    return case.change(waiting_told=waiting)


def _note_hours(case: Case) -> Case:
    in_hours = case.in_hours if case.harness.operating_hours else None
    if in_hours is not None and case.record.in_hours not in (None, in_hours):
        change = case.hours_next
        now, then = ("open", "close") if in_hours else ("closed", "open")
        case = case.tell(
            HOURS_CHANGED,
            f"Operating hours are {now}." + (f" They {then} {case.say(change)}." if change else ""),
            reason=f"hours {now}",
            next=change,
            HARNESS_IN_HOURS=str(in_hours).lower(),
        )
    return case.change(in_hours=in_hours)


def _end_lease(case: Case) -> Case:
    until = case.record.lease_until
    if until is None or case.lease_until:
        return case
    change = case.hours_next
    if case.harness.operating_hours is None:
        reason, outlook = "its operating hours were removed", ""
    elif case.in_hours:
        reason, outlook = "its hours opened", f" They close {case.say(change)}." if change else ""
    else:
        reason, outlook = "it ran out", f" Its hours open {case.say(change)}." if change else ""
        case = case.change(excused_until=until)
    return case.change(lease_until=None).tell(
        "lease-end", f"Lease ended: {reason}.{outlook}", reason=reason, next=change
    )


def _enforce(case: Case, holds: tuple[Hold, ...]) -> Decision:
    if case.phase is Phase.DOWN:
        # `systemctl status` shows only this boot's lines, so each boot needs its own.
        if case.record.held_by != closing.signature(holds) or case.facts.state.boot != case.facts.boot:
            case = closing.hold_down(case, holds)
        return Decision(case, holds, "leave")
    if case.record.held_by:
        return Decision(case, holds, "stop")
    if end := closing.ending(case, holds):
        return Decision(closing.hold_down(case, holds, end), holds, "stop")
    return Decision(closing.wait(case, holds), holds, "leave")


def _release(case: Case) -> Decision:
    record = case.record
    if record.held_by or record.closing_since:
        until = case.lease_until or case.hours_next
        outlook = f" It runs until {case.say(until)}." if until else ""
        if case.lease_until:
            reason = "it has a lease"
        else:
            reason = "its operating hours are open" if case.harness.operating_hours else "nothing holds it any more"
        kind, verb = ("open", "Starting") if record.held_by else ("close-cancelled", "Close cancelled")
        case = case.change(held_by="", closing_since=None)
        case = case.tell(kind, f"{verb}: {reason}.{outlook}", reason=reason, next=until)
    startable = case.phase is Phase.DOWN and case.name not in case.facts.masked
    return Decision(case, (), "start" if startable else "leave")
