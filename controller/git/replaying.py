"""Making commits from others with no checkout, so that nothing has changed until a branch is moved."""

import os
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ..base.errors import Refusal
from .history import Logged
from .program import Git, failure

# For an owner who has told git no name.
_NOBODY = {"NAME": "harnessgen", "EMAIL": "harnessgen@localhost"}
_STAND_IN = {f"GIT_{role}_{key}": value for role in ("AUTHOR", "COMMITTER") for key, value in _NOBODY.items()}
MOST_NAMED = 5


class Merged(NamedTuple):
    tree: str  # with conflict markers, if there are conflicts
    conflicts: tuple[str, ...] | None  # the files; None if it is clean


class Conflict(Refusal):
    def __init__(self, commit: Logged, files: Sequence[str]) -> None:
        super().__init__(f"commit {commit.id[:7]} conflicts in {name_files(files)}")
        self.commit, self.files = commit, tuple(files)


def name_files(files: Sequence[str]) -> str:
    more = f" and {len(files) - MOST_NAMED} more" if len(files) > MOST_NAMED else ""
    return ", ".join(files[:MOST_NAMED]) + more or "a folder"


def merge(git: Git, ours: str, theirs: str, *, base: str | None = None) -> Merged:
    if base:  # git has --merge-base only from 2.40
        ours, theirs = (_scratch(git, side, base) for side in (ours, theirs))
    options = ("--write-tree", "-z", "--name-only", "--no-messages", "--allow-unrelated-histories")
    answer = git.answer("merge-tree", *options, ours, theirs)
    if answer.status > 1 or not answer.output:
        raise failure("merge-tree", answer)
    tree, *files = filter(None, os.fsdecode(answer.output).split("\0"))
    return Merged(tree, tuple(files) if answer.status else None)


def _scratch(git: Git, side: str, base: str) -> str:
    return git.run("commit-tree", f"{side}^{{tree}}", "-p", base, "-m", side, **_STAND_IN)


def commit(git: Git, tree: str, parents: Iterable[str], message: str, *, like: Logged | None = None) -> str:
    """A commit by the owner, or by the author of `like`. It is signed if their config says so and the key is there."""
    arguments = ("commit-tree", tree, *(word for parent in dict.fromkeys(parents) for word in ("-p", parent)))
    author = {"NAME": like.author or _NOBODY["NAME"], "EMAIL": like.email, "DATE": f"@{like.date}"} if like else {}
    variables = {f"GIT_AUTHOR_{key}": value for key, value in author.items()}
    is_signed = git.ask("config", "--type=bool", "commit.gpgSign") == "true"
    for signing in (("-S",), ()) if is_signed else ((),):
        if not (answer := git.answer(*arguments, *signing, input=message, **variables)).status:
            return answer.output.decode().strip()
    return git.run(*arguments, input=message, **_STAND_IN | variables)


def replay(git: Git, commits: Iterable[Logged], onto: str) -> str:
    """The last of their copies on top of the commit `onto`. None of them is a merge. Raises Conflict."""
    for each in commits:
        if each.parents == (onto,):
            onto = each.id
            continue
        merged = merge(git, onto, each.id, base=each.parents[0] if each.parents else None)
        if merged.conflicts is not None:
            raise Conflict(each, merged.conflicts)
        onto = commit(git, merged.tree, [onto], each.message, like=each)
    return onto
