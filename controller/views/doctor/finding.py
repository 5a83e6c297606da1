"""One thing that the doctor has to say."""

from collections.abc import Iterable
from typing import Literal, NamedTuple, get_args

Severity = Literal["error", "warning", "info"]


class Finding(NamedTuple):
    id: str
    severity: Severity
    harness: str | None
    detail: str
    hint: str


def worst_first(findings: Iterable[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda finding: get_args(Severity).index(finding.severity))
