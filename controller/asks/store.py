"""asks.json: read by anyone, changed under a lock of its own, so that no agent's question delays a tick."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from harnessgen.controller import codec
from harnessgen.controller.errors import Refusal
from harnessgen.controller.files import locked, replace_file
from harnessgen.controller.paths import Paths
from harnessgen.controller.rules.asks import EMPTY, Book, Change
from harnessgen.controller.rules.events import Event, Priority
from harnessgen.controller.state_file import Unreadable, read_versioned
from harnessgen.controller.systemd import journal

VERSION = 1
PATIENCE = 8.0


class Reading(NamedTuple):
    book: Book
    damage: str = ""


def path_of(paths: Paths) -> Path:
    return paths.state / "asks.json"


def damaged_copies(paths: Paths) -> list[Path]:
    return sorted(paths.state.glob(f"{path_of(paths).name}.damaged-*"))


def read(paths: Paths) -> Reading:
    try:
        document = read_versioned(path_of(paths), VERSION)
        return Reading(EMPTY if document is None else _checked(codec.decode(Book, document)))
    except ValueError as error:
        return Reading(EMPTY, str(error))
    except Unreadable as error:
        raise Unreadable(error.problem, hint="it is left alone, and nothing can be asked or answered") from error


def change(paths: Paths, rule: Callable[[Book], Change], patience: float = PATIENCE) -> Change:
    """The change is on the disk before anyone is told of it."""
    try:
        paths.state.mkdir(mode=0o700, parents=True, exist_ok=True)
        # Beside the file: an agent's own environment may name another runtime folder.
        with locked(paths.state / "asks.lock", patience):
            book, damage = read(paths)
            if damage:
                _set_aside(paths, damage)
            done = rule(book)
            if done.book != book:
                _save(paths, done.book)
    except OSError as error:
        hint = f"nothing was recorded; {paths.state} must be writable, also from an agent's sandbox"
        raise Refusal(f"cannot save {path_of(paths)}: {error.strerror}", hint=hint) from error
    journal.send(*done.events)
    return done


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
