"""What was said and run, from OpenCode's database."""

from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

from ..shared.entries import Entry
from ..shared.narration import telling_input, whole_input
from ..shared.records import Record, field, from_milliseconds, text
from . import messages
from .messages import Message
from .outcomes import ABORTED, failure_in

# A person's no, with no word on what to do instead, ends the turn.
REJECTED = "The user rejected permission to use this specific tool call."
DENIALS = (REJECTED.removesuffix("."), "The user has specified a rule which prevents")
_DISMISSED = "The user dismissed this question"


def entries_backwards(database: Path, session: str) -> Iterator[Entry]:
    for message in messages.backwards(database, session):
        yield from reversed(list(_of_reply(message) if message.is_reply else _of_prompt(message)))


def telling(given: object) -> str:
    return text(given, "filePath") or telling_input(given)


def _of_prompt(message: Message) -> Iterator[Entry]:
    """The user's own words. What OpenCode adds in their name, as after a compaction, is synthetic."""
    said = [part for _, part in message.parts if text(part, "type") == "text" and not part.get("synthetic")]
    if said:
        yield Entry(message.at, "prompt", "\n".join(text(part, "text") for part in said))


def _of_reply(message: Message) -> Iterator[Entry]:
    for at, part in () if message.data.get("summary") else message.parts:
        ended = from_milliseconds(part, "time", "end") or message.completed
        if text(part, "type") == "tool":
            yield from _of_tool(part, at)
        elif text(part, "type") == "text" and text(part, "text").strip() and ended:
            yield Entry(ended, "words", text(part, "text"))
    if failure := failure_in(message.data.get("error"), message.last_written):
        yield Entry(failure.at, "error", failure.detail)
    elif message.completed and _was_interrupted(message):
        yield Entry(message.last_written, "interruption")


def _was_interrupted(message: Message) -> bool:
    """Whether a person ended it. An abort between two tries of a request leaves an empty reply with no error."""
    refused = any(text(part, "state", "error") in (REJECTED, _DISMISSED) for _, part in message.parts)
    is_empty = not message.parts and not message.data.get("finish") and not message.data.get("error")
    return refused or is_empty or text(message.data, "error", "name") == ABORTED


def _of_tool(part: Record, at: datetime) -> Iterator[Entry]:
    state, call = part.get("state"), text(part, "callID")
    status, given = text(state, "status"), field(state, "input")
    if status == "pending":
        return  # its arguments are still arriving
    yield Entry(at, "call", telling(given), text(part, "tool"), call, given=whole_input(given))
    if status in ("completed", "error"):
        failed = status == "error" or bool(field(state, "metadata", "exit"))  # to OpenCode, that is no error
        ended = from_milliseconds(state, "time", "end") or at
        said, denied = text(state, "output") or text(state, "error"), text(state, "error").startswith(DENIALS)
        yield Entry(ended, "result", said, call=call, failed=failed, denied=denied)
