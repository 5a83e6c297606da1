"""One thing that the doctor has to say."""

from typing import Literal, NamedTuple


class Finding(NamedTuple):
    id: str
    severity: Literal["error", "warning", "info"]
    harness: str | None
    detail: str
    hint: str
