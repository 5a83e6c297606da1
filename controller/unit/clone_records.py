"""What a clone has of its owner's repository besides its commits: config, hooks, ignore rules and submodules.

It is written beside the clone, where its agent can read it and not change it.
"""

import os
from collections.abc import Iterator
from pathlib import Path

from ..base.files import remove, replace_file
from ..git import clone_settings
from ..git.program import Git
from ..store.documents import read_text
from ..store.worktrees import BORROWED, Worktree

CONFIG = "config"  # the clone's as it is made, and the only one that our own git reads there
COPIED = "copied"  # files for its .git
CONFINED = "confined"  # present while `confine` is on
ALTERNATES = "objects/info/alternates"
SPARSE = "info/sparse-checkout"
_OWNERS_CONFIG = "owners-config"
MOST_STORES = 200


def write(tree: Worktree, git: Git, into: Path) -> None:
    """`into` is its folder of records, or one that is about to be."""
    records, common = tree.clone_records, git.path_of("--git-common-dir").resolve()
    settings = clone_settings.of_owner(git)
    remove(copied := into / COPIED)
    (copied / ALTERNATES).parent.mkdir(mode=0o700, parents=True)
    (copied / ALTERNATES).write_bytes(os.fsencode(f"{common / 'objects'}\n"))
    for name in ("info/exclude", "info/attributes", "shallow"):
        clone_settings.copy(common / name, copied / name)
    clone_settings.copy(git.path_of("--git-dir") / SPARSE, copied / SPARSE)
    for key in (key for key in clone_settings.NAME_A_FILE if key in dict(settings)):
        if clone_settings.copy(tree.repository / git.run("config", "--path", key), into / key):
            settings.append((key, str(records / key)))
    settings += _hooks(tree, dict(settings).get("core.hookspath"), common, copied / "hooks")
    (copied / "hooks").mkdir(exist_ok=True)
    replace_file(into / _OWNERS_CONFIG, clone_settings.as_text(settings + clone_settings.UNSIGNED), durable=True)
    own = [*clone_settings.like(git), ("include.path", str(records / _OWNERS_CONFIG))]
    replace_file(into / CONFIG, clone_settings.as_text(own), durable=True)
    stores = [store for folder in (common, *submodules_in(common)) for store in _stores(folder / "objects")]
    replace_file(into / BORROWED, "\0".join(map(str, stores[:MOST_STORES])), durable=True)


def _hooks(tree: Worktree, written: str | None, common: Path, copy: Path) -> list[clone_settings.Setting]:
    """Copies them, unless they are in the checkout, and so in the clone too."""
    folder = Path(os.path.expanduser(written)) if written else common / "hooks"  # noqa: PTH111
    if not folder.is_absolute():
        return []
    clone_settings.copy(folder, copy)
    return [("core.hookspath", str(tree.folder / ".git/hooks"))] if written else []


def _stores(objects: Path, depth: int = 5) -> Iterator[Path]:
    """It, the large files that Git LFS looks for beside it, and whatever it borrows from in turn."""
    yield from (objects, objects.with_name("lfs") / "objects")
    for line in (read_text(objects / "info/alternates") or "").splitlines() if depth else ():
        if line and not line.startswith("#"):
            yield from _stores((objects / line).resolve(), depth - 1)


def submodules_in(git_folder: Path) -> Iterator[Path]:
    """The git folder of each, outer ones first."""
    for inner, folders, files in os.walk(git_folder / "modules"):
        if "HEAD" in files:
            folders[:] = [name for name in folders if name == "modules"]
            yield Path(inner)
