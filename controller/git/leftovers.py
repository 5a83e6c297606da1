"""What is uncommitted in an agent's checkout: making a commit of it, and clearing what git itself will not."""

import os
import shutil
from collections.abc import Collection, Iterator
from itertools import count
from pathlib import Path
from typing import NamedTuple

from . import replaying
from .branches import HEADS
from .program import Git

_FIELDS_BEFORE_THE_PATH = {"1": 8, "u": 10, "?": 1}


class Change(NamedTuple):
    path: str
    is_untracked: bool = False
    is_repository: bool = False  # a submodule, or a repository that was made or cloned there
    is_unmerged: bool = False
    is_staged: bool = False  # wholly: it may have been taken out of git and then ignored


def changes(git: Git, kept: Collection[str] = ()) -> list[Change]:
    """All that is uncommitted and not ignored, but for `kept` paths and links that lead out of the checkout."""
    options = ("--porcelain=v2", "-z", "--untracked-files=all", "--no-renames", "--ignore-submodules=none")
    found = []
    for line in filter(None, git.run("status", *options, "--", ".", *_without(kept)).split("\0")):
        if (before := _FIELDS_BEFORE_THE_PATH.get(line[0])) is None:
            continue
        *fields, path = line.split(" ", before)
        is_repository = path.endswith("/") if line[0] == "?" else fields[2].startswith("S")
        change = Change(
            path.removesuffix("/"), line[0] == "?", is_repository, line[0] == "u", line[3:4] == "." and line[0] == "1"
        )
        if not (change.is_untracked and _leads_out(git.folder, change.path)):
            found.append(change)
    return found


def _without(paths: Collection[str]) -> Iterator[str]:
    return (f":(exclude,literal){path}" for path in paths)


def _leads_out(top: Path, path: str) -> bool:
    """As a link called node_modules does, which `node_modules/` in .gitignore does not cover."""
    return (top / path).is_symlink() and not Path(os.path.realpath(top / path)).is_relative_to(os.path.realpath(top))


def commit(git: Git, found: Collection[Change], message: str, branch: str) -> str | None:
    """A commit of those changes on top of HEAD, which is not moved. None if it would change nothing.

    Those inside another repository are committed there first, on `branch`, as only its commit can be recorded here.
    """
    for change in found:
        if change.is_repository and os.path.lexists(git.folder / change.path / ".git"):
            _commit_within(git.within(git.folder / change.path), message, branch)
    # Unlike `add`, this takes paths as they are, and minds neither one that is gone nor one that is now a folder.
    paths = [change.path for change in found if not change.is_staged]
    paths.sort(key=lambda path: os.path.lexists(git.folder / path))
    git.run("update-index", "--add", "--remove", "--replace", "-z", "--stdin", input="".join(f"{p}\0" for p in paths))
    tree, head, merging = git.run("write-tree"), git.find("HEAD"), git.find("MERGE_HEAD")
    if head and not merging and tree == git.find("HEAD^{tree}"):
        return None
    return replaying.commit(git, tree, filter(None, (head, merging)), message)


def _commit_within(git: Git, message: str, branch: str) -> None:
    tip = commit(git, changes(git), message, branch) or git.run("rev-parse", "HEAD")
    git.run("update-ref", "--create-reflog", HEADS + branch, tip)
    git.run("update-ref", "--no-deref", "HEAD", tip)


def clear(git: Git, kept: Collection[str], into: Path) -> list[str]:
    """After a change of branch: puts submodules back, and moves what the last branch hid or could not hold.

    That is its nested repositories, and the files that only it ignored. Returns the paths that it had to leave.
    """
    left = []
    for change in changes(git, kept):
        if change.is_untracked:
            _move(git.folder / change.path, into / change.path)
        elif not (change.is_repository and _put_back(git, change.path)):
            left.append(change.path)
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
