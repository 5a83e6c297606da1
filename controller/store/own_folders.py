"""What a confined harness has in place of its owner's folders."""

from pathlib import Path
from typing import NamedTuple

from ..base import machine
from ..base.files import replace_file, try_remove
from ..base.paths import Paths
from . import catalog
from .documents import read_text


class OwnFolders(NamedTuple):
    top: Path  # out of its own reach, so that it can replace none of these

    @property
    def agent(self) -> Path:
        """Its agent's conversations and login."""
        return self.top / "agent"

    @property
    def temporary(self) -> Path:
        return self.top / "tmp"

    def cache(self, usual: str) -> Path:
        return self.top / "caches" / usual.strip("./").replace("/", "-")

    def clear_after_a_boot(self) -> None:
        """As its owner's /tmp would be."""
        if read_text(self.top / "boot") != machine.boot_id():
            self.top.mkdir(mode=0o700, parents=True, exist_ok=True)
            try_remove(self.temporary)
            replace_file(self.top / "boot", machine.boot_id(), durable=False)


def of(paths: Paths, name: str) -> OwnFolders:
    return OwnFolders(catalog.OWN_FOLDERS.path(paths, name))
