"""The phone's settings, and the messages that a tap can settle.

An empty file beside a message marks what has become of it, as that needs no free space.
"""

import os
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from ..base import codec, machine
from ..base.errors import Refusal
from ..base.files import make_durable_folder, remove, sync_folder, try_remove
from ..base.paths import Paths
from ..model.phone import Phone, Posted
from . import catalog, documents

# A message's marks. Each button that has been used is one too, by its number.
SHOWN, CLEARED = "shown", "cleared"
LAST_SENT, LAST_TAP = "sent", "tap"
NOT_LISTENING = "phone-not-listening"  # a trouble


def is_set(paths: Paths) -> bool:
    return os.path.lexists(catalog.PHONE.path(paths))


def read(paths: Paths) -> Phone:
    if phone := documents.read(catalog.PHONE, paths, Phone):
        return phone
    problem = f"{catalog.PHONE.path(paths)} cannot be read" if is_set(paths) else "no phone is set up"
    raise Refusal(problem, hint="run `harnessgen phone URL`, with the address of an ntfy server")


def write(paths: Paths, phone: Phone) -> None:
    make_durable_folder(catalog.PHONE.parent(paths))
    documents.write(catalog.PHONE, paths, phone)


def forget(paths: Paths) -> None:
    remove(catalog.PHONE.path(paths))  # first, so that nothing more is sent
    try_remove(catalog.PHONE.parent(paths), catalog.AT_WORK.path(paths))
    sync_folder(paths.state)


def posted(paths: Paths, id: str) -> Posted | None:
    return documents.read(catalog.PHONE_MESSAGE, paths, Posted, id)


def unsettled(paths: Paths) -> list[Posted]:
    """Those that are on the phone."""
    ids = (id for id in _ids(paths) if has_mark(paths, id, SHOWN) and not has_mark(paths, id, CLEARED))
    return [each for id in ids if (each := posted(paths, id))]


def remove_expired(paths: Paths, before: datetime) -> None:
    for id in _ids(paths):
        if (message := posted(paths, id)) and message.expires < before:
            # The marks go last, or a used button would work again.
            file = catalog.PHONE_MESSAGE.path(paths, id)
            with suppress(OSError):
                remove(file)
                try_remove(*file.parent.glob(f"{file.stem}.*"))


def _ids(paths: Paths) -> list[str]:
    return [file.stem.removeprefix("message-") for file in catalog.PHONE_MESSAGE.find_all(paths)]


def has_mark(paths: Paths, id: str, mark: str | int) -> bool:
    return os.path.lexists(_mark(paths, id, mark))


def add_mark(paths: Paths, id: str, mark: str | int) -> bool:
    """False if it has that one already. Raises OSError."""
    try:
        _mark(paths, id, mark).touch(mode=0o600, exist_ok=False)
    except FileExistsError:
        return False
    sync_folder(catalog.PHONE.parent(paths))
    return True


def _mark(paths: Paths, id: str, mark: str | int) -> Path:
    return catalog.PHONE_MARK.path(paths, id).with_suffix(f".{mark}")


def note_time(paths: Paths, of: str) -> None:
    with suppress(OSError):
        documents.write_text(catalog.PHONE_TIME, paths, machine.now().isoformat(), of)


def time_of(paths: Paths, of: str) -> datetime | None:
    with suppress(ValueError):
        return codec.decode(datetime, documents.read_text(catalog.PHONE_TIME.path(paths, of), 100))
    return None


def at_work(paths: Paths) -> str | None:
    """The agents that have work. None until a tick of this boot has said."""
    return documents.read_text(catalog.AT_WORK.path(paths), 1000)


def note_at_work(paths: Paths, names: str) -> None:
    if names != at_work(paths):
        with suppress(OSError):
            documents.write_text(catalog.AT_WORK, paths, names)
