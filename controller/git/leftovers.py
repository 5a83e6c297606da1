"""What is uncommitted in an agent's checkout: making a commit of it, and clearing what git itself will not."""

import os
import shutil
import zlib
from collections.abc import Collection, Iterable, Mapping
from itertools import count
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from ..base.files import stamp
from . import branches, replaying
from .branches import HEADS
from .program import Git

_FIELDS_BEFORE_THE_PATH = {"1": 8, "u": 10, "?": 1, "!": 1}


class Change(NamedTuple):
    path: str
    is_untracked: bool = False
    is_repository: bool = False  # a submodule, or a repository that was made or cloned there
    is_unmerged: bool = False
    is_staged: bool = False  # wholly: it may have been taken out of git and then ignored
    is_worktree: bool = False  # another checkout of this same repository, which has the same refs


class Status(NamedTuple):
    changes: list[Change]
    ignored: list[str]


class Kept(NamedTuple):
    """What is in a checkout, and is nobody's work."""

    outside_git: Collection[str]  # made by `setup`, or once ignored: a task may well overwrite .gitignore
    differing: Mapping[str, str]  # from the commit, even straight after a switch: each with its `_state_of`
    until_ns: int | None = None  # from then on, a new file in a folder outside git is the agent's


def status(git: Git) -> Status:
    """All that is uncommitted, but for links that lead out of the checkout."""
    options = ["--porcelain=v2", "-z", "--untracked-files=all", "--no-renames", "--ignore-submodules=none"]
    top, found, ignored = Path(os.path.realpath(git.folder)), {}, []
    for line in filter(None, git.run("status", *options, "--ignored=matching").split("\0")):
        if (before := _FIELDS_BEFORE_THE_PATH.get(kind := line[0])) is None:
            continue
        *fields, written = line.split(" ", before)
        path = written.removesuffix("/")
        if kind == "!":
            ignored.append(path)
        elif kind != "?":
            is_staged = kind == "1" and fields[1][1] == "."
            found[path, kind] = Change(path, False, fields[2].startswith("S"), kind == "u", is_staged)
        elif not _leads_out(top, path):
            found[path, kind] = Change(path, is_untracked=True, is_repository=written != path)
    inner = {str(each.relative_to(top)) for each in branches.checkouts(git) if each != top and each.is_relative_to(top)}
    others = (change for change in found.values() if change.path not in inner)
    return Status([*others, *(Change(path, is_repository=True, is_worktree=True) for path in sorted(inner))], ignored)


def _leads_out(top: Path, path: str) -> bool:
    """As a link called node_modules does, which `node_modules/` in .gitignore does not cover."""
    return (top / path).is_symlink() and not Path(os.path.realpath(top / path)).is_relative_to(top)


def less(git: Git, changes: Iterable[Change], kept: Kept) -> list[Change]:
    def is_kept(change: Change) -> bool:
        if not change.is_untracked:
            return change.path in kept.differing and kept.differing[change.path] == _state_of(git, change)
        if change.path in kept.outside_git:
            return True
        is_within = any(str(folder) in kept.outside_git for folder in PurePosixPath(change.path).parents)
        return is_within and (kept.until_ns is None or (git.folder / change.path).lstat().st_ctime_ns < kept.until_ns)

    return [change for change in changes if not is_kept(change)]


def _state_of(git: Git, change: Change) -> str:
    state: object = stamp(git.folder / change.path, follow=False)
    if _has_a_repository(git, change):
        inner = git.within(git.folder / change.path)
        state = inner.find("HEAD"), [_state_of(inner, each) for each in status(inner).changes]
    return f"{zlib.crc32(ascii(state).encode()):08x}"


def _has_a_repository(git: Git, change: Change) -> bool:
    return change.is_repository and os.path.lexists(git.folder / change.path / ".git")


def commit(git: Git, found: Collection[Change], message: str, branch: str) -> str | None:
    """A commit of those changes on top of HEAD, which is not moved. None if it would change nothing.

    Those inside another repository are committed there first, on `branch`, as only its commit can be recorded here.
    """
    found = [change for change in found if not change.is_worktree]
    for change in (change for change in found if _has_a_repository(git, change)):
        inner = git.within(git.folder / change.path)
        tip = tip_with_leftovers(inner, message, branch)
        inner.run("update-ref", "--create-reflog", HEADS + branch, tip)
    # Unlike `add`, this takes paths as they are, and minds neither one that is gone nor one that is now a folder.
    paths = [change.path for change in found if not change.is_staged]
    paths.sort(key=lambda path: os.path.lexists(git.folder / path))
    git.run("update-index", "--add", "--remove", "--replace", "-z", "--stdin", input="".join(f"{p}\0" for p in paths))
    tree, head, merging = git.run("write-tree"), git.find("HEAD"), git.find("MERGE_HEAD")
    if head and not merging and tree == git.find("HEAD^{tree}"):
        return None
    return replaying.commit(git, tree, filter(None, (head, merging)), message)


def tip_with_leftovers(inner: Git, message: str, branch: str) -> str:
    """Commits all in a repository or a worktree inside the checkout, and moves no branch there."""
    tip = commit(inner, status(inner).changes, message, branch)
    if tip:
        inner.run("update-ref", "--no-deref", "HEAD", tip)
    return tip or inner.run("rev-parse", "HEAD")


def clear(git: Git, outside_git: Collection[str], into: Path) -> dict[str, str]:
    """After a change of branch: puts submodules back, and moves what the last branch hid or could not hold.

    That is its nested repositories, and the files that only it ignored. Returns what it had to leave, for `Kept`.
    """
    left = {}
    for change in less(git, status(git).changes, Kept(outside_git, {})):
        if change.is_untracked:
            _move(git.folder / change.path, into / change.path)
        elif change.is_worktree or not (change.is_repository and _put_back(git, change.path)):
            left[change.path] = _state_of(git, change)
    return left


def _put_back(git: Git, path: str) -> bool:
    wanted, inner = git.find(f"HEAD:{path}"), git.within(git.folder / path)
    is_there = wanted is not None and os.path.lexists(inner.folder / ".git")
    return is_there and inner.answer("checkout", "--quiet", "--detach", str(wanted)).status == 0


def _move(source: Path, target: Path) -> None:
    names = (target.with_name(f"{target.name}.{number}") if number else target for number in count())
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.move(source, next(name for name in names if not os.path.lexists(name)))


def bring_back(source: Path, into: Path) -> None:
    """Undoes the moves of `clear`, wherever nothing has taken their place."""
    if not source.is_dir():
        return
    into.mkdir(parents=True, exist_ok=True)
    for entry in source.iterdir():
        target = into / entry.name
        are_folders = all(each.is_dir() and not each.is_symlink() for each in (entry, target))
        if are_folders and entry.name != ".git":
            bring_back(entry, target)
        elif not os.path.lexists(target):
            shutil.move(entry, target)
    if not any(source.iterdir()):
        source.rmdir()
