"""Works out what the landing branches are without some tasks. Nothing here moves them."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from ..base.errors import Refusal
from ..model.tasks import Task
from . import replaying
from .history import Logged
from .program import Git
from .replaying import Conflict
from .standing import Standing


class Rebuilt(NamedTuple):
    landings: dict[str, str]  # the new commit of each landing branch that has their work
    copies: dict[str, str]  # what stands for each commit that has to go or be replayed


def without(standing: Standing, tasks: Sequence[Task], others: Collection[Task]) -> Rebuilt:
    """Raises Refusal if a later commit needs their work."""
    graph = standing.graph
    commits = [each for task in tasks for each in standing.works[task.id].commits]
    # What the user has taken of a task would only come back with the next merge.
    dropped = graph.copies_of(graph.without_a_copy(commits, standing.reach(*standing.yours[:1])))
    dropped &= ~standing.your_commits
    landings = [name for name in standing.landings if standing.reach(name) & dropped]
    copies: dict[str, str] = {}
    for each in graph.listed(standing.reach(*landings), merges=True):
        if not graph.reach(each.id) & dropped:
            continue
        parents = [copies.get(parent, parent) for parent in each.parents]
        try:
            copies[each.id] = parents[0] if graph.bit(each) & dropped else _copy(standing.git, each, parents)
        except Conflict as conflict:
            raise _explained(standing, tasks, others, conflict) from None
    return Rebuilt({name: copies[standing.branches[name]] for name in landings}, copies)


def _copy(git: Git, commit: Logged, parents: Sequence[str]) -> str:
    if not commit.is_merge:
        return replaying.replay(git, [commit], parents[0])
    heads = git.run("merge-base", "--independent", *parents).split()
    if len(heads) == 1:
        return heads[0]
    # First by taking the work out of the merge itself, which keeps whatever was resolved in it by hand.
    merged = replaying.Merged(commit.id, None)
    for old, new in zip(commit.parents, parents, strict=True):
        if old != new and merged.conflicts is None:
            merged = replaying.merge(git, merged.tree, new, base=old)
    if merged.conflicts is not None and len(parents) == 2:
        merged = replaying.merge(git, *parents)
    if merged.conflicts is not None:
        raise Conflict(commit, merged.conflicts)
    return replaying.commit(git, merged.tree, parents, commit.message, like=commit)


def _explained(standing: Standing, tasks: Sequence[Task], others: Collection[Task], conflict: Conflict) -> Refusal:
    graph, commit, ids = standing.graph, conflict.commit, " ".join(str(task.id) for task in tasks)
    files = replaying.name_files(conflict.files)
    why = f"cannot be replayed without task {ids.replace(' ', ', ')}: it conflicts in {files}"
    owners = (task for task in others if graph.copies_of(standing.works[task.id].commits) & graph.bit(commit))
    owner = next(owners, None)
    if owner and owner.is_over and not standing.works[owner.id].accepted_on:
        return Refusal(f"task {owner.id} {why}", hint=f"to drop that too, run `harnessgen reject {ids} {owner.id}`")
    which = f"task {owner.id}" if owner else f"commit {commit.id[:7]}, which is no task's,"
    return Refusal(f"{which} {why}", hint="send a task that undoes the work, or accept it and use `git revert`")
