"""What a conversation has cost. Claude Code saves its total only at exit, so until then the status line's must do."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import pairwise
from pathlib import Path

from ..shared import records
from ..shared.entries import FURTHEST_BACK
from ..shared.records import number, text

Total = tuple[datetime, float]


def cost_since(transcript: Path | None, since: datetime, told: Sequence[Total]) -> float | None:
    totals = sorted([*told, *(_saved(transcript, since) if transcript else ())])
    if not totals:
        return None
    # After a kill the total goes on from the last one that was saved, so only its rises count.
    return sum(max(0.0, new - old) for (_, old), (at, new) in pairwise([(since, 0.0), *totals]) if at >= since)


def _saved(transcript: Path, since: datetime) -> Iterator[Total]:
    """Newest first, down to the last before `since`. These have no time, so each takes that of the record before."""
    total = None
    for line in records.lines_backwards(transcript, FURTHEST_BACK):
        record = records.parse(line) if total is not None or b'"cost-state"' in line else None
        if record and text(record, "type") == "cost-state":
            total = number(record, "totalCostUSD") if total is None else total
        elif record and total is not None and (at := records.timestamp(record)):
            yield at, total
            if at < since:
                return
            total = None
