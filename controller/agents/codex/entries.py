"""What was said and run, from a Codex rollout."""

import re
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

from ..shared import records
from ..shared.entries import FURTHEST_BACK, Entry
from ..shared.records import Record, field, items, text
from .rollout import CALLS, OUTPUTS, detail_of, kind_of

_FAILED = re.compile(r"(?m)^(Process exited with code|Exit code:) -?[1-9]")


def entries_backwards(rollout: Path) -> Iterator[Entry]:
    for record in records.records_backwards(rollout, FURTHEST_BACK):
        if (at := records.timestamp(record)) and (entry := _entry(record, at)):
            yield entry


def _entry(record: Record, at: datetime) -> Entry | None:
    kind, payload = kind_of(record), field(record, "payload")
    # Not a "user message": those also carry AGENTS.md and the environment.
    if kind == "item_completed" and text(payload, "item", "type") == "UserMessage":
        return Entry(at, "prompt", _words(field(payload, "item", "content")))
    if kind == "user_message":
        return Entry(at, "prompt", text(payload, "message"))
    if kind == "assistant message":
        return Entry(at, "words", _words(field(payload, "content")))
    if kind in CALLS:
        return Entry(at, "call", detail_of(record), text(payload, "name"), text(payload, "call_id"))
    if kind in OUTPUTS:
        output = _words(field(payload, "output"))
        failed = bool(_FAILED.search(output.partition("\nOutput:")[0]))
        return Entry(at, "result", output, call=text(payload, "call_id"), failed=failed)
    if kind == "task_complete" and field(payload, "error"):
        return Entry(at, "error", text(payload, "error", "message"))
    return Entry(at, "interruption") if kind == "turn_aborted" else None


def _words(content: object) -> str:
    return text(content) or "\n".join(filter(None, (text(each, "text") for each in items(content))))
