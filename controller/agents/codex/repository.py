"""What Codex's sandbox has to open for a commit, and what in that must stay shut, as git would run it outside."""

import os
import subprocess
from collections.abc import Iterator
from contextlib import AbstractContextManager, suppress
from pathlib import Path

from ...base.errors import Refusal
from ...base.files import locked, remove, replace_file
from ...base.paths import Paths
from ...base.values import replace
from ...store import catalog, worktrees
from ...store.documents import read_text
from ..interface import Invocation
from ..shared import probes
from .sandbox import READ, WRITE

TIMEOUT = 10.0
MOST_SUBMODULES = 100  # each is a mount, and part of one argument
_COMMONDIR = "commondir"
LOCK_WAIT = 5.0
_LOCK = ".git-folders-lock"
_ITSELF = "./\n"
_IN_USE = "git-folder"  # a link among the launch's files


def open_for_commits(workdir: Path, invocation: Invocation) -> dict[Path, str]:
    """The access to each path, of which the longest counts. Empty outside a repository."""
    tree = worktrees.of(invocation.paths, invocation.harness)
    if tree and invocation.harness.confine:
        return {(tree.folder / ".git").resolve(): WRITE}  # a clone of its own, in which nobody else runs git

    def git(*arguments: str) -> str:
        with suppress(OSError, subprocess.SubprocessError):
            done = probes.run(replace(invocation, program="git"), "-C", str(workdir), *arguments, seconds=TIMEOUT)
            return "" if done.returncode else os.fsdecode(done.stdout)
        return ""

    asked = ("--absolute-git-dir", "--git-common-dir", "--git-path", "hooks", "--show-toplevel")
    found = git("rev-parse", "--path-format=absolute", *asked).splitlines()
    if len(found) != 4:
        return {}
    own, common, hooks, top = (Path(line).resolve() for line in found)
    listed = git("config", "--list", "--show-origin", "--name-only", "-z").split("\0")
    origins, keys = listed[::2], listed[1::2]
    configs = [(top / origin.removeprefix("file:")).resolve() for origin in origins if origin.startswith("file:")]

    # The sandbox can guard only what exists. Whoever made one of these could name any config and hooks.
    (common / "hooks").mkdir(exist_ok=True)
    opened = [common, own]  # git makes its locks directly in both
    if not (common / "reftable").is_dir():
        _add_commondir(invocation.paths, invocation.harness.name, common)
    elif own != common:  # with a commondir, git would lock a reftable twice; but this makes no lock beside it
        if "filter.lfs.clean" in keys:
            (common / "lfs").mkdir(exist_ok=True)
        opened = [own, *filter(Path.is_dir, (common / name for name in ("objects", "reftable", "lfs")))]
    if git("config", "--type=bool", "extensions.worktreeConfig").strip() == "true":
        for folder in (own, common):
            (folder / "config.worktree").touch()

    shut = [hooks, *configs, common / "worktrees", own / "gitdir"]
    for folder in (own, common, *_submodules(own), *_submodules(common)):
        shut += [folder / name for name in ("hooks", "config", "config.worktree", "commondir")]
    if own != common:
        shut += [common / "HEAD", common / "index"]  # the user's own checkout
    inside = (path.resolve() for path in shut if path.exists())
    guarded = {path: READ for path in inside if path != top and any(map(path.is_relative_to, (top, common)))}
    return guarded | dict.fromkeys(opened, WRITE)


def _submodules(folder: Path) -> Iterator[Path]:
    found = 0
    for inner, folders, files in os.walk(folder / "modules"):
        if "HEAD" in files and found < MOST_SUBMODULES:
            folders[:] = [name for name in folders if name == "modules"]
            found += 1
            yield Path(inner)


def _add_commondir(paths: Paths, name: str, git_folder: Path) -> None:
    """Keeps a `commondir` that names the git folder itself, for as long as any of our launches needs it.

    That file tells git where its config and hooks are, so a sandbox must not make one. A sandbox can guard only what
    exists, and git refuses an empty one.
    """
    release_commondir(paths, name)  # of a launch that no stop hook saw
    link = catalog.AGENT_FILES.path(paths, name) / _IN_USE
    link.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with _locked(link):
        link.symlink_to(git_folder)
        if not os.path.lexists(git_folder / _COMMONDIR):
            replace_file(git_folder / _COMMONDIR, _ITSELF, durable=True, mode=0o644)


def release_commondir(paths: Paths, name: str) -> None:
    link = catalog.AGENT_FILES.path(paths, name) / _IN_USE
    if not link.is_symlink():
        return
    with suppress(OSError, Refusal), _locked(link):
        git_folder = link.readlink()
        link.unlink()
        others = (launch / _IN_USE for launch in link.parent.parent.iterdir())
        is_needed = any(other.is_symlink() and other.readlink() == git_folder for other in others)
        if not is_needed and read_text(git_folder / _COMMONDIR) == _ITSELF:
            remove(git_folder / _COMMONDIR)


def _locked(link: Path) -> AbstractContextManager[None]:
    return locked(link.parent.with_name(_LOCK), LOCK_WAIT)
