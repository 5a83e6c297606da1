"""In a shared queue, a task whose agent is held for long goes to another."""

from datetime import datetime, timedelta

from ...base.values import replace
from ...model.holds import HoldKind
from ...model.phases import Phase
from ...model.tasks import Move, Task
from ..case import Case
from ..holds import all_holds, reasons, returns_at
from ..tasks import outcomes, queue, readiness
from ..turns import turns
from . import task_commands

HELD_FOR = timedelta(hours=1)


def review(case: Case) -> Case:
    """Only in a tick, as it takes the facts of other harnesses."""
    for each in queue.waiting(case):
        if each.not_for == case.name and not _may_another_run(case, each):
            case = queue.put(case, replace(each, not_for=""))
    task, at = case.tasks.in_hand, due(case)
    if task is None or at is None or case.now < at or not _may_another_run(case, task):
        return case
    why, by = reasons(all_holds(case)) or "down", case.name if task.spans else ""
    case = outcomes.leave(task_commands.cut_short(case, "cancelled", "its task went to another agent"), task)
    handed_on = task.moved(Move.HANDED_ON, assignee="", session=None, handed_on_by=by, not_for=by, said_done=False)
    return queue.put_first(case, handed_on).tell(
        "task-handed-on",
        f"Task {task.id} goes to another agent of {task.profile}, with its work so far: {case.name} is {why}.",
        reason=why,
        HARNESS_TASK=str(task.id),
    )


def due(case: Case) -> datetime | None:
    """When its task may be handed on: at once, if the hold is known to last over an hour more."""
    task = case.tasks.in_hand
    if task is None or not task.profile or task.handed_on_by or case.phase is not Phase.DOWN or case.record.launch:
        return None
    if _may_run(case):
        return None
    back, since = returns_at(case, all_holds(case)), task.spans[-1].until if task.spans else None
    return since + HELD_FOR if since and not (back and back - case.now > HELD_FOR) else case.now


def _may_another_run(case: Case, task: Task) -> bool:
    applied, state = case.facts.applied, case.facts.state
    others = (each for each in applied.config.harnesses.values() if each.name != case.name)
    cases = (Case(each, state.record(each.name), case.facts, case.now) for each in others)
    return any(task.queue in queue.queues_of(each) and _may_run(each) for each in cases)


def _may_run(case: Case) -> bool:
    record = case.record
    if not record.enabled or record.failed or record.problem or not turns.can_be_prompted(case):
        return False
    is_held = any(hold.kind is not HoldKind.ANSWER for hold in all_holds(case)) or readiness.past_threshold(case)
    return not (is_held or turns.is_signed_out(case) or case.name in case.facts.masked)
