"""How an operator ends a pause, or cancels its resume."""

from dataclasses import replace
from typing import Any

from ...model.phases import Phase
from ..case import Case
from ..life import firings, turns
from . import accounts
from .pauses import RESUME, account_of


def cancel(case: Case) -> Case:
    pause, retry = case.record.pause, case.record.retry
    if not case.record.is_paused:
        return case
    message = f"The operator cancelled the scheduled resume. It stays paused until {RESUME}."
    case = case.change(pause=pause and replace(pause, cancelled=True), retry=retry and replace(retry, cancelled=True))
    return case.tell("resume-cancelled", message, reason="operator")


def lift(case: Case, *, with_prompt: bool) -> Case:
    """The operator's word: the windows that are past their threshold no longer pause this account."""
    pause, retry = case.record.pause, case.record.retry
    limits, state = case.harness.limits, case.facts.state
    if not case.record.is_paused:
        return case
    account = account_of(case)
    spent = [*accounts.past_threshold(account, limits, case.now), *([pause.reading] if pause else [])]
    waived = state.accounts | {case.record.account or "": accounts.waive(account, spent, limits)}
    case = replace(case, facts=replace(case.facts, state=replace(state, accounts=waived)))
    if with_prompt:
        now: dict[str, Any] = {"cancelled": False, "due": case.now}
        return case.change(pause=pause and replace(pause, **now), retry=retry and replace(retry, **now))
    case = turns.reopen_idle(case).change(pause=None, retry=None, resume=None)
    if case.record.run and case.record.run.resumes and case.record.run.started_at is None:
        case = firings.finish(case, "cancelled", detail="the operator took over")
    if case.harness.one_shot and not case.harness.fired and case.phase is Phase.DOWN:
        case = case.change(enabled=False)  # it would otherwise do its whole task again
    return case.tell("pause-end", "The pause is over: the operator took over, so no prompt is sent.", reason="operator")
