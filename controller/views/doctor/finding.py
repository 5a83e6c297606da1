"""One thing that the doctor has to say."""

from typing import Literal, NamedTuple

Severity = Literal["error", "warning", "info"]


class Finding(NamedTuple):
    id: str
    severity: Severity
    harness: str | None
    detail: str
    hint: str
