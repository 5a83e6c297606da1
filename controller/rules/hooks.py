"""What a start or a stop that systemd reports means for the harness."""

from enum import Enum, auto
from typing import NamedTuple

from harnessgen.controller.errors import Refusal
from harnessgen.controller.rules import closing, intent, restarts
from harnessgen.controller.rules.case import Case
from harnessgen.controller.rules.holds import holds_on, reasons, returns_at
from harnessgen.controller.rules.restarts import Exit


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
    if cause is Cause.OPERATOR and not (case.lease_until and case.record.enabled and not case.record.failed):
        try:
            case = intent.start(case)
        except Refusal as refusal:
            return Admission(case.tell("start-refused", f"Not started: {refusal}.", reason=refusal.problem), False)
    if case.record.failed:
        # Let through once more, so that the launcher can leave the unit `failed` in systemd as well.
        return Admission(case, cause is Cause.SYSTEMD)
    if not case.record.enabled:
        return Admission(case, False)
    holds = holds_on(case)
    if not holds:
        return Admission(case, True)
    still_closing = case.harness.hours_shutdown == "graceful" and case.now < closing.deadline(case, holds)
    if cause is Cause.RESTART and still_closing and not case.record.held_by:
        return Admission(closing.wait(case, holds), True)
    if case.record.held_by != closing.signature(holds):
        return Admission(closing.hold_down(case, holds), False)
    if cause is not Cause.SYSTEMD:
        case = case.tell(
            "start-refused", f"Not started: {reasons(holds)}.", reason=reasons(holds), next=returns_at(holds)
        )
    return Admission(case, False)


def after_stop(case: Case, cause: Cause) -> Case:
    if cause is Cause.OPERATOR:
        return intent.stop(case)
    if cause is Cause.RESTART:
        return restarts.forget_crashes(case).tell("restart", "Restarted by the operator.", reason="operator")
    return case


def after_exit(case: Case, exit: Exit) -> Case:
    case = case.change(last_exit_code=exit.code, start_problem=exit.start_problem)
    if not case.record.enabled:
        return case
    holds = holds_on(case)
    # Holding a one-shot that has done its work would buy the same work again at the next opening.
    finished = case.harness.one_shot and exit.clean and not restarts.restarts_after(case, exit)
    if not holds or finished:
        return restarts.after_exit(case.change(closing_since=None), exit)
    return case if case.record.held_by else closing.hold_down(case, holds, closing.EXITED)
