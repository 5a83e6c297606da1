"""Notifications that wait to be delivered, one file each."""

import json
import os
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from ..base import machine
from ..base.moments import rfc3339
from ..base.paths import Paths
from ..base.text import one_line
from ..base.values import frozen
from ..model.events import Event
from . import catalog, documents

# Past this the oldest gives way; the journal has them all.
MAX_WAITING = 256
MAX_TEXT = 2000
MAX_MORE = 6000


@frozen(kw_only=True)
class Notification:
    """Its JSON is what notify_command reads."""

    event: str
    harness: str | None
    message: str
    reason: str
    next: str | None
    time: str
    priority: str
    harnesses: tuple[str, ...] = ()  # all that it stands for
    host: str = ""

    def to_json(self) -> str:
        return json.dumps(vars(self)) + "\n"


def folder(paths: Paths) -> Path:
    """harnessgen-notify.path watches it."""
    return catalog.NOTIFICATION.parent(paths)


def waiting(paths: Paths) -> list[Path]:
    """Oldest first. Like systemd, this passes over hidden files, which are drafts."""
    return sorted(folder(paths).glob("[!.]*"))


def notification_of(event: Event, more: Sequence[str] = ()) -> Notification:
    """`more` are lines to go under its message."""
    host = os.uname().nodename
    others = f" The same goes for {', '.join(event.others)}." if event.others else ""
    below = "".join(f"\n{one_line(line)}" for line in more)
    below = below if len(below) <= MAX_MORE else f"{below[:MAX_MORE]}…"
    return Notification(
        event="forced-stop" if event.fields.get("HARNESS_CLOSE") == "cap" else event.kind,
        harness=event.harness,
        message=one_line(f"{event.harness or 'harnessgen'} on {host}: {event.message}{others}")[:MAX_TEXT] + below,
        reason=one_line(event.reason)[:MAX_TEXT],
        next=rfc3339(event.next) if event.next else None,
        time=rfc3339(machine.now()),
        priority=event.priority.name.lower(),
        harnesses=(event.harness, *event.others) if event.harness else (),
        host=host,
    )


def add(paths: Paths, event: Event, more: Sequence[str] = ()) -> None:
    notification = notification_of(event, more)
    # A full disk must not keep an agent from being stopped.
    with suppress(OSError):
        documents.write_text(
            catalog.NOTIFICATION, paths, notification.to_json(), f"{time.monotonic_ns():020d}-{os.getpid()}"
        )
        for oldest in waiting(paths)[:-MAX_WAITING]:
            oldest.unlink(missing_ok=True)
