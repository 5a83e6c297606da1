"""Refuses facts that cannot occur together. Each could be true alone, so such a set has parts of different ages."""

import expectations

from harnessgen.controller.agents.registry import AGENTS
from harnessgen.controller.model.phases import Phase
from harnessgen.controller.model.tasks import IN_HAND, Stage
from harnessgen.controller.model.turns import Turn
from harnessgen.controller.model.work import Topic

POSSIBLE = "a step decides on facts that can occur together"
NO_LAUNCH = "it has a run's facts, and no launch that could have made them"
NO_REQUEST = "its run reports on a request that was never made"


def check(facts, names):
    """Lists every fault at once."""
    found = [f"{name}: {fault}" for name in sorted(names) for fault in faults_of(facts, name)]
    if found:
        expectations.keep({POSSIBLE: False}, "; ".join(found))


def faults_of(facts, name):
    faults = _of_its_run(facts, name) | _of_its_tasks(facts, name)
    return [fault for fault, is_so in faults.items() if is_so]


def _of_its_run(facts, name):
    record, run, phase = facts.state.record(name), facts.launches.get(name), facts.phase(name)
    launch, delivery, harness = record.launch, record.work.delivery, facts.applied.find(name)
    is_up = phase is Phase.RUNNING
    return {
        NO_LAUNCH: run and not (launch and launch.at == run.launched_at),
        "its agent runs, and was never launched": is_up and harness.adapter in AGENTS and not launch,
        "it has a live turn, and its unit is not running": not is_up and isinstance(facts.turns.get(name), Turn),
        "its run is over, and its unit is running": is_up and run and run.left,
        "its transcript has a delivery that was never sent": run
        and run.transcript.has_delivery
        and not (delivery and delivery.sent_at),
        NO_REQUEST: run and run.report.result.number > record.work.requests,
    }


def _of_its_tasks(facts, name):
    work = facts.state.record(name).work
    stages = [task.stage for task in facts.state.tasks if task.assignee == name and task.stage in IN_HAND]
    delivery, is_for_a_task = work.delivery, work.delivery and work.delivery.topic in (Topic.TASK, Topic.CHECK)
    return {
        "it has two tasks in hand": len(stages) > 1,
        "it has a task's delivery, and no task in hand": is_for_a_task and not stages,
        "its task is being sent, and has no delivery": Stage.SENDING in stages and not delivery,
        "its task is in a turn, and was never sent": Stage.WORKING in stages and not (delivery and delivery.sent_at),
        "its task is in its check, and still has a delivery": Stage.CHECKING in stages and delivery,
        "it has a task's check, and no task in hand": work.check and work.check.subject == "task" and not stages,
    }
