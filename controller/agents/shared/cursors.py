"""Where a count goes on from, as text that the state can keep."""

import json
from typing import TypeVar

from ...base import codec

T = TypeVar("T")


def read(kind: type[T], cursor: str) -> T | None:
    """None if it is empty or damaged, or another version wrote it."""
    try:
        return codec.decode(kind, json.loads(cursor))
    except ValueError:
        return None


def write(value: object) -> str:
    return json.dumps(codec.encode(value), separators=(",", ":"))
