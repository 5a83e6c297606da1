"""Notifications that wait to be delivered, one file each, in the state folder or else in the runtime folder.

An empty file beside one, named after it and a channel, says that this channel is done with it. Such a receipt needs
no free space, and the backstop's shell can make it too.
"""

import json
import os
import shutil
import time
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from ..base import codec, machine
from ..base.errors import Refusal
from ..base.files import Stamp, replace_file, stamp, try_remove
from ..base.moments import rfc3339
from ..base.paths import Paths
from ..base.text import masked, one_line
from ..base.values import frozen
from ..model.notices import Notice
from . import catalog, documents

MAX_TEXT = 2000
MAX_MORE = 6000
MAX_FILE = 200_000
PLACES = (catalog.NOTIFICATION, catalog.UNSAVED_NOTIFICATION)
WAKE_FILE = "bell"
_WHERE_THEY_APPLY = ("ask", "ending", "prompt", "task", "title")
# These concern whichever task the harness has in hand.
_OF_A_TURN = ("ask", "ask-refused", "needs-input", "api-error", "turn-cut", "stalled", "stall-restart", "forced-stop")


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
    ask: str = ""  # the id of the ask that it is about
    ending: str = ""  # what cut the turn that it is about
    prompt: str = ""  # the id of the permission request that it is about
    task: int = 0
    title: str = ""  # of that task

    @property
    def at(self) -> datetime:
        return codec.decode(datetime, self.time)

    def to_json(self) -> str:
        fields = {key: value for key, value in vars(self).items() if value or key not in _WHERE_THEY_APPLY}
        return json.dumps(fields) + "\n"


class Listing(NamedTuple):
    waiting: list[Path]  # oldest first
    receipts: set[str]
    strays: list[Path]  # the wake file, receipts that have outlived their notification, and whatever else
    whole: bool  # each folder could be read

    def is_done(self, file: Path, channel: str) -> bool:
        return receipt_of(file, channel) in self.receipts


def receipt_of(file: Path, channel: str) -> str:
    return f"{file.stem}.{channel}"


def folders(paths: Paths) -> list[Path]:
    """The folders of the spool, which harnessgen-notify.path watches."""
    return [place.parent(paths) for place in PLACES]


def listing(paths: Paths) -> Listing:
    """What the spool holds. Like systemd, this passes over hidden files, which are drafts."""
    files, whole = list[Path](), True
    for folder in folders(paths):
        try:
            files += [file for file in folder.iterdir() if not file.name.startswith(".")]
        except OSError as error:
            whole &= isinstance(error, FileNotFoundError | NotADirectoryError)
    saved = sorted((file for file in files if file.suffix == ".json"), key=lambda file: file.name)
    ids = {file.stem for file in saved}
    receipts = {file.name for file in files if file.stem in ids and file.suffix != ".json"}
    return Listing(saved, receipts, [file for file in files if file.stem not in ids], whole)


def waiting(paths: Paths) -> list[Path]:
    return listing(paths).waiting


def notification_of(notice: Notice, more: Sequence[str] = (), task: int = 0, title: str = "") -> Notification:
    """The notice, masked and cut to size. `more` are lines to go under its message."""
    host, message = os.uname().nodename, notice.unquoted or notice.message
    if title:
        rest = message.removeprefix(f"Task {task} ")
        message = f'Task {task} "{title}"{": " if rest == message else " "}{rest}'
    others = f" The same goes for {', '.join(notice.others)}." if notice.others else ""
    below = "".join(f"\n{one_line(masked(line))}" for line in more)
    below = below if len(below) <= MAX_MORE else f"{below[:MAX_MORE]}…"
    return Notification(
        event=_event_of(notice),
        harness=notice.harness,
        message=one_line(f"{notice.harness or 'harnessgen'} on {host}: {masked(message)}{others}")[:MAX_TEXT] + below,
        reason=one_line(masked(notice.unquoted or notice.reason))[:MAX_TEXT],
        next=rfc3339(notice.next) if notice.next else None,
        time=rfc3339(machine.now()),
        priority=notice.priority.name.lower(),
        harnesses=(notice.harness, *notice.others) if notice.harness else (),
        host=host,
        ask=notice.fields.get("HARNESS_ASK", ""),
        ending=notice.fields.get("HARNESS_ENDING", ""),
        prompt=notice.fields.get("HARNESS_PROMPT", ""),
        task=task,
        title=one_line(title),
    )


