"""state.json: read by anyone, changed under the lock."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ..base import codec
from ..base.errors import Refusal
from ..base.files import locked
from ..base.paths import Paths
from ..model.events import Event, Priority
from ..model.records import State
from . import catalog, documents
from .announcing import announce
from .migrations import migrate_state

# Under the 10 s that systemd gives a stop hook, and over the 6 s after which it kills a hung controller.
TIMEOUT = 8.0


@dataclass(frozen=True)
class Contents:
    state: State
    damage: str = ""
    unsaved: bool = False  # the disk has yet to take this state
    stops: frozenset[str] = frozenset()  # noted, and not in the state yet


class StateFile:
    """When the disk refuses a change, the change waits in the runtime folder, so that a stop is not forgotten."""

    def __init__(self, paths: Paths) -> None:
        self._paths = paths
        self.path = catalog.STATE.path(paths)
        self._unsaved = catalog.UNSAVED_STATE.path(paths)
        self._noted_stops = catalog.NOTED_STOP.parent(paths)
        self.sources = (self.path, self._unsaved, self._noted_stops)

    def note_stop(self, name: str) -> None:
        """An operator's stop for which there was no lock. The next step of that harness takes it in."""
        with suppress(OSError):
            self._noted_stops.mkdir(exist_ok=True)
            documents.write_text(catalog.NOTED_STOP, self._paths, name, name)

    def damaged_copies(self) -> list[Path]:
        return documents.damaged_copies(catalog.STATE, self._paths)

    def read(self) -> Contents:
        # In this order, a save that lands between the reads is still seen.
        notes = catalog.NOTED_STOP.find_all(self._paths)
        stops = frozenset(filter(None, map(documents.read_text, notes)))
        waiting, saved = self._read(catalog.UNSAVED_STATE), self._read(catalog.STATE)
        if waiting and not waiting.damage:
            return Contents(waiting.state, unsaved=True, stops=stops)
        return replace(saved or Contents(State()), stops=stops)

    def _read(self, file: catalog.File) -> Contents | None:
        try:
            state = documents.load(file, self._paths, _state_of)
        except ValueError as error:
            return Contents(State(rebuilding=True), damage=str(error))
        return Contents(state) if state else None

    def _write(self, file: catalog.File, state: State) -> None:
        documents.write(file, self._paths, {"harnesses": {}} | codec.encode(state))

    @contextmanager
    def changing(self, timeout: float = TIMEOUT) -> Iterator[Contents]:
        """Hold the lock, and give the state to change."""
        self._paths.runtime.mkdir(mode=0o700, exist_ok=True)
        with locked(catalog.STATE_LOCK.path(self._paths), timeout):
            contents = self.read()
            if contents.damage:
                self._set_aside(contents.damage)
                contents = replace(contents, damage="", unsaved=not self.save_or_keep(contents.state))
            yield contents

    def commit(self, contents: Contents, state: State, names: Iterable[str], *, or_keep: bool) -> bool:
        """Inside `changing`: save what the steps of `names` made of it. Returns whether the disk has it all.

        `or_keep`: if the disk refuses the change, it waits in the runtime folder and the caller goes on.
        """
        saved = True
        if or_keep and (contents.unsaved or state != contents.state):
            saved = self.save_or_keep(state)
        elif contents.unsaved or state != contents.state:
            self.save(state)
        for name in contents.stops.intersection(names):
            catalog.NOTED_STOP.path(self._paths, name).unlink(missing_ok=True)
        return saved

    def save(self, state: State) -> None:
        try:
            self._paths.make_private_folders()
            self._write(catalog.STATE, state)
        except OSError as error:
            raise Refusal(f"cannot save {self.path}: {error.strerror}", hint="nothing starts until it can") from error
        self._unsaved.unlink(missing_ok=True)

    def save_or_keep(self, state: State) -> bool:
        """Whether the disk took it."""
        try:
            self.save(state)
        except Refusal as refusal:
            if not self._unsaved.exists():
                announce(
                    self._paths, Event("state-unsaved", None, f"{refusal}.", refusal.problem, priority=Priority.ERROR)
                )
            with suppress(OSError):
                self._write(catalog.UNSAVED_STATE, state)
            return False
        return True

    def _set_aside(self, damage: str) -> None:
        if copy := documents.set_aside(catalog.STATE, self._paths):
            message = (
                f"{self.path} was damaged ({damage}) and is kept as {copy.name}. What is running stays under its "
                "hours; everything else stays down until `harnessgen start`."
            )
            announce(self._paths, Event("state-damaged", None, message, damage, priority=Priority.ERROR))


def _state_of(document: Any, version: int) -> State:
    if "harnesses" not in document:
        raise ValueError("it lists no harnesses")
    return codec.decode(State, migrate_state(document, version))
