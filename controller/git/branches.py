"""The names of our refs, and moving a branch without leaving a checkout that has it behind."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path

from ..base.errors import Refusal
from ..model.tasks import TASK_BRANCHES
from . import stale_locks
from .program import Git, GitFailed

HEADS = "refs/heads/"
LANDING = "harness/"
OURS = (LANDING, TASK_BRANCHES, "harness-saved/")


class Moved(Refusal):
    """Someone else has moved the branch meanwhile."""


def is_ours(branch: str) -> bool:
    return branch.startswith(OURS)


def out_in(branch: str, folder: Path) -> Refusal:
    return Refusal(f"{branch} is checked out in {folder}", hint="switch to another branch there")


def saved_of(landing: str) -> str:
    """The branch for what is left in a checkout, and belongs to no task."""
    return f"harness-saved/{landing.partition('/')[2]}"


def key_of(branch: str) -> str:
    """That of the task whose branch it is."""
    return branch.rpartition("/")[2]


def base_of(branch: str) -> str:
    """The ref at which a task's branch was cut, or last rebased."""
    return f"refs/harnessgen/base/{key_of(branch)}"


def passed_of(branch: str) -> str:
    """The ref of the commit that passed its check. It is set before that lands."""
    return f"refs/harnessgen/passed/{key_of(branch)}"


def fetched_of(landing: str) -> str:
    """The ref of what a clone had on that branch when it was last fetched or given."""
    return f"refs/harnessgen/fetched/{landing.partition('/')[2]}"


def tips(git: Git, *patterns: str) -> dict[str, str]:
    """The commit of each ref that matches."""
    return dict(
        line.split(" ") for line in git.run("for-each-ref", "--format=%(refname) %(objectname)", *patterns).splitlines()
    )


def checkouts(git: Git) -> dict[Path, str | None]:
    """The repository's checkouts that exist, each with the branch that it has out."""
    found = {}
    for entry in filter(None, git.run("worktree", "list", "--porcelain", "-z").split("\0\0")):
        fields = dict(field.partition(" ")[::2] for field in entry.split("\0"))
        if os.path.lexists(Path(fields["worktree"], ".git")):
            found[Path(fields["worktree"])] = fields["branch"].removeprefix(HEADS) if "branch" in fields else None
    return found


def set_refs(git: Git, refs: Mapping[str, str | None], why: str) -> None:
    """Sets or deletes refs that no checkout has out."""
    lines = "".join(f"update {ref} {to}\n" if to else f"delete {ref}\n" for ref, to in refs.items())
    words = ("update-ref", "--create-reflog", "-m", f"harnessgen: {why}", "--stdin")
    try:
        git.run(*words, input=lines)
    except GitFailed:
        common = git.path_of("--git-common-dir")
        if not stale_locks.remove(common / ref for ref in refs):
            raise
        git.run(*words, input=lines)


def move(git: Git, branch: str, old: str, new: str, why: str, *, may_change: Callable[[Path], bool]) -> None:
    """Moves it only if it is still at `old`, and else raises Moved.

    A checkout that has it out moves with it, and keeps its uncommitted changes. Raises Refusal if one of those is in
    the way, or if that checkout may not be changed.
    """
    folder = next((folder for folder, has in checkouts(git).items() if has == branch), None)
    if folder and not may_change(folder):
        raise out_in(branch, folder)
    git.sync()
    if git.find(HEADS + branch) != old:
        raise Moved(f"{branch} has moved meanwhile")
    if folder:
        there = git.within(folder)
        there.answer("update-index", "-q", "--refresh")
        there.run("read-tree", "-m", "-u", old, new)
    try:
        git.run("update-ref", "--create-reflog", "-m", f"harnessgen: {why}", HEADS + branch, new, old)
    except GitFailed:
        now = git.find(HEADS + branch)
        if folder and now:
            git.within(folder).answer("read-tree", "-m", "-u", new, now)
        if now != old:
            raise Moved(f"{branch} has moved meanwhile") from None
        raise
