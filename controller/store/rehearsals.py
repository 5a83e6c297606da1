"""How each agent's last rehearsal went, and what it was of."""

from datetime import datetime
from pathlib import Path

from ..base.files import are_unchanged, make_durable_folder
from ..base.paths import Paths, checksum_of
from ..base.values import field, frozen
from ..config.stored import launch_fingerprint
from ..model.config import Harness
from . import catalog, documents


@frozen(kw_only=True)
class Rehearsal:
    at: datetime
    config: str  # its checksum
    program: dict[str, str] = field(default_factory=dict)  # the file's stamp
    agent_version: str = ""
    permission_mode: str = ""
    hooks_answered: bool | None = None
    is_whole: bool = True  # every part could be tried
    problem: str = ""  # the first that would keep it from working, masked

    def changed_since(self, harness: Harness) -> str:
        if self.config != checksum_of_config(harness):
            return "its config"
        return "" if are_unchanged(self.program) else "its agent's version"


def checksum_of_config(harness: Harness) -> str:
    """Of the keys that a rehearsal tries."""
    return checksum_of(ascii((launch_fingerprint(harness), harness.setup, harness.check, harness.unattended)))


def read(paths: Paths, name: str) -> Rehearsal | None:
    return documents.read(catalog.REHEARSAL, paths, Rehearsal, name)


def write(paths: Paths, name: str, rehearsal: Rehearsal) -> None:
    make_durable_folder(catalog.REHEARSAL.parent(paths))
    documents.write(catalog.REHEARSAL, paths, rehearsal, name)


def runtime_folder(paths: Paths, name: str) -> Path:
    """It is there while the rehearsal's unit is up. Its name is short, as it holds a socket."""
    return catalog.REHEARSAL_FOLDER.path(paths, checksum_of(name)[:8])
