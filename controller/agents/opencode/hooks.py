"""What we answer when our plugin asks. Each hook imports only what it needs."""

import re
from collections.abc import Callable
from datetime import timedelta

from ...base import machine
from ...model.readings import FIVE_HOUR, SEVEN_DAY, Reading, Report
from ...store import reports
from ..hook_calls import Call
from ..shared.records import Record, from_milliseconds, items, text


def _start(call: Call) -> None:
    reports.add(call.paths, call.name, Report(session=text(call.payload, "session"), hooks_fired=True))


def _limit(call: Call) -> None:
    """Reports a usage limit, of which only the end is known. It is one provider's, so it pauses only this harness."""
    now, until = machine.now(), from_milliseconds(call.payload, "until")
    provider, ahead = text(call.payload, "provider"), until - now if until else timedelta(0)
    reading = Reading(
        window=SEVEN_DAY if ahead > timedelta(hours=5) else FIVE_HOUR,
        percent=100.0,
        resets_at=until,
        observed_at=now,
        rejected=True,
        model=provider if re.fullmatch(r"[\w.-]{1,40}", provider) else "its provider",
    )
    reports.add(call.paths, call.name, Report(readings=(reading,)))


def _saves_work(call: Call) -> bool:
    from ..shared.wind_down import scope_of
    from . import wind_down

    return wind_down.passes(text(call.payload, "tool"), call.payload.get("input"), scope_of(call))


def _permission(call: Call) -> Record | None:
    from ..shared import permission_prompts

    words, tool = text(call.payload, "words"), text(call.payload, "tool")
    command = text(call.payload.get("input"), "command") if tool == "bash" else ""
    return permission_prompts.wait(call, words, command=command, hides_dialog=False, saves_work=_saves_work(call))


def _question(call: Call, *, waits: bool = False) -> Record | None:
    """Its dialog is up already. That of a plan takes only a yes or a no."""
    from ...rules.asks import approves
    from ..shared import dialogs
    from ..shared.wind_down import is_supervised

    drafts, is_plan = dialogs.questions_in(call, call.payload), text(call.payload, "tool") == "plan_exit"
    if is_plan and drafts and dialogs.is_approved(call, drafts[0]):
        return {"answers": [["Yes"]]}
    outcome = dialogs.wait(call, drafts) if waits else dialogs.settle(call, drafts, supervised=is_supervised(call))
    if outcome is None:
        return None
    if is_plan:
        is_approved = outcome.answers and all(map(approves, outcome.answers.values()))
        return {"answers": [["Yes"]]} if is_approved else {"refusal": dialogs.as_refusal(outcome)}
    answers = [[outcome.put_aside or outcome.answers[draft.question]] for draft in drafts]
    return {"answers": answers, "ends": bool(outcome.put_aside)}


def _question_answered(call: Call) -> None:
    from ..shared import dialogs

    chosen = (", ".join(map(text, items(labels))) for labels in items(call.payload, "answers"))
    questions = (draft.question for draft in dialogs.questions_in(call, call.payload))
    dialogs.note_answers(call, dict(zip(questions, chosen, strict=False)))


def _wind_down(call: Call) -> Record | None:
    from ..shared.wind_down import binding_warning, refuse
    from . import wind_down

    if _saves_work(call) or (warning := binding_warning(call)) is None:
        return None
    refusal, is_last = refuse(call, warning, wind_down.STEPS, subagent=call.payload.get("subagent") is True)
    return {"refusal": refusal, "ends": is_last}


HOOKS: dict[str, Callable[[Call], Record | None]] = {
    "SessionStart": _start,
    "Limit": _limit,
    "PermissionRequest": _permission,
    "Question": _question,
    "QuestionShown": lambda call: _question(call, waits=True),
    "QuestionAnswered": _question_answered,
    "PreToolUse": _wind_down,
}


def answer(event: str, call: Call) -> Record | None:
    return HOOKS[event](call)
