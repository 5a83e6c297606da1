"""asks.json: read by anyone, changed under a lock of its own, so that no agent's question delays a tick."""

import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from harnessgen.controller import codec
from harnessgen.controller.asks.reach import can_announce
from harnessgen.controller.errors import Refusal
from harnessgen.controller.files import locked, replace_file, sync_folder
from harnessgen.controller.paths import Paths
from harnessgen.controller.rules.asks import EMPTY, Book, Change, announce, owing
from harnessgen.controller.rules.events import Event, Priority
from harnessgen.controller.state_file import Unreadable, read_versioned
from harnessgen.controller.systemd import journal

VERSION = 1
PATIENCE = 8.0


class Contents(NamedTuple):
    book: Book
    damage: str = ""


def folder(paths: Paths) -> Path:
    """All that a sandboxed agent needs to write."""
    return paths.state / "asks"


def make_folder(paths: Paths) -> None:
    if not folder(paths).is_dir():
        for each in (paths.state, folder(paths)):
            each.mkdir(mode=0o700, parents=True, exist_ok=True)
        sync_folder(paths.state)


def path_of(paths: Paths) -> Path:
    return folder(paths) / "asks.json"


def lock_of(paths: Paths) -> Path:
    # Beside the file: an agent's own environment may name another runtime folder.
    return folder(paths) / "asks.lock"


def damaged_copies(paths: Paths) -> list[Path]:
    return sorted(folder(paths).glob(f"{path_of(paths).name}.damaged-*"))


def read(paths: Paths) -> Contents:
    try:
        document = read_versioned(path_of(paths), VERSION)
        return Contents(EMPTY if document is None else _checked(codec.decode(Book, document)))
    except ValueError as error:
        return Contents(EMPTY, str(error))
    except Unreadable as error:
        raise Unreadable(error.problem, hint="it is left alone, and nothing can be asked or answered") from error


def change(paths: Paths, rule: Callable[[Book], Change], patience: float = PATIENCE) -> Change:
    """The change is on the disk before anyone is told of it. What this process cannot announce, the next one does."""
    try:
        make_folder(paths)
        with locked(lock_of(paths), patience):
            book, damage = read(paths)
            if damage:
                _set_aside(paths, damage)
            done = rule(book)
            after = owing(done)
            announcing = after.has_unannounced and can_announce(paths)
            # Saved even if unchanged: on a full disk, the same events would be announced at every tick.
            if after != book or announcing:
                _save(paths, after)
            if announcing:
                _announce(paths, after)
    except OSError as error:
        hint = f"nothing was recorded; {folder(paths)} must be writable, also from an agent's sandbox"
        raise Refusal(f"cannot save {path_of(paths)}: {error.strerror}", hint=hint) from error
    return done


def _announce(paths: Paths, book: Book) -> None:
    """In this order, a crash in between tells the user twice rather than never."""
    announced = announce(book)
    journal.send(*announced.events)
    with suppress(OSError):  # the change itself is saved
        _save(paths, announced.book)


def _checked(book: Book) -> Book:
    ids = {ask.id for ask in book.asks}
    if len(ids) < len(book.asks) or not all(id.isdecimal() and int(id) <= book.last_id for id in ids):
        raise ValueError("its ids are out of order")
    return book


def _save(paths: Paths, book: Book) -> None:
    replace_file(path_of(paths), json.dumps({"version": VERSION} | codec.encode(book)) + "\n", durable=True)


def _set_aside(paths: Paths, damage: str) -> None:
    path = path_of(paths)
    copy = path.with_name(f"{path.name}.damaged-{path.stat().st_mtime_ns}")
    path.replace(copy)
    message = f"{path} was damaged ({damage}) and is kept as {copy.name}. Any open asks are in that copy only."
    journal.send(Event("asks-damaged", None, message, damage, priority=Priority.ERROR))
