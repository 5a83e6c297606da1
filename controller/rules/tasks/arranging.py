"""An operator's changes to the queues. They are no step of a harness: a shared queue has none, and one may be gone.

Each raises Refusal unless it can change every task that it is given.
"""

from collections.abc import Sequence
from datetime import datetime

from ...base.errors import Refusal
from ...base.values import frozen, replace
from ...model.facts import Facts
from ...model.notices import Notice
from ...model.phases import Phase
from ...model.state import State
from ...model.tasks import NOT_BEGUN, Move, Task, profile_of
from ..turns import turns
from . import deliveries

TAKEN_BACK = "taken back by the operator"


@frozen()
class Arranged:
    state: State
    tasks: tuple[Task, ...]  # as they are now. One has its text only if that is new
    notices: tuple[Notice, ...] = ()
    asks_to_close: tuple[str, ...] = ()


def has_left(facts: Facts, holder: str) -> bool:
    """Whether that harness or profile is no longer in the config, under any name."""
    applied, profile = facts.applied, profile_of(holder)
    if profile is not None:
        return profile not in applied.config.profiles
    is_being_renamed = any(was == holder and name not in facts.state.harnesses for name, was in applied.renamed.items())
    return holder not in applied.config.harnesses and not is_being_renamed


def is_free(facts: Facts, task: Task) -> bool:
    """Whether no agent is on it, or will come back to it."""
    is_abandoned = has_left(facts, task.holder) and facts.phase(task.holder) is Phase.DOWN
    return task.stage in NOT_BEGUN or (is_abandoned and not task.is_over)


def refuse_if_begun(facts: Facts, task: Task, *, unless_abandoned: bool = False) -> None:
    if task.is_over:
        raise Refusal(f"task {task.id} has ended already: its state is {task.state}")
    if task.stage in NOT_BEGUN or (unless_abandoned and is_free(facts, task)):
        return
    if unless_abandoned and has_left(facts, task.holder):
        raise Refusal(f"{task.holder} is still up with task {task.id}", hint="try again once it is down")
    raise Refusal(f"task {task.id} has begun", hint=f"`harnessgen tasks --cancel {task.id}` takes it back")


def _chosen(facts: Facts, ids: Sequence[int], *, unless_abandoned: bool = False) -> list[Task]:
    known = {task.id: task for task in facts.state.tasks}
    for id in ids:
        if id not in known:
            raise Refusal(f"task {id} has ended already")
        refuse_if_begun(facts, known[id], unless_abandoned=unless_abandoned)
    return [known[id] for id in dict.fromkeys(ids)]


def _others(state: State, tasks: Sequence[Task]) -> list[Task]:
    ids = {task.id for task in tasks}
    return [task for task in state.tasks if task.id not in ids]


def _in_place(state: State, tasks: Sequence[Task]) -> State:
    changed = {task.id: task for task in tasks}
    return replace(state, tasks=tuple(changed.get(task.id, task) for task in state.tasks))


def put_first(facts: Facts, ids: Sequence[int]) -> Arranged:
    """In the order given."""
    tasks = tuple(replace(task, first=True) for task in _chosen(facts, ids))
    return Arranged(replace(facts.state, tasks=(*tasks, *_others(facts.state, tasks))), tasks)


def edit(facts: Facts, id: int, text: str | None, check: str | None) -> Arranged:
    """None leaves that as it is."""
    (task,) = _chosen(facts, [id])
    task = replace(task, check=task.check if check is None else check)
    return Arranged(_in_place(facts.state, [task]), (replace(task, text=text or ""),))


def move(facts: Facts, ids: Sequence[int], queue: str) -> Arranged:
    """To the end of a queue, in the order given. One that has a branch keeps it."""
    chosen, profile, tasks = _chosen(facts, ids, unless_abandoned=True), profile_of(queue), []
    for task in chosen:
        if task.stage not in NOT_BEGUN:
            task = replace(task.queued_again(task.note), retries=task.retries)
        task = replace(task, assignee=queue if profile is None else "", profile=profile or "")
        tasks.append(replace(task, first=False, not_for=""))
    state = replace(facts.state, tasks=(*_others(facts.state, tasks), *tasks))
    return _let_go(Arranged(state, tuple(tasks)), chosen)


def cancel(facts: Facts, ids: Sequence[int], now: datetime) -> Arranged:
    chosen = _chosen(facts, ids, unless_abandoned=True)
    closed = (deliveries.with_span_closed(task, now) for task in chosen)
    tasks = tuple(task.moved(Move.CANCELLED, ended_at=now, asks=(), detail=TAKEN_BACK) for task in closed)
    return _let_go(Arranged(_in_place(facts.state, tasks), tasks, tuple(map(_ending_of, tasks))), chosen)


def _ending_of(task: Task) -> Notice:
    message, fields = f"Task {task.id} is {task.state}: {task.detail}.", {"HARNESS_TASK": str(task.id)}
    return Notice(
        "task-end", task.assignee or None, message, task.detail, fields=fields | {"HARNESS_OUTCOME": task.state}
    )


def _let_go(arranged: Arranged, before: Sequence[Task]) -> Arranged:
    """Keeps a harness that comes back to the config from going on with a task that is no longer its own."""
    records = arranged.state.harnesses
    running = (task.assignee for task in before if task.state == "running" and task.assignee in records)
    state = replace(arranged.state, harnesses=records | {name: turns.without_run(records[name]) for name in running})
    return replace(arranged, state=state, asks_to_close=tuple(id for task in before for id in task.asks))
