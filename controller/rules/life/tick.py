"""A tick: whether a harness should be started, stopped or left as it is."""

from ...base.values import replace
from ...model.holds import Hold, HoldKind
from ...model.notices import HOURS_CHANGED
from ...model.phases import Phase
from ...model.turns import Ending
from ..case import Case
from ..closing import closing
from ..decision import Decision
from ..holds import all_holds, holds_on
from ..runs import arrivals, firings
from ..spending import notices, run_caps
from ..tasks import one_shots, queue
from ..turns import retries, turns
from ..usage import activity
from ..work import failover, handing_over, upgrades
from . import stalls


def tick(case: Case) -> Decision:
    case = failover.review(_note_hours(case))
    if case.harness.fired:
        case = firings.fire_schedule(case)
        if case.record.enabled and case.name in case.facts.watched:
            case = case.change_runs(watchers_started=True)
    holds = holds_on(case)
    case = notices.review(stalls.review(case, holds))
    if case.phase in (Phase.QUEUED, Phase.STOPPING, Phase.CLEANING_UP):
        # The unit's hook is about to report who is behind this, and asks these same rules.
        return Decision(case, holds, "leave")
    if case.record.failed or stalls.is_restarting(case):
        return Decision(case, holds, "stop" if case.phase is Phase.RUNNING else "leave")
    if case.phase is Phase.RUNNING and run_caps.reached(case):
        return Decision(case.change(stopping=case.record.stopping or Ending.SPENT), holds, "stop")
    if case.harness.fired:
        return _decide_fired(case, holds)
    if not case.record.enabled:
        return Decision(case, holds, "leave" if case.phase is Phase.DOWN else "stop")
    return _enforce(case, holds) if holds else _release(case)


def _decide_fired(case: Case, holds: tuple[Hold, ...]) -> Decision:
    run = case.run
    if case.phase is Phase.DOWN:
        case = _fire_for_a_task(arrivals.catch_up(firings.line_up(case)))
        case, startable = firings.take_turn(case.change_closing(holds_told="", since=None))
        return Decision(case, holds, "start" if startable else "leave")
    if run and not run.outcome and firings.is_out_of_time(case):
        return Decision(case.change_runs(current=replace(run, outcome="timed_out")), holds, "stop")
    if run is None or run.outcome:
        return Decision(case, holds, "stop")
    if case.phase is Phase.LAUNCHING and not any(hold.kind in (HoldKind.BRAKE, HoldKind.REMOVED) for hold in holds):
        return Decision(case, holds, "leave")  # its launcher stands down, which keeps the firing; a stop would end it
    if holds:
        return _enforce(case, holds)
    return Decision(case.change_closing(holds_told="", since=None).change(stopping=None), (), "leave")


def _fire_for_a_task(case: Case) -> Case:
    record = case.record
    if record.runs.current or not record.enabled or not case.harness.one_shot or not queue.has_work(case):
        return case
    held = all_holds(case) or turns.is_signed_out(case) or case.name in case.facts.masked
    return case if held else firings.fire(case, one_shots.SOURCE)


def _note_hours(case: Case) -> Case:
    in_hours = case.in_hours if case.harness.operating_hours else None
    if in_hours is not None and case.record.seen.in_hours not in (None, in_hours):
        change = case.hours_next
        now, then = ("open", "close") if in_hours else ("closed", "open")
        case = case.tell(
            HOURS_CHANGED,
            f"Operating hours are {now}." + (f" They {then} {case.say(change)}." if change else ""),
            reason=f"hours {now}",
            next=change,
            HARNESS_IN_HOURS=str(in_hours).lower(),
        )
    return case.change_seen(in_hours=in_hours)


def _enforce(case: Case, holds: tuple[Hold, ...]) -> Decision:
    if case.phase is Phase.DOWN:
        # `systemctl status` shows only this boot's lines, so each boot needs its own.
        if case.record.closing.holds_told != closing.signature(holds) or case.facts.state.boot != case.facts.boot:
            case = closing.hold_down(case, holds)
        return Decision(case, holds, "leave")
    if case.record.stopping:
        return Decision(case, holds, "stop")
    if end := closing.ending(case, holds):
        return Decision(closing.hold_down(case, holds, end), holds, "stop")
    return Decision(closing.wait(case, holds), holds, "leave")


def _is_due_its_prompt(case: Case) -> bool:
    """Whether to stop an agent for its resume prompt, which is an argument; but not under its user's hands."""
    due = retries.due(case)
    if case.phase is not Phase.RUNNING or due is None or case.now < due:
        return False
    if case.name in case.facts.attached and case.record.last_turn and case.record.last_turn.failure:
        return False
    return activity.of(case) not in ("working", "waiting")


def _release(case: Case) -> Decision:
    if _is_due_its_prompt(case):
        if not case.record.stopping:
            case = case.tell("retry", "Restarting it, to send the resume prompt.", reason="a resume is due")
        return Decision(case.change(stopping=Ending.CLOSE), (), "stop")
    case = handing_over.hand_over(case)
    if stopped := handing_over.make_way(case) or upgrades.restart(case):
        return Decision(stopped, (), "stop")
    if case.phase is not Phase.DOWN:
        case = case.change(stopping=None)
    startable = case.phase is Phase.DOWN and case.name not in case.facts.masked
    return Decision(closing.release(case), (), "start" if startable else "leave")
