"""The hook that waits at a permission request, for the operator's verdict or for `permission_timeout`."""

import os
import select
import signal
import sys
import time
from collections.abc import Callable, Iterable
from contextlib import suppress

from ...base import machine
from ...base.errors import Refusal
from ...base.files import Stamp, stamp
from ...config.durations import format_duration
from ...model.config import Harness
from ...model.notices import Notice, Priority
from ...model.readings import PermissionRequest, Verdict
from ...store import asking, last_good, permission_requests, reports
from ...store.announcing import announce
from ...systemd.terminal import Terminal
from ..hook_calls import Call
from .narration import whole_words
from .processes import live_process
from .records import Record

LOOK_EVERY = 1.0
MOST_WAITING = 8  # each is a process
MOST_TEXT = 8000

DENIED = "The user denied this."
NOBODY_THERE = (
    "Nobody is there to approve this: it was denied by rule after {waited} with no answer. Do not ask for it again, "
    "and do not reach the same end by another way. Go on with other work, and say in your summary what was left undone."
)


def live(posted: Iterable[PermissionRequest]) -> list[PermissionRequest]:
    """The requests whose hook is alive, oldest first like their dialogs. A killed hook could not take its own down."""
    return [each for each in posted if (hook := live_process(each.pid)) and hook.start_ticks == each.start_ticks]


def wait(
    call: Call,
    words: str,
    *,
    command: str,
    hides_dialog: bool,
    saves_work: bool,
    is_over: Callable[[], bool] = lambda: False,
) -> Record | None:
    """Waits for a decision, in the shape that Claude Code and Codex share. None leaves it to the agent's dialog.

    `command` is empty unless the call is to run one in a shell.
    """
    config, terminal = LiveConfig(call), Terminal(call.paths, call.name)
    harness, own = config.harness(), live_process(os.getpid())
    waiting = live(reports.read(call.paths, call.name).prompts)
    if harness is None or own is None or len(waiting) >= MOST_WAITING or (hides_dialog and terminal.has_typist()):
        return None
    try:
        clean = asking.cleaner(harness)
    except Refusal:
        return None  # its words cannot be masked
    words = clean(words)
    request = PermissionRequest(
        id=os.urandom(6).hex(),
        detail=whole_words(words),
        text=words if len(words) <= MOST_TEXT else f"{words[:MOST_TEXT]}… ({len(words) - MOST_TEXT:,} more characters)",
        since=machine.now(),
        pid=own.pid,
        start_ticks=own.start_ticks,
        hides_dialog=hides_dialog,
        saves_work=saves_work,
        is_whole=bool(command.strip()) and asking.harmless(command) in words[:MOST_TEXT],
    )
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    reports.change_prompts(call.paths, call.name, live)
    with permission_requests.posted(call.paths, call.name, request) as listener:
        while True:
            with permission_requests.offered(listener, LOOK_EVERY) as given:
                if is_abandoned() or is_over():
                    return None
                if given and permission_requests.take(given[1]):
                    return _obey(call, request, given[0], clean)
            harness = config.harness() or harness
            timeout = harness.unattended.permission_timeout
            due = timeout is not None and machine.now() >= request.since + timeout
            if (hides_dialog or due) and terminal.has_typist():
                if hides_dialog:
                    return None
            elif timeout and due:
                return _time_out(call, request, format_duration(timeout))


def wait_until_none(call: Call) -> None:
    """Returns when no hook of this launch is waiting at a permission request."""
    while live(reports.read(call.paths, call.name).prompts) and not is_abandoned():
        time.sleep(LOOK_EVERY)
    reports.change_prompts(call.paths, call.name, live)


class LiveConfig:
    """The harness as it is now, so that an edit to `[unattended]` counts for whatever is up already."""

    def __init__(self, call: Call) -> None:
        self._call, self._file = call, last_good.path_of(call.paths)
        self._stamp: Stamp = None
        self._harness: Harness | None = None

    def harness(self) -> Harness | None:
        if self._stamp != (current := stamp(self._file)):
            self._stamp = current
            with suppress(Refusal):
                applied = last_good.read(self._call.paths, only=self._call.name)
                self._harness = applied.find(self._call.name) if applied else None
        return self._harness


def is_abandoned() -> bool:
    """Whether nothing reads the answer any more. An agent that gives up on a hook may kill only its shell."""
    output = select.poll()
    output.register(1, 0)  # errors and hang-ups are reported unasked
    return bool(output.poll(0))


def _obey(call: Call, request: PermissionRequest, verdict: Verdict, clean: Callable[[str], str]) -> Record:
    if verdict.behavior == "allow":
        message = f"Allowed by the {verdict.actor}: {request.detail}"
        announce(call.paths, Notice("permission-allowed", call.name, message, verdict.actor))
        return _decision(behavior="allow")
    why = f" ({whole_words(clean(verdict.reason))})" if verdict.reason else ""
    message = f"Denied by the {verdict.actor}{why}: {request.detail}"
    announce(call.paths, Notice("permission-denied", call.name, message, verdict.actor))
    return _decision(behavior="deny", message=f"{DENIED} They said: {verdict.reason}" if verdict.reason else DENIED)


def _time_out(call: Call, request: PermissionRequest, waited: str) -> Record:
    message = f"Denied, as nobody answered in {waited}: {request.detail}"
    announce(
        call.paths, Notice("permission-denied", call.name, message, "permission_timeout", priority=Priority.WARNING)
    )
    return _decision(behavior="deny", message=NOBODY_THERE.format(waited=waited))


def _decision(**decision: str) -> Record:
    return {"hookSpecificOutput": {"hookEventName": "PermissionRequest", "decision": decision}}
