"""What becomes of a task once its unit has said what it changed, and how its check and its landing went."""

from ...base.values import replace
from ...model.tasks import MOST_FAILED_CHECKS, Flag, Move, Stage, Task
from ...model.work import Delivery, LastCheck, RequestResult
from ..case import Case
from ..turns.opening import checksum
from . import deliveries, outcomes, queue, stops

CANNOT_RUN = (126, 127)  # as a shell has it


def has_landed(result: RequestResult | None) -> bool:
    return result is not None and result.status == 0 and bool(result.findings.commits) and not result.findings.conflict


def take_in(case: Case, result: RequestResult) -> Case:
    before, found, case = case.tasks.in_hand, result.findings, queue.change(case, check=None)
    if before is None or before.stage is not Stage.CHECKING or result.status is None:
        return case
    task = _with_evidence(before, result)
    case = queue.put(case, task)
    if found.is_destroyed:  # the next task's start makes another, so the queue goes on
        return outcomes.fail(case, "its agent or its check has destroyed its checkout")
    if found.problem:
        case = stops.stop(case, task.queue, f"git could not commit or land task {task.id}")
        return outcomes.fail(case, f"it could not be committed or landed: {found.problem}")
    if found.conflict and task.conflicts:
        return outcomes.fail(case, f"it still conflicts with {task.landing} in {found.conflict}")
    if found.conflict:
        message = f"Task {task.id} conflicts with {task.landing}. The agent is asked to resolve that."
        delivery = deliveries.conflict(case, task, found.conflict)
        return _send_back(case, replace(task, conflicts=1), delivery, message, "a conflict")
    if result.status:
        return _after_failed_check(
            case, replace(task, failed_checks=task.failed_checks + 1), before.check_status, result
        )
    if task.is_all_denied and not (found.changed or task.said_done):  # an earlier turn may have done the work
        return outcomes.fail(case, "every tool call was denied")
    if not (found.changed or task.said_done):
        case = queue.change(case, anew=case.record.work.anew or bool(task.branch))
        return outcomes.end_in_hand(case, Move.CHANGED_NOTHING, "its agent changed nothing, and did not say `done`")
    task = task if found.check else replace(task, flags=(Flag.UNCHECKED, *task.flags))
    return outcomes.end_in_hand(_note_check(queue.put(case, task), task, passed=True), Move.PASSED, "")


def _with_evidence(task: Task, result: RequestResult) -> Task:
    found = result.findings
    commits = tuple({each.id: each for each in (*task.commits, *found.commits)}.values())
    task = replace(task, commits=commits, flags=(*found.flags, *(flag for flag in task.flags if flag is Flag.DENIED)))
    if found.check or result.status:
        return replace(task, checked_with=found.check, check_status=result.status, check_output=result.output)
    return task


def _after_failed_check(case: Case, task: Task, status_before: int | None, result: RequestResult) -> Case:
    status = result.status or 0
    if status in CANNOT_RUN and status_before in CANNOT_RUN:
        case = stops.note_broken_check(queue.put(case, task), task)
        return outcomes.fail(case, f"its check cannot run: it exits with status {status}")
    if task.failed_checks >= MOST_FAILED_CHECKS:
        detail = f"its check failed {task.failed_checks} times, the last time with status {status}"
        detail += f"; {_how_it_stood(case, task, result.findings.failed_before)}"
        return outcomes.fail(_note_check(queue.put(case, task), task, passed=False), detail)
    message = f"The check of task {task.id} failed with status {status}. The agent is sent its output."
    delivery = deliveries.failed_check(case, task, status, result.output)
    return _send_back(case, task, delivery, message, f"exit status {status}")


def _how_it_stood(case: Case, task: Task, failed_before: bool | None) -> str:
    last = case.record.work.last_check
    if failed_before is None and last and last.checksum == checksum(task.checked_with):
        failed_before = not last.passed
    if failed_before is None:
        return "it had not been run before this task"
    return "it already failed before this task" if failed_before else "it passed before this task"


def _note_check(case: Case, task: Task, *, passed: bool) -> Case:
    if task.branch or not task.checked_with:
        return case
    return queue.change(case, last_check=LastCheck(checksum=checksum(task.checked_with), passed=passed))


def _send_back(case: Case, task: Task, delivery: Delivery, message: str, reason: str) -> Case:
    case = queue.change(queue.put(case, task.moved(Move.SENT_BACK, said_done=False)), delivery=delivery)
    return case.tell("task-check", message, reason=reason, HARNESS_TASK=str(task.id))
