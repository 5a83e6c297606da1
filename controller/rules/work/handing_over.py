"""A tick's part: one delivery at a time to a terminal agent that is up and idle, or a new process to take it."""

from datetime import datetime, timedelta

from ...model.phases import Phase
from ...model.tasks import Stage
from ...model.turns import Ending, Turn
from ...model.work import Topic
from ..case import Case
from ..tasks import deliveries, queue, readiness, requests
from ..tasks.readiness import Idleness
from ..turns import turns
from ..usage import activity
from . import idling, upgrades

STATUS_LAGS = timedelta(seconds=5)  # behind the transcript, while the agent's own Stop hooks run


def is_at_issue(case: Case) -> bool:
    """Whether a terminal agent may be sent anything when it is next idle."""
    if case.harness.one_shot or not turns.can_be_prompted(case):
        return False
    return queue.has_work(case) or case.record.work.left is not None or idling.is_wanted(case)


def hand_over(case: Case) -> Case:
    """Asks the unit to give an idle agent its next delivery, for a harness that nothing holds."""
    work, launch = case.record.work, case.record.launch
    if launch is None or work.request or work.replacing or not is_at_issue(case) or not readiness.may_be_sent(case):
        return case
    taken = deliveries.take_next(case)
    delivery, task = taken.record.work.delivery, taken.tasks.in_hand
    if delivery is None:
        return case if queue.has_work(case) or work.left else idling.look(case)
    if queue.is_at(taken, Stage.WORKING) or delivery.sent_to == launch.at:
        return case
    if delivery.topic is Topic.IDLE and work.anew:  # or it would go on with a failed task's picture, or its model
        return queue.change(turns.start_afresh(case), anew=False, replacing=launch.at)
    here = case.launch_facts.conversation if case.launch_facts else None
    session = here.session if here else None
    is_elsewhere = task and (task.session != session if task.session else task.new and here)
    has_another_model = launch.model != (task.model if task else "")
    if delivery.sent_at or is_elsewhere or has_another_model or upgrades.is_outdated(case):
        return queue.change(case, replacing=launch.at)  # a launch looks for it first, and can open any conversation
    taken = deliveries.send(taken, delivery, launch.at, readiness.transcript_of(case).at)
    taken = idling.count(taken, delivery.workdir) if delivery.topic is Topic.IDLE else taken
    return requests.ask_to_deliver(taken, session)


def make_way(case: Case) -> Case | None:
    """The case with its run stopped, if the work needs another run and may have it now."""
    record, launch = case.record, case.record.launch
    if case.phase is not Phase.RUNNING or launch is None or record.work.replacing != launch.at:
        return None
    if record.stopping:
        return case
    if not readiness.may_be_sent(case):
        return None
    if upgrades.is_outdated(case):
        return upgrades.stop(case)
    report = requests.result_of(case)
    why = f" It could not be handed over: {report.output}." if report and report.status else ""
    message = f"Restarting it, to give it its work.{why}"
    return case.change(stopping=Ending.CLOSE).tell("retry", message, reason="its work needs a new process")


def turn_ends_at(case: Case) -> datetime | None:
    """When to look again at a task whose turn seems to be over, so that no time is lost before the next."""
    transcript, turn = readiness.transcript_of(case), activity.turn_of(case)
    if case.harness.one_shot or not queue.is_at(case, Stage.WORKING) or transcript.end != "words" or not transcript.at:
        return None
    at = max(filter(None, (transcript.at, turn.last_active if isinstance(turn, Turn) else None))) + readiness.SETTLE
    return at if case.now < at <= case.now + readiness.SETTLE else None


def is_between_tasks(case: Case) -> bool:
    return queue.is_at(case, Stage.CHECKING) or turn_ends_at(case) is not None


def is_in_motion(case: Case) -> bool:
    if case.tasks.over or requests.is_delivering(case):
        return not case.record.work.replacing
    if case.phase is not Phase.RUNNING or not is_at_issue(case):
        return False
    transcript, idleness = readiness.transcript_of(case), readiness.idleness_of(case)
    ending = transcript.end == "words" and transcript.at is not None and abs(case.now - transcript.at) < STATUS_LAGS
    untaken = case.record.work.request > 0 and requests.result_of(case) is None and not case.record.work.replacing
    return idleness is Idleness.SETTLING or (idleness is Idleness.BUSY and ending) or untaken
