"""A one-shot's tasks: one run each, in place of its own prompt."""

import shlex

from ...base.values import replace
from ...model.inputs import SIGNALLED, Exit
from ...model.phases import Phase
from ...model.readings import Failure
from ...model.tasks import Stage
from ..case import Case
from ..turns import turns
from . import findings, outcomes, queue, requests

SOURCE = "task"  # of a firing
MOST_CRASHES = 3


def is_for_tasks(case: Case) -> bool:
    """Whether its next run, or the one in flight, is for a task and not for its own prompt."""
    run = case.run
    return run is not None and run.source == SOURCE if case.harness.fired else case.record.work.for_tasks


def is_on_a_task(case: Case) -> bool:
    delivery, launch = case.record.work.delivery, case.record.launch
    return bool(case.harness.one_shot and delivery and launch and delivery.sent_to == launch.at)


def waits_for_a_task(case: Case) -> bool:
    """Whether it is up for its tasks, and none of those that are left can go on yet."""
    is_for_its_tasks = case.record.work.for_tasks and case.harness.is_plain_one_shot
    return is_for_its_tasks and _may_get_more(case) and not queue.has_work(case)


def _may_get_more(case: Case) -> bool:
    queues = queue.queues_of(case)
    return any(not task.is_over and (task.holder in queues or task.queue in queues) for task in case.facts.state.tasks)


def review(case: Case) -> Case:
    """Ends its runs for tasks when none is left: it must not run its own prompt instead."""
    if queue.is_at(case, Stage.CHECKING) and case.record.launch is None:
        case = outcomes.fail(case, "its harness became a one-shot before its check")
    record = case.record
    if record.launch or case.phase is Phase.RUNNING or not is_for_tasks(case) or queue.has_work(case):
        return case
    if record.runs.current:
        run = replace(record.runs.current, outcome="cancelled", detail="it has no task left")
        return case if record.runs.current.outcome else case.change_runs(current=run)
    if _may_get_more(case):
        return case
    case = queue.change(case, for_tasks=False)
    if case.harness.restart == "always" or not record.enabled:
        return case
    message = f"It has no task left, and stays down until `harnessgen start {shlex.quote(case.name)}`."
    return case.change(enabled=False, lease_until=None).tell("exit", message, reason="no task left")


def turn_to_tasks(case: Case) -> Case:
    return queue.change(case, for_tasks=True) if case.harness.is_plain_one_shot else case


def after_run(case: Case, exit: Exit, failure: Failure | None) -> Case:
    """A task's run has exited by itself, and has been judged."""
    task, delivery = case.tasks.in_hand, case.record.work.delivery
    if task is None or delivery is None:
        return case
    result, is_asked = requests.result_of(case), case.record.work.check is not None
    if result and findings.has_landed(result):  # whatever has gone wrong since
        return findings.take_in(outcomes.after_turn(turns.forget(case), task, delivery), result)
    if exit.timed_out or case.record.failed or (case.harness.fired and turns.is_wound_down(case)):
        case = turns.forget(case) if turns.is_wound_down(case) else case
        return outcomes.fail(case, case.record.problem or "it ran out of time")
    if case.record.owes_resume or turns.is_signed_out(case):
        return case
    if exit.code >= SIGNALLED and task.crashes < MOST_CRASHES:
        return queue.put(case, replace(task, crashes=task.crashes + 1))
    if exit.code or failure or exit.hook_failure:
        detail = failure.detail if failure else exit.hook_failure or f"exit status {exit.code}"
        return outcomes.fail(case, detail)
    case = outcomes.after_turn(case, task, delivery)
    if exit.is_foreseen or not is_asked:
        return case
    return findings.take_in(case, result if result and result.status is not None else requests.killed(0))
