"""state.json: read by anyone, changed under the lock."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from harnessgen.controller import codec
from harnessgen.controller.errors import Refusal
from harnessgen.controller.files import locked, replace_file
from harnessgen.controller.paths import Paths, short_key
from harnessgen.controller.rules.events import Event, Priority
from harnessgen.controller.rules.records import Record, State
from harnessgen.controller.systemd import journal

VERSION = 1
# Under the 10 s that systemd gives a stop hook, and over the 6 s after which it kills a hung controller.
PATIENCE = 8.0


class Unreadable(Refusal):
    """A file that may well be whole, so it must not be replaced."""


@dataclass(frozen=True)
class Contents:
    state: State
    damage: str = ""
    unsaved: bool = False  # the disk has yet to take this state


class StateFile:
    """When the disk refuses a change, the change waits in the runtime folder, so that a stop is not forgotten."""

    def __init__(self, paths: Paths) -> None:
        self._paths = paths
        self.path = paths.state / "state.json"
        self._unsaved = paths.runtime / "unsaved-state.json"
        self._noted_stops = paths.runtime / "noted-stops"
        self.sources = (self.path, self._unsaved, self._noted_stops)

    def note_stop(self, name: str) -> None:
        """An operator's stop for which there was no lock. Every reading includes it, until one is saved."""
        with suppress(OSError):
            self._noted_stops.mkdir(exist_ok=True)
            replace_file(self._noted_stops / f"stop-{short_key(name)}", name, durable=False)

    def damaged_copies(self) -> list[Path]:
        return sorted(self.path.parent.glob(f"{self.path.name}.damaged-*"))

    def read(self) -> Contents:
        # In this order, a save that lands between the two reads is still seen.
        stops, waiting, saved = self._read_stops(), _read(self._unsaved), _read(self.path)
        contents = (
            Contents(waiting.state, unsaved=True) if waiting and not waiting.damage else saved or Contents(State())
        )
        if not stops:
            return contents
        records = contents.state.harnesses
        stopped = {
            name: replace(records.get(name, Record()), enabled=False, lease_until=None) for name in stops.values()
        }
        return Contents(replace(contents.state, harnesses=records | stopped), contents.damage, unsaved=True)

    def _read_stops(self) -> dict[Path, str]:
        stops = {}
        for file in self._noted_stops.glob("stop-*"):
            with suppress(OSError):
                stops[file] = file.read_text()
        return stops

    @contextmanager
    def changing(self, patience: float = PATIENCE) -> Iterator[Contents]:
        """Hold the lock, and give the state to change."""
        self._paths.runtime.mkdir(mode=0o700, exist_ok=True)
        with locked(self._paths.runtime / "lock", patience):
            stops, contents = self._read_stops(), self.read()
            if contents.damage:
                self._set_aside(contents.damage)
            if contents.damage or stops:
                contents = Contents(contents.state, unsaved=not self.save_or_keep(contents.state))
            for file in stops:
                file.unlink()
            yield contents

    def save(self, state: State) -> None:
        try:
            self._paths.make_private_folders()
            replace_file(self.path, _text(state), durable=True)
        except OSError as error:
            raise Refusal(f"cannot save {self.path}: {error.strerror}", hint="nothing starts until it can") from error
        self._unsaved.unlink(missing_ok=True)

    def save_or_keep(self, state: State) -> bool:
        """Whether the disk took it."""
        try:
            self.save(state)
        except Refusal as refusal:
            if not self._unsaved.exists():
                journal.send(Event("state-unsaved", None, f"{refusal}.", refusal.problem, priority=Priority.ERROR))
            with suppress(OSError):
                replace_file(self._unsaved, _text(state), durable=False)
            return False
        return True

    def _set_aside(self, damage: str) -> None:
        status = self.path.stat()
        copy = self.path.with_name(f"{self.path.name}.damaged-{status.st_mtime_ns}")
        try:
            # A link needs no free space, and leaves no moment at which the state looks new rather than lost.
            os.link(self.path, copy)
        except FileExistsError:
            return
        except OSError as error:
            raise Unreadable(f"{self.path} is damaged and cannot be kept aside: {error.strerror}") from error
        message = (
            f"{self.path} was damaged ({damage}) and is kept as {copy.name}. What is running stays under its hours; "
            "everything else stays down until `harnessgen start`."
        )
        journal.send(Event("state-damaged", None, message, damage, priority=Priority.ERROR))


def read_versioned(path: Path, version: int) -> dict[str, object] | None:
    """A JSON object less its `version`; None if there is no file. Raises ValueError if it is damaged."""
    try:
        # A pipe in the file's place must not hang a tick.
        with os.fdopen(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
            document = json.loads(file.read() or b"")
    except FileNotFoundError:
        return None
    except OSError as error:
        raise Unreadable(f"cannot read {path}: {error.strerror}", hint="nothing starts until it can be read") from error
    except RecursionError as error:
        raise ValueError("nested too deeply") from error
    found = document.pop("version", None) if isinstance(document, dict) else None
    if type(found) is not int or found < 1:
        raise ValueError("it has no version")
    if found > version:
        problem = f"{path} was written by a newer harnessgen (format version {found}; this one reads {version})"
        raise Unreadable(problem, hint="upgrade harnessgen; until then the file is left alone and nothing starts")
    return dict(document)


def _read(path: Path) -> Contents | None:
    try:
        document = read_versioned(path, VERSION)
        if document is not None and "harnesses" not in document:
            raise ValueError("it lists no harnesses")
        return None if document is None else Contents(codec.decode(State, document))
    except ValueError as error:
        return Contents(State(rebuilding=True), damage=str(error))


def _text(state: State) -> str:
    return json.dumps({"version": VERSION, "harnesses": {}} | codec.encode(state)) + "\n"
