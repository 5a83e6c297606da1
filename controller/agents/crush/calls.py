"""The prompts and tool calls in Crush's database."""

import re
import sqlite3
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from ..shared import databases, records
from ..shared.entries import Entry
from ..shared.narration import telling_input, whole_input
from ..shared.records import field, text
from .database import parts_of

MOST_ROWS = 60
_NEWEST = """
SELECT message.rowid, session_id, role, message.created_at, parent_session_id
FROM messages AS message LEFT JOIN sessions ON sessions.id = session_id
ORDER BY message.rowid DESC LIMIT ?
"""
_NEWEST_PROMPT = """
SELECT message.created_at FROM messages AS message LEFT JOIN sessions ON sessions.id = session_id
WHERE role = 'user' AND parent_session_id IS NULL ORDER BY message.rowid DESC LIMIT 1
"""
_EXITED = re.compile(r"(?m)^Exit code -?[1-9]")  # to Crush, a command that fails is no error
_GOES_ON = re.compile(r"Status: running|Command is taking longer than expected")


def threads(database: Path) -> list[Iterator[Entry]]:
    """The sessions of the newest rows, conversations before subagents."""
    found: dict[tuple[bool, object], list[Entry]] = {}
    with suppress(*databases.UNREADABLE), databases.reading(database) as connection:
        for row, session, role, created, parent in connection.execute(_NEWEST, [MOST_ROWS]).fetchall():
            if at := records.from_epoch(records.number(created)):
                found.setdefault((bool(parent), session), []).extend(_entries(connection, row, role, at))
    return [iter(found[key]) for key in sorted(found, key=lambda key: key[0])]


def turn_began(database: Path) -> datetime | None:
    found = databases.rows(database, _NEWEST_PROMPT)
    return records.from_epoch(records.number(found[0][0])) if found else None


def _entries(connection: sqlite3.Connection, row: int, role: object, at: datetime) -> Iterator[Entry]:
    if role == "user":
        yield Entry(at, "prompt", call=str(row))
        return
    for part in reversed(parts_of(connection, row) or []):
        data = field(part, "data")
        if text(part, "type") == "tool_call":
            given = records.parse(text(data, "input"))
            yield Entry(
                at, "call", telling_input(given), text(data, "name"), text(data, "id"), given=whole_input(given)
            )
        elif text(part, "type") == "tool_result":
            yield result_of(data, at)


def result_of(data: object, at: datetime) -> Entry:
    content = text(data, "content")
    failed = bool(field(data, "is_error") or (text(data, "name") == "bash" and _EXITED.search(content)))
    unfinished = bool(_GOES_ON.match(content))
    return Entry(at, "result", content, call=text(data, "tool_call_id"), failed=failed, unfinished=unfinished)
