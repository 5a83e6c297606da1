"""Keeps the delayed message that says that this machine has gone silent."""

import os
from contextlib import suppress
from datetime import datetime

from ...base import machine
from ...base.errors import Refusal
from ...base.files import try_remove
from ...base.paths import Paths
from ...model.phone import Alarm, Phone
from ...rules import silence
from ...rules.silence import Move
from ...store import catalog, documents, phone_files
from . import ntfy

ID = "silence"


class Keeper:
    def __init__(self, paths: Paths, phone: Phone) -> None:
        self._paths, self._phone = paths, phone
        self._alarm = documents.read(catalog.PHONE_ALARM, paths, Alarm)
        self._names = "An agent"
        self._idle_since: datetime | None = None
        self._cancelled: list[datetime] = []
        self.may_be_forgotten = False  # the server has been out of touch

    def look(self) -> None:
        """Raises Refusal, to be called again."""
        if (names := phone_files.at_work(self._paths)) is None:
            return  # if no tick ever comes, it is right that the alarm goes off
        now, host = machine.now(), os.uname().nodename
        self._names, self._idle_since = names or self._names, None if names else self._idle_since or now
        if silence.has_gone_off(self._alarm, now):
            text = "It was out of touch with work in hand. `harnessgen status` says how things stand."
            ntfy.publish(self._phone, "back", f"{host} is back", text, is_loud=False)
            self._keep(Alarm())  # a server that was down itself has yet to send it
        if self.may_be_forgotten and self._alarm and not ntfy.holds_delayed(self._phone, ID):
            self._keep(Alarm())
        self.may_be_forgotten = False
        match silence.next_move(self._alarm, now, idle_since=self._idle_since, cancelled=self._cancelled):
            case Move.SET:
                self._keep(self._alarm or Alarm())
                text = f"{self._names} had work in hand. The machine may be off or asleep, or have lost its network."
                title = f"{host} has gone silent"
                ntfy.publish(self._phone, ID, title, text, is_loud=True, delay=silence.GOES_OFF_AFTER)
                self._keep(Alarm(set_at=now))
            case Move.CANCEL:
                ntfy.delete(self._phone, ID)
                self._cancelled = [*self._cancelled, now][-silence.MOST_CANCELLED :]
                self._keep(None)

    def _keep(self, alarm: Alarm | None) -> None:
        if alarm != self._alarm:
            self._alarm = alarm
            with suppress(OSError):
                if alarm:
                    documents.write(catalog.PHONE_ALARM, self._paths, alarm)
                else:
                    catalog.PHONE_ALARM.path(self._paths).unlink()


def cancel(paths: Paths) -> str:
    """For when nothing will put it off any more. Returns a warning, if any."""
    if (file := catalog.PHONE_ALARM.path(paths)).exists():
        try:
            ntfy.delete(phone_files.read(paths), ID)
        except Refusal as refusal:
            return f"the phone may yet be told that this machine has gone silent: {refusal.problem}"
        try_remove(file)
    return ""
