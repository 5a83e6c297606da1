"""`harnessgen hook EVENT NAME`: what Claude Code runs at each event that we listen for.

The status line and the gate run all the time, so each hook imports only what it needs.
"""

import json
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from harnessgen.controller import machine
from harnessgen.controller.agents.records import Record, parse, text
from harnessgen.controller.inside import reports, trips
from harnessgen.controller.inside.handoff import handoff_folder
from harnessgen.controller.paths import Paths
from harnessgen.controller.rules import wind_down
from harnessgen.controller.rules.readings import Report

ONE_SHOT_VARIABLE = "HARNESSGEN_ONE_SHOT"
STATUS_LINE = "StatusLine"
QUESTION_TOOL = "AskUserQuestion"


@dataclass(frozen=True, kw_only=True)
class Call:
    paths: Paths
    name: str
    payload: Record
    one_shot: bool

    @property
    def in_subagent(self) -> bool:
        return bool(text(self.payload, "agent_id"))

    def report(self) -> Report:
        """Passes on the session and its permission mode, which a subagent's own mode must not replace."""
        own = {} if self.in_subagent else self.payload
        news = Report(session=text(own, "session_id"), permission_mode=text(own, "permission_mode"), hooks_fired=True)
        return reports.add(self.paths, self.name, news)


@dataclass(frozen=True)
class Hook:
    event: str | None  # Claude Code's name for it
    answer: Callable[[Call], Record | None]
    matcher: str = ""
    only_with: Callable[[Paths, str], Path] | None = None  # a file without which no Python starts


def _start(call: Call) -> Record | None:
    from harnessgen.controller.asks import claude_hooks

    call.report()
    return claude_hooks.at_start(call.paths, call.name)


def _prompt(call: Call) -> Record | None:
    from harnessgen.controller.asks import claude_hooks

    call.report()
    return None if call.in_subagent else claude_hooks.at_prompt(call.paths, call.name)


def _question(call: Call) -> Record | None:
    from harnessgen.controller.asks import claude_hooks

    # "allow" for any other tool would answer a permission prompt.
    if text(call.payload, "tool_name") != QUESTION_TOOL:
        return None
    return claude_hooks.answer_dialog(call.paths, call.name, call.payload, supervised=_is_supervised(call))


def _question_answered(call: Call) -> None:
    from harnessgen.controller.asks import claude_hooks

    claude_hooks.note_dialog_answers(call.paths, call.name, call.payload)


def _is_supervised(call: Call) -> bool:
    mode = call.report().permission_mode
    if not call.in_subagent:
        mode = text(call.payload, "permission_mode")  # an earlier one says nothing of this call
    return not call.one_shot and wind_down.is_supervised(mode)


def _status_line(call: Call) -> None:
    from harnessgen.controller.agents.claude_usage import status_line_readings

    reports.add(call.paths, call.name, Report(readings=status_line_readings(call.payload, machine.now())))


def _gate(call: Call) -> Record | None:
    supervised, trip = _is_supervised(call), trips.read(call.paths, call.name)
    if trip is None or machine.now() >= trip.until or supervised:
        return None
    cwd, handoff = Path(text(call.payload, "cwd")), handoff_folder(call.paths, call.name)
    scope = wind_down.Scope(
        handoff=handoff.resolve(),
        executable=sys.argv[0],
        resolve=lambda path: Path(os.path.realpath(cwd / os.path.expanduser(path))),  # noqa: PTH111
    )
    if wind_down.passes(text(call.payload, "tool_name"), call.payload.get("tool_input"), scope):
        return None
    count = reports.count_refusal(call.paths, call.name, trip.until, subagent=call.in_subagent)
    reason = wind_down.checklist(trip, handoff, subagent=call.in_subagent)
    denial = {"hookEventName": "PreToolUse", "permissionDecision": "deny", "permissionDecisionReason": reason}
    # In one object: `continue` alone would let the tool run.
    ending = {"continue": False, "stopReason": wind_down.last_word(trip)} if count >= wind_down.MOST_REFUSALS else {}
    return {"hookSpecificOutput": denial, **ending}


HOOKS = {
    "SessionStart": Hook("SessionStart", _start),
    "UserPromptSubmit": Hook("UserPromptSubmit", _prompt),
    "PreToolUse": Hook("PreToolUse", _gate, only_with=trips.marker),
    "Question": Hook("PreToolUse", _question, matcher=QUESTION_TOOL),
    "QuestionAnswered": Hook("PostToolUse", _question_answered, matcher=QUESTION_TOOL),
    STATUS_LINE: Hook(None, _status_line),
}


def main(paths: Paths, event: str, name: str) -> int:
    # Whatever goes wrong, the agent carries on as if there were no hook.
    with suppress(Exception):
        payload = parse(sys.stdin.buffer.read())
        if payload is not None and os.environ.get("HARNESSGEN_HARNESS") == name:
            call = Call(paths=paths, name=name, payload=payload, one_shot=os.environ.get(ONE_SHOT_VARIABLE) == "1")
            if answer := HOOKS[event].answer(call):
                print(json.dumps(answer))
    return 0
