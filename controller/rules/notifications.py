"""When a channel tries a notification again, and when a notification no longer matters."""

from collections.abc import Collection
from datetime import timedelta

from ..model.config import Config
from ..model.records import Record
from .life.attention import WAITS

# The channels, as the names of files have them.
DESKTOP, COMMAND, HOOK, PHONE = "desktop", "notify_command", "notify", "phone"
LABELS = {DESKTOP: "the desktop", COMMAND: "notify_command", HOOK: "[notify]", PHONE: "the phone"}
FAILING = "notify-failed"
WAY_TO_BE_TOLD = "run `harnessgen phone URL`, or set notify_command under [daemon]"
# For each notice of ours that the Harness project has a name for: that name, and the harness's state.
HOOK_NAMES = {
    **dict.fromkeys(("failed", "resume-failed", "signed-out", "cannot-start"), ("failed", "failed")),
    **dict.fromkeys(("paused", "long-wait"), ("parked", "parked")),
    **dict.fromkeys(("stalled", "stall-restart"), ("stalled", "running")),
    "run-end": ("run_failed", "stopped"),
    "resumed": ("recovered", "running"),
    "state-damaged": ("intent_lost", ""),
}

COMMAND_TIMEOUT = 15.0
SHORTEST_WAIT, LONGEST_WAIT = 2.0, 300.0
# A hook may refuse one notification for good, as a server does with one that is too long.
TRY_OTHERS_AFTER = 120.0
REFUSED_WAITS = 3600.0
# One that is younger is sent whatever has happened since, unless its channel is failing.
LATE = timedelta(minutes=1)
KEPT_FOR = timedelta(days=7)
MOST_WAITING = 2000


def has_hook(config: Config) -> bool:
    return bool(config.notify_command or config.notify.command)


def trouble_of(channel: str) -> str:
    return f"{FAILING}-{channel}"


def wait_after(failing_for: float) -> float:
    """The seconds until the next try. Each wait is half as long again as the last."""
    return min(LONGEST_WAIT, max(SHORTEST_WAIT, failing_for / 2))


def is_settled(kind: str, record: Record | None, ask: str, open_asks: Collection[str] | None) -> bool:
    """Whether it asks for an answer that can no longer be given. Any other is news, however late. None is unknown."""
    if kind == "ask":
        return bool(ask) and open_asks is not None and ask not in open_asks
    if kind == "needs-input" and record is not None:
        return record.attention is None or record.attention.kind not in WAITS
    return False
