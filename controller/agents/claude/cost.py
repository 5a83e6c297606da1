"""What a conversation has cost. Claude Code saves its total only at exit, so until then the status line's must do."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path

from ...base.paths import Paths
from ...base.values import frozen, replace
from ...model.days import Day
from ...model.program_config import Place
from ...model.readings import is_session_id
from ...model.spending import Cost
from ...store import figures
from ..shared import records, token_count
from ..shared.entries import FURTHEST_BACK
from ..shared.records import number, text
from . import status_line
from .sessions import transcript_of
from .usage import copied_from

Total = tuple[datetime, float]

OVERLAP = 256 * 1024  # read again, for the record that gives a saved total its time


@frozen(kw_only=True)
class _Meter:
    since: datetime
    size: int = 0  # of the transcript
    at: datetime | None = None  # of the last total
    total: float = 0.0
    was_saved: bool = False
    dollars: float = 0.0


def cost_on(transcript: Path | None, day: Day, cursor: str, told: Iterable[Total]) -> Cost:
    """What a conversation has cost that day. `told` are the status line's totals, newest first."""
    meter = token_count.read_cursor(_Meter, cursor)
    meter = meter if meter and meter.since == day.begins else _Meter(since=day.begins)
    size, saved, news = 0, list[Total](), list(_back_to(meter, told))
    with suppress(OSError):
        if transcript and (size := transcript.stat().st_size) != meter.size:
            unread = size - meter.size if size > meter.size else size
            exits = _saved(transcript, min(FURTHEST_BACK, unread + OVERLAP))
            seen = [*news, *([(meter.at, meter.total)] if meter.at else [])]
            saved = list(_back_to(meter, (_after_lower(each, seen) for each in exits)))
    if meter.at is None and transcript is None and len(news) == 1:
        # A fork starts at its parent's total, and only its transcript, which comes with a prompt, says that it is one.
        return Cost(None, "")
    if meter.at is None and transcript and (news or saved) and min([*news, *saved])[0] >= day.begins:
        meter = replace(meter, total=_inherited(transcript))
    for at, total in sorted([*news, *saved]):
        is_saved = (at, total) in saved
        # A status line that lags an exit would pass for a kill, and the way back up be counted again.
        lags = meter.was_saved and total < meter.total and at - (meter.at or at) < status_line.LAGS
        # A run that saved no record gives its total the time of the killed run before it, which had gone higher.
        is_early = is_saved and meter.at is not None and total < meter.total
        if at < day.ends and not (lags or is_early):
            # After a kill the total goes on from the last one that was saved, so only its rises count.
            rise = max(0.0, total - meter.total) if at >= day.begins else 0.0
            dollars = round(meter.dollars + rise, 9)
            meter = replace(meter, at=at, total=total, was_saved=is_saved, dollars=dollars)
    return Cost(meter.dollars if meter.at else None, token_count.write_cursor(replace(meter, size=size)))


def note_restart(paths: Paths, name: str, place: Place) -> None:
    """Notes that a kill took the total back to the last one saved: the status line may say so only after a reply."""
    last = figures.last_cost(paths, name)
    if last and (transcript := transcript_of(last.of, place)):
        _, saved = next(_saved(transcript, FURTHEST_BACK), (None, 0.0))
        figures.note_cost(paths, name, last.of, min(saved, last.value))


def _inherited(transcript: Path) -> float:
    """What `--fork-session` took over: its parent's last saved total at the time. A /branch starts from 0."""
    first_own = b""
    for line in (line for line in records.lines_backwards(transcript, FURTHEST_BACK) if b'"assistant"' in line):
        # Parsing every answer of a long transcript would outlast the tick.
        record = records.parse(line) if b'"requestSessionId"' in line or b'"forkedFrom"' in line else None
        if record is None or not (parent := copied_from(record)):
            first_own = line
        elif "forkedFrom" in record or not is_session_id(parent):
            return 0.0
        else:
            forked_by = records.timestamp(records.parse(first_own) or {})
            totals = _saved(transcript.with_stem(parent), FURTHEST_BACK)
            return next((total for at, total in totals if forked_by is None or at < forked_by), 0.0)
    return 0.0


def _back_to(meter: _Meter, newest_first: Iterable[Total]) -> Iterator[Total]:
    """The totals that the meter has yet to take in. A new meter starts from the last total before its day."""
    for at, total in newest_first:
        if meter.at and at <= meter.at:
            return
        yield at, total
        if at < meter.since:
            return


def _after_lower(saved: Total, seen: list[Total]) -> Total:
    """Dates a saved total after every lower one, as a subagent may have worked on after the record that dated it."""
    at, total = saved
    return max([at, *(then + timedelta(microseconds=1) for then, lower in seen if lower < total)]), total


def _saved(transcript: Path, most: int) -> Iterator[Total]:
    """The totals saved at exits, newest first. They have no time, so each takes that of the record before."""
    total = None
    for line in records.lines_backwards(transcript, most):
        record = records.parse(line) if total is not None or b'"cost-state"' in line else None
        if record and text(record, "type") == "cost-state":
            total = number(record, "totalCostUSD") if total is None else total
        elif record and total is not None and (at := records.timestamp(record)):
            yield at, total
            total = None
    if total is not None and (at := records.modified(transcript)):
        yield at, total