def _event_of(notice: Notice) -> str:
    return "forced-stop" if notice.fields.get("HARNESS_CLOSE") == "cap" else notice.kind


def _task_of(paths: Paths, notice: Notice) -> tuple[int, str]:
    """The id and the masked title of the task that it is about, as far as they can be read."""
    id = int(notice.fields.get("HARNESS_TASK", 0))
    if not (notice.harness and (id or _event_of(notice) in _OF_A_TURN)):
        return 0, ""
    with suppress(Refusal, OSError, ImportError):  # the last, in the middle of an upgrade
        from ..model.tasks import title_of
        from . import known_secrets, last_good, task_files
        from .state_file import StateFile

        in_hand = None if id else StateFile(paths).read_copy().state.tasks_of(notice.harness).in_hand
        id = in_hand.id if in_hand else id
        task = task_files.read_any(catalog.OPEN_TASK, paths, id) or task_files.read_any(catalog.ENDED_TASK, paths, id)
        applied = task and last_good.read(paths, only=notice.harness)
        if task and applied and (harness := applied.find(notice.harness)):
            return id, title_of(masked(task.text, known_secrets.of_harness(harness)))
    return id, ""


def add(paths: Paths, notice: Notice, more: Sequence[str] = ()) -> None:
    """Saves a notification. Never raises: a full disk must not keep an agent from being stopped."""
    numbers = (file.name.partition("-")[0] for file in waiting(paths))
    # After all that wait, even if the clock has been set back.
    number = max([time.time_ns(), *(int(each) + 1 for each in numbers if each.isdecimal() and len(each) < 20)])
    text = notification_of(notice, more, *_task_of(paths, notice)).to_json()
    documents.write_to_first(PLACES, paths, text, f"{number:019d}-{os.getpid()}")
    wake(paths)  # systemd does not see into a state folder that was mounted after it began to watch


def wake(paths: Paths) -> None:
    """Has the notifier start, or try now."""
    _keep_in_runtime_folder(paths, WAKE_FILE)


def take_wake_file(paths: Paths) -> Stamp:
    """Removes it, and returns its stamp, which tells a new one from one that could not be removed."""
    found = stamp(wake_file := catalog.UNSAVED_NOTIFICATION.parent(paths) / WAKE_FILE)
    if found:
        try_remove(wake_file)
    return found


def can_add(paths: Paths) -> bool:
    for folder in folders(paths):
        trial = folder / ".trial"  # hidden, so that it is taken for no notification
        with suppress(OSError):
            folder.mkdir(mode=0o700, exist_ok=True)
            replace_file(trial, "\n", durable=False)
            try_remove(trial)
            return True
    return False


def read(file: Path) -> Notification | None:
    """None if it cannot be read just now. Raises ValueError if it is no notification."""
    if os.path.lexists(file) and not os.path.isfile(file):  # noqa: PTH113 - Path.is_file raises if it may not look
        raise ValueError("not a file")
    if (text := documents.read_text(file, MAX_FILE)) is None:
        return None
    try:
        notification = codec.decode(Notification, json.loads(text))
    except RecursionError as error:
        raise ValueError("nested too deeply") from error
    codec.decode(datetime, notification.time)
    return notification


def note_done(paths: Paths, file: Path, channel: str) -> None:
    receipt = receipt_of(file, channel)
    try:
        file.with_name(receipt).touch(mode=0o600)
    except OSError:
        _keep_in_runtime_folder(paths, receipt)


def _keep_in_runtime_folder(paths: Paths, name: str) -> None:
    with suppress(OSError):
        documents.make_parent(catalog.UNSAVED_NOTIFICATION, paths)
        (catalog.UNSAVED_NOTIFICATION.parent(paths) / name).touch(mode=0o600)


def move_to_disk(paths: Paths) -> None:
    """Moves those that the state folder refused there, once it has room, so that they outlast a reboot."""
    found, spare = listing(paths), catalog.UNSAVED_NOTIFICATION.parent(paths)
    for file in (file for file in found.waiting if file.parent == spare):
        text = documents.read_text(file, MAX_FILE)
        if not (text and documents.write_to_first([catalog.NOTIFICATION], paths, text, file.stem)):
            return
        for receipt in (receipt for receipt in found.receipts if receipt.startswith(f"{file.stem}.")):
            note_done(paths, catalog.NOTIFICATION.path(paths, file.stem), receipt.rpartition(".")[2])
        try_remove(file)


def clear(paths: Paths) -> None:
    for folder in folders(paths):
        shutil.rmtree(folder, ignore_errors=True)
