"""harnessgen-notify.service: deliver what is in the spool, so that no tick or hook waits for a notifier.

It stays up for as long as anything waits. Each channel goes through the spool by itself, oldest first.
"""

import asyncio
import time
from contextlib import suppress
from pathlib import Path

from ..base import code, machine
from ..base.errors import Refusal
from ..base.files import Stamp, stamp, try_remove
from ..base.paths import Paths
from ..base.text import one_line
from ..model.config import Config
from ..model.notices import Notice, Priority
from ..rules import notifications
from ..store import asks_file, faults, last_good, spool, trouble
from ..store.announcing import announce
from ..store.spool import Notification
from ..store.state_file import StateFile
from .notify_channels import CHANNELS, Channel, config_in_force

LOOK_EVERY = 0.5

Waiting = dict[Path, Notification]


def main(paths: Paths) -> int:
    asyncio.run(Notifier(paths).run())
    return 0


class Sender:
    """One channel's way through the spool."""

    def __init__(self, paths: Paths, channel: Channel) -> None:
        self._paths, self.channel = paths, channel
        self.done: set[Path] = set()  # beside the receipts, for which there may be no room
        self._failing_since: float | None = None
        self._retry_at = 0.0
        self._others_tried = 0
        self._refused: dict[Path, float] = {}  # each with its next try; the rest go on without them

    def is_due(self, waiting: Waiting) -> bool:
        return any(time.monotonic() >= max(self._retry_at, self._refused.get(file, 0.0)) for file in waiting)

    def hurry(self) -> None:
        self._retry_at = 0.0

    async def send_all(self, waiting: Waiting, config: Config) -> None:
        line = {file: each for file, each in waiting.items() if file not in self._refused}
        for file, notification in line.items():
            if file in self.done or await self._send(file, notification, config):
                continue
            others = {other: each for other, each in line.items() if other != file and other not in self.done}
            if not await self._get_past(file, notification, others, config):
                self._retry_at = time.monotonic() + notifications.wait_after(self._failing_for())
                return
        for file in [file for file in waiting if time.monotonic() >= self._refused.get(file, float("inf"))]:
            self._refused[file] = time.monotonic() + notifications.REFUSED_WAITS
            await self._send(file, waiting[file], config)
        self.recover(all_is_sent=self.done >= waiting.keys())

    async def _get_past(self, file: Path, notification: Notification, others: Waiting, config: Config) -> bool:
        """Whether the channel works, and refuses just this one."""
        if not others or self._failing_for() < notifications.TRY_OTHERS_AFTER:
            return False
        other = list(others)[self._others_tried % len(others)]
        self._others_tried += 1
        if not await self._send(other, others[other], config, may_drop=False):
            return False
        if not await self._send(file, notification, config):
            self._refused[file] = time.monotonic() + notifications.REFUSED_WAITS
        return True

    async def _send(self, file: Path, notification: Notification, config: Config, *, may_drop: bool = True) -> bool:
        """Whether the channel is done with it."""
        age = machine.now() - notification.at
        is_late = self.is_failing or age > notifications.LATE
        if is_late and _is_settled(self._paths, notification):
            self._finish(file)
            return may_drop  # which says nothing of the channel
        if problem := await self._attempt(notification, config):
            self._failing_since = self._failing_since or time.monotonic()
            message = f"{notifications.LABELS[self.channel.name]} fails: {problem}."
            trouble.report_trouble(self._paths, notifications.FAILING, message, notify=False, about=self.channel.name)
            if not (may_drop and age > notifications.KEPT_FOR):
                return False
            _dropped(self._paths, f"the {notification.event} notification of {notification.time}, which is too old")
        self._finish(file)
        return True

    async def _attempt(self, notification: Notification, config: Config) -> str:
        try:
            await self.channel.send(self._paths, config, notification)
        except Refusal as refusal:
            return refusal.problem
        except Exception as error:  # the other channels go on
            return f"a fault in harnessgen ({faults.describe(error)})"
        return ""

    def _finish(self, file: Path) -> None:
        self.done.add(file)
        spool.note_done(self._paths, file, self.channel.name)

    @property
    def is_failing(self) -> bool:
        return self._failing_since is not None

    def _failing_for(self) -> float:
        return time.monotonic() - (self._failing_since or time.monotonic())

    def recover(self, *, all_is_sent: bool) -> None:
        self._failing_since, self._retry_at, self._others_tried = None, 0.0, 0
        if all_is_sent:
            trouble.note(self._paths, notifications.trouble_of(self.channel.name), "")


