"""What an agent is sent next, and in which words."""

from collections.abc import Sequence
from datetime import datetime

from ...base.values import replace
from ...model.tasks import TASK_BRANCHES, Move, Span, Stage, Task
from ...model.work import COMMAND_PREFIXES, Delivery, Topic, first_words_of
from ..case import Case
from . import queue

MOST_SPANS = 50
MOST_SHOWN = 500  # characters of a check
MOST_NEWS = 6000  # bytes: with the longest task before it, a delivery must still fit one argument
_LOST = "You were cut short, and the conversation was lost. Check what is done before you go on."
_QUITS = ("exit", "quit", ":q", ":q!", ":wq", ":wq!")  # an agent takes these for commands too


def take_next(case: Case) -> Case:
    """Makes the next delivery. An answer goes before a new task, since its task is the older."""
    if queue.is_in_hand(case) or case.record.work.left:
        return case
    if task := queue.unblocked(case):
        return queue.change(queue.put(case, task.moved(Move.ANSWERED, asks=())), delivery=_answer(case, task.asks))
    if asks := queue.unheard_answers(case):
        return queue.change(case, delivery=_answer(case, asks[:1]))
    if (task := queue.next_task(case)) and (text := queue.text_of(case, task)):
        delivery = replace(new(case, Topic.TASK, text), text=_of_earlier_tries(task))
        taken = task.moved(Move.TAKEN, assignee=case.name, new=task.new or case.record.work.anew)
        return queue.change(queue.put(case, _placed(case, taken)), delivery=delivery, anew=False)
    return case


def _of_earlier_tries(task: Task) -> str:
    if not (task.retries or task.spans):
        return ""
    who = "Another agent began this task" if task.spans else "This task was tried before, and is sent again"
    told = f"{who}. Any work that was done on it is in your workdir. Check what is there before you go on."
    return f"{told}\n\nThe user adds: {task.note}" if task.note else told


def _placed(case: Case, task: Task) -> Task:
    """With the branches that it works and lands on, as the config has them now."""
    if (repository := case.facts.repositories.get(case.name)) is None:
        return replace(task, repository="", landing="", branch="")
    landing = repository.landings.get(task.queue) or task.landing or repository.landings[case.name]
    return replace(task, repository=repository.top, landing=landing, branch=task.branch or TASK_BRANCHES + task.key)


def follow_the_config(case: Case) -> Case:
    """At a launch. A task that has begun neither gains a branch nor loses one, as its work would be left behind."""
    task = case.tasks.in_hand
    is_movable = task and (not task.spans or (task.branch and case.name in case.facts.repositories))
    return queue.put(case, _placed(case, task)) if task and is_movable else case


def drop(case: Case) -> Case:
    work = case.record.work
    may_lie_in_its_queue = work.delivery is not None and work.delivery.session is not None
    return queue.change(case, delivery=None, withdrawn=work.delivery if may_lie_in_its_queue else work.withdrawn)


def taken_back(case: Case) -> Case:
    """A launcher empties the agent's own queue of all that we put there."""
    delivery = case.record.work.delivery
    return queue.change(case, delivery=delivery and replace(delivery, session=None), withdrawn=None)


def new(case: Case, topic: Topic, text: str) -> Delivery:
    return Delivery(topic=topic, text=text, first_words=first_words_of(text), last_ask=queue.from_agent(case).last_ask)


def _answer(case: Case, asks: Sequence[str]) -> Delivery:
    questions = queue.from_agent(case).questions
    news = "\n\n".join(questions[id].news for id in asks if id in questions)
    news = news or "Your question through harnessgen was lost. Ask it again if you still need the answer."
    if len(news.encode()) > MOST_NEWS:
        news = f"Your asks {', '.join(asks)} through harnessgen are answered. `harnessgen asks --all` has the answers."
    return replace(new(case, Topic.ANSWER, f"{news}\n\nGo on with the work that waited for this."), asks=tuple(asks))


def conflict(case: Case, task: Task, files: str) -> Delivery:
    text = (
        f"Other work has landed on {task.landing}, and yours conflicts with it in {files}. The two are merged in your "
        "workdir, with conflict markers. Edit those files so that both changes stand and no marker is left. "
        "A file with no markers, such as a binary one, has one side only; yours is in the commit HEAD^. "
        "You need not commit."
    )
    return new(case, Topic.CHECK, text)


def failed_check(case: Case, task: Task, status: int, output: str) -> Delivery:
    text = (
        f"The check of your task failed with exit status {status}. Mend the cause; the check then runs again.\n\n"
        f"$ {(queue.check_of(case, task) or 'git commit')[:MOST_SHOWN]}\n{output}"
    )
    return new(case, Topic.CHECK, text)


def text_of(case: Case, delivery: Delivery, *, in_new_conversation: bool = False) -> str:
    task = case.tasks.in_hand
    parts = [queue.text_of(case, task)] if task and (delivery.topic is Topic.TASK or in_new_conversation) else []
    if queue.is_at(case, Stage.WORKING):
        parts.insert(0, _LOST)
    text = "\n\n".join(filter(None, (*parts, delivery.text)))
    bare = text.replace("\ufeff", "").strip()  # to JavaScript, that is white space
    return f"Your task:\n{text}" if bare.startswith(COMMAND_PREFIXES) or bare.lower() in _QUITS else text


def send(case: Case, delivery: Delivery, launch: datetime | None, after: datetime | None) -> Case:
    """Records it as sent: from here on it may have reached the agent."""
    if (task := case.tasks.in_hand) and task.stage is Stage.WORKING:
        case = queue.put(case, task.moved(Move.CONVERSATION_LOST))
    sent = replace(delivery, sent_at=case.now, sent_to=launch, after=after, cut=False)
    return open_span(queue.change(case, delivery=sent))


def start_over(case: Case, task: Task, delivery: Delivery) -> Case:
    """Takes the task out of its conversation, so that it is sent whole to the next."""
    if task.stage is Stage.WORKING:
        task = task.moved(Move.CONVERSATION_LOST)
    text = "\n\n".join(filter(None, (delivery.text, _LOST)))
    unsent = replace(delivery, topic=Topic.TASK, text=text, sent_at=None, sent_to=None, after=None, cut=False)
    return queue.change(queue.put(case, replace(task, session=None)), delivery=unsent)


def open_span(case: Case) -> Case:
    task = case.tasks.in_hand
    if task is None or (task.spans and task.spans[-1].until is None):
        return case
    spans = (*task.spans[:1], *task.spans[1:][-MOST_SPANS:], Span(since=case.now))
    return queue.put(case, replace(task, spans=spans))


def with_span_closed(task: Task, now: datetime) -> Task:
    if not task.spans or task.spans[-1].until:
        return task
    return replace(task, spans=(*task.spans[:-1], replace(task.spans[-1], until=max(now, task.spans[-1].since))))
