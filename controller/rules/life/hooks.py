"""What a start or a stop that systemd reports means for the harness."""

from dataclasses import replace
from datetime import datetime
from enum import Enum, auto
from typing import NamedTuple

from ...base.errors import Refusal
from ..case import Case
from ..holding import budgets, closing
from ..holding.holds import holds_on, reasons, returns_at
from ..usage import pauses, resumes
from . import firings, intent, restarts
from .restarts import Exit


class Cause(Enum):
    """Who is behind a job."""

    OPERATOR = auto()
    CONTROLLER = auto()
    RESTART = auto()  # an operator's `restart`
    SYSTEMD = auto()  # an automatic restart, a logout or a shutdown


class Admission(NamedTuple):
    case: Case
    admitted: bool


def admit(case: Case, cause: Cause) -> Admission:
    """Only an operator's start changes the intent; every other start has to find the way clear."""
    case = resumes.review(pauses.review(case), run_over=True)
    already_leased = case.lease_until and case.record.enabled and not case.record.failed and not holds_on(case)
    if cause is Cause.OPERATOR and not already_leased:
        try:
            case = intent.start(case)
        except Refusal as refusal:
            return Admission(case.tell("start-refused", f"Not started: {refusal}.", reason=refusal.problem), False)
    if case.record.failed:
        # Let through once more, so that the launcher can leave the unit `failed` in systemd as well.
        return Admission(case, cause is Cause.SYSTEMD)
    case, admitted = _admit_firing(case, cause) if case.harness.fired else _admit_unfired(case, cause)
    return Admission(budgets.count_run(case) if admitted else case, admitted)


def _admit_firing(case: Case, cause: Cause) -> Admission:
    case = firings.line_up(case)
    if cause in (Cause.OPERATOR, Cause.RESTART) and case.record.run is None:
        case = firings.fire(case, firings.MANUAL)
    return Admission(firings.begin(case), True) if firings.may_start(case) else Admission(case, False)


def _admit_unfired(case: Case, cause: Cause) -> Admission:
    if not case.record.enabled:
        return Admission(case, False)
    holds = holds_on(case)
    if not holds:
        return Admission(case, True)
    if cause is Cause.RESTART and closing.is_open(case, holds):
        return Admission(closing.wait(case, holds), True)
    if case.record.held_by != closing.signature(holds):
        return Admission(closing.hold_down(case, holds), False)
    if cause is not Cause.SYSTEMD:
        message = f"Not started: it is {reasons(holds)}."
        case = case.tell("start-refused", message, reason=reasons(holds), next=returns_at(case, holds))
    return Admission(case, False)


def may_launch(case: Case) -> bool:
    """Asked again by the launcher, which may have waited since the start check."""
    record = case.record
    wanted = record.run is not None and not record.run.outcome if case.harness.fired else record.enabled
    # A harness that is closing was let through by the start check, for an operator's restart.
    holds = holds_on(case)
    return (
        wanted
        and not record.failed
        and (not holds or (record.closing_since is not None and closing.is_open(case, holds)))
    )


def launched(case: Case) -> Case:
    """If a one-shot's end is never recorded, its next start finishes the task instead of doing it all again."""
    return case.change(mid_turn=case.harness.one_shot)


def after_stand_down(case: Case) -> Case:
    """The launcher found a hold, so the firing has yet to run."""
    run = case.record.run
    return case.change(run=replace(run, started_at=None)) if run else case


def after_stop(case: Case, cause: Cause, started_at: datetime | None = None) -> Case:
    on_purpose = cause is Cause.OPERATOR or (cause is Cause.RESTART and not case.record.pause)
    cancelled = case.harness.one_shot and case.facts.braked
    case = resumes.after_stop(pauses.end_turn(pauses.review(case), cut=not on_purpose and not cancelled))
    if started_at:
        wound_down = cause is not Cause.OPERATOR and case.record.pause and not case.facts.braked
        case = firings.note_run(case, "paused" if wound_down else "cancelled", started_at)
    if cause is Cause.OPERATOR:
        case = intent.stop(case)
    elif cause is Cause.RESTART:
        case = restarts.forget_crashes(case).tell("restart", "Restarted by the operator.", reason="operator")
    if run := case.record.run:
        if run.started_at is None:
            return case
        if run.outcome:
            return firings.finish(case, run.outcome)
        if case.record.pause and case.record.turn_cut and not case.facts.braked:
            return firings.finish(case, "paused", detail=pauses.reason(case.record.pause))
        why = {Cause.RESTART: "restarted by the operator", Cause.SYSTEMD: "a logout or a shutdown"}
        detail = why.get(cause) or reasons(holds_on(case)) or "stopped"
        return firings.finish(case, "replaced" if cause is Cause.RESTART else "cancelled", detail=detail)
    if case.facts.braked and case.harness.one_shot and case.record.enabled and not case.harness.fired:
        return intent.stop(case, by=intent.THE_BRAKE)  # releasing the brake must not buy the whole task again
    return case


def after_exit(case: Case, exit: Exit) -> Case:
    case = pauses.review(case.change(last_exit_code=exit.code, problem=exit.problem))
    if case.harness.one_shot and not case.record.pause:
        case = case.change(turn_cut=False)
    case = resumes.review(pauses.end_turn(case, cut=not exit.clean and not case.harness.one_shot), run_over=True)
    interrupted = case.record.pause is not None and case.record.turn_cut
    if case.harness.fired:
        return _after_run(case, exit, interrupted=interrupted)
    outcome = "paused" if interrupted else "success" if exit.code == 0 else "failed"
    case = firings.note_run(case, outcome, case.now - exit.ran_for, exit.code, exit.problem)
    if not case.record.enabled or case.record.failed:
        return case
    holds = holds_on(case)
    # Holding a one-shot that has done its work would buy the same work again when the hold is over.
    finished = (
        case.harness.one_shot and exit.clean and not interrupted and not restarts.restarts_after(case.harness, exit)
    )
    if not holds or finished:
        return restarts.after_exit(case.change(closing_since=None), exit)
    return case if case.record.held_by else closing.hold_down(case, holds, closing.EXITED)


def _after_run(case: Case, exit: Exit, *, interrupted: bool) -> Case:
    run = case.record.run
    if run is None:
        return case
    if interrupted and case.record.pause and not run.outcome:
        return firings.finish(case, "paused", exit_code=exit.code, detail=pauses.reason(case.record.pause))
    if exit.timed_out:
        return firings.finish(case, "timed_out", exit_code=exit.code)
    if case.record.failed:
        # The next firing is not held up by this one's resume.
        return firings.finish(case.change(failed=False), "failed", exit_code=exit.code, detail=case.record.problem)
    if run.outcome or restarts.gives_up(case, exit):
        succeeded = exit.code == 0
        detail = "" if succeeded else exit.problem or f"exit status {exit.code}"
        return firings.finish(case, "success" if succeeded else "failed", exit_code=exit.code, detail=detail)
    retry = replace(run, started_at=None, retrying_since=run.retrying_since or run.started_at)
    return restarts.after_exit(case, exit).change(run=retry)
