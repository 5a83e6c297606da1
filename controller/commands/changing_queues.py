"""Moving, editing and taking back tasks, and putting them first."""

from collections.abc import Sequence
from pathlib import Path

from ..base import machine
from ..base.errors import Refusal
from ..base.paths import Paths
from ..git.program import GitFailed
from ..loop.tick import Outcome
from ..model.facts import Facts
from ..model.inputs import CancelTasks
from ..model.tasks import Task, profile_of
from ..rules.tasks import arranging
from ..rules.tasks.arranging import Arranged
from ..store import worktrees
from ..views import tasks as view
from . import giving_work, queues
from .operating import Operator


async def move(operator: Operator, facts: Facts, tasks: Sequence[Task], queue: str) -> Outcome:
    paths = operator.ticker.paths
    for task in tasks:
        arranging.refuse_if_begun(facts, task, unless_abandoned=True)
    queues.refuse_if_unfit(paths, facts, queue, tasks, machine.now())
    _refuse_if_work_would_stay(paths, facts, tasks, queue)
    await operator.arrange(lambda facts: arranging.move(facts, [task.id for task in tasks], queue))
    return await giving_work.set_going(operator, facts, queue)


def _refuse_if_work_would_stay(paths: Paths, facts: Facts, tasks: Sequence[Task], queue: str) -> None:
    worktree, name = worktrees.of(paths, view.takers_of(facts, queue)[0]), view.spoken(queue)
    for task in (task for task in tasks if task.branch):
        has, hint = f"task {task.id} has the branch {task.branch} in {task.repository}", "cancel it, and send it anew"
        if worktree is None:
            raise Refusal(f"{has}, and {name} has no checkout of its own", hint="give it `worktree = true`")
        try:
            is_shared = queues.common_folder(Path(task.repository)) == queues.common_folder(worktree.repository)
        except GitFailed as failure:
            raise Refusal(f"{has}, where {failure.problem}", hint=hint) from failure
        if not is_shared:
            raise Refusal(f"{has}, and {name} works in another repository", hint=hint)
        landing = worktrees.branch_of(profile) if (profile := profile_of(queue)) else worktree.branch
        if task.commits and task.landing != landing:
            raise Refusal(f"task {task.id} has landed commits on {task.landing} already", hint=hint)


async def put_first(operator: Operator, tasks: Sequence[Task]) -> Outcome:
    await operator.arrange(lambda facts: arranging.put_first(facts, [task.id for task in tasks]))
    return await operator.ticker.tick()


async def edit(operator: Operator, task: Task, text: str | None, check: str | None) -> Outcome:
    await operator.arrange(lambda facts: arranging.edit(facts, task.id, text, check))
    return await operator.ticker.tick()


async def cancel(operator: Operator, facts: Facts, tasks: Sequence[Task]) -> Outcome:
    """Cancels all of them or, if one is over, none."""
    for task in tasks:
        if task.is_over:
            arranging.refuse_if_begun(facts, task)
    ids, begun = {task.id for task in tasks}, list[Task]()

    def cancel_the_free(facts: Facts) -> Arranged:
        chosen = [task for task in facts.state.tasks if task.id in ids and not task.is_over]
        begun[:] = (task for task in chosen if not arranging.is_free(facts, task) and facts.applied.find(task.holder))
        return arranging.cancel(facts, [task.id for task in chosen if task not in begun], machine.now())

    # These first, or one of them might take the place of one that runs.
    await operator.arrange(cancel_the_free)
    harnesses = {task.assignee for task in begun}
    if begun:
        await operator.change(harnesses, CancelTasks(tuple(task.id for task in begun)))
    return await operator.wait_until_settled(harnesses)


async def cancel_all(operator: Operator, queues: Sequence[str]) -> tuple[Sequence[Task], Outcome]:
    """Cancels what has not begun in those queues, or with none in all."""

    def rule(facts: Facts) -> Arranged:
        chosen = (task for task in facts.state.tasks if not queues or task.holder in queues)
        return arranging.cancel(facts, [task.id for task in chosen if arranging.is_free(facts, task)], machine.now())

    return await operator.arrange(rule), await operator.ticker.tick()
