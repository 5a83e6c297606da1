"""What each run has told us: one runtime file a harness, written by its hooks and relay, and from its status line."""

import json
import math
import shlex
from collections.abc import Callable, Collection, Iterable
from datetime import UTC, datetime

from ..base import codec
from ..base.files import Stamp, locked, stamp
from ..base.paths import Paths
from ..base.values import frozen, replace
from ..model.readings import WINDOW_NAMES, PermissionRequest, Reading, Report, is_session_id
from . import catalog, harness_folders

TIMEOUT = 5.0
MOST_READINGS = 8  # of each window
MOST_DENIALS = 1000

_NEVER = datetime.max.replace(tzinfo=UTC)


@frozen(kw_only=True)
class _Saved:
    report: Report = Report()
    subagent_refusals: int = 0


def stamps(paths: Paths, only: str | None = None) -> dict[str, Stamp]:
    """The reports' stamps. Not their folders', in which plugins write much that needs no tick."""
    files = [catalog.REPORT.path(paths, only)] if only else map(catalog.REPORT.within, harness_folders.find_all(paths))
    return {str(file): stamp(file, follow=False) for file in files}


def read(paths: Paths, name: str) -> Report:
    return _load(paths, name).report


def reset(paths: Paths, name: str) -> None:
    """Forgets all that the last run left, but for the costs, which a budget needs."""
    harness_folders.clear(paths, name, keep=[catalog.UNSAVED_COSTS])
    harness_folders.make(paths, name)


def add(
    paths: Paths, name: str, news: Report, *, known_modes: Collection[str] = (), timeout: float = TIMEOUT
) -> Report:
    """Merges in what `news` has, and returns the whole. A mode outside `known_modes` makes the mode unknown."""

    def merge(saved: _Saved) -> _Saved:
        old = saved.report
        mode = news.permission_mode if news.permission_mode in known_modes else None
        report = replace(
            old,
            readings=_merged(old.readings, news.readings),
            session=news.session if is_session_id(news.session or "") else old.session,
            permission_mode=mode if news.permission_mode else old.permission_mode,
            denials=tuple(dict.fromkeys((*old.denials, *news.denials)))[:MOST_DENIALS],
            hooks_fired=old.hooks_fired or news.hooks_fired,
            hooks_disabled=news.hooks_disabled or (old.hooks_disabled and not news.hooks_fired),
            result=news.result if news.result.number else old.result,
            readings_blocked=news.readings_blocked or old.readings_blocked,
        )
        return replace(saved, report=report)

    return _change(paths, name, merge, timeout).report


def count_refusal(paths: Paths, name: str, until: datetime, *, subagent: bool) -> int:
    """This refusal's number under this stop warning. Subagents count apart, or they would spend their parent's."""

    def count(saved: _Saved) -> _Saved:
        if saved.report.refusing_until != until:
            saved = _Saved(report=replace(saved.report, refusals=0, refusing_until=until))
        report = replace(saved.report, refusals=saved.report.refusals + 1)
        return replace(saved, report=report, subagent_refusals=saved.subagent_refusals + subagent)

    saved = _change(paths, name, count)
    return saved.subagent_refusals if subagent else saved.report.refusals - saved.subagent_refusals


def shell_test_for_prompts(paths: Paths, name: str) -> str:
    """A shell command that succeeds if the report has a permission request. An empty field is not written."""
    file = shlex.quote(str(catalog.REPORT.path(paths, name)))
    return f"""[ ! -h {file} ] && [ -f {file} ] && grep -qs '"prompts":' {file}"""


def change_prompts(
    paths: Paths, name: str, change: Callable[[tuple[PermissionRequest, ...]], Iterable[PermissionRequest]]
) -> None:
    def apply(saved: _Saved) -> _Saved:
        return replace(saved, report=replace(saved.report, prompts=tuple(change(saved.report.prompts))))

    _change(paths, name, apply)


def _merged(old: Iterable[Reading], new: Iterable[Reading]) -> tuple[Reading, ...]:
    best: dict[tuple[str, str, datetime | None, bool], Reading] = {}
    for reading in (*old, *new):
        key = reading.window, reading.model, reading.resets_at, reading.rejected
        # A figure may be a stale one repeated. But each rejection has just happened, and a paid figure need not rise.
        if key not in best or reading.percent >= 100 or reading.percent > best[key].percent:
            best[key] = reading
    by_reset = sorted(best.values(), key=lambda reading: reading.resets_at or _NEVER)
    # The models' own limits are counted apart, so that they crowd out none of the account's.
    groups = (
        [reading for reading in by_reset if (reading.window, bool(reading.model)) == (window, of_model)]
        for of_model in (False, True)
        for window in WINDOW_NAMES
    )
    return tuple(reading for readings in groups for reading in readings[-MOST_READINGS:])


def _load(paths: Paths, name: str) -> _Saved:
    """Reads the report, and holds it to the bounds of `add`, as the agent may have written it."""
    try:
        saved = codec.decode(_Saved, json.loads(harness_folders.read(catalog.REPORT.path(paths, name))))
    except (ValueError, RecursionError):
        return _Saved()
    report = replace(
        saved.report,
        readings=_merged((), (each for each in saved.report.readings if 0 <= each.percent < math.inf)),
        session=saved.report.session if is_session_id(saved.report.session or "") else None,
        denials=saved.report.denials[:MOST_DENIALS],
    )
    return replace(saved, report=report)


def _change(paths: Paths, name: str, change: Callable[[_Saved], _Saved], timeout: float = TIMEOUT) -> _Saved:
    with locked(harness_folders.make(paths, name), timeout, folder=True):
        before = _load(paths, name)
        after = change(before)
        if after != before:
            harness_folders.write(catalog.REPORT.path(paths, name), json.dumps(codec.encode(after)))
    return after
