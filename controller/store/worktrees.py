"""The key `worktree`: where a harness's own git worktree is, and on which branch."""

import os
import re
import zlib
from pathlib import Path
from typing import NamedTuple

from ..base.errors import Refusal
from ..base.paths import Paths, short_key
from ..model.config import Harness
from . import catalog


class Worktree(NamedTuple):
    repository: Path  # the top of the user's own checkout
    folder: Path
    within: Path  # the workdir, from the top of either
    branch: str

    @property
    def workdir(self) -> Path:
        return self.folder / self.within

    def beside(self, suffix: str) -> Path:
        """A place for a record of it, which neither git nor a sandboxed agent reaches."""
        return self.folder.with_name(f"{self.folder.name}.{suffix}")


def of(paths: Paths, harness: Harness) -> Worktree | None:
    """Its worktree, which may have yet to be made. None without the key or a repository. Starts no process."""
    if not harness.worktree:
        return None
    source = Path(os.path.realpath(harness.workdir or Path.home()))
    top = next((folder for folder in (source, *source.parents) if os.path.exists(folder / ".git")), None)  # noqa: PTH110
    if top is None:
        return None
    # A harness whose workdir is moved to another repository leaves its old worktree as it is.
    name = f"{short_key(harness.name.replace('/', '-'))}-{zlib.crc32(os.fsencode(top)):08x}"
    earlier = catalog.EARLIER_WORKTREE.parent(paths) / name
    folder = earlier if os.path.lexists(earlier / ".git") else catalog.WORKTREE.parent(paths) / name
    return Worktree(top, folder, source.relative_to(top), branch_of(harness.name))


def is_ours(paths: Paths, folder: Path) -> bool:
    """Whether that checkout is an agent's, and not one of its owner's."""
    places = (file.parent(paths) for file in (catalog.WORKTREE, catalog.EARLIER_WORKTREE))
    return os.path.realpath(folder.parent) in map(os.path.realpath, places)


def branch_of(name: str) -> str:
    """Its branch. `shop/web` is spelled as in its unit, or it could not stand beside that of a harness `shop`."""
    name = name.replace("/", "-")
    fit = re.sub(r"[\x00-\x20\x7f~^:?*\[\\]|\.(?=\.|\Z|lock\Z)|\A\.|@(?=\{)", "-", name)
    return f"harness/{name}" if fit == name else f"harness/{fit}-{zlib.crc32(name.encode()):08x}"


def no_repository(harness: Harness) -> Refusal:
    problem = f"worktree is set, but the workdir {harness.workdir or Path.home()} is in no git repository"
    return Refusal(problem, hint="correct `workdir`, or remove `worktree`")
