"""[notify]: our notifications as the Harness project's hook expects them, with its filter and its cooldown."""

import json
import shlex
import time
from contextlib import suppress
from typing import NamedTuple

from ..base.paths import Paths
from ..base.values import field, frozen
from ..model.config import Notify
from ..model.records import Record
from ..store import catalog, documents
from ..store.spool import Notification

# For each event of ours that it has a name for: that name, and the harness's state.
_EVENTS = {
    **dict.fromkeys(("failed", "resume-failed", "signed-out", "cannot-start"), ("failed", "failed")),
    **dict.fromkeys(("paused", "long-wait"), ("parked", "parked")),
    **dict.fromkeys(("stalled", "stall-restart"), ("stalled", "running")),
    "run-end": ("run_failed", "stopped"),
    "resumed": ("recovered", "running"),
    "state-damaged": ("intent_lost", ""),
    "test": ("test", ""),
}


class Call(NamedTuple):
    text: str
    variables: dict[str, str]


@frozen()
class _Times:
    told: dict[str, float] = field(default_factory=dict)  # by event and harness, on the clock that counts a suspend


def calls_for(paths: Paths, notify: Notify, notification: Notification, records: dict[str, Record]) -> list[Call]:
    """Its hook knows of no accounts, so it is told of each harness that the notification stands for."""
    event, state = _EVENTS.get(notification.event, ("", ""))
    names = notification.harnesses or (notification.harness or "",)
    if event != "test":
        names = _off_cooldown(paths, notify, event, names) if event in notify.events or event == "recovered" else ()
    wanted = event in (*notify.events, "test")
    return [_call(notification, event, state, name, records.get(name, Record())) for name in names if wanted]


def _off_cooldown(paths: Paths, notify: Notify, event: str, names: tuple[str, ...]) -> tuple[str, ...]:
    now = time.clock_gettime(time.CLOCK_BOOTTIME)
    known = documents.read(catalog.NOTIFY_TIMES, paths, _Times) or _Times()
    cleared = {f"failed {name}" for name in names if event == "recovered"}
    told = {
        key: at
        for key, at in known.told.items()
        if 0 <= now - at < notify.cooldown.total_seconds() and key not in cleared
    }
    due = tuple(name for name in names if f"{event} {name}" not in told)
    with suppress(OSError):
        documents.write(catalog.NOTIFY_TIMES, paths, _Times(told | {f"{event} {name}": now for name in due}))
    return due


def _call(notification: Notification, event: str, state: str, name: str, record: Record) -> Call:
    always = {
        "event": event,
        "harness": name,
        "host": notification.host,
        "state": state,
        "message": notification.message,
    }
    last_run = next((run for run in reversed(record.history) if run.outcome in ("failed", "timed_out")), None)
    where_they_apply: dict[str, dict[str, object]] = {
        "failed": {"exit_code": record.last_exit_code, "restarts": record.restart_count},
        "run_failed": {"exit_code": last_run.exit_code, "run_id": last_run.id} if last_run else {},
        "parked": {"until": notification.next},
    }
    body = {
        "version": 1,
        **always,
        "cause": notification.reason,
        "hint": f"harnessgen why {shlex.quote(name)}" if name else "harnessgen doctor",
        "time": notification.time,
        **{key: value for key, value in where_they_apply.get(event, {}).items() if value is not None},
    }
    return Call(json.dumps(body) + "\n", {f"HARNESS_NOTIFY_{key.upper()}": value for key, value in always.items()})
