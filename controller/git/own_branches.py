"""Which branches are the user's. Agents make branches too, and work that is only on one of those is not accepted."""

import re
from collections.abc import Collection

from .program import Git

LANDING = "harness/"
OURS = (LANDING, "harness-task/", "harness-saved/")
MOST_ENTRIES = 5000
_TRUNKS = ("main", "master")  # a reflog expires, and can be turned off
_SWITCH = re.compile(r"checkout: moving from (\S+) to (\S+)")


def find(git: Git, branches: Collection[str], current: str | None) -> list[str]:
    """Those that have been changed in the user's checkout, after the one that it has out.

    To look at a branch does not make it the user's, nor does having out one that another checkout has worked on.
    """
    changed = {*_TRUNKS, *_changed_here(git, current)}
    found = sorted(name for name in changed if name in branches and name != current)
    if current in branches and current and (current in changed or current not in _visited_elsewhere(git)):
        found.insert(0, current)
    return [name for name in found if not name.startswith(OURS)]


def _changed_here(git: Git, current: str | None) -> set[str]:
    entries = _reflog(git, "HEAD")
    first = next(filter(None, map(_SWITCH.fullmatch, entries)), None)
    branch, found = first[1] if first else current, set()
    for entry in entries:
        if switch := _SWITCH.fullmatch(entry):
            branch = switch[2]
        elif branch and not entry.startswith("reset: moving to HEAD"):  # as a stash does
            found.add(branch)
    return found


def _visited_elsewhere(git: Git) -> set[str]:
    folder, own = git.path_of("--git-common-dir") / "worktrees", git.path_of("--git-dir")
    heads = [f"worktrees/{each.name}/HEAD" for each in folder.glob("*") if each != own]
    return {switch[2] for switch in map(_SWITCH.fullmatch, _reflog(git, *heads) if heads else ()) if switch}


def _reflog(git: Git, *heads: str) -> list[str]:
    """Oldest first."""
    answer = git.answer("log", "-g", f"-{MOST_ENTRIES}", "--format=%gs", "--ignore-missing", *heads, "--")
    return answer.output.decode(errors="surrogateescape").split("\n")[-2::-1]
