"""What Claude Code says of an account's usage: in its files, its status line and a one-shot's output."""

from datetime import datetime
from pathlib import Path

from ...model.places import Place
from ...model.readings import WINDOW_NAMES, Reading, Report, Usage, is_session_id
from ..shared import records, token_count
from ..shared.records import Record, field, number, text
from ..shared.usage_files import MOST_RECENT, percent, recently_written, reset_time, together, usage_in, written_since
from .sessions import config_folder

MOST_CACHE_BYTES = 32 * 1024 * 1024
_COUNTERS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens", "output_tokens")


def account_usage(place: Place) -> Usage:
    folder = config_folder(place)
    cache = (folder if place.env.get("CLAUDE_CONFIG_DIR") else place.home) / ".claude.json"
    transcripts = recently_written(folder / "projects")
    return together([usage_in([cache], _read_cache), usage_in(transcripts, _read_transcript)])


def session_usage(place: Place, session: str) -> Usage:
    transcripts = _transcripts(place, session)
    subagents = [file for main in transcripts for file in records.search(_subagents_of(main), "**/*.jsonl")]
    return usage_in([*transcripts, *subagents[:MOST_RECENT]], _read_transcript)


def tokens(place: Place, session: str, since: datetime, cursor: str) -> tuple[int, str] | None:
    """Sums input, cache creation, cache read and output tokens."""
    transcripts = _transcripts(place, session)[:1]
    subagents = [file for main in transcripts for file in written_since(_subagents_of(main), since)]
    return token_count.count(dict.fromkeys([*transcripts, *subagents], _spending), b'"usage"', session, since, cursor)


def status_line_readings(payload: Record, now: datetime) -> tuple[Reading, ...]:
    return _windows(field(payload, "rate_limits"), "used_percentage", "resets_at", now)


def report_in(record: Record, now: datetime) -> Report:
    if (text(record, "type"), text(record, "subtype")) == ("system", "init"):
        return Report(session=text(record, "session_id"))
    if text(record, "type") != "rate_limit_event":
        return Report()
    limits = field(record, "rate_limit_info")
    # An event without the table of windows speaks of one window only.
    windows = field(limits, "unifiedWindows") or {text(limits, "rateLimitType"): limits}
    return Report(readings=(*_windows(windows, "utilization", "resetsAt", now, scale=100), *_rejection(limits, now)))


def _windows(windows: object, used: str, resets: str, now: datetime, scale: int = 1) -> tuple[Reading, ...]:
    return tuple(
        Reading(window=window, percent=figure, resets_at=reset_time(windows, window, resets), observed_at=now)
        for window in WINDOW_NAMES
        if (figure := percent(windows, window, used, scale=scale)) is not None
    )


def _rejection(limits: object, moment: datetime | None) -> list[Reading]:
    window = text(limits, "rateLimitType")
    # On paid extra usage the window is called rejected, but the request went through.
    if text(limits, "status") != "rejected" or window not in WINDOW_NAMES or field(limits, "isUsingOverage") is True:
        return []
    resets_at = reset_time(limits, "resetsAt")
    return [Reading(window=window, percent=100.0, resets_at=resets_at, observed_at=moment, rejected=True)]


def _read_cache(file: Path) -> Usage:
    windows = field(records.parse(records.head(file, MOST_CACHE_BYTES)), "cachedUsageUtilization", "utilization")
    readings = []
    for window in WINDOW_NAMES:
        figure = percent(windows, window, "utilization")
        resets_at = records.timestamp({"timestamp": field(windows, window, "resets_at")})
        whole_seconds = resets_at and records.from_epoch(round(resets_at.timestamp()))  # as the other channels have it
        # A figure with neither a date nor a reset could be from any window, and would never expire.
        if figure is not None and whole_seconds:
            readings.append(Reading(window=window, percent=figure, resets_at=whole_seconds, lower_bound=True))
    return Usage(readings=tuple(readings))


def _read_transcript(transcript: Path) -> Usage:
    last_answer = None
    rejections: dict[tuple[str, datetime | None], Reading] = {}
    for line in records.lines_backwards(transcript):
        wanted = b'"quotaLimits"' in line or (last_answer is None and b'"assistant"' in line)
        record = records.parse(line) if wanted else None
        if record is None or text(record, "type") != "assistant":
            continue
        if _is_answer(record):
            last_answer = last_answer or records.timestamp(record)
            continue
        for rejection in _rejection(field(record, "quotaLimits"), records.timestamp(record)):
            rejections.setdefault((rejection.window, rejection.resets_at), rejection)
    return Usage(readings=tuple(rejections.values()), last_answer=last_answer)


def _is_answer(record: Record) -> bool:
    return text(record, "message", "model") not in ("", "<synthetic>") and not field(record, "isApiErrorMessage")


def _spending(record: Record) -> tuple[str, int] | None:
    if text(record, "type") != "assistant" or not _is_answer(record):
        return None
    spent = sum(int(number(record, "message", "usage", counter) or 0) for counter in _COUNTERS)
    return text(record, "message", "id") or text(record, "uuid"), spent


def _transcripts(place: Place, session: str) -> list[Path]:
    if not is_session_id(session):
        return []
    return records.search(config_folder(place), f"projects/*/{session}.jsonl")


def _subagents_of(transcript: Path) -> Path:
    return transcript.with_suffix("") / "subagents"
