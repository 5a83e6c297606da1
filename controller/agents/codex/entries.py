"""What was said and run, from a Codex rollout."""

import re
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

from ..shared import records
from ..shared.entries import FURTHEST_BACK, Entry
from ..shared.records import Record, field, number, text, words_in
from . import scripts
from .rollout import CALLS, OUTPUTS, detail_of, kind_of

_FAILED = re.compile(r"(?m)^((Process exited with code|Exit code:) -?[1-9]|Script (failed|terminated))")
_NEVER_RAN = re.compile(r"unsupported call|failed to parse|aborted|Command blocked|[\w ]{1,40} failed\b")
_DENIED = re.compile(
    r"(?s)(Script failed\n.*\nScript error:\n)?(approval policy is \w+; reject|(patch|exec command) rejected"
    r"|(Command|Tool call) blocked by|\w+ failed[^\n]*?\bRejected\(|MCP tool call requires approval"
    r"|user (rejected|cancelled) MCP tool call)"
)
_GOES_ON = re.compile(r"(?m)^(Process|Script) running with")
_SCRIPT_RAN = "Script completed"
MOST_HELD = 64  # entries between a script and its result


def entries_backwards(rollout: Path) -> Iterator[Entry]:
    """Its entries, newest first.

    A script "completes" whatever its commands did. Their own records tell, and lie between it and its result.
    """
    held: list[Entry] = []
    awaited: dict[str, tuple[int, list[object]]] = {}  # by call: its result's place, and the steps that ended in it
    for record in records.records_backwards(rollout, FURTHEST_BACK):
        at, payload = records.timestamp(record), field(record, "payload")
        if kind_of(record) == "item_completed" and text(payload, "item", "status"):
            for _, steps in awaited.values():
                steps.append(payload)
        if not at or not (entry := _entry(record, at)):
            continue
        if entry.kind == "result" and entry.text.startswith(_SCRIPT_RAN):
            awaited[entry.call] = len(held), []
        elif entry.kind == "call" and entry.call in awaited:
            place, steps = awaited.pop(entry.call)
            held[place] = _judged(held[place], entry, steps)
        held.append(entry)
        if not awaited or len(held) > MOST_HELD:
            yield from held
            held, awaited = [], {}
    yield from held


def _judged(result: Entry, call: Entry, steps: list[object]) -> Entry:
    """A script's result, by its last step as in a shell. A command in the background may end during any script."""
    tools = scripts.tools_in(call.given)
    if tools and "write_stdin" not in tools:
        began = call.at.timestamp() * 1000
        steps = [step for step in steps if (number(step, "started_at_ms") or began) >= began - 1]
    if steps:
        return result._replace(failed=text(steps[0], "item", "status") in ("failed", "declined"))
    return result._replace(unfinished=bool(tools & {"exec_command", "write_stdin"}))


def _entry(record: Record, at: datetime) -> Entry | None:
    kind, payload = kind_of(record), field(record, "payload")
    # Not a "user message": those also carry AGENTS.md and the environment.
    if kind == "item_completed" and text(payload, "item", "type") == "UserMessage":
        return Entry(at, "prompt", words_in(field(payload, "item", "content")))
    if kind == "user_message":
        return Entry(at, "prompt", text(payload, "message"))
    if kind == "assistant message":
        return Entry(at, "words", words_in(field(payload, "content")))
    if kind in CALLS:
        tool, given = text(payload, "name"), text(payload, "input") or text(payload, "arguments")
        detail = scripts.gist_of(given) if tool == "exec" else detail_of(record)
        return Entry(at, "call", detail, tool, text(payload, "call_id"), given=given)
    if kind in OUTPUTS:
        output = words_in(field(payload, "output"))
        header = output.partition("\nOutput:")[0]
        failed, unfinished = bool(_FAILED.search(header) or _NEVER_RAN.match(header)), bool(_GOES_ON.search(header))
        call, denied = text(payload, "call_id"), bool(_DENIED.match(output))
        return Entry(at, "result", output, call=call, failed=failed or denied, denied=denied, unfinished=unfinished)
    if kind == "task_complete" and field(payload, "error"):
        return Entry(at, "error", text(payload, "error", "message"))
    return Entry(at, "interruption") if kind == "turn_aborted" else None
