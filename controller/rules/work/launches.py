"""Work that goes to an agent as it starts: the next delivery, or the one that a run before was sent."""

from ...base.values import replace
from ...model.inputs import Launching
from ...model.records import Conversation
from ...model.tasks import Task
from ...model.turns import Ending, NextStart
from ...model.work import Delivery, Topic
from ..case import Case
from ..holds import holds_on
from ..tasks import deliveries, one_shots, queue, readiness, requests
from ..turns import opening, retries, turns
from ..turns.opening import Opening, Prompt
from . import following, idling


def next_up(case: Case) -> tuple[Task | None, Delivery | None]:
    """What this launch would be about."""
    taken = _with_work(case)
    return (taken.tasks.in_hand, taken.record.work.delivery) if taken else (None, None)


def _with_work(case: Case) -> Case | None:
    """None for a launch that takes no work."""
    if not turns.can_be_prompted(case) or (case.harness.one_shot and not one_shots.is_for_tasks(case)):
        return None
    in_the_way = not case.harness.one_shot and readiness.has_a_turn_in_the_way(case)
    return deliveries.follow_the_config(case if in_the_way or _may_begin_nothing(case) else deliveries.take_next(case))


def task_of(case: Case) -> Task | None:
    """The one in hand, unless the launch is for a one-shot's own prompt."""
    return case.tasks.in_hand if not case.harness.one_shot or one_shots.is_for_tasks(case) else None


def _may_begin_nothing(case: Case) -> bool:
    """Whether it is held or past a threshold, as when a restart launches it into a close."""
    return bool(holds_on(case) or readiness.past_threshold(case))


def conversation_for(case: Case) -> Conversation | None:
    """The one that the launcher is to tell the rules of."""
    task, delivery = next_up(case)
    if delivery and task and task.session:
        return Conversation(session=task.session, adapter=case.harness.adapter, workdir=task.workdir)
    return case.record.conversation


def has_nothing_to_do(case: Case, launching: Launching) -> bool:
    """Whether a one-shot that is started for its tasks can take none, and would run its own prompt instead."""
    if not (case.harness.one_shot and one_shots.is_for_tasks(case)):
        return False
    return (_may_begin_nothing(case) and not launching.transcript.has_delivery) or next_up(case)[1] is None


def choose(case: Case, launching: Launching) -> tuple[Case, Opening]:
    case, chosen = _choose(deliveries.follow_the_config(requests.close(deliveries.taken_back(case))), launching)
    task = task_of(case)
    return case, replace(chosen, model=task.model if task else "")


def _choose(case: Case, launching: Launching) -> tuple[Case, Opening]:
    usual, taken = opening.choose(case, launching), _with_work(case)
    if taken is None:
        return case, usual
    task, delivery = taken.tasks.in_hand, taken.record.work.delivery
    if delivery is None:
        return deliveries.open_span(case), usual
    fresh = case.record.last_turn is not None and case.record.last_turn.next_start is NextStart.FRESH
    session, why_new = (None, "") if fresh or launching.chooses_session else opening.reopenable(case, launching)
    if delivery.sent_at and launching.transcript.has_delivery and (session or launching.chooses_session):
        arrived = following.arrive(taken.change(conversation=launching.conversation), delivery)
        return _go_on(arrived, launching, session)

    if not (task and task.session):  # it has no conversation of its own yet
        anew = case.harness.one_shot or bool(task and task.new)
        session, why_new = (None, "") if anew else (usual.session, usual.why_new)
        if delivery.sent_at is None and not anew and usual.prompt is not None:
            return case, usual  # the first prompt, or the resume of another turn, comes first
    withheld = _waits_for_its_owner(taken) and readiness.has_a_turn_in_the_way(taken)
    if withheld or _may_begin_nothing(case):
        if fresh and task and task.session:  # or the new conversation's silence would pass for the end of its turn
            case = deliveries.start_over(case, task, delivery)
        return case, Opening(session=session)
    is_new = session is None and not launching.chooses_session
    text = deliveries.text_of(taken, delivery, in_new_conversation=is_new)
    taken = deliveries.send(taken, delivery, launching.at, None if is_new else launching.transcript.at)
    taken = idling.count(taken, delivery.workdir) if delivery.topic is Topic.IDLE and not delivery.sent_at else taken
    return _with_check(taken, Opening(session=session, prompt=Prompt.WORK, text=text, why_new=why_new))


def _go_on(case: Case, launching: Launching, session: str | None) -> tuple[Case, Opening]:
    """The conversation has the delivery, so at most its turn is resumed."""
    delivery, last = case.record.work.delivery, case.record.last_turn
    if delivery is None:
        return case, opening.choose(case, launching)
    case = deliveries.open_span(case)
    # No verdict, and yet it ends in a tool call: a task must not pass for done on that.
    unfinished = last.cut if last else launching.transcript.end == "work" and not delivery.cut
    if _waits_for_its_owner(case) or not (case.harness.one_shot or unfinished):
        return case, Opening(session=session)
    case = queue.change(case, delivery=replace(delivery, sent_to=launching.at, cut=False))
    text = opening.resume_prompt(case, last.ending if last else Ending.CRASH, launching.handoff)
    return _with_check(case, Opening(session=session, prompt=Prompt.RESUME, text=text))


def _waits_for_its_owner(case: Case) -> bool:
    """After the brake, a lost sign-in, or resumes that came to nothing. A one-shot that starts has been let go on."""
    last = case.record.last_turn
    if last is None or not last.cut or case.record.owes_resume or case.harness.one_shot:
        return False
    return last.ending in (Ending.BRAKE, Ending.SIGNED_OUT) or retries.is_given_up(last)


def _with_check(case: Case, chosen: Opening) -> tuple[Case, Opening]:
    """Asks for a one-shot's task to be checked beforehand, as its unit ends with its agent."""
    if case.harness.one_shot and case.tasks.in_hand:
        return requests.ask_to_check(case), replace(chosen, check=True)
    return case, chosen
