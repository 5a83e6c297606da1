"""A terminal's usage and dollars, which only its status line and our plugin can tell.

Starting Python for each would cost a tenth of what the agent does. So each leaves a file, which a reader collects.
"""

import shlex
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from ...base import machine
from ...base.files import Busy, locked
from ...base.paths import Paths
from ...model.readings import Report, is_session_id
from ...store import figures, harness_folders, reports
from ..shared import records
from ..shared.records import Record, number, text
from .limits import paid_usage_on, status_line_readings

# No reply of a subagent runs the status line, so our plugin speaks for those. The timer is in case that is turned off.
REFRESH_SECONDS, REFRESH_SECONDS_UNDER_A_BUDGET = 60, 5
LAGS = timedelta(seconds=3)
WRITTEN_WITHIN = timedelta(seconds=10)
LOCK_TIMEOUT = 0.2
MOST_BYTES = 64 * 1024
# It starts no process. A line break in JSON is only spacing.
_READ = """\
harnessgen_status=; while IFS= read -r harnessgen_line || [ -n "$harnessgen_line" ]; \
do harnessgen_status=$harnessgen_status$harnessgen_line; done"""
# Only if more than the session's age has changed.
_LEAVE = """\
harnessgen_news=${{harnessgen_status%%total_duration_ms*}}${{harnessgen_status#*total_duration_ms*,}}; \
harnessgen_file={last}; if [ -h {last} ] || [ -p {last} ]; then harnessgen_file=/dev/null; fi; \
harnessgen_last=; IFS= read -r harnessgen_last 2>/dev/null <"$harnessgen_file"; \
[ "$harnessgen_news" = "$harnessgen_last" ] || {{ printf %s "$harnessgen_status" 2>/dev/null >{prefix}$$ && \
printf %s "$harnessgen_news" 2>/dev/null >"$harnessgen_file"; }}"""
_FEED = "printf '%s\\n' \"$harnessgen_status\" |"


class _Status(NamedTuple):
    at: datetime
    file: Path
    payload: Record


def setting(folder: Path, theirs: object, *, every: int | None) -> Record:
    """The `statusLine` setting, which leaves the status in the harness's folder and then runs their own command."""
    own = theirs if isinstance(theirs, dict) and text(theirs, "command").strip() else {}
    last, prefix = (shlex.quote(str(folder / name)) for name in ("last-status", harness_folders.TO_COLLECT))
    steps = [_READ, _LEAVE.format(last=last, prefix=prefix)]
    steps.append(f"{_FEED} eval {shlex.quote(own['command'])}" if own else ":")
    timer = {"refreshInterval": min(number(own, "refreshInterval") or every, every)} if every else {}
    return {**own, "type": "command", "command": "; ".join(steps), **timer}


def collect(paths: Paths, name: str) -> None:
    """A file goes only once its figures are saved, so a reader that is killed or kept waiting loses none."""
    with suppress(Busy, OSError):
        if left := sorted(filter(None, map(_read, harness_folders.to_collect(paths, name)))):
            _report_usage(paths, name, left)
            with locked(harness_folders.path_of(paths, name), LOCK_TIMEOUT, folder=True):
                for status in (each for each in left if each.file.exists()):  # another reader has the rest
                    _note_cost(paths, name, status)
                    harness_folders.discard(status.file)


def _read(file: Path) -> _Status | None:
    payload, written = records.parse(harness_folders.read(file, MOST_BYTES)), records.modified(file)
    now = machine.now()
    if payload is not None and written:
        return _Status(min(written, now), file, payload)
    if written is None or abs(now - written) > WRITTEN_WITHIN:
        harness_folders.discard(file)
    return None


def _report_usage(paths: Paths, name: str, left: Sequence[_Status]) -> None:
    from ...systemd.terminal import Terminal

    readings = [status_line_readings(each.payload, each.at) for each in left]
    if newest := next(filter(None, reversed(readings)), None):  # an API key has none, and no limit to pass
        readings.append(paid_usage_on(Terminal(paths, name).screen(), left[-1].at, newest))
        reports.add(paths, name, Report(readings=sum(readings, ())), timeout=LOCK_TIMEOUT)


def _note_cost(paths: Paths, name: str, status: _Status) -> None:
    session, dollars = text(status.payload, "session_id"), number(status.payload, "cost", "total_cost_usd")
    if not is_session_id(session) or dollars is None:
        return
    last = figures.last_cost(paths, name)
    # The status line and the plugin may overtake each other, and a fall would be counted again on the way back up.
    if not (last and last.of == session and dollars < last.value and abs(status.at - last.at) < LAGS):
        figures.note_cost(paths, name, session, float(dollars), at=status.at)
