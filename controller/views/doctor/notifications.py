"""Findings about notifications that do not get through, and about starts that do not."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import timedelta

from ...base import machine
from ...base.errors import Refusal
from ...base.moments import spoken
from ...base.paths import Paths
from ...rules import notifications
from ...store import phone_files, spool, trouble
from ...systemd import systemctl
from ...systemd.services import NOTIFY, PHONE
from ..surveying import Survey
from .finding import Finding

# Even a channel that hangs has failed by then.
UNTRIED_FOR = timedelta(minutes=10)


def failing(paths: Paths, seen: Survey) -> Iterator[Finding]:
    listing, found = spool.listing(paths), False
    for channel in notifications.LABELS:
        count = sum(not listing.is_done(file, channel) for file in listing.waiting)
        if count and (problem := trouble.current(paths, notifications.trouble_of(channel))):
            found = True
            detail = f"{problem.removesuffix('.')}; {count} notification{' waits' if count == 1 else 's wait'} for it"
            if channel == notifications.DESKTOP:
                yield Finding("notify-failing", "warning", None, detail, "log in to it, or set notify_command")
            elif channel == notifications.PHONE:
                yield Finding("notify-failing", "error", None, detail, "see `harnessgen phone`")
            else:
                hint = (
                    "mend it, then run `harnessgen doctor --notify-test`; it must exit 0 for an event that it ignores"
                )
                yield Finding("notify-failing", "error", None, detail, hint)
    untouched = (
        file for file in listing.waiting if not any(listing.is_done(file, each) for each in notifications.LABELS)
    )
    with suppress(ValueError, StopIteration):
        if not found and (oldest := spool.read(next(untouched))) and machine.now() - oldest.at > UNTRIED_FOR:
            detail = f"no notification has been delivered since {spoken(oldest.at, seen.facts.zone)}"
            yield Finding("notify-failing", "error", None, detail, f"see `systemctl --user status {NOTIFY}`")


def phone(paths: Paths) -> Iterator[Finding]:
    """Of its listener."""
    if not phone_files.is_set(paths):
        return
    try:
        phone_files.read(paths)
    except Refusal as refusal:
        yield Finding(phone_files.NOT_LISTENING, "error", None, refusal.problem, refusal.hint)
        return
    if systemctl.properties([PHONE], "ActiveState")[0].get("ActiveState") != "active":
        hint = f"run `systemctl --user restart {PHONE}`"
        yield Finding(phone_files.NOT_LISTENING, "error", None, "the phone's listener is not running", hint)
    elif message := trouble.current(paths, phone_files.NOT_LISTENING):
        yield Finding(phone_files.NOT_LISTENING, "error", None, message.removesuffix("."), "it keeps trying")


def unstarted(paths: Paths, seen: Survey) -> Iterator[Finding]:
    hints = {"state-busy": "`lslocks` shows which", "runtime-unwritable": "free some space there"}
    for kind, hint in hints.items():
        if message := trouble.current(paths, kind):
            yield Finding(kind, "error", None, message.removesuffix("."), hint)
    for name in seen.rows.keys() - seen.facts.masked:  # a mask has a finding of its own
        if message := trouble.current(paths, f"cannot-start-{name}"):
            # The file holds the notice as it was sent: the problem, then "; " and what to do.
            detail, _, hint = message.removesuffix(".").partition("; ")
            yield Finding("cannot-start", "error", name, detail, hint)
