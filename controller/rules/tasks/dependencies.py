"""`--after`: a task is blocked for as long as one that it waits for will not land."""

from ...model.tasks import NOT_BEGUN, Move, Stage, Task
from ..case import Case
from . import queue


def review(case: Case) -> Case:
    queues, moved = queue.queues_of(case), dict[int, Task]()
    waiting = (task for task in case.facts.state.tasks if task.after and task.stage in NOT_BEGUN)
    for task in sorted((task for task in waiting if task.holder in queues), key=lambda task: task.id):
        outcomes = (
            (id, moved[id].why_it_will_not_land if id in moved else queue.outcome_of(case, id)) for id in task.after
        )
        detail = next((f"it comes after task {id}, which {why}" for id, why in outcomes if why), "")
        if detail != task.detail:
            freed = task.moved(Move.FREED, detail="") if task.stage is Stage.STRANDED else task
            moved[task.id] = freed.moved(Move.STRANDED, detail=detail) if detail else freed
    if not moved:
        return case
    if stranded := [task for task in moved.values() if task.detail]:
        first, others = stranded[0], f" So are {len(stranded) - 1} more." if len(stranded) > 1 else ""
        message = f"Task {first.id} is blocked: {first.detail}.{others}"
        case = case.tell("task-blocked", message, reason=first.detail, HARNESS_TASK=str(first.id))
    return queue.put(case, *moved.values())
