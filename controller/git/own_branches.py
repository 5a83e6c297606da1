"""Which branches are the user's. Agents make branches too, and work that is only on one of those is not accepted."""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from .branches import is_ours
from .history import Move, reflog
from .program import Git

_TRUNKS = ("main", "master")  # a reflog expires, and can be turned off
_SWITCH = re.compile(r"checkout: moving from (\S+) to (\S+)")


class Yours(NamedTuple):
    branches: list[str]  # the one that is out comes first
    changes: list[Move]  # that the user has made to them


def find(git: Git, branches: Collection[str], current: str | None) -> Yours:
    """Those that have been changed in the user's checkout, and the one that it has out.

    To look at a branch does not make it the user's, nor does having out one that another checkout has worked on.
    """
    changes = [(name, move) for name, move in _changes(git, current) if name in branches and not is_ours(name)]
    changed = {*_TRUNKS, *(name for name, _ in changes)}
    found = sorted(name for name in changed if name in branches and name != current)
    if current and not is_ours(current) and (current in changed or current not in _visited_elsewhere(git)):
        found.insert(0, current)
    return Yours(found, [move for _, move in changes if not move.action.startswith("harnessgen: ")])


def _changes(git: Git, current: str | None) -> Iterator[tuple[str, Move]]:
    """Each with the branch that was out."""
    moves = reflog(git, "HEAD")[::-1]
    first = next(filter(None, (_SWITCH.fullmatch(move.action) for move in moves)), None)
    branch = first[1] if first else current
    for move in moves:
        if switch := _SWITCH.fullmatch(move.action):
            branch = switch[2]
        elif branch and move.action != "reset: moving to HEAD":  # as a stash does
            yield branch, move


def _visited_elsewhere(git: Git) -> set[str]:
    folder, own = git.path_of("--git-common-dir") / "worktrees", git.path_of("--git-dir")
    heads = [f"worktrees/{each.name}/HEAD" for each in folder.glob("*") if each != own]
    switches = (_SWITCH.fullmatch(move.action) for move in (reflog(git, *heads) if heads else ()))
    return {switch[2] for switch in switches if switch}
