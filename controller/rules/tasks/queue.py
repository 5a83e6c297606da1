"""What a harness has waiting, and what of it is next."""

from collections.abc import Iterator
from typing import Any

from ...base.values import replace
from ...model.facts import Facts
from ...model.tasks import QueueState, Stage, Task
from ...model.work import FromAgent, Topic
from ..case import Case


def take_in(facts: Facts) -> Facts:
    """Adds the tasks that were sent, and lets go of those that the history has.

    `send` saves only a file, so it needs no lock, and a lost state loses no task.
    """
    sent = {task.id: replace(task, text="") for files in facts.task_files.values() for task in files.sent}
    gone = {id for files in facts.task_files.values() for id in files.gone}
    if not (sent or gone):
        return facts
    kept = [task for task in facts.state.tasks if task.id not in gone or (task.id in sent and not task.is_over)]
    new = [sent[id] for id in sorted(sent.keys() - {task.id for task in kept})]
    first, last = ([task for task in new if task.first == is_first] for is_first in (True, False))
    return _with_tasks(facts, (*first, *kept, *last))


def put(case: Case, *tasks: Task) -> Case:
    """Saves changed tasks, each in its place in the queue."""
    changed, before = {task.id: task for task in tasks}, case.facts.state.tasks
    after = tuple(changed.get(task.id, task) for task in before)
    return case if after == before else replace(case, facts=_with_tasks(case.facts, after))


def put_first(case: Case, task: Task) -> Case:
    others = (each for each in case.facts.state.tasks if each.id != task.id)
    return replace(case, facts=_with_tasks(case.facts, (task, *others)))


def change_queue(case: Case, name: str, queue: QueueState) -> Case:
    state = case.facts.state
    if queue == state.queue(name):
        return case
    queues = {each: value for each, value in (state.queues | {name: queue}).items() if value != QueueState()}
    return replace(case, facts=replace(case.facts, state=replace(state, queues=queues)))


def _with_tasks(facts: Facts, tasks: tuple[Task, ...]) -> Facts:
    return replace(facts, state=replace(facts.state, tasks=tasks))


def change(case: Case, **changes: Any) -> Case:
    return case.change(work=replace(case.record.work, **changes))


def from_agent(case: Case) -> FromAgent:
    return case.facts.from_agents.get(case.name) or FromAgent()


def text_of(case: Case, task: Task) -> str | None:
    """Empty if its file is missing or damaged. None if it has only just become the next, and is yet to be read."""
    files = filter(None, map(case.facts.task_files.get, (case.name, task.queue)))
    return next((each.texts[task.id] for each in files if task.id in each.texts), None)


def check_of(case: Case, task: Task) -> str:
    return task.check or case.harness.check or ""


def queues_of(case: Case) -> tuple[str, ...]:
    return case.facts.applied.queues_of(case.harness)


def waiting(case: Case) -> Iterator[Task]:
    """The queued tasks that are for it, or for any agent of its profiles, in order."""
    state, queues = case.facts.state, queues_of(case)
    if any(state.tasks_of(each).queued for each in queues):
        yield from (task for task in state.tasks if task.stage is Stage.QUEUED and task.holder in queues)


def outcome_of(case: Case, id: int) -> str | None:
    """Of a task that another is to come after: empty if it has landed, or why it will not. None until either."""
    if task := case.facts.state.tasks_by_id.get(id):
        return task.why_it_will_not_land or ("" if task.is_over else None)
    return next((files.outcomes[id] for files in case.facts.task_files.values() if id in files.outcomes), None)


def why_stopped(case: Case, task: Task) -> str:
    """Why a queued task waits for its owner. Empty if it does not."""
    queue = case.facts.state.queue(task.queue)
    return queue.stopped or ("a check cannot run" if check_of(case, task) in queue.broken_checks else "")


def is_free(case: Case, task: Task) -> bool:
    """Whether all that it is to come after have landed."""
    return all(outcome_of(case, id) == "" for id in task.after)


def next_task(case: Case) -> Task | None:
    def may_begin(task: Task) -> bool:
        return is_free(case, task) and task.not_for != case.name and not why_stopped(case, task)

    return next(filter(may_begin, waiting(case)), None)


def is_at(case: Case, stage: Stage) -> bool:
    """Whether it has a task in hand at that stage."""
    return case.tasks.in_hand is not None and case.tasks.in_hand.stage is stage


def unblocked(case: Case) -> Task | None:
    """The first blocked task of whose asks none is open."""
    questions = from_agent(case).questions
    open_asks = {id for id, question in questions.items() if not question.news}
    return next((each for each in case.tasks.blocked if open_asks.isdisjoint(each.asks)), None)


def unheard_answers(case: Case) -> list[str]:
    """The ids of answered asks that belong to no blocked task. A one-shot hears them at its next run."""
    work = case.record.work
    if case.harness.one_shot or case.name not in case.facts.from_agents:
        return []
    spoken_for = {*work.answers_told, *work.asks_to_close, *(id for task in case.tasks.blocked for id in task.asks)}
    questions = from_agent(case).questions
    return [id for id, each in questions.items() if each.news and not each.delivered and id not in spoken_for]


def is_in_hand(case: Case) -> bool:
    """Whether it has a task or a delivery in hand. An idle prompt does not count, as anything else takes its place."""
    delivery = case.record.work.delivery
    return case.tasks.in_hand is not None or (delivery is not None and delivery.topic is not Topic.IDLE)


def has_work(case: Case) -> bool:
    return is_in_hand(case) or bool(next_task(case) or unblocked(case) or unheard_answers(case))
