"""What Codex's rollouts say of an account's usage."""

from dataclasses import dataclass, replace
from datetime import datetime
from functools import lru_cache, partial
from pathlib import Path

from ...model.places import Place
from ...model.readings import FIVE_HOUR, SEVEN_DAY, Reading, Usage, is_session_id
from ..shared import records, token_count
from ..shared.records import Record, field, number, text
from ..shared.usage_files import percent, recently_written, reset_time, usage_in, written_since
from .rollout import HEADER_BYTES
from .sessions import config_folder

LONGEST_SHORT_WINDOW = 24 * 60  # in minutes; a longer one is held to the weekly threshold

_ANSWERS = ("function_call", "custom_tool_call", "reasoning", "web_search_call")
_rollouts: dict[tuple[Path, str], Path] = {}


@dataclass(frozen=True)
class _Origin:
    root: str = ""  # the conversation that a subagent works for
    first_own: float = 0  # a subagent's rollout starts with a copy of its parent's, under new timestamps


def account_usage(place: Place) -> Usage:
    return usage_in(recently_written(_folder(place)), _read_rollout)


def session_usage(place: Place, session: str) -> Usage:
    return usage_in(_family(place, session, recently_written(_folder(place))), _read_rollout)


def tokens(place: Place, session: str, since: datetime, cursor: str) -> tuple[int, str] | None:
    """Sums input tokens, which include the cached ones, and output tokens, which include reasoning."""
    family = _family(place, session, written_since(_folder(place), since))
    files: dict[Path, token_count.Spending] = {file: partial(_spending, _origin(file)) for file in family}
    return token_count.count(files, b'"token_count"', session, since, cursor)


def _folder(place: Place) -> Path:
    return config_folder(place) / "sessions"


def _family(place: Place, session: str, candidates: list[Path]) -> list[Path]:
    """The conversation's own rollout, and its subagents' among the candidates."""
    if not is_session_id(session):
        return []
    key = _folder(place), session
    if key not in _rollouts or not records.modified(_rollouts[key]):
        found = records.search(_folder(place), f"*/*/*/rollout-*-{session}.jsonl")
        if not found:
            return []
        _rollouts[key] = found[0]
    return [_rollouts[key], *(file for file in candidates if _origin(file).root == session)]


def _origin(rollout: Path) -> _Origin:
    try:
        return _written_origin(rollout)
    except LookupError:
        return _Origin()


@lru_cache(maxsize=1024)
def _written_origin(rollout: Path) -> _Origin:
    header = records.parse(records.head(rollout, HEADER_BYTES).partition(b"\n")[0])
    if header is None:
        raise LookupError  # and so is not cached: the line may be on its way
    meta = field(header, "payload")
    if field(meta, "source", "subagent") is None:
        return _Origin()
    root = text(meta, "session_id") or text(meta, "source", "subagent", "thread_spawn", "parent_thread_id")
    return _Origin(root, number(meta, "subagent_history_start_ordinal") or 0)


def _is_copied(origin: _Origin, record: Record) -> bool:
    return (number(record, "ordinal") or 0) < origin.first_own


def _read_rollout(rollout: Path) -> Usage:
    """Each window's newest figure, the newest rejection and the newest answer."""
    origin = _origin(rollout)
    figures: dict[str, Reading] = {}
    changed: set[str] = set()  # windows whose newest figure we have followed back to its first record
    rejections: list[Reading] = []
    last_answer: datetime | None = None
    refused_at: datetime | None = None
    for line in records.lines_backwards(rollout):
        settled = last_answer and figures and changed == set(figures) and not refused_at
        record = None if settled and b"usage_limit_exceeded" not in line else records.parse(line)
        moment = records.timestamp(record) if record else None
        if record is None or moment is None or _is_copied(origin, record):
            continue
        if _is_answer(record):
            last_answer = last_answer or moment
        windows = _windows(record, moment)
        for reading in windows:
            newest = figures.setdefault(reading.window, reading)
            if (newest.percent, newest.resets_at) != (reading.percent, reading.resets_at):
                changed.add(reading.window)
            elif reading.window not in changed:
                figures[reading.window] = reading
        if refused_at and (windows or text(record, "payload", "type") == "task_started"):
            rejections, refused_at = _rejections(windows, refused_at), None
        if not rejections and text(record, "payload", "error", "codex_error_info") == "usage_limit_exceeded":
            refused_at = refused_at or moment
    if refused_at:
        rejections = _rejections([], refused_at)
    return Usage(readings=(*figures.values(), *rejections), last_answer=last_answer)


def _rejections(windows: list[Reading], moment: datetime) -> list[Reading]:
    """The error names no window; the figures just before it do. Without them, the reset is unknown."""
    spent = [reading for reading in windows if reading.percent == 100] or [Reading(window=FIVE_HOUR, percent=100.0)]
    return [replace(reading, observed_at=moment, rejected=True) for reading in spent]


def _windows(record: Record, moment: datetime) -> list[Reading]:
    limits = field(record, "payload", "rate_limits")
    # Any other id is the allowance of a single model.
    if text(record, "payload", "type") != "token_count" or text(limits, "limit_id") not in ("", "codex"):
        return []
    readings = []
    for slot in (field(limits, "primary"), field(limits, "secondary")):
        figure, minutes = percent(slot, "used_percent"), number(slot, "window_minutes")
        if figure is not None and minutes:
            window = FIVE_HOUR if minutes <= LONGEST_SHORT_WINDOW else SEVEN_DAY
            resets_at = reset_time(slot, "resets_at")
            readings.append(Reading(window=window, percent=figure, resets_at=resets_at, observed_at=moment))
    # Where both slots count as the same window, the fuller one stops the work first.
    return list({reading.window: reading for reading in sorted(readings, key=lambda each: each.percent)}.values())


def _is_answer(record: Record) -> bool:
    from_model = text(record, "payload", "type") in _ANSWERS or text(record, "payload", "role") == "assistant"
    return from_model and text(record, "type") == "response_item"


def _spending(origin: _Origin, record: Record) -> tuple[str, int] | None:
    info = field(record, "payload", "info")
    so_far = number(info, "total_token_usage", "total_tokens")
    if text(record, "payload", "type") != "token_count" or so_far is None or _is_copied(origin, record):
        return None
    # The record is written again at a limit, and only the running total tells a repeat from a new answer.
    spent = sum(int(number(info, "last_token_usage", counter) or 0) for counter in ("input_tokens", "output_tokens"))
    return str(so_far), spent
