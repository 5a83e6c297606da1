"""harnessgen-phone.service: takes taps, clears what has been settled, and keeps the alarm.

A tap is carried out by a child, so that the rules and D-Bus do not stay in this process's memory.
"""

import json
import re
import subprocess
import sys
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from threading import Event, Lock, Thread

from ...base import code, machine
from ...base.errors import Refusal
from ...base.files import stamps_of
from ...base.paths import Paths
from ...base.slowness import stretched
from ...model.phone import Phone
from ...rules.notifications import wait_after
from ...store import catalog, faults, phone_files, trouble
from ...store.announcing import announce
from . import alarm, ntfy, taps
from .subjects import Subjects
from .taps import Tap

LOOK_EVERY, LONGEST_WAIT, TROUBLE_AFTER, TAP_WITHIN = 2.0, 60.0, 60.0, 90.0  # seconds
LATE_TAPS_ANSWERED_FOR = timedelta(days=7)
START_AGAIN = 75  # an exit status, as in the unit
# Whatever settles a subject changes one of these.
_WATCHED = (catalog.STATE, catalog.ASKS, catalog.BRAKE, catalog.PHONE, catalog.OPEN_TASK, catalog.ENDED_TASK)


def main(paths: Paths) -> int:
    try:
        phone = phone_files.read(paths)
    except Refusal:
        return 0  # `doctor` says why
    return Listener(paths, phone).run()


class Backoff:
    def __init__(self) -> None:
        self._since: float | None = None

    def failed(self) -> float:
        """The seconds to wait."""
        self._since = self._since or time.monotonic()
        return min(LONGEST_WAIT, wait_after(self.lasted))

    def worked(self) -> None:
        self._since = None

    @property
    def lasted(self) -> float:
        return time.monotonic() - (self._since or time.monotonic())


class Listener:
    def __init__(self, paths: Paths, phone: Phone) -> None:
        self._paths, self._phone, self._alarm = paths, phone, alarm.Keeper(paths, phone)
        self._outcomes: deque[tuple[Tap, bool, str]] = deque()  # yet to be confirmed
        self._look_now, self._tapping = Event(), Lock()
        self._stamps: object = None

    def run(self) -> int:
        (listening := Thread(target=self._listen, daemon=True)).start()
        backoff, folders = Backoff(), self._watched()
        while listening.is_alive() and code.installed() == code.RUNNING:
            self._look_now.clear()
            # One that the server refuses must not keep the others back.
            worked = [_tried(job) for job in (self._alarm.look, self._confirm, lambda: self._clear(folders))]
            if all(worked):
                backoff.worked()
            self._look_now.wait(LOOK_EVERY if all(worked) else backoff.failed())
        with self._tapping:
            _tried(self._confirm)
            return START_AGAIN

    def _watched(self) -> list[str]:
        return [str(each.parent(self._paths) if "/" in each.pattern else each.path(self._paths)) for each in _WATCHED]

    def _listen(self) -> None:
        since, backoff = "all", Backoff()  # a token that is heard twice works once
        while True:
            try:
                for event in ntfy.listen(self._phone, since):
                    if event.get("event") == "open":
                        backoff.worked()
                        trouble.note(self._paths, phone_files.NOT_LISTENING, "")
                        self._look_now.set()
                    elif event.get("event") == "message":
                        self._take(event.get("message"))
                        found = re.fullmatch(r"[A-Za-z0-9]{12}", str(event.get("id")))
                        since = found[0] if found else since
            except Refusal as refusal:
                if backoff.lasted >= TROUBLE_AFTER:
                    message = f"No tap is heard: {refusal.problem}."
                    trouble.report_trouble(self._paths, phone_files.NOT_LISTENING, message, notify=False)
            except Exception as error:  # a thread's traceback could show a topic
                announce(self._paths, faults.notice_of(f"The phone's listener failed ({faults.describe(error)})."))
                return
            time.sleep(backoff.failed())

    def _take(self, token: object) -> None:
        if (tap := taps.find(self._paths, token)) is None:
            return
        with self._tapping:
            try:
                if taps.use_up(self._paths, tap):
                    self._outcomes.append((tap, *_carry_out(tap)))
            except OSError as error:
                self._outcomes.append((tap, False, f"Nothing was done: {error.strerror}."))
        self._look_now.set()

    def _confirm(self) -> None:
        """What was done takes the message's place. A refusal goes beside it, as another button may still work."""
        while self._outcomes:
            tap, is_done, words = self._outcomes[0]
            id = tap.message.id if is_done else f"{tap.message.id}-{tap.number}"
            with suppress(OSError):
                if is_done:
                    phone_files.add_mark(self._paths, id, phone_files.CLEARED)
            title = f"{'Done' if is_done else 'Not done'}: {tap.button.label}"
            ntfy.publish(self._phone, id, title, f"{words}\n({tap.message.title})", is_loud=not is_done)
            self._outcomes.popleft()

    def _clear(self, watched: list[str]) -> None:
        if (stamps := stamps_of(watched)) == self._stamps or self._tapping.locked() or self._outcomes:
            return
        subjects = Subjects(self._paths)
        for message in phone_files.unsettled(self._paths):
            if subjects.why_settled(message.subject):
                ntfy.clear(self._phone, message.id)
                phone_files.add_mark(self._paths, message.id, phone_files.CLEARED)
        phone_files.remove_expired(self._paths, machine.now() - LATE_TAPS_ANSWERED_FOR)
        self._stamps = stamps


def _tried(job: Callable[[], None]) -> bool:
    with suppress(Refusal, OSError):
        job()
        return True
    return False


def _carry_out(tap: Tap) -> tuple[bool, str]:
    """Whether it was done, and what to tell the phone."""
    with suppress(subprocess.TimeoutExpired, ValueError):
        command, token = [sys.argv[0], "unit", "tap"], tap.button.token.encode()
        child = subprocess.run(command, input=token, stdout=subprocess.PIPE, timeout=stretched(TAP_WITHIN))
        is_done, words = json.loads(child.stdout)
        return is_done, words
    return False, "It met a fault, and may not have been done; `harnessgen status` says how things stand."
