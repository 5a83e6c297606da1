"""What would keep a checkout from moving with its branch. Git by itself would overwrite an ignored file."""

import os
from collections.abc import Collection, Iterator
from pathlib import Path

from ..base.errors import Refusal
from .program import Git
from .replaying import name_files

_UNDER_WAY = {
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
}


def refuse_if_busy(git: Git) -> None:
    own = git.path_of("--git-dir")
    for name, verb in _UNDER_WAY.items():
        if (own / name).exists():
            raise Refusal(f"a {verb} is in progress in {git.folder}", hint=f"finish it, or run `git {verb} --abort`")
    if (own / "index.lock").exists():
        hint = f"try again; if no git is running, remove {own / 'index.lock'}"
        raise Refusal(f"another git command is at work in {git.folder}", hint=hint)


def refuse_if_in_the_way(git: Git, old: str, new: str) -> None:
    """Raises Refusal if the checkout, which is at `old`, has something of its own where `new` differs."""
    changed = _names(git, "diff-tree", "-r", "--name-only", "--no-renames", old, new)
    # One that the index has already stays as it is, as after a kill between moving the files and the branch.
    changed &= _names(git, "diff-index", "--cached", "--name-only", "--no-renames", new)
    status = _names(git, "status", "--porcelain", "--untracked-files=no", "--no-renames", "--ignore-submodules=all")
    if unmerged := sorted(entry[3:] for entry in status if "U" in entry[:2] or entry[:2] in ("AA", "DD")):
        raise Refusal(f"{git.folder} has an unresolved conflict in {name_files(unmerged)}", hint="resolve it first")
    if edited := sorted(changed & {entry[3:] for entry in status}):
        problem = f"an uncommitted change to {name_files(edited)} is in the way in {git.folder}"
        raise Refusal(problem, hint="commit it or undo it")
    tracked = _names(git, "ls-files")
    if found := sorted({each for name in changed - tracked for each in _untracked_at(git.folder, name, tracked)}):
        problem = f"{name_files(found)} would be overwritten in {git.folder}, where it is untracked or ignored"
        raise Refusal(problem, hint="move it away")


def _names(git: Git, verb: str, *arguments: str) -> set[str]:
    return set(filter(None, git.run(verb, "-z", *arguments, GIT_OPTIONAL_LOCKS="0").split("\0")))


def _untracked_at(top: Path, name: str, tracked: Collection[str]) -> Iterator[str]:
    """What lies at that path, under it, or where one of its folders has to be."""
    for step in (*reversed(Path(name).parents[:-1]), Path(name)):
        if (top / step).is_symlink() or not (top / step).is_dir():
            if os.path.lexists(top / step) and str(step) not in tracked:
                yield str(step)
            return
    for folder, folders, files in os.walk(top / name):
        links = (each for each in folders if Path(folder, each).is_symlink())
        inside = (str(Path(folder, each).relative_to(top)) for each in (*files, *links))
        yield from (each for each in inside if each not in tracked)
