"""What Codex's rollouts say of an account's usage."""

from datetime import datetime
from functools import lru_cache, partial
from pathlib import Path

from ...base.values import frozen, replace
from ...model.days import Day
from ...model.program_config import Place
from ...model.readings import FIVE_HOUR, SEVEN_DAY, Reading, Usage
from ...model.spending import Counted, Tokens
from ..shared import records, token_count
from ..shared.entries import FURTHEST_BACK
from ..shared.narration import short
from ..shared.records import Record, field, number, text
from ..shared.searches import recently_written, written_since
from ..shared.usage_files import percent, reset_time, usage_in
from . import rollout_files
from .failures import USAGE_LIMIT, is_usage_limit, last_failure
from .rollout import HEADER_BYTES, SIDE_CHAT

LONGEST_SHORT_WINDOW = 24 * 60  # in minutes; a longer one is held to the weekly threshold

_ANSWERS = ("function_call", "custom_tool_call", "reasoning", "web_search_call")
# The first includes the last two, and the second includes reasoning.
_COUNTERS = ("input_tokens", "output_tokens", "cache_write_input_tokens", "cached_input_tokens")
_ACCOUNT_LIMITS = ("", "codex", "premium")  # any other id is the allowance of a single model


@frozen()
class _Origin:
    root: str = ""  # the conversation that a subagent or a side chat belongs to
    first_own: float = 0  # a subagent's rollout starts with a copy of its parent's, under new timestamps


def account_usage(place: Place) -> Usage:
    return usage_in(recently_written(rollout_files.folder(place)), _read_rollout)


def session_usage(place: Place, session: str) -> Usage:
    family = _family(place, session, recently_written(rollout_files.folder(place)))
    return replace(usage_in(family, _read_rollout), failure=last_failure(family[0]) if family else None)


def tokens(place: Place, session: str, day: Day, cursor: str) -> Counted | None:
    family = _family(place, session, written_since(rollout_files.folder(place), day.begins))
    files: dict[Path, token_count.Reader] = {file: partial(_spending, _origin(file)) for file in family}
    counted = token_count.count(files, b'"(token_count|turn_context)"', session, day, cursor)
    if counted is None or "" not in counted.by_model or not family:
        return counted
    # A turn names its model once, and may have begun long before the day did.
    by_model, model = dict(counted.by_model), _model_before(family[0], day.begins)
    unnamed = by_model.pop("")
    return counted._replace(by_model=by_model | {model: Tokens.added([by_model.get(model, Tokens()), unnamed])})


@lru_cache(maxsize=256)
def _model_before(rollout: Path, moment: datetime) -> str:
    lines = (line for line in records.lines_backwards(rollout, FURTHEST_BACK) if b'"turn_context"' in line)
    turns = (each for each in map(records.parse, lines) if each and text(each, "type") == "turn_context")
    earlier = (each for each in turns if (records.timestamp(each) or moment) <= moment)
    return token_count.model_name(text(next(earlier, None), "payload", "model"))


def root_of(place: Place, thread: str) -> str:
    return next((_origin(file).root for file in rollout_files.of_thread(place, thread)), "") or thread


def _family(place: Place, session: str, candidates: list[Path]) -> list[Path]:
    """The conversation's own rollouts, newest first, and then its subagents' among the candidates."""
    own = rollout_files.of_thread(place, session, candidates)
    return [*own, *(file for file in candidates if own and _origin(file).root == session)]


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
    if text(meta, "thread_source") == SIDE_CHAT:
        return _Origin(text(meta, "forked_from_id"))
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
    is_summary = False  # the model's words before a compaction are its summary, and no answer
    at_the_limit = False  # only the figures that came with a rejection say whose limit it was
    for line in records.lines_backwards(rollout):
        settled = last_answer and figures and changed == set(figures) and not refused_at
        record = None if settled and USAGE_LIMIT.encode() not in line else records.parse(line)
        moment = records.timestamp(record) if record else None
        if record is None or moment is None or _is_copied(origin, record):
            continue
        if text(record, "type") == "compacted":
            is_summary = True
        elif _is_answer(record):
            is_summary = is_summary and text(record, "payload", "type") in ("message", "reasoning")
            last_answer = last_answer or (None if is_summary else moment)
        elif text(record, "payload", "type") == "task_started":
            is_summary = False
        model = _model(record)
        windows = [] if model else _windows(record, moment)
        for reading in windows:
            newest = figures.setdefault(reading.window, reading)
            # A figure at the limit need not rise, and each answer that comes with it is paid for.
            if newest.is_paid or (newest.percent, newest.resets_at) != (reading.percent, reading.resets_at):
                changed.add(reading.window)
            elif reading.window not in changed:
                figures[reading.window] = reading
        if refused_at and model and at_the_limit:
            rejections, refused_at = _rejections(_windows(record, moment), refused_at, model), None
        elif refused_at and (windows or text(record, "payload", "type") == "task_started"):
            rejections, refused_at = _rejections(windows, refused_at), None
        if _is_answer(record) or text(record, "payload", "type") == "token_count":
            at_the_limit = False
        if not rejections and not refused_at and is_usage_limit(record):
            refused_at, at_the_limit = moment, True
    if refused_at:
        rejections = _rejections([], refused_at)
    return Usage(readings=(*figures.values(), *rejections), last_answer=last_answer)


def _rejections(windows: list[Reading], moment: datetime, model: str = "") -> list[Reading]:
    """A rejection for each spent window in the figures just before the error, which names no window and no reset."""
    spent = [reading for reading in windows if reading.percent >= 100] or [Reading(window=FIVE_HOUR, percent=100.0)]
    return [replace(reading, observed_at=moment, rejected=True, model=model) for reading in spent]


def _model(record: Record) -> str:
    """The model whose own allowance the figures are of, if they are not the account's."""
    limits = field(record, "payload", "rate_limits")
    if text(limits, "limit_id") in _ACCOUNT_LIMITS:
        return ""
    name = text(limits, "limit_name") or text(limits, "limit_id")
    return short(name) if name.isprintable() and name.strip() else "its model"


def _windows(record: Record, moment: datetime) -> list[Reading]:
    limits = field(record, "payload", "rate_limits")
    if text(record, "payload", "type") != "token_count":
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


def _spending(origin: _Origin, record: Record) -> token_count.Spent | None:
    if text(record, "type") == "turn_context":
        return token_count.Spent(model=text(record, "payload", "model"))
    info = field(record, "payload", "info")
    so_far = number(info, "total_token_usage", "total_tokens")
    if text(record, "payload", "type") != "token_count" or so_far is None or _is_copied(origin, record):
        return None
    sent, output, written, read = (int(number(info, "last_token_usage", counter) or 0) for counter in _COUNTERS)
    read = min(read, sent)
    written = min(written, sent - read)
    # The record is written again at a limit, and only the running total tells a repeat from a new answer.
    return token_count.Spent(str(so_far), tokens=Tokens(sent - written - read, output, written, read))
