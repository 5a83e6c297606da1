"""Sending tasks, waiting for them and taking them back."""

import asyncio
import re
from collections.abc import Callable, Collection, Sequence
from itertools import count

from ..base.errors import Refusal
from ..base.paths import Paths
from ..loop.tick import Outcome
from ..model.facts import Facts
from ..model.inputs import CancelTasks, Send
from ..model.tasks import Stage, Task, profile_of
from ..store import catalog, task_files
from ..views import tasks
from .operating import Operator

LOOK_EVERY = 0.25
TICK_EVERY = 20  # looks


def task_numbered(paths: Paths, facts: Facts, typed: str) -> Task:
    task = tasks.find_any(paths, facts, int(typed)) if re.fullmatch("[0-9]{1,12}", typed) else None
    if task is None:
        raise Refusal(f"there is no task {typed[:50]!r}", hint="`harnessgen tasks --all` lists them")
    return task


def save(operator: Operator, queue: str, drafts: Sequence[Task], *, chained: bool) -> list[Task]:
    """Saves all of them or, after Ctrl-C, none."""

    def stop_if_interrupted() -> None:
        if (command := asyncio.current_task()) and command.cancelling():  # which is all that asyncio does at Ctrl-C
            raise asyncio.CancelledError

    file = operator.ticker.gatherer.state_file
    return task_files.add(
        operator.ticker.paths,
        queue,
        drafts,
        lambda: file.read().state,
        chained=chained,
        before_each=stop_if_interrupted,
    )


async def set_going(operator: Operator, facts: Facts, queue: str) -> Outcome:
    """Tells the agents of a queue that it has new tasks."""
    try:
        await operator.change([each.name for each in tasks.takers_of(facts, queue)], Send(profile_of(queue) or ""))
    except Refusal as refusal:
        operator.problems[queue] = f"the task is saved, but nothing begins until this is fixed: {refusal}"
    return await operator.ticker.tick()


def find(operator: Operator, facts: Facts, name: str, id: int) -> Task | None:
    return tasks.find(operator.ticker.paths, name, facts.state, id)


async def wait(operator: Operator, id: int, on_wait: Callable[[], None]) -> tuple[Task, str]:
    """Waits for the task's end. Returns sooner, and with the reason, if only its owner can set it going."""
    looks = count()
    while True:
        # The controller does the work; these ticks only stand in for it, should it be down.
        ticker = operator.ticker
        facts = (await ticker.tick()).facts if next(looks) % TICK_EVERY == 0 else ticker.gatherer.read_files().facts
        task = tasks.find_any(ticker.paths, facts, id)
        if task is None:
            raise Refusal(f"task {id} is gone before its end", hint="`harnessgen tasks --all` lists the rest")
        if task.is_over:
            return task, ""
        if reason := _why_it_cannot_go_on(facts, task):
            return task, reason
        on_wait()
        await asyncio.sleep(LOOK_EVERY)


def _why_it_cannot_go_on(facts: Facts, task: Task) -> str:
    if task.stage is Stage.STRANDED:
        return task.detail or "a task that it waits for will not land"
    awaited = {task.id}
    for each in sorted((task, *facts.state.tasks), key=lambda each: -each.id):  # a task is only after older ones
        if each.id in awaited and not each.is_over:
            awaited.update(each.after)
            if reason := _why_its_queue_stands(facts, each):
                return reason if each.id == task.id else f"it waits for task {each.id}, and {reason}"
    return ""


def _why_its_queue_stands(facts: Facts, task: Task) -> str:
    takers, name = tasks.takers_of(facts, task.holder), tasks.spoken(task.holder)
    if not takers and task.holder not in facts.applied.retired and task.holder not in facts.applied.renamed.values():
        return f"{name} has left the config"
    needs = (facts.state.record(each.name).attention for each in takers)
    stop = next((need for need in needs if need and need.kind == "queue-stopped"), None)
    return f"the queue of {name} has stopped: {stop.detail}" if stop and task.stage is Stage.QUEUED else ""


async def cancel(operator: Operator, facts: Facts, typed_ids: Collection[str]) -> list[Task]:
    """Cancels all of them or, if one is unknown or over, none."""
    paths = operator.ticker.paths
    names = {task_files.owner_key(name): name for name in (*facts.applied.config.harnesses, *facts.applied.retired)}
    owners = {
        str(id): names[owner]
        for file in (catalog.ENDED_TASK, catalog.OPEN_TASK)
        for owner, ids in task_files.ids_by_owner(file, paths).items()
        for id in ids
        if owner in names
    } | {str(task.id): task.assignee for task in facts.state.tasks if task.assignee in names.values()}
    for typed in typed_ids:
        task = find(operator, facts, owners[typed], int(typed)) if typed in owners else None
        if task is None:
            raise Refusal(f"there is no task {typed[:50]!r}", hint="`harnessgen tasks` lists them")
        if task.ended_at:
            raise Refusal(f"task {typed} has ended already: its state is {task.state}")
    harnesses = {owners[typed] for typed in typed_ids}
    await operator.change(harnesses, CancelTasks(tuple(map(int, typed_ids))))
    facts = (await operator.wait_until_settled(harnesses)).facts
    found = (find(operator, facts, owners[typed], int(typed)) for typed in dict.fromkeys(typed_ids))
    return list(filter(None, found))
