"""Works out where the user's branch goes when tasks are accepted. Nothing here moves it."""

from collections.abc import Collection, Sequence

from ..base.errors import Refusal
from ..model.tasks import Task
from . import branches, moving, replaying
from .history import Logged
from .standing import Standing


def target(standing: Standing) -> str:
    """The branch that the user has out. Raises Refusal if work cannot go there now."""
    folder, branch, hint = standing.git.folder, standing.current, "switch to the branch that the work should go on"
    moving.refuse_if_busy(standing.git)
    if branch is None:
        unborn = standing.git.ask("symbolic-ref", "--quiet", "--short", "HEAD")
        raise Refusal(f"{unborn} has no commit yet" if unborn else f"HEAD is detached in {folder}", hint=hint)
    if branch not in standing.yours:
        whose = "harnessgen's" if branches.is_ours(branch) else "an agent's"
        raise Refusal(f"{folder} has {branch} out, which is a branch of {whose}", hint=hint)
    return branch


def with_work(standing: Standing, branch: str, tasks: Sequence[Task], others: Collection[Task]) -> str:
    """The commit that has the branch's work and theirs. `others` await a verdict too, and may explain a conflict."""
    old = standing.branches[branch]
    commits = standing.graph.in_order(each for task in tasks for each in standing.works[task.id].wanting)
    start = _furthest_forward(standing, old, commits)
    rest = [each for each in commits if not standing.graph.bit(each) & standing.graph.reach(start)]
    try:
        new = replaying.replay(standing.git, rest, start)
    except replaying.Conflict as conflict:
        raise _explained(standing, branch, tasks, others, conflict) from None
    moving.refuse_if_in_the_way(standing.git, old, new)
    return new


def _furthest_forward(standing: Standing, old: str, commits: Sequence[Logged]) -> str:
    """The last of them that a fast-forward reaches, with nothing else on the way but merges."""
    graph = standing.graph
    allowed = graph.reach(old) | sum(map(graph.bit, commits))
    allowed |= sum(graph.bit(each) for each in graph.commits.values() if each.is_merge)
    for each in reversed(commits):
        reach = graph.reach(each.id)
        if not reach & ~allowed and not graph.reach(old) & ~reach:
            # The graph may not go back as far as the user's branch.
            gained = set(standing.git.run("rev-list", "--no-merges", each.id, f"^{old}").split())
            is_clear = gained <= {one.id for one in commits} and standing.git.is_ancestor(old, each.id)
            return each.id if is_clear else old
    return old


def _explained(
    standing: Standing, branch: str, tasks: Sequence[Task], others: Collection[Task], conflict: replaying.Conflict
) -> Refusal:
    graph, works, files = standing.graph, standing.works, set(conflict.files)
    id = next(task.id for task in tasks if conflict.commit in works[task.id].wanting)
    problem = f"task {id} conflicts with {branch} in {replaying.name_files(conflict.files)}"
    before = graph.reach(conflict.commit.id)
    under = [
        str(other.id)
        for other in others
        if any(graph.bit(each) & before and files & set(each.files) for each in works[other.id].wanting)
    ]
    if under:
        hint = f"it builds on task {', '.join(under)}, so try `harnessgen accept {' '.join(under)} {id}`"
        return Refusal(problem, hint=hint)
    picked = " ".join(each.id[:10] for each in works[id].wanting)
    return Refusal(problem, hint=f"resolve it with `git cherry-pick {picked}`, or run `harnessgen reject {id}`")
