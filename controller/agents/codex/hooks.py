"""What we answer at each of Codex's hook events. Each hook imports only what it needs."""

import os
import signal
from collections.abc import Callable
from pathlib import Path

from ...base.paths import Paths
from ...base.values import frozen
from ...model.readings import Report
from ...store import catalog, launch_notes, reports, stop_warnings
from ...store.documents import read_text
from ..hook_calls import Call
from ..shared.records import Record, text


@frozen()
class Hook:
    answer: Callable[[Call], Record | None]
    only_if: Callable[[Paths, str], str] | None = None  # gives a shell test, without which no Python starts
    waits: bool = False  # for a person
    event: str = ""  # Codex's name for it, if that is not ours
    matcher: str = ""


def instructions_file(paths: Paths, name: str) -> Path:
    return catalog.AGENT_FILES.path(paths, name) / "instructions"


def _start(call: Call) -> Record | None:
    reports.add(call.paths, call.name, Report(session=text(call.payload, "session_id"), hooks_fired=True))
    told = read_text(instructions_file(call.paths, call.name))
    return {"hookSpecificOutput": {"hookEventName": "SessionStart", "additionalContext": told}} if told else None


def _saves_work(call: Call) -> bool:
    from ..shared.wind_down import scope_of
    from . import wind_down

    return wind_down.passes(text(call.payload, "tool_name"), call.payload.get("tool_input"), scope_of(call))


def _permission(call: Call) -> Record | None:
    from ..shared import permission_prompts
    from . import approvals

    if not approvals.still_asks_a_person(Path(text(call.payload, "transcript_path"))):
        return None
    tool, given = text(call.payload, "tool_name"), call.payload.get("tool_input")
    words, command = approvals.described(tool, given), text(given, "command") if tool == "Bash" else ""
    return permission_prompts.wait(call, words, command=command, hides_dialog=True, saves_work=_saves_work(call))


def _model_request(call: Call) -> None:
    """Holds the model back during a permission request, or it would poll the script, which returns as still running."""
    from ..shared import permission_prompts

    permission_prompts.wait_until_none(call)


def _wind_down(call: Call) -> Record | None:
    from ..shared.wind_down import binding_warning, refuse
    from . import wind_down

    if _saves_work(call) or (warning := binding_warning(call)) is None:
        return None
    subagent = bool(text(call.payload, "agent_id"))
    reason, is_last = refuse(call, warning, wind_down.STEPS, subagent=subagent)
    if is_last and not subagent:
        _end_agent(call)
    return _denial(reason)


def _question(call: Call) -> Record | None:
    from ..shared import dialogs

    drafts = dialogs.questions_in(call, call.payload.get("tool_input"))
    outcome = dialogs.settle(call, drafts, supervised=True, only_alone=True)
    return _denial(dialogs.as_refusal(outcome)) if outcome else None


def _denial(reason: str) -> Record:
    # Nothing may be added: Codex takes an answer with `continue` or `stopReason` for a fault, and runs the command.
    denial = {"hookEventName": "PreToolUse", "permissionDecision": "deny", "permissionDecisionReason": reason}
    return {"hookSpecificOutput": denial}


def _turn_end(call: Call) -> None:
    """Ends an agent with an active goal in a wind-down: it would start the next turn at once, and never be idle."""
    from ..shared.wind_down import binding_warning
    from .goals import read_goal

    note = launch_notes.read(call.paths, call.name)
    has_goal = note and read_goal(note.place(), text(call.payload, "session_id")).status == "active"
    if has_goal and not call.one_shot and (warning := binding_warning(call)):
        reports.count_refusal(call.paths, call.name, warning.until, subagent=False)
        _end_agent(call)


def _end_agent(call: Call) -> None:
    """Sends SIGTERM, as no hook's answer ends a turn. The hold or the timeout behind this keeps the harness down."""
    from .sessions import agent_process

    note = launch_notes.read(call.paths, call.name)
    agent = note and agent_process(note.pid)
    if agent and any(process.pid == call.pid for process in agent.family()):
        os.kill(agent.pid, signal.SIGTERM)


HOOKS = {
    "SessionStart": Hook(_start),
    "PreToolUse": Hook(_wind_down, stop_warnings.shell_test_for_marker),
    "Question": Hook(_question, event="PreToolUse", matcher="^request_user_input(_async)?$"),
    "Stop": Hook(_turn_end, stop_warnings.shell_test_for_marker),
    "PermissionRequest": Hook(_permission, waits=True),
    "PreModelRequest": Hook(_model_request, reports.shell_test_for_prompts, waits=True),
}


def answer(event: str, call: Call) -> Record | None:
    return HOOKS[event].answer(call)
