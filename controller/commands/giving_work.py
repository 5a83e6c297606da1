"""Sending tasks, and waiting for them."""

import asyncio
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import count

from ..base import machine
from ..base.errors import Refusal
from ..base.names import no_such_id
from ..base.paths import Paths
from ..loop.tick import Outcome
from ..model.facts import Facts
from ..model.inputs import Send
from ..model.tasks import NOT_BEGUN, Stage, Task, profile_of
from ..rules.case import Case
from ..rules.tasks import arranging
from ..rules.tasks.arranging import Arranged
from ..rules.tasks.queue import why_stopped
from ..store import catalog, task_files
from ..views import tasks
from .operating import Operator

LOOK_EVERY = 0.25
TICK_EVERY = 20  # looks


def task_numbered(paths: Paths, facts: Facts, typed: str) -> Task:
    task = tasks.find_any(paths, facts, int(typed)) if re.fullmatch("[0-9]{1,12}", typed) else None
    if task is None:
        ids = task_files.owners(catalog.OPEN_TASK, paths) or task_files.owners(catalog.ENDED_TASK, paths)
        raise no_such_id("task", typed, ids, "`harnessgen tasks --all` lists them")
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


async def keep_in_order(operator: Operator, sent: Sequence[Task]) -> None:
    """For tasks that go first: if ticks took them in bit by bit, the later ones are in front."""

    def rule(facts: Facts) -> Arranged:
        waiting = {task.id for task in facts.state.tasks if task.stage in NOT_BEGUN}
        return arranging.put_first(facts, [task.id for task in sent if task.id in waiting])

    with suppress(Refusal):  # `set_going` meets it too, and reports it
        await operator.arrange(rule)


async def set_going(operator: Operator, facts: Facts, queue: str) -> Outcome:
    """Tells the agents of a queue that it has new tasks."""
    try:
        await operator.change([each.name for each in tasks.takers_of(facts, queue)], Send(profile_of(queue) or ""))
    except Refusal as refusal:
        operator.problems[queue] = f"the task is saved, but nothing begins until this is fixed: {refusal}"
    return await operator.ticker.tick()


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
    if arranging.has_left(facts, task.holder):
        return f"{name} has left the config"
    cases = [Case(each, facts.state.record(each.name), facts, machine.now()) for each in takers]
    stops = [why_stopped(case, task) for case in cases if task.stage is Stage.QUEUED]
    return f"the queue of {name} has stopped: {stops[0]}" if stops and all(stops) else ""
