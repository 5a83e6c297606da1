"""The error that a Codex turn ended in. Its message may quote a key or a URL, so none of it is passed on."""

import re
from pathlib import Path

from ...model.readings import Failure
from ..shared import records
from ..shared.records import Record, field, number, text
from ..shared.usage_files import FailureKind, kind_of_status

USAGE_LIMIT = "usage_limit_exceeded"
_TURN_EDGES = ("task_started", "task_complete", "turn_aborted")
_NETWORK: tuple[FailureKind, str] = ("passing", "the connection to the API failed")
_BY_CODE: dict[str, tuple[FailureKind, str]] = {
    "internal_server_error": ("passing", "the API had an internal error"),
    "server_overloaded": ("passing", "the API is overloaded"),
    "rate_limit_exceeded": ("passing", "the API is limiting the rate of requests"),
    "http_connection_failed": _NETWORK,
    "response_stream_connection_failed": _NETWORK,
    "response_stream_disconnected": _NETWORK,
    "response_too_many_failed_attempts": _NETWORK,
    "unauthorized": ("signed-out", "its login is no longer valid"),
    "context_window_exceeded": ("context-full", "the conversation no longer fits the model's context window"),
}
# Codex files these under "other".
_BY_MESSAGE: dict[str, tuple[FailureKind, str]] = {
    r"stream disconnected|Connection failed|Error while reading the server response|request timed out": _NETWORK,
    r"Missing environment variable": ("signed-out", "its API key is not set"),
}
# Codex files these under the usage limit, but no reset ends them.
_BILLING = r"Quota exceeded|To use Codex with your ChatGPT plan"


def last_failure(rollout: Path) -> Failure | None:
    """How the newest turn ended, if that was in an error other than a usage limit."""
    edges = re.compile("|".join(_TURN_EDGES).encode())
    for line in filter(edges.search, records.lines_backwards(rollout)):
        record = records.parse(line)
        if record and text(record, "type") == "event_msg" and text(record, "payload", "type") in _TURN_EDGES:
            error, moment = field(record, "payload", "error"), records.timestamp(record)
            if not isinstance(error, dict) or moment is None or is_usage_limit(record):
                return None
            kind, detail = _judge(error)
            return Failure(kind=kind, detail=detail, at=moment)
    return None


def is_usage_limit(record: Record) -> bool:
    error = field(record, "payload", "error")
    return text(error, "codex_error_info") == USAGE_LIMIT and not re.match(_BILLING, text(error, "message"))


def _judge(error: Record) -> tuple[FailureKind, str]:
    info = error.get("codex_error_info")  # a name, or a table under that name
    code = next(iter(info), "") if isinstance(info, dict) else text(info)
    if code == USAGE_LIMIT:
        return "signed-out", "its plan or its billing does not cover the request"
    if status := number(info, code, "http_status_code"):
        return kind_of_status(int(status)), f"the API answered {status:.0f}"
    by_message = (verdict for start, verdict in _BY_MESSAGE.items() if re.match(start, text(error, "message")))
    named = f" ({code})" if re.fullmatch(r"[a-z_]{6,40}", code) else ""
    return _BY_CODE.get(code) or next(by_message, ("rejected", f"the API rejected the request{named}"))
