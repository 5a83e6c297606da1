"""What an operator's commands do to the work."""

from collections.abc import Collection

from ...base.errors import Refusal
from ...base.values import replace
from ...model.phases import Phase
from ...model.tasks import Move, shared_queue
from ..case import Case
from ..runs import firings
from ..tasks import deliveries, one_shots, outcomes, queue, readiness, stops
from ..tasks.readiness import Idleness
from ..turns import turns
from . import idling


def refuse_if_it_takes_none(case: Case) -> None:
    if case.agent is None:
        raise Refusal(f"{case.name} is no agent, so it takes no task")
    if not turns.can_be_prompted(case):
        hint = "give it a `prompt`, which makes it a one-shot"
        raise Refusal(f"{case.name} takes no task: on a terminal, {case.agent.program} takes no prompt", hint=hint)
    if case.harness.fired and not case.harness.one_shot:
        raise Refusal(f"{case.name} takes no task: it has no prompt")


def started(case: Case) -> Case:
    """Before it is enabled. A one-shot that is started with tasks waiting is started for those."""
    was_down = not case.record.enabled or case.record.failed
    has_tasks = queue.has_work(case) or any(queue.waiting(case))
    return idling.wake(one_shots.turn_to_tasks(case) if was_down and has_tasks else case)


def sent(case: Case, profile: str) -> Case:
    return idling.wake(stops.end(case, shared_queue(profile) if profile else case.name))


def restarted(case: Case) -> Case:
    """Even into a fresh conversation, it does not go on with what a person interrupted."""
    if readiness.idleness_of(case) is Idleness.INTERRUPTED:
        case = outcomes.cancel(case, "a person interrupted it in the terminal")
    return idling.wake(case)


def taken_over(case: Case) -> Case:
    """A pause is ended with no prompt, so the turn that it cut is the operator's."""
    delivery = case.record.work.delivery
    if not (delivery and delivery.sent_at and case.record.owes_resume and case.record.is_paused):
        return case
    return outcomes.cancel(case, "the operator ended its pause with no prompt")


def stopped(case: Case, by: str) -> Case:
    case = outcomes.cancel(case, f"stopped by {by}")
    return queue.change(deliveries.drop(case), check=None, for_tasks=False)


def fail_next(case: Case, detail: str) -> Case:
    """Fails the task that a run could not be set up for."""
    return outcomes.fail(deliveries.take_next(case), detail)


def cancel(case: Case, ids: Collection[int]) -> Case:
    tasks, detail = case.tasks, "taken back by the operator"
    waiting = [each for each in (*tasks.blocked, *tasks.queued, *tasks.stranded) if each.id in ids]
    case = outcomes.end(case, waiting, Move.CANCELLED, detail)
    if tasks.in_hand is None or tasks.in_hand.id not in ids:
        return case
    return outcomes.cancel(cut_short(case, "cancelled", detail), detail)


def cut_short(case: Case, outcome: str, detail: str) -> Case:
    """Keeps its turn from going on or being resumed. Only a stop ends a turn."""
    launch, run = case.record.launch, case.run
    if case.harness.fired:
        if run is None or not one_shots.is_for_tasks(case):
            return case
        if run.started_at is None:
            return firings.finish(turns.cancel(case), outcome, detail=detail)
        return turns.cancel(case).change_runs(current=replace(run, outcome=outcome, detail=detail))
    if launch is None or case.phase is Phase.DOWN:
        return turns.forget(case)
    if readiness.idleness_of(case) is Idleness.IDLE and not case.record.work.request:
        return turns.forget(case)
    return queue.change(turns.cancel(case), replacing=launch.at)
