"""Which branches are the user's. Agents make branches too, and work that is only on one of those is not accepted."""

import os
import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from .branches import is_ours
from .program import Git

MOST_ENTRIES = 5000
_TRUNKS = ("main", "master")  # a reflog expires, and can be turned off
_SWITCH = re.compile(r"checkout: moving from (\S+) to (\S+)")


class Entry(NamedTuple):
    """Of a reflog."""

    id: str
    at: int  # seconds since 1970
    action: str


class Yours(NamedTuple):
    branches: list[str]  # the one that is out comes first
    changes: list[Entry]  # that the user has made to them


def find(git: Git, branches: Collection[str], current: str | None) -> Yours:
    """Those that have been changed in the user's checkout, and the one that it has out.

    To look at a branch does not make it the user's, nor does having out one that another checkout has worked on.
    """
    changes = [(name, entry) for name, entry in _changes(git, current) if name in branches and not is_ours(name)]
    changed = {*_TRUNKS, *(name for name, _ in changes)}
    found = sorted(name for name in changed if name in branches and name != current)
    if current and not is_ours(current) and (current in changed or current not in _visited_elsewhere(git)):
        found.insert(0, current)
    return Yours(found, [entry for _, entry in changes if not entry.action.startswith("harnessgen: ")])


def _changes(git: Git, current: str | None) -> Iterator[tuple[str, Entry]]:
    """Each with the branch that was out."""
    entries = _reflog(git, "HEAD")
    first = next(filter(None, (_SWITCH.fullmatch(entry.action) for entry in entries)), None)
    branch = first[1] if first else current
    for entry in entries:
        if switch := _SWITCH.fullmatch(entry.action):
            branch = switch[2]
        elif branch and entry.action != "reset: moving to HEAD":  # as a stash does
            yield branch, entry


def _visited_elsewhere(git: Git) -> set[str]:
    folder, own = git.path_of("--git-common-dir") / "worktrees", git.path_of("--git-dir")
    heads = [f"worktrees/{each.name}/HEAD" for each in folder.glob("*") if each != own]
    switches = (_SWITCH.fullmatch(entry.action) for entry in (_reflog(git, *heads) if heads else ()))
    return {switch[2] for switch in switches if switch}


def _reflog(git: Git, *heads: str) -> list[Entry]:
    """Oldest first."""
    options = ("-g", f"-{MOST_ENTRIES}", "--date=unix", "--format=%H %gd %gs", "--ignore-missing")
    listed = os.fsdecode(git.answer("log", *options, *heads, "--").output)
    found = re.findall(r"(?m)^(\w+) \S*@\{(\d+)\} (.*)", listed)
    return [Entry(id, int(at), action) for id, at, action in reversed(found)]
