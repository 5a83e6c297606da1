"""Before every step: what has become of the delivery, the check and the task in hand."""

from datetime import timedelta

from ...base.values import replace
from ...model.facts import LONG_AGO
from ...model.phases import Phase
from ...model.tasks import NO_TASKS, Move, Stage
from ...model.turns import Ending
from ...model.work import Delivery, Subject, Topic, Work
from ..case import Case
from ..runs import firings
from ..spending import task_limits
from ..tasks import deliveries, dependencies, findings, one_shots, outcomes, queue, readiness, requests
from ..tasks.readiness import Idleness
from ..turns import turns
from . import idling, task_commands

# Codex looks at its queue every 10 seconds.
ARRIVES_WITHIN = timedelta(seconds=30)
NO_WORK = Work()


def review(case: Case) -> Case:
    facts = case.facts
    if case.agent is None and case.record.work == NO_WORK and case.tasks is NO_TASKS:
        return case  # hundreds of other programs may be in one tick
    if case.record.renamed_from and case.record.renamed_from in facts.state.harnesses:
        return case  # a copy: the record under its old name has the work
    case = idling.review(_note_arrival(_note_run(_fail_what_cannot_go_on(_forget_what_is_kept_elsewhere(case)))))
    if not case.harness.one_shot:
        case = _follow_request(_keep_to_its_limits(_follow_full_context(_follow_turn(case))))
        return dependencies.review(_ask_for_a_check(case))
    if one_shots.is_for_tasks(case) and firings.is_out_of_time(case):
        case = outcomes.fail(case, "its retries ran out of time")
    return one_shots.review(dependencies.review(_keep_to_its_limits(case)))


def _keep_to_its_limits(case: Case) -> Case:
    """A task whose turn is over costs no more, so its check is left to end."""
    is_checked = queue.is_at(case, Stage.CHECKING) or (case.harness.one_shot and requests.result_of(case))
    detail = "" if is_checked else task_limits.passed(case)
    return outcomes.fail(task_commands.cut_short(case, "failed", detail), detail) if detail else case


def _follow_full_context(case: Case) -> Case:
    last = case.record.last_turn
    if not (case.tasks.in_hand and last and last.ending is Ending.CONTEXT_FULL) or case.record.owes_resume:
        return case
    return queue.change(outcomes.fail(turns.forget(case), "its context is full"), anew=True)


def _forget_what_is_kept_elsewhere(case: Case) -> Case:
    work, questions = case.record.work, queue.from_agent(case).questions
    unheard = {id for id in questions if not questions[id].delivered} | {*queue.from_agent(case).dialogs}
    return queue.change(
        case,
        asks_to_close=tuple(id for id in work.asks_to_close if id in unheard),
        answers_told=tuple(id for id in work.answers_told if id in questions and not questions[id].delivered),
    )


def _fail_what_cannot_go_on(case: Case) -> Case:
    task, upcoming, delivery = case.tasks.in_hand, queue.next_task(case), case.record.work.delivery
    if upcoming and queue.text_of(case, upcoming) == "":
        case = outcomes.end(case, [upcoming], Move.FAILED, "its file is damaged")
    if task and task.branch and task.spans and not case.harness.worktree and case.record.launch is None:
        return outcomes.fail(turns.forget(case), "its harness no longer has a worktree")
    needs_its_text = delivery and delivery.topic is Topic.TASK and queue.is_at(case, Stage.SENDING)
    # 0.2.0 kept the check only in the file.
    lost_its_check = (
        task and task.stage is Stage.CHECKING and task.queued_at == LONG_AGO and not case.record.work.request
    )
    if lost_its_check or (task and needs_its_text and not queue.text_of(case, task)):
        return outcomes.fail(case, "its file is missing or damaged")
    return case


