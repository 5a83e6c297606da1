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
from ...base.values import replace
from ...model.phone import Action, Phone
from ...rules.notifications import wait_after
from ...store import catalog, faults, phone_files, trouble
from ...store.announcing import announce
from . import alarm, ntfy, sending, taps
from .messages import Message
from .subjects import Subjects
from .taps import Tap

LOOK_EVERY, LONGEST_WAIT, TROUBLE_AFTER, TAP_WITHIN, TRY_CODE_EVERY = 2.0, 60.0, 60.0, 90.0, 30.0  # seconds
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
        self._unmarked: set[Tap] = set()  # used while the disk refused
        self._try_code_at = 0.0

    def run(self) -> int:
        (listening := Thread(target=self._listen, daemon=True)).start()
        backoff = Backoff()
        while listening.is_alive() and not self._is_upgraded():
            self._look_now.clear()
            # One that the server refuses must not keep the others back.
            worked = [_tried(job) for job in (self._alarm.look, self._confirm, self._mark_used, self._clear)]
            if all(worked):
                backoff.worked()
            self._look_now.wait(LOOK_EVERY if all(worked) else backoff.failed())
        with self._tapping:
            _tried(self._confirm)
            return START_AGAIN

    def _is_upgraded(self) -> bool:
        """To code that runs. Were it to leave for any other, the alarm would go off while the agents work on."""
        if code.installed() == code.RUNNING or time.monotonic() < self._try_code_at:
            return False
        self._try_code_at = time.monotonic() + TRY_CODE_EVERY
        with suppress(OSError, subprocess.TimeoutExpired):
            command = [sys.argv[0], "controller", "check"]
            return subprocess.run(command, capture_output=True, timeout=stretched(TAP_WITHIN)).returncode == 0
        return False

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
                        self._alarm.may_be_forgotten = True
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
        if (tap := taps.find(self._paths, token)) is None or tap in self._unmarked:
            return
        with self._tapping:
            try:
                is_new = taps.use_up(self._paths, tap)
            except OSError:  # a stop must work all the same
                is_new = True
                self._unmarked.add(tap)
            if is_new:
                self._outcomes.append((tap, *_carry_out(tap)))
        self._look_now.set()

    def _mark_used(self) -> None:
        for tap in list(self._unmarked):
            taps.use_up(self._paths, tap)
            self._unmarked.remove(tap)

    def _confirm(self) -> None:
        """What was done takes the message's place. A refusal goes beside it, as another button may still work."""
        while self._outcomes:
            tap, is_done, words = self._outcomes[0]
            id = tap.message.id if is_done else sending.id_of(tap.button.token)
            title = f"{'Done' if is_done else 'Not done'}: {tap.button.label}"
            message = Message(title, f"{words}\n({tap.message.title})", is_loud=not is_done)
            with suppress(OSError, Refusal):
                if is_done:
                    phone_files.add_mark(self._paths, id, phone_files.CLEARED)
                elif self._is_worth_another_try(tap):
                    again = message._replace(buttons=(replace(tap.button, token=""),))
                    message = sending.with_tokens(self._paths, id, tap.message.subject, again, tap.message.expires)
            sending.post(self._paths, self._phone, id, message)
            self._outcomes.popleft()

    def _is_worth_another_try(self, tap: Tap) -> bool:
        """Allow never is, as it goes only beside its command."""
        is_offered = tap.button.action is not Action.ALLOW and machine.now() < tap.message.expires
        return is_offered and not Subjects(self._paths).is_settled(tap.message.subject)

    def _clear(self) -> None:
        if (stamps := stamps_of(self._watched())) == self._stamps or self._tapping.locked() or self._outcomes:
            return
        subjects = Subjects(self._paths)
        for message in phone_files.unsettled(self._paths):
            if subjects.is_settled(message.subject):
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
