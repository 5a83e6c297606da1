"""Whether a harness may be removed or renamed by a command."""

import shlex
from collections.abc import Sequence

from ...base.errors import Refusal
from ...base.names import check_name
from ...model.facts import Applied, Facts
from ...model.phases import Phase
from ...model.tasks import NOT_BEGUN, Task
from ..case import Case

MOST_IDS = 10


def refuse_while_closing(applied: Applied, name: str) -> None:
    """Until a rename is over, its tasks and its turn are those of the old name."""
    if name in applied.retired:
        hint = f"`harnessgen stop {shlex.quote(name)}` stops it at once"
        raise Refusal(f"{name} has left the config already, and is closing", hint=hint)
    if (was := applied.renamed.get(name)) in applied.retired:
        raise Refusal(f"{name} is still closing as {was}", hint="try again once that is down")


def tasks_that_need(facts: Facts, name: str, waiting: Sequence[Task]) -> list[Task]:
    """Its own, and those of any shared queue that no other agent draws on."""
    applied = facts.applied
    agents = (each for each in applied.config.harnesses.values() if each.name != name and each.adapter in facts.agents)
    shared = {queue for each in agents for queue in applied.queues_of(each)}
    own = applied.queues_of(harness) if (harness := applied.find(name)) else (name,)
    return [task for task in waiting if task.holder in own and task.holder not in shared]


def refuse_removal(case: Case, activity: str | None, tasks: Sequence[Task]) -> None:
    """Raises Refusal if work would be cut short or left behind."""
    name, runs, is_up = case.name, case.record.runs, case.phase is not Phase.DOWN
    cancel = f"`harnessgen remove {shlex.quote(name)} --cancel`"
    if tasks:
        free = [task for task in tasks if task.stage in NOT_BEGUN]
        move = f"move those that wait with `harnessgen tasks --move {ids_of(free)} --to NAME`, " if free else ""
        problem = f"{name} still has {'task' if len(tasks) == 1 else 'tasks'} {ids_of(tasks)} to do"
        raise Refusal(problem, hint=f"let it finish, {move}or give that up with {cancel}")
    reasons = {
        "is in a run": is_up and case.harness.is_job,
        "is in a turn": is_up and activity in ("working", "waiting"),
        "has a turn to finish": case.record.enabled and case.record.owes_resume,
        "has a run that waits": bool(runs.current or runs.queued or runs.waiting),
    }
    if reason := next((words for words, holds in reasons.items() if holds), None):
        raise Refusal(f"{name} {reason}", hint=f"let it finish, or give that up with {cancel}")


def refuse_rename(facts: Facts, old: str, new: str, waiting: Sequence[Task]) -> None:
    """Raises Refusal unless the reload will take it for a rename, and the new name brings nothing of its own."""
    applied = facts.applied
    check_name(new)
    if new == old:
        raise Refusal(f"{old} has that name already")
    if new in applied.config.harnesses:
        raise Refusal(f"there is a harness named {new} already", hint="choose another name")
    if new in applied.retired:
        raise Refusal(f"an earlier {new} is still closing", hint="try again once it is down")
    if left := [task for task in waiting if task.holder == new]:
        problem = f"an earlier {new} has left tasks, which {old} would begin"
        raise Refusal(problem, hint=f"move them, or run `harnessgen tasks --cancel {ids_of(left)}`")


def ids_of(tasks: Sequence[Task]) -> str:
    return " ".join(str(task.id) for task in tasks[:MOST_IDS]) + (" …" if tasks[MOST_IDS:] else "")