def _note_run(case: Case) -> Case:
    delivery, launch, last = case.record.work.delivery, case.record.launch, case.record.last_turn
    if delivery and queue.is_at(case, Stage.WORKING) and last and last.cut:
        case = queue.change(case, delivery=replace(delivery, cut=True))
    if case.phase is Phase.RUNNING and (repository := case.facts.repositories.get(case.name)):
        case = queue.change(case, landing=repository.landings[case.name])
    if launch:
        return queue.change(case, spoke_in=launch.at) if readiness.has_spoken(case) else case
    task = case.tasks.in_hand
    return requests.close(queue.put(case, deliveries.with_span_closed(task, case.now)) if task else case)


def _note_arrival(case: Case) -> Case:
    delivery, is_there = case.record.work.delivery, readiness.transcript_of(case).has_delivery
    return arrive(case, delivery) if delivery and delivery.sent_at and is_there else case


def arrive(case: Case, delivery: Delivery) -> Case:
    """Records its arrival. One for no task needs no more following: if its turn is cut, that is resumed as any is."""
    task, conversation = case.tasks.in_hand, case.record.conversation
    if queue.is_at(case, Stage.WORKING):
        return case
    case = queue.change(
        case,
        delivery=replace(delivery, request=0, session=None) if task else None,
        replacing=None,
        answers_told=tuple(dict.fromkeys((*case.record.work.answers_told, *delivery.asks))),
    )
    if task is None:
        told = f"It is told the answer to ask {', '.join(delivery.asks)}."
        return case.tell("answer-sent", told, reason="answer") if delivery.asks else case
    kind, words = ("task-resume", "goes on") if task.session else ("task-start", "has begun")
    if conversation:
        task = replace(task, session=conversation.session, workdir=conversation.workdir)
    case = queue.put(case, task.moved(Move.PROMPT_ARRIVED))
    return case.tell(kind, f"Task {task.id} {words}.", reason=delivery.topic.value, HARNESS_TASK=str(task.id))


def _follow_turn(case: Case) -> Case:
    task, delivery = case.tasks.in_hand, case.record.work.delivery
    if not (task and delivery and task.stage is Stage.WORKING and readiness.idleness_of(case) is Idleness.IDLE):
        return case
    end, here = readiness.transcript_of(case).end, case.record.conversation
    if readiness.has_a_turn_in_the_way(case) or end == "error" or (delivery.cut and not readiness.has_spoken(case)):
        return case
    left = here is not None and task.session not in (None, here.session)
    if left or end in ("interruption", "prompt"):  # and nobody went on with it
        return outcomes.cancel(case, "a person interrupted it in the terminal")
    return outcomes.after_turn(case, task, delivery)


def _ask_for_a_check(case: Case) -> Case:
    work = case.record.work
    subject = Subject.LEFTOVERS if work.left else Subject.TASK if queue.is_at(case, Stage.CHECKING) else None
    if subject is None or work.request or readiness.idleness_of(case) is not Idleness.IDLE:
        return case
    return requests.ask_to_check(case, subject)


def _follow_request(case: Case) -> Case:
    work, launch, report = case.record.work, case.record.launch, requests.result_of(case)
    if report and findings.has_landed(report) and queue.is_at(case, Stage.CHECKING):
        return findings.take_in(case, report)
    # A stop kills a check too, and that is no verdict on the task.
    if not work.request or launch is None or case.phase is not Phase.RUNNING or case.record.stopping:
        return case
    if work.check and work.check.subject is Subject.IDLING and queue.has_work(case):
        return queue.change(case, check=None)  # which ends it
    if report is None and case.name in case.facts.unreachable:
        return queue.change(case, replacing=launch.at)
    if work.check is None:
        sent_at = (work.delivery and work.delivery.sent_at) or case.now
        failed = (report and report.status) or abs(case.now - sent_at) >= ARRIVES_WITHIN
        return queue.change(case, replacing=launch.at) if failed else case
    if report is None or report.status is None:
        return case
    if work.check.subject is Subject.IDLING:
        return idling.after_check(case, report)
    if work.check.subject is Subject.LEFTOVERS:  # it has failed, and a launch says why or does better
        return queue.change(case, replacing=launch.at)
    return findings.take_in(case, report)
