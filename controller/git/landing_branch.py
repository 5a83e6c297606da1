"""Bringing a landing branch up to date with its owner's."""

from collections import Counter

from . import history, replaying, squashes
from .graph import Graph
from .program import Git


def with_commits_of(git: Git, landing: str, owners: str) -> str | None:
    """The commit that has both, of the two given. None if they do not merge cleanly."""
    if git.is_ancestor(owners, landing):
        return landing
    if git.is_ancestor(landing, owners):
        return owners
    copies, rest = Counter(each.identity for each in history.log(git, "--no-merges", owners, "--not", landing)), []
    for each in history.log(git, "--no-merges", landing, "--not", owners):
        copies[each.identity] -= 1  # one copy stands for one commit, should two be alike
        if copies[each.identity] < 0:
            rest.append(each)
    if not rest:
        return owners  # which has a copy of every commit
    merged = replaying.merge(git, landing, owners)
    tree = merged.tree
    if merged.conflicts is not None:
        # A task that was accepted conflicts with its own copy or squash, if those lines have been changed since.
        graph = Graph(history.log(git, f"{landing}...{owners}"))
        rest = squashes.lacking(git, graph, rest, theirs=graph.reach(landing), yours=graph.reach(owners))
        try:
            tree = f"{replaying.replay(git, rest, owners)}^{{tree}}"
        except replaying.Conflict:
            return None
    return replaying.commit(git, tree, [landing, owners], "Merge your branch")
