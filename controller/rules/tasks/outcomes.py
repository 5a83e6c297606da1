"""How a task ends, or is put aside."""

from collections.abc import Sequence

from ...base.values import replace
from ...model.notices import Priority
from ...model.tasks import Flag, Move, Stage, Task
from ...model.work import Delivery, Done, Left
from ..case import Case
from . import deliveries, queue, readiness, stops

GAVE_UP = "its agent gave up"
_WORDS = {Move.FAILED: "failed", Move.CHANGED_NOTHING: "is unchanged"}  # of the ends that need the owner


def hear(case: Case, task: Task, done: Done) -> Case:
    """Takes in its agent's `harnessgen done`. The last word counts."""
    gave_up = (done.summary or "it gave no reason") if done.failed else ""
    return queue.put(
        case, replace(task, said_done=not done.failed, gave_up=gave_up, summary=done.summary or task.summary)
    )


def after_turn(case: Case, task: Task, delivery: Delivery) -> Case:
    transcript, questions = readiness.transcript_of(case), queue.from_agent(case).questions
    flags = tuple(dict.fromkeys((*task.flags, Flag.DENIED))) if transcript.denied else task.flags
    task = replace(task, summary=transcript.last_words or task.summary, flags=flags)
    if task.gave_up:
        return fail(queue.put(case, task), f"{GAVE_UP}: {task.gave_up}")
    asks = tuple(id for id, question in questions.items() if int(id) > delivery.last_ask and not question.delivered)
    if asks:
        return _block(case, task, asks)
    is_all_denied = 0 < transcript.calls <= transcript.denied
    return queue.put(deliveries.drop(case), task.moved(Move.TURN_ENDED, is_all_denied=is_all_denied))


def _block(case: Case, task: Task, asks: tuple[str, ...]) -> Case:
    blocked = deliveries.with_span_closed(task.moved(Move.ASKED, asks=asks, said_done=False), case.now)
    questions = [queue.from_agent(case).questions[id] for id in asks]
    return leave(queue.put(case, blocked), task).tell(
        "task-blocked",
        f"Task {task.id} waits for the answer to ask {', '.join(asks)}.",
        reason="an open ask",
        notify=any(not each.news for each in questions) and not any(each.wakes for each in questions),
        HARNESS_TASK=str(task.id),
        HARNESS_ASK=asks[0],
    )


def leave(case: Case, task: Task, *, has_failed: bool = False) -> Case:
    """For a task that is out of hand and has not passed: nothing more begins until its leftovers are put away."""
    case = queue.change(deliveries.drop(case), check=None)
    if not task.spans:
        return case
    left = Left(task=task.id, key=task.key, stops=task.queue if has_failed and not task.branch else "")
    return queue.change(case, left=left, anew=case.record.work.anew or bool(task.branch))


def after_putting_away(case: Case, key: str, *, has_left_changes: bool) -> Case:
    left = case.record.work.left
    if left is None or left.key != key:
        return case
    why = f"task {left.task} failed, and its changes are still in the workdir"
    case = stops.stop(case, left.stops, why) if left.stops and has_left_changes else case
    return queue.change(case, left=None, check=None)


def fail(case: Case, detail: str) -> Case:
    """Fails the task in hand, if there is one."""
    return end_in_hand(case, Move.FAILED, detail)


def cancel(case: Case, detail: str) -> Case:
    """Cancels the task in hand, if there is one."""
    return end_in_hand(case, Move.CANCELLED, detail)


def end_in_hand(case: Case, move: Move, detail: str) -> Case:
    task, delivery, said = case.tasks.in_hand, case.record.work.delivery, queue.from_agent(case)
    if task is None:
        return case
    if delivery:  # in mid-turn, so it has yet to be blocked on what it has asked
        unheard = (id for id, question in said.questions.items() if not question.delivered)
        raised = (id for id in (*unheard, *said.dialogs) if delivery.sent_at and int(id) > delivery.last_ask)
        task = replace(task, asks=(*raised, *(delivery.asks if task.stage is Stage.SENDING else ())))
    if move in (Move.PASSED, Move.FAILED):
        case = stops.count(case, task, has_failed=move is Move.FAILED)
    if move not in (Move.PASSED, Move.CHANGED_NOTHING):  # after those two, the unit has put all away
        case = leave(case, task, has_failed=move is Move.FAILED)
    return end(queue.change(case, check=None), [task], move, detail)


def end(case: Case, tasks: Sequence[Task], move: Move, detail: str) -> Case:
    """Ends the tasks and closes their asks, as an answer to one would tell the agent to go on with them."""
    asks = (id for task in tasks for id in task.asks)
    case = queue.change(case, asks_to_close=tuple(dict.fromkeys((*case.record.work.asks_to_close, *asks))))
    closed = (deliveries.with_span_closed(task, case.now) for task in tasks)
    ended = [task.moved(move, ended_at=case.now, asks=(), detail=detail) for task in closed]
    for task in ended:
        what = f"Task {task.id} {_WORDS.get(move, f'is {task.state}')}"
        flags = f" ({', '.join(task.flags)})" if task.flags and move is Move.PASSED else ""
        case = case.tell(
            "task-end",
            f"{what}{flags}" + (f": {detail.removesuffix('.')}." if detail else "."),
            reason=detail or task.state,
            priority={Move.FAILED: Priority.ERROR, Move.CHANGED_NOTHING: Priority.WARNING}.get(move, Priority.NOTICE),
            notify=move in _WORDS,
            unquoted=f"{what}: {GAVE_UP}." if detail.startswith(GAVE_UP) else "",
            HARNESS_TASK=str(task.id),
            HARNESS_OUTCOME=task.state,
        )
    return queue.put(case, *ended)
