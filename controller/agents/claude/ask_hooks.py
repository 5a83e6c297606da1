"""What Claude Code's hooks do about asks: its questions and plans, and what it is told at a start or a prompt."""

import sys

from ...base.paths import Paths
from ...model.asks import Ask, news_of
from ...rules import asks
from ...store import asking, asks_file, last_good
from ..hook_calls import Call
from ..shared import dialogs, instructions
from ..shared.records import Record, field, text

_WAITS = "It waits for the answer to an ask."


def before_question(call: Call, *, supervised: bool) -> Record | None:
    return _before(call, dialogs.settle(call, _drafts(call, is_plan=False), supervised=supervised))


def before_plan(call: Call) -> Record | None:
    (plan,) = _drafts(call, is_plan=True)
    if dialogs.is_approved(call, plan):
        return _before(call, dialogs.Outcome({}))
    return _before(call, _of_plan(dialogs.settle(call, [plan], supervised=True, only_alone=True)))


def beside_dialog(call: Call, *, is_plan: bool) -> Record | None:
    from .permission_hook import dialog_of

    dialog = dialog_of(call)
    if dialog is None or not dialog.comes_up():
        return None
    outcome = dialogs.wait(call, _drafts(call, is_plan=is_plan), dialog.is_over)
    if (outcome := _of_plan(outcome) if is_plan else outcome) is None:
        return None
    # With `interrupt`, its transcript would say that a person had stopped it.
    denied = {"behavior": "deny", "message": outcome.put_aside}
    decision = denied if outcome.put_aside else {"behavior": "allow", "updatedInput": _with_answers(call, outcome)}
    return {"hookSpecificOutput": {"hookEventName": "PermissionRequest", "decision": decision}}


def _drafts(call: Call, *, is_plan: bool) -> list[Ask]:
    given = call.payload.get("tool_input")
    if not is_plan:
        return dialogs.questions_in(call, given)
    return [dialogs.plan_of(call, f"{text(given, 'planFilePath')}\n{text(given, 'plan')}".strip())]


def _of_plan(outcome: dialogs.Outcome | None) -> dialogs.Outcome | None:
    """A plan's dialog takes no answer but yes."""
    if outcome is None or outcome.put_aside:
        return outcome
    (answer,) = outcome.answers.values()
    return dialogs.Outcome({}, "" if asks.approves(answer) else dialogs.as_refusal(outcome))


def _before(call: Call, outcome: dialogs.Outcome | None) -> Record | None:
    if outcome is None:
        return None
    event = {"hookEventName": "PreToolUse"}
    if not outcome.put_aside:
        return {
            "hookSpecificOutput": event | {"permissionDecision": "allow", "updatedInput": _with_answers(call, outcome)}
        }
    denial = event | {"permissionDecision": "deny", "permissionDecisionReason": outcome.put_aside}
    return {"hookSpecificOutput": denial, "continue": False, "stopReason": _WAITS}


def _with_answers(call: Call, outcome: dialogs.Outcome) -> Record:
    given = call.payload.get("tool_input")
    return {**(given if isinstance(given, dict) else {}), **({"answers": outcome.answers} if outcome.answers else {})}


def note_dialog_answers(call: Call) -> None:
    if isinstance(given := field(call.payload, "tool_response", "answers"), dict):
        dialogs.note_answers(call, given)


def at_start(paths: Paths, name: str) -> Record | None:
    applied = last_good.read(paths, only=name)
    harness = applied.find(name) if applied else None
    parts = [instructions.standing(harness, sys.argv[0])] if harness else []
    if news := news_of(asking.for_any_prompt(paths, name)):
        asks_file.change(paths, lambda book: asks.offer(book, news))
    return _context("SessionStart", [*parts, *news.values()])


def at_prompt(paths: Paths, name: str) -> Record | None:
    """Adds new answers and notes them as delivered, since only a prompt takes the session's context to the model."""
    waiting = asking.for_any_prompt(paths, name)
    news = news_of([ask for ask in waiting if not ask.offered])
    if waiting:
        asks_file.change(paths, lambda book: asks.deliver(book, {*news, *(ask.id for ask in waiting if ask.offered)}))
    return _context("UserPromptSubmit", list(news.values()))


def _context(event: str, parts: list[str]) -> Record | None:
    return {"hookSpecificOutput": {"hookEventName": event, "additionalContext": "\n\n".join(parts)}} if parts else None
