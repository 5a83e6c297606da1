"""What a Claude Code that waits for a person is waiting for."""

from datetime import datetime
from pathlib import Path

from ..shared import records
from ..shared.narration import named_call, telling_input, whole_words
from ..shared.records import field, items, text
from .transcript import is_prompt, with_subagents

_NAMES = {"permission prompt": "a permission prompt", "input needed": "a question", "dialog open": "a menu"}


def waiting_for(reason: str, transcript: Path | None, since: datetime) -> str:
    """`reason` is the session entry's. It names no tool, so the newest call without a result is taken."""
    if reason == "permission prompt" and transcript:
        calls = [call for file in with_subagents(transcript) if (call := _open_call(file, since))]
        if calls:
            return whole_words(max(calls)[1])
    return _NAMES.get(reason) or whole_words(reason)


def _open_call(transcript: Path, since: datetime) -> tuple[datetime, str] | None:
    """Of several calls in one reply, the first without a result, as they are asked in order."""
    answered, found, reply = set(), None, None
    for record in records.records_backwards(transcript):
        moment, blocks = records.timestamp(record), items(record, "message", "content")
        if moment is None:
            continue
        if moment < since or is_prompt(record):
            break
        answered |= {text(block, "tool_use_id") for block in blocks if text(block, "type") == "tool_result"}
        if text(record, "type") != "assistant":
            continue
        if reply not in (None, reply := text(record, "message", "id")):
            break
        for block in reversed(blocks):
            if text(block, "type") == "tool_use" and text(block, "id") not in answered:
                found = moment, named_call(text(block, "name"), telling_input(field(block, "input")))
    return found
