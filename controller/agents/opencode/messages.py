"""The rows of OpenCode's database. They are updated in place, so the newest are read afresh each time."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from pathlib import Path

from ...base.values import frozen
from ..shared import records
from ..shared.databases import rows
from ..shared.entries import FURTHEST_BACK
from ..shared.records import Record, from_milliseconds, text

PAGE = 10
LONGEST_ROW = 4 * 1024 * 1024
MOST_SESSIONS = 2000

# A prompt's row grows by the diffs of its turn, which say nothing here.
_OLDER_MESSAGES = """
SELECT id, time_created, CASE WHEN NOT json_valid(data) THEN '' WHEN json_extract(data, '$.role') = 'user'
    THEN '{"role": "user"}' ELSE substr(data, 1, ?) END
FROM message WHERE session_id = ? AND (time_created, id) < (?, ?) ORDER BY time_created DESC, id DESC LIMIT ?
"""
_PARTS = "SELECT time_created, CAST(substr(data, 1, ?) AS BLOB) FROM part WHERE message_id = ? ORDER BY id"
_RECENT = """
SELECT id, directory FROM (SELECT * FROM session ORDER BY rowid DESC LIMIT ?)
WHERE parent_id IS NULL AND time_updated >= ? ORDER BY time_updated DESC
"""


@frozen(kw_only=True)
class Message:
    at: datetime
    data: Record
    parts: Sequence[tuple[datetime, Record]]

    @property
    def is_reply(self) -> bool:
        return text(self.data, "role") == "assistant"

    @property
    def completed(self) -> datetime | None:
        return from_milliseconds(self.data, "time", "completed")

    @property
    def is_open(self) -> bool:
        return self.is_reply and self.completed is None

    @property
    def last_written(self) -> datetime:
        return max([self.completed or self.at, *(at for at, _ in self.parts)])


def backwards(database: Path, session: str) -> Iterator[Message]:
    before, read = (2**63 - 1, ""), 0
    while read < FURTHEST_BACK and (page := rows(database, _OLDER_MESSAGES, LONGEST_ROW, session, *before, PAGE)):
        for id, created, data in page:
            before, stored = (created, id), rows(database, _PARTS, LONGEST_ROW, id) or []
            read += len(text(data)) + sum(len(part or b"") for _, part in stored) + 1
            if (at := from_milliseconds(created)) and (record := records.parse(text(data))):
                parts = [(from_milliseconds(made) or at, records.parse(part or b"") or {}) for made, part in stored]
                yield Message(at=at, data=record, parts=parts)


def folder_of(database: Path, session: str) -> str | None:
    found = rows(database, "SELECT directory FROM session WHERE id = ?", session)
    return text(found[0][0]) if found else None


def written_since(database: Path, folders: set[str], since: datetime) -> list[str]:
    found = rows(database, _RECENT, MOST_SESSIONS, int(since.timestamp() * 1000)) or ()
    return [text(id) for id, folder in found if folder in folders]
