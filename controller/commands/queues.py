"""Which agents take the tasks of a queue, and whether they can."""

import os
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path

from ..base.errors import Refusal
from ..base.paths import Paths
from ..git.program import Git
from ..model.config import Harness
from ..model.facts import Facts
from ..model.tasks import Task, profile_of
from ..rules.case import Case
from ..rules.spending import task_limits
from ..rules.work import task_commands
from ..store import worktrees
from ..views.tasks import takers_of


def refuse_if_unfit(paths: Paths, facts: Facts, queue: str, tasks: Iterable[Task], now: datetime) -> None:
    """Raises Refusal unless every agent of the queue could do every one of the tasks."""
    takers, profile = takers_of(facts, queue), profile_of(queue)
    cases = [Case(harness, facts.state.record(harness.name), facts, now) for harness in takers]
    for case in cases:
        task_commands.refuse_if_it_takes_none(case)
    if profile is not None:
        _refuse_if_not_shared(paths, facts, profile, takers)
    kinds = sorted({harness.adapter for harness in takers})
    for task in tasks:
        if task.model and len(kinds) > 1:
            problem = f"no one model suits the profile {profile}, which has {' and '.join(kinds)} agents"
            raise Refusal(problem, hint="give a task with --model to one of them")
        for case in cases:
            task_limits.refuse_if_unkept(case, task)


def _refuse_if_not_shared(paths: Paths, facts: Facts, profile: str, takers: list[Harness]) -> None:
    if not takers:
        raise Refusal(f"the profile {profile} has no agent, so it takes no task")
    repositories = {}
    for harness in takers:
        if not harness.worktree:
            problem = f"{harness.name} has no checkout of its own, so it cannot share the queue of {profile}"
            raise Refusal(problem, hint="give it `worktree = true`")
        if (worktree := worktrees.of(paths, harness)) is None:
            raise worktrees.no_repository(harness)
        repositories[common_folder(worktree.repository)] = f"{harness.name} in {worktree.repository}"
    if len(repositories) > 1:
        problem = f"the agents of {profile} work in different repositories: {', '.join(repositories.values())}"
        raise Refusal(problem, hint="make a profile for each repository")
    landing = worktrees.branch_of(profile)
    for name in (*facts.applied.config.harnesses, *facts.applied.retired):
        if (other := facts.applied.find(name)) and worktrees.branch_of(other.checkout_name) == landing:
            problem = f"the tasks of the profile {profile} would land on {landing}, the branch of the harness {name}"
            raise Refusal(problem, hint="rename the profile")


def common_folder(checkout: Path) -> str:
    """What all the checkouts of one repository share."""
    return os.path.realpath(Git(checkout).path_of("--git-common-dir"))
