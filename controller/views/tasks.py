"""Tasks as an operator is shown them: with their texts, from the state and from the history."""

import math
from collections.abc import Collection, Iterator, Sequence
from functools import reduce

from ..base.paths import Paths
from ..base.values import replace
from ..facts.masking import Mask, mask_for
from ..model.config import Harness
from ..model.facts import Facts
from ..model.state import State
from ..model.tasks import Stage, Task, profile_of, shared_queue
from ..rules.decision import Decision, Plan
from ..rules.holds import returns_at
from ..rules.tasks import queue
from ..rules.work import stuck_work
from ..store import catalog, task_files

_RANKS = {Stage.BLOCKED: 1, Stage.QUEUED: 2, Stage.STRANDED: 3}  # behind those that run
_MOST_LISTED = 8000  # characters of a text: far more than a line shows, so that no secret in that is cut in two


def takers_of(facts: Facts, queue: str) -> list[Harness]:
    """The harnesses that draw on a queue. None if its harness or profile has left the config."""
    config, profile = facts.applied.config, profile_of(queue)
    if profile is None:
        return [config.harnesses[queue]] if queue in config.harnesses else []
    names = config.profiles[profile].harnesses if profile in config.profiles else ()
    members = (config.harnesses[name] for name in dict.fromkeys(names) if name in config.harnesses)
    return [harness for harness in members if harness.adapter in facts.agents]


def spoken(holder: str) -> str:
    profile = profile_of(holder)
    return holder if profile is None else f"the profile {profile}"


def prospect(plan: Plan, sent: Task) -> str:
    """Completes "the task": when it begins, with the agent that gets to it first."""
    task = next((each for each in plan.state.tasks if each.id == sent.id), sent)
    if task.stage is Stage.STRANDED:
        return f"is blocked: {task.detail}"
    if not (takers := soonest_first(plan, task.holder)):
        return f"waits, as no agent takes the tasks of {spoken(task.holder)}"
    return f"begins {stuck_work.when_it_begins(takers[0].case, takers[0].holds, task.id)}"


def soonest_first(plan: Plan, queue: str) -> list[Decision]:
    """The agents that draw on a queue."""
    facts = next((each.case.facts for each in plan.decisions.values()), Facts())
    names = (harness.name for harness in takers_of(facts, queue) if queue in facts.applied.queues_of(harness))
    return sorted((plan.decisions[name] for name in names if name in plan.decisions), key=_wait_of)


def _wait_of(decision: Decision) -> tuple[bool, bool, float, int]:
    case, holds = decision.case, decision.holds
    back = returns_at(case, holds) if holds else case.now
    is_stopped = not case.record.enabled or bool(case.record.failed)
    ahead = len(case.tasks.queued) + bool(case.tasks.in_hand)
    return is_stopped, bool(stuck_work.obstacle(case, holds)), back.timestamp() if back else math.inf, ahead


def concerns(facts: Facts, task: Task, queues: Collection[str]) -> bool:
    """Whether it was sent to one of those queues, or a harness among them has it or may take it."""
    return task.queue in queues or any(name in queues for name in (task.holder, *_takers_names(facts, task)))


def _takers_names(facts: Facts, task: Task) -> list[str]:
    return [harness.name for harness in takers_of(facts, task.holder)]


def all_open(paths: Paths, facts: Facts) -> list[Task]:
    """The tasks of every holder that have yet to end, in the order in which they will run."""
    ids = (*(task.id for task in queue.take_in(facts).state.tasks), *task_files.owners(catalog.OPEN_TASK, paths))
    found = (find_any(paths, facts, id) for id in dict.fromkeys(ids))
    waiting = sorted((task for task in found if task and not task.is_over), key=lambda task: _RANKS.get(task.stage, 0))
    ordered, unplaced = list[Task](), {task.id for task in waiting}
    while waiting:
        ordered.append(next((task for task in waiting if unplaced.isdisjoint(task.after)), waiting[0]))
        unplaced.remove(ordered[-1].id)
        waiting = [task for task in waiting if task.id in unplaced]
    return ordered


def mask_of(facts: Facts, holder: str) -> Mask:
    """Hides the secrets of every harness that draws on a queue."""
    masks = [mask_for(harness) for harness in takers_of(facts, holder) or [Harness(name=holder)]]
    return lambda text: reduce(lambda so_far, mask: mask(so_far), masks, text)


def all_masked(tasks: Sequence[Task], facts: Facts) -> list[Task]:
    masks = {holder: mask_of(facts, holder) for holder in {task.holder for task in tasks}}
    return [masked_task(replace(task, text=task.text[:_MOST_LISTED]), masks[task.holder]) for task in tasks]


def open_tasks(paths: Paths, name: str, state: State) -> Iterator[Task]:
    """The tasks that have yet to end, in the order of the queue. It reads as it goes."""
    for task in state.tasks:
        if task.holder == name and not task.is_over and not task_files.has_ended(paths, name, task.id):
            yield task_files.with_text(paths, task)
    yield from task_files.unknown_to(state, paths, name)


def ended_tasks(paths: Paths, name: str, state: State) -> Iterator[Task]:
    """The tasks that are over, the last to end first. It reads as it goes."""
    unfiled = sorted(state.tasks_of(name).over, key=lambda task: (task.ended_at, task.id), reverse=True)
    ids = (*(task.id for task in unfiled), *task_files.ended_ids(paths, task_files.owner_key(name)))
    found = (find(paths, name, state, id) for id in dict.fromkeys(ids))
    return (task for task in found if task and task.is_over)


def masked_task(task: Task, mask: Mask) -> Task:
    return replace(
        task, text=mask(task.text), check=mask(task.check), summary=mask(task.summary), detail=mask(task.detail)
    )


def find_any(paths: Paths, facts: Facts, id: int) -> Task | None:
    """A task, whoever holds it."""
    applied, known = facts.applied, next((task for task in facts.state.tasks if task.id == id), None)
    names = [*applied.config.harnesses, *applied.retired, *map(shared_queue, applied.config.profiles)]
    # A task moves from open to ended, so in this order it is found in one of them.
    sent = task_files.read_any(catalog.OPEN_TASK, paths, id, names)
    ended = task_files.read_any(catalog.ENDED_TASK, paths, id, names)
    if ended and not (known and known.retries > ended.retries):
        return ended
    return replace(known, text=sent.text if sent else "") if known else sent


def find(paths: Paths, name: str, state: State, id: int) -> Task | None:
    if ended := task_files.read_ended(paths, name, id):
        return ended
    sent, known = task_files.read_sent(paths, name, id), next((task for task in state.tasks if task.id == id), None)
    if not sent.text and (ended := task_files.read_ended(paths, name, id)):
        return ended  # it was on its way to the history
    return replace(known, text=sent.text) if known else sent if sent.text else None
