"""What waits for the user now."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from ..base.paths import Paths
from ..base.text import gist
from ..model.facts import Facts
from ..model.records import Need
from ..model.tasks import Flag, Stage, Task, title_of
from ..rules.usage import pauses
from . import reviewing, tasks
from .doctor import rehearsed
from .doctor.examining import examine
from .doctor.finding import Finding
from .reviewing import Reviewed
from .status import pause_outlook
from .surveying import Survey

# Besides errors, the doctor's findings at which work stands still. The rest are advice.
_WAITING_ON_THE_USER = (
    *("ask-open", "ask-stale", "needs-input", "brake-on", "run-failed", "unit-masked", "watcher-stopped"),
    *("limit-pause-stale", "limit-resume-watcher-dead", "notify-failing", *rehearsed.IDS),
    *(kind.value for kind in Need),
)


class Needs(NamedTuple):
    now: list[Finding]
    advice: int  # the doctor's other warnings
    awaiting: int = 0  # tasks with no verdict
    unquoted: Mapping[Finding, str] = {}  # what a notification says of each task, as its detail may quote an agent


class TaskNeed(NamedTuple):
    finding: Finding
    unquoted: str


def find(paths: Paths, seen: Survey, waiting: Sequence[Task], *, only: str | None = None) -> Needs:
    """The doctor's urgent findings, the pauses with no end, and the tasks that need their owner.

    `waiting` are the masked tasks that have yet to end.
    """
    findings = [each for each in examine(paths, seen) if only in (None, each.harness or only)]
    urgent = [each for each in findings if each.severity == "error" or each.id in _WAITING_ON_THE_USER]
    endless = [each for each in _pauses_with_no_end(seen) if only in (None, each.harness)]
    advice = sum(each.severity == "warning" and each not in urgent for each in findings)
    awaiting = reviewing.awaiting(paths, seen.facts, only)
    own = dict(of_tasks(seen.facts, awaiting, waiting))
    return Needs([*urgent, *endless, *own], advice, len(awaiting), own)


def _pauses_with_no_end(seen: Survey) -> list[Finding]:
    return [
        Finding("limit-pause-active", "info", case.name, f"it is {pauses.reason(case)}", pause_outlook(case))
        for case in seen.cases
        if case.record.enabled and case.record.is_paused and pauses.resume_due(case) is None
    ]


def of_tasks(facts: Facts, awaiting: Sequence[Reviewed], waiting: Sequence[Task]) -> Iterator[TaskNeed]:
    """The tasks that did not end well and have no verdict, and those that will never begin by themselves."""
    yield from filter(None, map(_of_an_ended_task, awaiting))
    for task in waiting:
        if task.stage is Stage.STRANDED:
            hint = f"`harnessgen retry` that task, or run `harnessgen tasks --cancel {task.id}`"
            yield _need("task-blocked", task, "is blocked", task.detail, hint)
    for holder, count in Counter(task.holder for task in waiting).items():
        if not tasks.takers_of(facts, holder) and not facts.applied.find(holder):
            detail = f"{count:,} {'task waits' if count == 1 else 'tasks wait'} for {tasks.spoken(holder)}"
            detail += ", which has no agent in the config"
            hint = "`harnessgen tasks` lists them, and can move or cancel them"
            yield TaskNeed(Finding("tasks-left", "warning", None, detail, hint), detail)


def shared_queues(waiting: Sequence[Task]) -> dict[str, list[Task]]:
    """The tasks that no agent has taken, by profile."""
    profiles = dict.fromkeys(task.profile for task in waiting if not task.assignee)
    return {name: [task for task in waiting if task.profile == name and not task.assignee] for name in profiles}


def _of_an_ended_task(reviewed: Reviewed) -> TaskNeed | None:
    task, hint = reviewed.task, f"see `harnessgen review {reviewed.task.id}`"
    if task.stage is Stage.FAILED:
        return _need("task-failed", task, "failed", task.detail, hint)
    if task.stage is Stage.UNCHANGED:
        said = f'it said: "{gist(task.summary, 190)}"' if task.summary else ""
        return _need("task-unchanged", task, "is unchanged", said, hint)
    if task.stage is not Stage.DONE:
        return None
    if has_lost_its_place(reviewed):
        return _need("task-not-landed", task, "was done, but is not landed", "; ".join(reviewed.notes), hint)
    # With no check set, every task is unchecked.
    if set(task.flags) - {Flag.UNCHECKED}:
        return _need("task-flagged", task, f"is flagged {', '.join(task.flags)}", "", hint)
    return None


def has_lost_its_place(reviewed: Reviewed) -> bool:
    """Whether it landed, and its commits have since left the landing branch with no verdict."""
    return bool(reviewed.task.commits) and not (reviewed.is_landed or reviewed.verdict or reviewed.problem)


def _need(id: str, task: Task, what: str, why: str, hint: str) -> TaskNeed:
    unquoted = f'task {task.id} {what}: "{title_of(task.text)}"'
    detail = f"{unquoted} ({gist(why, 210)})" if why else unquoted
    return TaskNeed(Finding(id, "warning", task.assignee or None, detail, hint), unquoted)
