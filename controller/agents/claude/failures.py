"""Whether a conversation's newest turn ended in an error from the API, and of which kind."""

from pathlib import Path

from ...model.readings import Failure
from ..shared import records
from ..shared.records import Record, field, number, text
from .transcript import is_answer, is_prompt

_PASSING_STATUSES = (408, 409, 429)
_PASSING = {0: "the connection to the API failed", 429: "the API is limiting requests", 529: "the API is overloaded"}
# Claude Code's own text quotes the server, which may quote the request.
_REJECTIONS = {
    "model_not_found": "the model does not exist, or the account may not use it",
    "request_too_large": "the request is too large",
    "max_output_tokens": "the reply ran over the output limit",
}


def newest_failure(transcript: Path) -> Failure | None:
    filler = False
    for record in records.records_backwards(transcript):
        if field(record, "isSidechain"):
            continue
        if text(record, "type") == "assistant":
            if field(record, "isApiErrorMessage"):
                return _failure(record)
            if is_answer(record):
                return None
            filler = True  # a resume may add a prompt and a reply of its own making, which are no turn
        elif is_prompt(record) and not (filler and field(record, "isMeta")):
            return None
    return None


def _failure(record: Record) -> Failure | None:
    at = records.timestamp(record)
    if at is None or text(record, "quotaLimits", "status") == "rejected":
        return None
    status, error = int(number(record, "apiErrorStatus") or 0), text(record, "error")
    code = f" (HTTP {status})" if status else ""
    if status == 402 or "billing_error" in (error, text(record, "apiErrorType")):
        return Failure(kind="signed-out", detail=f"billing was refused{code}", at=at)
    if status in (401, 403) or error in ("authentication_failed", "oauth_org_not_allowed"):
        detail = f"the sign-in was refused{code}" if status else "it is not signed in"
        return Failure(kind="signed-out", detail=detail, at=at)
    if status >= 500 or status in _PASSING_STATUSES or error in ("server_error", "overloaded", "rate_limit"):
        return Failure(kind="passing", detail=_PASSING.get(status, "the API failed") + code, at=at)
    if field(record, "apiErrorParams", "context_full") or text(record, "apiError") == "prompt_too_long":
        return Failure(kind="context-full", detail=f"the conversation is too long{code}", at=at)
    detail = _REJECTIONS.get(text(record, "apiError")) or _REJECTIONS.get(error, "the request was rejected")
    return Failure(kind="rejected", detail=detail + code, at=at)
