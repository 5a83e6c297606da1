"""Counting the tokens in files that only grow, without reading any part twice."""

import json
import os
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import BinaryIO

from ...base import codec
from . import records
from .records import Record

LONGEST_LINE = 16 * 1024 * 1024
OVERLAP = 1024 * 1024  # read before `since`: records are only roughly in order, and may repeat an earlier message
REMEMBERED = 3  # messages of each file, between counts

# A record's message id and that message's tokens, if it has any.
Spending = Callable[[Record], tuple[str, int] | None]


@dataclass(frozen=True)
class _Position:
    offset: int = 0
    tokens: int = 0
    messages: dict[str, int] = field(default_factory=dict)


@dataclass(frozen=True)
class _Cursor:
    subject: str
    files: dict[str, _Position]


def count(
    files: Mapping[Path, Spending], marker: bytes, session: str, since: datetime, cursor: str
) -> tuple[int, str] | None:
    """Only lines that hold `marker` are parsed. A file that has been deleted keeps what it had counted."""
    subject = _short(f"{session} {since.timestamp()}")
    positions = _positions(cursor, subject)
    for path, spending in files.items():
        key = _short(path.name)
        with suppress(OSError), records.regular_file(path) as (descriptor, size):
            position = positions.get(key)
            with os.fdopen(descriptor, "rb", closefd=False) as file:
                if position is None or not 0 <= position.offset <= size:
                    position = _Position(_offset_before(file, size, since))
                positions[key] = _advance(file, position, marker, spending, since)
    if not positions:
        return None
    saved = json.dumps(codec.encode(_Cursor(subject, positions)), separators=(",", ":"))
    return sum(position.tokens for position in positions.values()), saved


def _positions(cursor: str, subject: str) -> dict[str, _Position]:
    try:
        saved = codec.decode(_Cursor, json.loads(cursor))
    except ValueError:
        return {}
    return saved.files if saved.subject == subject else {}


def _advance(file: BinaryIO, start: _Position, marker: bytes, spending: Spending, since: datetime) -> _Position:
    offset, tokens, messages = start.offset, start.tokens, dict(start.messages)
    for line in _whole_lines(file, offset):
        offset = file.tell()
        record = records.parse(line) if marker in line else None
        if record and (spent := spending(record)) and (moment := records.timestamp(record)):
            message = _short(spent[0])
            before = messages.pop(message, 0)
            messages[message] = max(before, spent[1])  # a message's figures grow while it streams
            if moment >= since:
                tokens += messages[message] - before
    return _Position(offset, tokens, dict(list(messages.items())[-REMEMBERED:]))


def _offset_before(file: BinaryIO, size: int, since: datetime) -> int:
    """By bisection. It may fall inside a line, whose remainder is no record."""
    low, high = 0, size
    while high - low > OVERLAP:
        middle = (low + high) // 2
        moments = (records.timestamp(records.parse(line) or {}) for line in _whole_lines(file, middle))
        moment = next(filter(None, moments), None)
        low, high = (middle, high) if moment and moment < since else (low, middle)
    return max(0, low - OVERLAP)


def _whole_lines(file: BinaryIO, offset: int) -> Iterator[bytes]:
    """Stops before a line that is still being written. An overlong one comes in pieces, which do not parse."""
    file.seek(offset)
    while (line := file.readline(LONGEST_LINE)).endswith(b"\n") or len(line) == LONGEST_LINE:
        yield line


def _short(name: str) -> str:
    data = name.encode(errors="replace")
    return f"{zlib.crc32(data):08x}{zlib.adler32(data) & 0xFFFF:04x}"
