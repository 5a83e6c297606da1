"""How a task ends, or is put aside."""

from collections.abc import Sequence

from ...base.values import replace
from ...model.notices import Priority
from ...model.tasks import Move, Stage, Task
from ...model.work import Delivery, RequestResult
from ..case import Case
from . import deliveries, queue

MOST_RETRIES = 3  # after a failed check


def after_turn(case: Case, task: Task, delivery: Delivery) -> Case:
    said = case.launch_facts.transcript.last_words if case.launch_facts else ""
    task = replace(task, summary=said or task.summary)
    questions = queue.from_agent(case).questions
    asks = tuple(id for id, question in questions.items() if int(id) > delivery.last_ask and not question.delivered)
    case = deliveries.drop(case)
    if asks:
        return _block(case, task, asks)
    case = queue.put(case, task.moved(Move.TURN_ENDED))
    return case if task.check else _end_in_hand(case, Move.PASSED, "")


def _block(case: Case, task: Task, asks: tuple[str, ...]) -> Case:
    blocked = deliveries.with_span_closed(task.moved(Move.ASKED, asks=asks), case.now)
    questions = [queue.from_agent(case).questions[id] for id in asks]
    return queue.change(queue.put(case, blocked), check=None).tell(
        "task-blocked",
        f"Task {task.id} waits for the answer to ask {', '.join(asks)}.",
        reason="an open ask",
        notify=any(not each.news for each in questions) and not any(each.wakes for each in questions),
        HARNESS_TASK=str(task.id),
        HARNESS_ASK=asks[0],
    )


def after_check(case: Case, report: RequestResult) -> Case:
    task, case = case.tasks.in_hand, queue.change(case, check=None)
    if task is None or report.status is None:
        return case
    if report.status == 0:
        return _end_in_hand(case, Move.PASSED, "")
    task = replace(task, failed_checks=task.failed_checks + 1)
    if task.failed_checks > MOST_RETRIES:
        detail = f"its check failed {task.failed_checks} times, the last time with status {report.status}"
        return fail(queue.put(case, task), detail)
    delivery = deliveries.failed_check(case, task, report.status, report.output)
    return queue.change(queue.put(case, task.moved(Move.SENT_BACK)), delivery=delivery).tell(
        "task-check",
        f"The check of task {task.id} failed with status {report.status}. The agent is sent its output.",
        reason=f"exit status {report.status}",
        HARNESS_TASK=str(task.id),
    )


def fail(case: Case, detail: str) -> Case:
    """Fails the task in hand, if there is one."""
    return _end_in_hand(case, Move.FAILED, detail)


def cancel(case: Case, detail: str) -> Case:
    """Cancels the task in hand, if there is one."""
    return _end_in_hand(case, Move.CANCELLED, detail)


def _end_in_hand(case: Case, move: Move, detail: str) -> Case:
    task, delivery, said = case.tasks.in_hand, case.record.work.delivery, queue.from_agent(case)
    if task is None:
        return case
    if delivery:  # in mid-turn, so it has yet to be blocked on what it has asked
        unheard = (id for id, question in said.questions.items() if not question.delivered)
        raised = (id for id in (*unheard, *said.dialogs) if delivery.sent_at and int(id) > delivery.last_ask)
        task = replace(task, asks=(*raised, *(delivery.asks if task.stage is Stage.SENDING else ())))
    return end(queue.change(deliveries.drop(case), check=None), [task], move, detail)


def end(case: Case, tasks: Sequence[Task], move: Move, detail: str) -> Case:
    """Ends the tasks and closes their asks, as an answer to one would tell the agent to go on with them."""
    asks = (id for task in tasks for id in task.asks)
    case = queue.change(case, asks_to_close=tuple(dict.fromkeys((*case.record.work.asks_to_close, *asks))))
    closed, has_failed = (deliveries.with_span_closed(task, case.now) for task in tasks), move is Move.FAILED
    ended = [task.moved(move, ended_at=case.now, asks=(), detail=detail) for task in closed]
    for task in ended:
        case = case.tell(
            "task-end",
            f"Task {task.id} {'failed' if has_failed else f'is {task.state}'}" + (f": {detail}." if detail else "."),
            reason=detail or task.state,
            priority=Priority.ERROR if has_failed else Priority.NOTICE,
            notify=has_failed,
            HARNESS_TASK=str(task.id),
            HARNESS_OUTCOME=task.state,
        )
    return queue.put(case, *ended)
