"""What we answer at each of Claude Code's hook events. Each hook imports only what it needs."""

import json
from collections.abc import Callable
from pathlib import Path

from ...base.paths import Paths
from ...base.values import frozen
from ...model.readings import Report
from ...store import harness_folders, reports, stop_warnings
from ..hook_calls import Call
from ..shared.records import Record, text
from ..shared.wind_down import (
    Scope,
    binding_warning,
    command_passes,
    is_note,
    is_supervised,
    last_word,
    refuse,
    scope_of,
)

QUESTION_TOOL = "AskUserQuestion"
PLAN_TOOL = "ExitPlanMode"
AUTONOMOUS_MODES = ("acceptEdits", "auto", "bypassPermissions", "dontAsk")
PERMISSION_MODES = ("default", "plan", *AUTONOMOUS_MODES)
# fmt: off
_HARMLESS_TOOLS = {
    "Read", "Glob", "Grep", "LS", "NotebookRead", "ToolSearch",
    "TodoRead", "TodoWrite", "TaskCreate", "TaskGet", "TaskList", "TaskUpdate",  # the agent's to-do list
    "BashOutput", "TaskOutput", "CronList", "ListAgents",
    "KillBash", "KillShell", "TaskStop", "CronDelete",
    "AskUserQuestion", "SendUserMessage", "ReportFindings", "StructuredOutput", "SubagentHandback",
}
# fmt: on
_WRITING_TOOLS = ("Write", "Edit", "MultiEdit")
STEPS = """\
1. With the Write tool, note what is done and what comes next in {note}
2. {git_advice}
3. Stop any background tasks, and end your turn with a short summary.
Until the pause is over you can only read files, write in that folder,"""


@frozen()
class Hook:
    event: str  # Claude Code's name for it
    answer: Callable[[Call], Record | None]
    matcher: str = ""
    only_with: Callable[[Paths, str], Path] | None = None  # a file without which no Python starts
    waits: bool = False  # for a person, so a one-shot is not given it


def _in_subagent(call: Call) -> bool:
    return bool(text(call.payload, "agent_id"))


def _report(call: Call) -> Report:
    """Passes on the session and its permission mode, which a subagent's own mode must not replace."""
    own = {} if _in_subagent(call) else call.payload
    news = Report(session=text(own, "session_id"), permission_mode=text(own, "permission_mode"), hooks_fired=True)
    return reports.add(call.paths, call.name, news, known_modes=PERMISSION_MODES)


def _start(call: Call) -> Record | None:
    from . import ask_hooks

    _report(call)
    return ask_hooks.at_start(call.paths, call.name)


def _prompt(call: Call) -> Record | None:
    from . import ask_hooks

    _report(call)
    return None if _in_subagent(call) else ask_hooks.at_prompt(call.paths, call.name)


def _question(call: Call) -> Record | None:
    from . import ask_hooks

    # "allow" for any other tool would answer a permission prompt.
    if text(call.payload, "tool_name") != QUESTION_TOOL:
        return None
    supervised = is_supervised(call, acts_alone=_acts_alone(call))
    return ask_hooks.before_question(call, supervised=supervised)


def _plan(call: Call) -> Record | None:
    from . import ask_hooks

    _report(call)
    return ask_hooks.before_plan(call) if text(call.payload, "tool_name") == PLAN_TOOL else None


def _mode_changed(call: Call) -> None:
    _report(call)


def _question_answered(call: Call) -> None:
    from . import ask_hooks

    ask_hooks.note_dialog_answers(call)


def _acts_alone(call: Call) -> bool:
    mode = _report(call).permission_mode
    if not _in_subagent(call):
        mode = text(call.payload, "permission_mode")  # an earlier one says nothing of this call
    return mode in AUTONOMOUS_MODES


def _saves_work(call: Call) -> bool:
    return passes(text(call.payload, "tool_name"), call.payload.get("tool_input"), scope_of(call))


def _permission(call: Call) -> Record | None:
    from . import ask_hooks, permission_hook

    if (tool := text(call.payload, "tool_name")) in (QUESTION_TOOL, PLAN_TOOL):
        return None if _in_subagent(call) else ask_hooks.beside_dialog(call, is_plan=tool == PLAN_TOOL)
    return permission_hook.answer(call, saves_work=_saves_work(call))


def _wind_down(call: Call) -> Record | None:
    warning = binding_warning(call, acts_alone=_acts_alone(call))
    if warning is None or _saves_work(call):
        return None
    reason, is_last = refuse(call, warning, STEPS, subagent=_in_subagent(call))
    denial = {"hookEventName": "PreToolUse", "permissionDecision": "deny", "permissionDecisionReason": reason}
    # In one object: `continue` alone would let the tool run.
    ending = {"continue": False, "stopReason": last_word(warning)} if is_last else {}
    return {"hookSpecificOutput": denial, **ending}


HOOKS = {
    "SessionStart": Hook("SessionStart", _start),
    "UserPromptSubmit": Hook("UserPromptSubmit", _prompt),
    "PreToolUse": Hook("PreToolUse", _wind_down, only_with=stop_warnings.marker),
    "Question": Hook("PreToolUse", _question, matcher=QUESTION_TOOL),
    "QuestionAnswered": Hook("PostToolUse", _question_answered, matcher=QUESTION_TOOL),
    "Plan": Hook("PreToolUse", _plan, matcher=PLAN_TOOL),
    "ModeChanged": Hook("PostToolUse", _mode_changed, matcher=f"EnterPlanMode|{PLAN_TOOL}"),
    "PermissionRequest": Hook("PermissionRequest", _permission, waits=True),
}


def answer(event: str, call: Call) -> Record | None:
    if event == "StatusLine":  # from a launch of 0.2.0, whose limits have to hold until its turn is over
        file = harness_folders.make(call.paths, call.name) / f"{harness_folders.TO_COLLECT}{call.pid}"
        harness_folders.write(file, json.dumps(call.payload))
        return None
    return HOOKS[event].answer(call)


def passes(tool: str, arguments: object, scope: Scope) -> bool:
    """Whether a call may run. One that cannot be made out passes too: Claude Code will not run it."""
    if not tool or tool in _HARMLESS_TOOLS or not isinstance(arguments, dict):
        return True
    if tool in _WRITING_TOOLS:
        path = arguments.get("file_path")
        return not isinstance(path, str) or is_note(path, scope)
    if tool == "Bash":
        command = arguments.get("command")
        return not isinstance(command, str) or command_passes(command, scope)
    return False
