"""What the launcher notes about the run that it starts."""

from datetime import datetime
from pathlib import Path
from typing import Any

from ..base import codec
from ..base.files import try_remove
from ..base.paths import Paths
from ..base.values import field, fields, frozen
from ..model.program_config import Place
from . import catalog, documents


@frozen(kw_only=True)
class LaunchNote:
    invocation: str
    pid: int
    started_at: datetime
    stood_down: bool = False  # the launcher left on purpose, so there was no run
    problem: str = ""
    unresolved: str = ""  # why it stood down: a template's path that has no value
    hook_failure: str = ""  # of pre_run
    fingerprint: str = ""  # of what was run
    adapter: str = ""
    one_shot: bool = False
    is_confined: bool = False
    workdir: str = ""
    args: tuple[str, ...] = ()
    locations: dict[str, str] = field(default_factory=dict)  # the variables that move an agent's records
    env_files: dict[str, str] = field(default_factory=dict)  # each file's stamp when it was read

    def place(self) -> Place:
        return Place(workdir=Path(self.workdir), home=Path.home(), env=self.locations, args=self.args)


def read(paths: Paths, name: str) -> LaunchNote | None:
    """Reads the note, less any field that another version added: a run outlasts an upgrade."""
    known = fields(LaunchNote) or {}

    def convert(document: Any, version: int) -> LaunchNote:
        return codec.decode(LaunchNote, {key: value for key, value in document.items() if key in known})

    return documents.read_with(catalog.LAUNCH_NOTE, paths, convert, name)


def write(paths: Paths, name: str, note: LaunchNote) -> None:
    documents.write(catalog.LAUNCH_NOTE, paths, note, name)


def drop(paths: Paths, name: str) -> None:
    try_remove(catalog.LAUNCH_NOTE.path(paths, name))
