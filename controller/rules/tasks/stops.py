"""What stops a queue, so that one fault cannot use up every task in it."""

from ...base.values import replace
from ...model.tasks import QueueState, Task
from ..case import Case
from . import queue

MOST_FAILURES = 3


def stop(case: Case, name: str, why: str) -> Case:
    before = case.facts.state.queue(name)
    return queue.change_queue(case, name, replace(before, stopped=before.stopped or why))


def count(case: Case, task: Task, *, has_failed: bool) -> Case:
    before = case.facts.state.queue(task.queue)
    failures = before.failures + 1 if has_failed else 0
    case = queue.change_queue(case, task.queue, replace(before, failures=failures))
    why = f"{failures} tasks in a row failed, the last of them task {task.id}"
    return stop(case, task.queue, why) if failures >= MOST_FAILURES else case


def note_broken_check(case: Case, task: Task) -> Case:
    before = case.facts.state.queue(task.queue)
    broken = tuple(dict.fromkeys((*before.broken_checks, queue.check_of(case, task))))
    return queue.change_queue(case, task.queue, replace(before, broken_checks=broken))


def end(case: Case, *names: str) -> Case:
    """Its owner has seen to them."""
    for name in names:
        case = queue.change_queue(case, name, QueueState())
    return case


def first_stopped(case: Case) -> Task | None:
    """The first task that it would take, but for a stop."""
    if not case.facts.state.queues:
        return None
    return next((task for task in queue.waiting(case) if queue.why_stopped(case, task)), None)
