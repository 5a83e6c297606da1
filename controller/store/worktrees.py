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
from .documents import read_text

BORROWED = "borrowed"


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

    @property
    def clone_records(self) -> Path:
        """The folder of what a clone is given. Its agent may read it."""
        return self.beside("clone")

    @property
    def is_a_clone(self) -> bool:
        return self.clone_records.is_dir()

    def borrowed(self) -> tuple[str, ...]:
        """The folders that a clone needs, other than itself."""
        listed = read_text(self.clone_records / BORROWED) or ""
        return (str(self.clone_records), *filter(None, listed.split("\0")))


def of(paths: Paths, harness: Harness) -> Worktree | None:
    """Its worktree, which may have yet to be made. None without the key or a repository. Starts no process."""
    if not harness.worktree:
        return None
    source = Path(os.path.realpath(harness.workdir or Path.home()))
    top = next((folder for folder in (source, *source.parents) if os.path.exists(folder / ".git")), None)  # noqa: PTH110
    if top is None:
        return None
    # A harness whose workdir is moved to another repository leaves its old worktree as it is.
    name = f"{short_key(harness.checkout_name.replace('/', '-'))}-{zlib.crc32(os.fsencode(top)):08x}"
    earlier = catalog.EARLIER_WORKTREE.parent(paths) / name
    folder = earlier if os.path.lexists(earlier / ".git") else catalog.WORKTREE.parent(paths) / name
    return Worktree(top, folder, source.relative_to(top), branch_of(harness.checkout_name))


def is_ours(paths: Paths, folder: Path) -> bool:
    """Whether that checkout is an agent's, and not one of its owner's."""
    places = (file.parent(paths) for file in (catalog.WORKTREE, catalog.EARLIER_WORKTREE))
    return os.path.realpath(folder.parent) in map(os.path.realpath, places)


def clone_around(paths: Paths, folder: str) -> Worktree | None:
    """The clone that the folder is in, whosever it is. Only its folder and its records are known."""
    for place in (file.parent(paths) for file in (catalog.WORKTREE, catalog.EARLIER_WORKTREE)):
        if place in Path(folder).parents:
            tree = Worktree(Path(), place / Path(folder).relative_to(place).parts[0], Path(), "")
            return tree if tree.is_a_clone else None
    return None


def clones(paths: Paths) -> list[Path]:
    places = (file.parent(paths) for file in (catalog.WORKTREE, catalog.EARLIER_WORKTREE))
    return [records.with_suffix("") for place in places for records in place.glob("*.clone")]


def branch_of(name: str) -> str:
    """Its branch. `shop/web` is spelled as in its unit, or it could not stand beside that of a harness `shop`."""
    name = name.replace("/", "-")
    fit = re.sub(r"[\x00-\x20\x7f~^:?*\[\\]|\.(?=\.|\Z|lock\Z)|\A\.|@(?=\{)", "-", name)
    return f"harness/{name}" if fit == name else f"harness/{fit}-{zlib.crc32(name.encode()):08x}"


def no_repository(harness: Harness) -> Refusal:
    problem = f"worktree is set, but the workdir {harness.workdir or Path.home()} is in no git repository"
    return Refusal(problem, hint="correct `workdir`, or remove `worktree`")
