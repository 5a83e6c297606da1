"""The start check, which every start passes, and the launch."""

from ...base.errors import Refusal
from ...base.values import replace
from ...model.inputs import Cause, Launching
from ...model.notices import Priority
from ...model.readings import Usage
from ..case import Case
from ..closing import closing
from ..decision import Decision
from ..holds import holds_on, reasons, returns_at
from ..runs import firings
from ..spending import budgets, pacing, run_caps
from ..turns import opening, turns
from ..turns.opening import Prompt
from ..usage import pauses
from ..work import launches
from . import intent


def check(case: Case, cause: Cause) -> Decision:
    """Only an operator's start changes the intent; every other start has to find the way clear."""
    already_leased = case.lease_until and case.record.enabled and not case.record.failed and not holds_on(case)
    if cause is Cause.OPERATOR and not already_leased:
        try:
            case = intent.start(case)
        except Refusal as refusal:
            return _verdict(case.tell("start-refused", f"Not started: {refusal}.", reason=refusal.problem), False)
    if case.record.failed:
        # Let through once more, so that the launcher can leave the unit `failed` in systemd as well.
        return _verdict(case, cause is Cause.SYSTEMD)
    case, admitted = _admit_firing(case, cause) if case.harness.fired else _admit(case, cause)
    return _verdict(budgets.count_run(case) if admitted else case, admitted)


def _verdict(case: Case, starts: bool) -> Decision:
    return Decision(case, holds_on(case), "start" if starts else "leave")


def _admit_firing(case: Case, cause: Cause) -> tuple[Case, bool]:
    case = firings.fire_by_hand(case) if cause is Cause.OPERATOR else firings.line_up(case)
    case, may_start = firings.take_turn(case)
    return (firings.begin(case), True) if may_start else (case, False)


def _admit(case: Case, cause: Cause) -> tuple[Case, bool]:
    if not case.record.enabled:
        return case, False
    holds = holds_on(case)
    if not holds:
        return closing.release(case), True
    if cause is Cause.RESTART and closing.is_open(case, holds):
        return closing.wait(case, holds), True
    if case.record.closing.holds_told != closing.signature(holds):
        return closing.hold_down(case, holds), False
    if cause is not Cause.SYSTEMD:
        message = f"Not started: it is {reasons(holds)}."
        case = case.tell("start-refused", message, reason=reasons(holds), next=returns_at(case, holds))
    return case, False


def check_launch(case: Case) -> Decision:
    record, holds = case.record, holds_on(case)
    # A harness that is closing was let through by the start check, for an operator's restart.
    in_close = record.closing.since is not None and closing.is_open(case, holds)
    return _verdict(case, case.is_wanted and not record.failed and (not holds or in_close))


def launch(case: Case, launching: Launching) -> Decision:
    """Checks again, as only now is its account known, which may be past its threshold; then chooses the opening."""
    mode = launching.permission_mode or case.record.usage.permission_mode
    case = case.change_usage(account=launching.account, locations=dict(launching.locations), permission_mode=mode)
    decision = check_launch(pacing.review(pauses.review(case)))
    if decision.action != "start" or launches.has_nothing_to_do(decision.case, launching):
        return replace(decision, action="leave")
    case, chosen = launches.choose(decision.case, launching)
    chosen = replace(chosen, dollars_left=run_caps.dollars_left(case))
    return replace(decision, case=_open(run_caps.at_launch(case), chosen, launching), opening=chosen)


def _open(case: Case, chosen: opening.Opening, launching: Launching) -> Case:
    """Records the launch before the agent runs, so that no prompt is paid for twice."""
    # Args that choose a conversation most likely choose the last one, whose old answers prove nothing.
    before = launching.usage if chosen.session or launching.chooses_session else Usage()
    prompted, resumed = chosen.prompt is not None, chosen.prompt in (Prompt.RESUME, Prompt.WORK)
    # After a pause any prompt is a try of its resume, or one whose conversation is lost would be tried for ever.
    resumed = case.record.owes_resume and (resumed or (prompted and case.record.usage.resume is not None))
    case = turns.begin_launch(case, launching, prompted=prompted, resumed=resumed, before=before, model=chosen.model)
    if prompted and case.record.usage.resume:
        case = case.change_usage(resume=replace(case.record.usage.resume, prompted_at=case.now))
    if chosen.session:
        told = " Its last turn was cut, so it gets the resume prompt." if chosen.prompt is Prompt.RESUME else ""
        return case.tell("resume", f"Reopening conversation {chosen.session}.{told}", reason="resume")
    if chosen.why_new and launching.conversation:
        message = f"Starting a new conversation: the last one, {launching.conversation.session}, {chosen.why_new}."
        case = case.tell("fresh-start", message, reason=f"the conversation {chosen.why_new}", priority=Priority.WARNING)
    is_meant = chosen.prompt in (Prompt.FIRST, Prompt.WORK) or launching.chooses_session
    sent = case.harness.first_prompt if is_meant else None
    return case.change(conversation=None, began_with=opening.checksum(sent))
