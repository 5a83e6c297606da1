"""Bringing a landing branch up to date with its owner's."""

from . import history, replaying, squashes
from .graph import Graph
from .program import Git


def with_commits_of(git: Git, landing: str, owners: str) -> str | None:
    """The commit that has both, of the two given. None if they do not merge cleanly."""
    if git.is_ancestor(owners, landing):
        return landing
    if git.is_ancestor(landing, owners):
        return owners
    own = history.log(git, landing, "--not", owners)
    starts = {parent for each in own for parent in each.parents} - {each.id for each in own}
    # From where they first parted, as a copy may be among the commits that were brought in since.
    fork = (git.ask("merge-base", "--octopus", *starts) or "").split() if starts else []
    graph = Graph(history.log(git, landing, owners, "--not", *fork))
    rest = [each for each in own if not each.is_merge]
    rest = squashes.lacking(git, graph, rest, theirs=graph.reach(landing), yours=graph.reach(owners))
    if not rest:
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
