"""What a confined harness has in place of its owner's folders."""

import os
from pathlib import Path
from typing import NamedTuple

from ..base import machine
from ..base.files import locked, replace_file, try_remove
from ..base.paths import Paths
from . import catalog
from .documents import read_text

LOCK_WAIT = 0.5


class OwnFolders(NamedTuple):
    top: Path  # out of its own reach, so that it can replace none of these

    @property
    def agent(self) -> Path:
        """Its agent's conversations and login."""
        return self.top / "agent"

    @property
    def temporary(self) -> Path:
        return self.top / "tmp"

    @property
    def git_config(self) -> Path:
        """Its copy of its owner's global one, in a folder that it only reads."""
        return self.top / "git/config"

    def cache(self, usual: str) -> Path:
        return self.top / "caches" / usual.strip("./").replace("/", "-")

    def make(self) -> None:
        """After a boot its /tmp is emptied, as its owner's would be."""
        if self.top.is_symlink():  # another harness had this name
            self.top.unlink()
        if read_text(self.top / "boot") != machine.boot_id():
            self.top.mkdir(mode=0o700, parents=True, exist_ok=True)
            try_remove(self.temporary)
            replace_file(self.top / "boot", machine.boot_id(), durable=False)


def of(paths: Paths, name: str) -> OwnFolders:
    return OwnFolders(catalog.OWN_FOLDERS.path(paths, name))


def rename_owner(paths: Paths, was: str, name: str) -> None:
    """Leaves a link, by which the records of its last run are still found. Raises OSError or Busy."""
    old, new = of(paths, was).top, of(paths, name).top
    if old == new or old.is_symlink() or not old.is_dir():
        return
    with locked(old.with_name(".lock"), LOCK_WAIT):  # a tick and the launcher both try
        if not old.is_symlink():
            if os.path.lexists(new):
                new.rename(old / f"replaced-{os.urandom(4).hex()}")
            old.rename(new)
            old.symlink_to(new.name)