class Notifier:
    def __init__(self, paths: Paths) -> None:
        self._paths = paths
        self._senders = [Sender(paths, channel) for channel in CHANNELS]
        self._sending: dict[Sender, asyncio.Task[None]] = {}
        self._read: dict[Path, Notification | None] = {}  # None: it is dropped, but its file may not go
        self._wake_file: Stamp = None
        self._config: tuple[object, Config] = (None, Config())

    async def run(self) -> None:
        """Returns when the folders are empty, or for new code. The path unit starts it again if they are not."""
        while self.look():
            if self._sending:
                await asyncio.wait(self._sending.values(), timeout=LOOK_EVERY, return_when=asyncio.FIRST_COMPLETED)
            elif code.installed() != code.RUNNING:
                return
            else:
                await asyncio.sleep(LOOK_EVERY)

    def look(self) -> bool:
        """Starts what is due and clears away what is done. Returns whether there is anything left."""
        for sender in [sender for sender, task in self._sending.items() if task.done()]:
            self._sending.pop(sender).result()
            if sender.is_failing and not self._sending:
                spool.move_to_disk(self._paths)
        last_stamp, self._wake_file = self._wake_file, spool.take_wake_file(self._paths)
        listing, before, config = spool.listing(self._paths), self._config[1], self._config_in_force()
        is_news = config != before or self._wake_file not in (None, last_stamp)
        waiting, wanted = self._notifications(listing.waiting), set[Path]()
        for sender in self._senders:
            name, is_set = sender.channel.name, sender.channel.is_set(self._paths, config)
            sender.done &= waiting.keys()
            left = (file for file in waiting if is_set and not (file in sender.done or listing.is_done(file, name)))
            its_own = {file: waiting[file] for file in left}
            wanted |= its_own.keys()
            if is_news:
                sender.hurry()
            if sender in self._sending:
                continue
            if not its_own:
                sender.recover(all_is_sent=True)
            elif sender.is_due(its_own):
                self._sending[sender] = asyncio.create_task(sender.send_all(its_own, config))
        try_remove(*(waiting.keys() - wanted), *listing.strays)  # their receipts are the next look's strays
        return bool(self._sending or listing.waiting or listing.strays or not listing.whole)

    def _notifications(self, files: list[Path]) -> Waiting:
        self._read = {file: self._read[file] for file in files if file in self._read}
        for number, file in enumerate(files):
            if file in self._read and self._read[file] is None:
                try_remove(file)
            elif number < len(files) - notifications.MOST_WAITING:
                self._drop(file, f"as over {notifications.MOST_WAITING} notifications wait")
            elif file not in self._read:
                try:
                    if notification := spool.read(file):
                        self._read[file] = notification
                except ValueError:
                    self._drop(file, "which is not a notification")
        return {file: notification for file in files if (notification := self._read.get(file))}

    def _drop(self, file: Path, why: str) -> None:
        self._read[file] = None
        try_remove(file)
        _dropped(self._paths, f"{file}, {why}")

    def _config_in_force(self) -> Config:
        stamps = [stamp(last_good.path_of(self._paths)), stamp(self._paths.config)]
        if stamps != self._config[0]:
            self._config = (stamps, config_in_force(self._paths))
        return self._config[1]


def _is_settled(paths: Paths, notification: Notification) -> bool:
    record, open_asks = None, None
    with suppress(Refusal):
        if notification.ask and not (asks := asks_file.read(paths)).damage:
            open_asks = [ask.id for ask in asks.book.open]
        record = StateFile(paths).read().state.harnesses.get(notification.harness or "")
    return notifications.is_settled(notification.event, record, notification.ask, open_asks)


def _dropped(paths: Paths, what: str) -> None:
    announce(paths, Notice("notify-dropped", None, one_line(f"Dropped {what}."), priority=Priority.WARNING))
