"""Claude Code's transcripts: the turn's state, what it waits for, and what was said and run."""

import re
from collections.abc import Iterator
from datetime import datetime
from functools import lru_cache
from pathlib import Path

from ...base.files import Stamp, stamp
from ...model.turns import Activity
from ..shared import records
from ..shared.activity import SessionActivity, combined, unfamiliar
from ..shared.entries import FURTHEST_BACK, Entry
from ..shared.narration import named_call, telling_input, whole_input, whole_words
from ..shared.records import Record, field, items, number, text, words_in

MOST_SUBAGENTS = 16

_INTERRUPTED = "[Request interrupted by user"
# Slash commands and `!` commands are saved as user messages, though they start no turn.
_LOCAL_COMMAND = re.compile(r"<(command-(name|message|args)|local-command-\w+|bash-(input|stdout|stderr))>")
_AFTER_STOP_REASON: dict[str, Activity] = {
    "": "working",
    "tool_use": "working",
    "pause_turn": "working",
    "max_tokens": "working",
    "end_turn": "idle",
    "stop_sequence": "idle",
    "refusal": "idle",
}
# Its other kinds are for a call that a stop cut short.
_DENIALS = ("permission-rule", "user-rejected", "automode-")
_REASONS_TO_WAIT = {"permission prompt": "a permission prompt", "input needed": "a question", "dialog open": "a menu"}


def holds_conversation(transcript: Path) -> bool:
    """Whether it has a message. Claude Code refuses to resume a file that has only bookkeeping in it."""
    return _holds_conversation(transcript, stamp(transcript))


@lru_cache(maxsize=256)
def _holds_conversation(transcript: Path, version: Stamp) -> bool:
    return records.outgrows_tail(transcript) or any(
        text(record, "type") in ("user", "assistant") for record in records.records_backwards(transcript)
    )


def read_session(transcript: Path, since: datetime) -> SessionActivity:
    return combined([_read(path, since) for path in with_subagents(transcript)])


def with_subagents(transcript: Path) -> list[Path]:
    subagents = records.search(transcript.with_suffix("") / "subagents", "**/agent-*.jsonl")
    return [transcript, *subagents[:MOST_SUBAGENTS]]


def is_answer(record: Record) -> bool:
    """Whether the model wrote this assistant record."""
    return text(record, "message", "model") not in ("", "<synthetic>") and not field(record, "isApiErrorMessage")


def is_prompt(record: Record) -> bool:
    if text(record, "type") != "user" or _activity_after(record) != "working":
        return False
    return not any(text(block, "type") == "tool_result" for block in items(record, "message", "content"))


def is_interruption(record: Record) -> bool:
    return text(record, "type") == "user" and _own_words(record).startswith(_INTERRUPTED)


def waiting_for(reason: str, transcript: Path | None, since: datetime) -> str:
    """What it needs a person for. The entry's `reason` names no tool, so the newest call without a result is taken."""
    if reason == "permission prompt" and transcript:
        calls = [call for file in with_subagents(transcript) if (call := _open_call(file, since))]
        if calls:
            return whole_words(max(calls)[1])
    return _REASONS_TO_WAIT.get(reason) or whole_words(reason)


def entries_backwards(transcript: Path) -> Iterator[Entry]:
    for record in records.records_backwards(transcript, FURTHEST_BACK):
        if at := records.timestamp(record):
            yield from reversed(list(_entries(record, at)))


def _own_words(record: Record) -> str:
    """A user record's text, if Claude Code may have written it. A prompt names its source, and can say anything."""
    if field(record, "promptSource") or field(record, "origin"):
        return ""
    blocks = items(record, "message", "content")
    return text(blocks[0], "text") if blocks else text(record, "message", "content")


def _read(transcript: Path, since: datetime) -> SessionActivity:
    newest = None
    for record in records.records_backwards(transcript):
        moment, activity = records.timestamp(record), _activity_after(record)
        newest = newest or moment
        if activity is None:
            continue
        if moment is not None and moment < since:
            return SessionActivity()
        if moment is None or activity == "unknown":
            what = "Claude Code's transcript has a message of an unknown form"
            return unfamiliar(what, moment or records.modified(transcript))
        return SessionActivity(activity, moment)
    if records.outgrows_tail(transcript):
        newest = newest or records.modified(transcript)
        return SessionActivity("unknown", newest) if newest and newest >= since else SessionActivity()
    if newest and newest >= since and not holds_conversation(transcript):
        return unfamiliar("Claude Code's transcript has no message of a known form", newest)
    return SessionActivity()


def _activity_after(record: Record) -> Activity | None:
    """What it does after a record. None for bookkeeping, and for any type that we do not know."""
    match text(record, "type"):
        case "assistant" if field(record, "isApiErrorMessage"):
            return "idle"
        case "assistant" if text(record, "message", "model") != "<synthetic>":  # a resume adds a synthetic one
            known = isinstance(field(record, "message"), dict)
            return _AFTER_STOP_REASON.get(text(record, "message", "stop_reason"), "unknown") if known else "unknown"
        case "user" if not field(record, "isCompactSummary"):
            if _LOCAL_COMMAND.match(_own_words(record)):
                return None
            return "idle" if is_interruption(record) else "working"
        case "system" if text(record, "subtype") == "turn_duration":
            return "working" if number(record, "pendingBackgroundAgentCount") else "idle"
        case "attachment" if text(record, "attachment", "type") == "hook_stopped_continuation":
            return "idle"
    return None


def _entries(record: Record, at: datetime) -> Iterator[Entry]:
    kind, words = text(record, "type"), words_in(field(record, "message", "content"))
    if is_interruption(record):
        yield Entry(at, "interruption")
    elif is_prompt(record) and not field(record, "isMeta"):
        yield Entry(at, "prompt", words)
    elif kind == "assistant" and field(record, "isApiErrorMessage"):
        yield Entry(at, "error", words)
    elif kind == "assistant" and is_answer(record) and words.strip():
        yield Entry(at, "words", words)
    for block in items(record, "message", "content"):
        if text(block, "type") == "tool_use":
            given, tool = field(block, "input"), text(block, "name")
            yield Entry(at, "call", telling_input(given), tool, text(block, "id"), given=whole_input(given))
        elif text(block, "type") == "tool_result":
            failed, said = bool(field(block, "is_error")), words_in(field(block, "content"))
            denied = failed and text(record, "toolDenialKind").startswith(_DENIALS)
            yield Entry(at, "result", said, call=text(block, "tool_use_id"), failed=failed, denied=denied)


def _open_call(transcript: Path, since: datetime) -> tuple[datetime, str] | None:
    """The newest reply's first call without a result, as its calls are asked about in order."""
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
