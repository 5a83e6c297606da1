"""Waits at a permission request. Claude Code shows its dialog meanwhile, and does not tell us of an answer there."""

import json
import time
from datetime import datetime
from pathlib import Path

from ...base.files import stamp
from ...base.slowness import stretched
from ...store import launch_notes
from ..hook_calls import Call
from ..interface import LiveLaunch
from ..shared import permission_prompts, records
from ..shared.narration import named_call, telling_input
from ..shared.processes import kernel_now
from ..shared.records import Record, field, items, text
from . import sessions
from .transcript import with_subagents

DIALOG_COMES_WITHIN = 3.0  # seconds


def dialog_of(call: Call) -> "Dialog | None":
    note = launch_notes.read(call.paths, call.name)
    entry = (
        sessions.entry_file(LiveLaunch(pid=note.pid, started_at=note.started_at, place=note.place())) if note else None
    )
    # A Claude Code that a tool has started could have been given our settings too.
    if entry is None or text(records.load(entry), "sessionId") != text(call.payload, "session_id"):
        return None
    tool, given = text(call.payload, "tool_name"), call.payload.get("tool_input")
    return Dialog(entry, Path(text(call.payload, "transcript_path")), tool, telling_input(given))


def answer(call: Call, *, saves_work: bool) -> Record | None:
    if (dialog := dialog_of(call)) is None:
        return None
    tool, given = text(call.payload, "tool_name"), call.payload.get("tool_input")
    # A subagent in the background gets its dialog only after the hooks, and the payload does not say which kind it is.
    hides_dialog = bool(text(call.payload, "agent_id"))
    if not hides_dialog and not dialog.comes_up():
        return None
    words = named_call(tool, telling_input(given) or (json.dumps(given, ensure_ascii=False) if given else ""))
    command = text(given, "command") if tool == "Bash" else ""
    return permission_prompts.wait(
        call, words, command=command, hides_dialog=hides_dialog, saves_work=saves_work, is_over=dialog.is_over
    )


class Dialog:
    """Follows one dialog by the agent's own records, which it reads only when they have changed."""

    def __init__(self, entry: Path, transcript: Path, tool: str, telling: str) -> None:
        self._entry, self._call, self._since = entry, (tool, telling), kernel_now()
        self._transcripts = with_subagents(transcript)
        self._waiting_since: object = None
        self._stamps: object = None

    def comes_up(self) -> bool:
        give_up = time.monotonic() + stretched(DIALOG_COMES_WITHIN)
        while (since := self._status()) is None and time.monotonic() < give_up:
            time.sleep(0.1)
        self._waiting_since = since
        return since is not None

    def is_over(self) -> bool:
        if self._stamps == (stamps := [stamp(file) for file in (self._entry, *self._transcripts)]):
            return False
        self._stamps = stamps
        if self._waiting_since is not None and self._status() != self._waiting_since:
            return True
        # With several dialogs in line, the status stays as it is when one is answered.
        results = [result for file in self._transcripts for result in self._results(file)]
        return None not in results and any(result and result >= self._since for result in results)

    def _status(self) -> object:
        """When it began to wait; None if it is not waiting."""
        entry = records.load(self._entry)
        return field(entry, "statusUpdatedAt") or 0 if text(entry, "status") == "waiting" else None

    def _results(self, transcript: Path) -> list[datetime | None]:
        """For each call like ours in the newest reply that has any: when it had its result, if it has."""
        answered: dict[str, datetime | None] = {}
        found, reply = [], None
        for record in records.records_backwards(transcript):
            if text(record, "type") == "assistant" and reply not in (None, text(record, "message", "id")):
                break
            for block in items(record, "message", "content"):
                if text(block, "type") == "tool_result":
                    answered[text(block, "tool_use_id")] = records.timestamp(record)
                elif (text(block, "name"), telling_input(field(block, "input"))) == self._call:
                    found.append(answered.get(text(block, "id")))
                    reply = text(record, "message", "id")
        return found
