"""The refs that keep a task's work: what becomes of them after its verdict. Each function only says what to set."""

from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from itertools import pairwise

from ..model.tasks import Task
from . import replaying
from .branches import HEADS, base_of, passed_of
from .standing import ACCEPTED, Standing

Refs = dict[str, str | None]


def on_its_branch(standing: Standing, task: Task, *, may_move: bool = False) -> Refs:
    """Makes its branch again if that is gone. With `may_move`, also if it lacks some of the work."""
    graph, work, kept = standing.graph, standing.works[task.id], standing.kept_of(task)
    refs: Refs = {kept: None} if kept else {}
    base, is_there = standing.refs.get(base_of(task.branch)), task.branch in standing.branches
    if not work.commits or (is_there and not may_move):
        return refs
    own = graph.reach(work.tip) & ~graph.reach(base) if base else 0
    if all(graph.copies_of([each]) & own for each in work.commits):
        return refs if is_there else refs | {HEADS + task.branch: work.tip}
    # A later try replays what is between the base and the branch, so all of it should be there, and nothing else.
    with suppress(replaying.Conflict):
        for start in work.commits[0].parents:
            tip = replaying.replay(standing.git, work.commits, start)
            return refs | {HEADS + task.branch: tip, base_of(task.branch): start}
    last = work.commits[-1]
    if all(graph.copies_of([each]) & graph.reach(work.tip) for each in work.commits):
        return refs | {HEADS + task.branch: work.tip}
    return refs | {HEADS + task.branch: last.id, base_of(task.branch): next(iter(last.parents), None)}


def on_its_copies(standing: Standing, task: Task, copies: Mapping[str, str]) -> Refs:
    """Has a later task's branch follow its commits when they are replayed, or it would still hold the rejected work."""
    commits = standing.works[task.id].commits
    is_one_run = all(later.parents == (earlier.id,) for earlier, later in pairwise(commits))
    if not (commits and is_one_run and task.branch in standing.branches and all(each.id in copies for each in commits)):
        return {}
    tip, base = copies[commits[-1].id], commits[0].parents[0]
    return {HEADS + task.branch: tip, passed_of(task.branch): tip, base_of(task.branch): copies.get(base, base)}


def for_another_try(standing: Standing, task: Task) -> Refs:
    """Its branch, with nothing on it that has landed since as a copy, which the next try would replay again."""
    graph, commits, landed = standing.graph, standing.works[task.id].commits, standing.reach(task.landing)
    refs = on_its_branch(standing, task)
    if commits and all(graph.bit(each) & landed for each in commits):
        refs |= dict.fromkeys((HEADS + task.branch, base_of(task.branch)), commits[-1].id)
    return refs


def put_away(standing: Standing, task: Task, now: datetime) -> Refs:
    """Deletes an accepted task's branch, for a ref that no listing of branches shows."""
    work, kept = standing.works[task.id], standing.kept_of(task)
    if kept and task.branch not in standing.branches:
        return {}
    name = f"{ACCEPTED}{task.branch.rpartition('/')[2]}/{int(now.timestamp())}"
    refs: Refs = dict.fromkeys(ref for ref in (kept, HEADS + task.branch) if ref and ref in standing.refs)
    return refs | {name: work.tip or work.commits[-1].id}


def put_away_at(standing: Standing, task: Task) -> datetime | None:
    seconds = (standing.kept_of(task) or "").rpartition("/")[2]
    return datetime.fromtimestamp(int(seconds), UTC) if seconds.isdecimal() and len(seconds) < 12 else None


def is_empty(standing: Standing, task: Task) -> bool:
    base = standing.refs.get(base_of(task.branch))
    return standing.branches.get(task.branch, base) == base


def deleted(standing: Standing, task: Task) -> Refs:
    refs = (HEADS + task.branch, base_of(task.branch), passed_of(task.branch), standing.kept_of(task))
    return dict.fromkeys(ref for ref in refs if ref and ref in standing.refs)
