"""How a conversation's last turn stands, and the error that it ended in."""

from datetime import datetime
from itertools import islice

from ...model.program_config import Place
from ...model.readings import Failure, Usage
from ...model.turns import Turn
from ..shared import records
from ..shared.processes import kernel_now
from ..shared.records import field, number, text
from ..shared.usage_files import kind_of_status
from . import live, messages
from .locations import database_of
from .messages import Message

MOST_MESSAGES = 100  # in search of an answer
ABORTED = "MessageAbortedError"
# From our plugin, which ends a turn with these.
_NOT_SIGNED_IN = "harnessgen: no provider is signed in"
_STILL_FULL = "harnessgen: the conversation is too long"
_WAITS = "harnessgen: it waits for the answer"
_REJECTIONS = {
    "MessageOutputLengthError": "the reply was too long",
    "ContentFilterError": "the provider's content filter stopped the reply",
}


def read_outcome(place: Place, session: str) -> Usage:
    """Its newest answer, and the error that its last turn ended in."""
    failure = _unrecorded_failure(place, session)
    for position, message in enumerate(islice(messages.backwards(database_of(place), session), MOST_MESSAGES)):
        if position == 0 and message.is_reply:
            recorded = failure_in(message.data.get("error"), message.last_written)
            failure = recorded or (failure if failure and failure.at > message.last_written else None)
        if answer := _answered(message):
            return Usage(last_answer=answer, failure=failure)
    return Usage(failure=failure)


def turn_left(place: Place, session: str, since: datetime) -> Turn | None:
    newest = next(messages.backwards(database_of(place), session), None)
    if newest is None:
        return None
    if newest.last_written < since:
        return Turn(activity="idle")
    status = live.read(place)
    if (status.in_turn if status else newest.is_open) and not _ends_its_turn(newest):
        return Turn(activity="working", last_active=kernel_now())  # though it was seen idle, waiting out a usage limit
    # Esc and SIGTERM leave the same rows. Only after Esc has the plugin lived to say that the turn is over.
    seen_idle = status and not status.in_turn and status.changed and status.changed >= newest.at
    return Turn(activity="idle" if seen_idle or _ends_its_turn(newest) else "working", last_active=newest.last_written)


def failure_in(error: object, at: datetime) -> Failure | None:
    """The error that a turn ended in. Its text may quote a key or a URL, so only a status is passed on."""
    name, status = text(error, "name"), number(error, "data", "statusCode")
    if not name or name == ABORTED or waits_for_an_answer(error):
        return None
    if name == "ContextOverflowError" or _STILL_FULL in text(error, "data", "message"):
        return Failure(kind="context-full", detail="the conversation is too long", at=at)
    if name == "ProviderAuthError" or _NOT_SIGNED_IN in text(error, "data", "message"):
        return Failure(kind="signed-out", detail="it is not signed in to its provider", at=at)
    if name == "APIError" and status and 400 <= status < 600:
        return Failure(kind=kind_of_status(int(status)), detail=f"the API answered {status:.0f}", at=at)
    if name == "APIError" and field(error, "data", "isRetryable"):
        return Failure(kind="passing", detail="the connection to the API failed", at=at)
    return Failure(kind="rejected", detail=_REJECTIONS.get(name, "its turn ended in an error"), at=at)


def waits_for_an_answer(error: object) -> bool:
    return _WAITS in text(error, "data", "message")


def _unrecorded_failure(place: Place, session: str) -> Failure | None:
    """The error that only our plugin saw: with an unknown model or agent no reply is begun, so no row holds it."""
    status = live.read(place)
    if status and status.failed and status.session == session and not status.in_turn:
        return Failure(
            kind="rejected", detail="OpenCode could not begin its turn, as with an unknown model", at=status.failed
        )
    return None


def _answered(message: Message) -> datetime | None:
    """When the model answered. A reply is completed only when its tools have run, and its tokens are recorded then."""
    if not message.is_reply or message.data.get("summary") or failure_in(message.data.get("error"), message.at):
        return None
    said = (at for at, part in message.parts if text(part, "type") in ("text", "tool"))
    return records.latest([*said, message.completed if message.data.get("finish") else None])


def _ends_its_turn(message: Message) -> bool:
    if error := message.data.get("error"):
        return failure_in(error, message.at) is not None or waits_for_an_answer(error)
    return text(message.data, "finish") not in ("", "tool-calls", "unknown") and not message.data.get("summary")
