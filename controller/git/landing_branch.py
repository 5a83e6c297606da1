"""Bringing a landing branch up to date with its owner's."""

from collections.abc import Sequence
from contextlib import suppress

from . import history, replaying, squashes
from .branches import HEADS
from .graph import Graph
from .program import Git


def caught_up(theirs: Git, branch: str, landing: str, owners: str) -> str | None:
    """As `with_commits_of`, less any commit that its owner has since amended, dropped or left on another branch."""
    if theirs.is_ancestor(landing, owners):
        return owners
    left = _committed_at(theirs, "HEAD") & {*theirs.run("rev-list", "--no-merges", landing, f"^{owners}").split()}
    if left and (left := left - _committed_at(theirs, HEADS + branch)):
        with suppress(replaying.Conflict):
            rest = (each for each in _lacking(theirs, landing, owners) if each.id not in left)
            return replaying.replay(theirs, rest, owners)
    return with_commits_of(theirs, landing, owners)


def _committed_at(git: Git, ref: str) -> set[str]:
    return {move.id for move in history.reflog(git, ref) if move.action.startswith("commit")}


def with_commits_of(git: Git, landing: str, owners: str) -> str | None:
    """The commit that has both, of the two given. None if they do not merge cleanly."""
    if git.is_ancestor(owners, landing):
        return landing
    if git.is_ancestor(landing, owners):
        return owners
    if not (rest := _lacking(git, landing, owners)):
        return owners  # which has a copy or a squash of every commit
    merged = replaying.merge(git, landing, owners)
    tree = merged.tree
    if merged.conflicts is not None:
        # A task that was accepted conflicts with its own copy or squash, if those lines have been changed since.
        try:
            tree = f"{replaying.replay(git, rest, owners)}^{{tree}}"
        except replaying.Conflict:
            return None
    return replaying.commit(git, tree, [landing, owners], "Merge your branch")


def _lacking(git: Git, landing: str, owners: str) -> Sequence[history.Logged]:
    """The commits of the landing branch of which its owner's has no copy or squash."""
    own = history.log(git, landing, "--not", owners)
    starts = {parent for each in own for parent in each.parents} - {each.id for each in own}
    # From where they first parted, as a copy may be among the commits that were brought in since.
    fork = (git.ask("merge-base", "--octopus", *starts) or "").split() if starts else []
    graph = Graph(history.log(git, landing, owners, "--not", *fork))
    rest = [each for each in own if not each.is_merge]
    return squashes.lacking(git, graph, rest, theirs=graph.reach(landing), yours=graph.reach(owners))
