"""A task as `--json` gives it."""

from collections.abc import Iterable
from datetime import tzinfo

from ..base.moments import rfc3339
from ..base.paths import Paths
from ..model.facts import Facts
from ..model.tasks import Task, title_of
from . import reviewing
from .reviewing import Reviewed, Verdict


def all_as_json(tasks: Iterable[Task], facts: Facts) -> list[dict[str, object]]:
    """The tasks with their commits and verdicts, and with their texts as they were sent."""
    tasks = list(tasks)
    found = reviewing.of(Paths.from_environment(), facts, tasks)
    return [
        reviewed_as_json(each, facts.zone) | {"text": task.text, "check": task.check or task.checked_with or None}
        for task, each in zip(tasks, found, strict=True)
    ]


def reviewed_as_json(reviewed: Reviewed, zone: tzinfo) -> dict[str, object]:
    made = None if reviewed.problem else [{"id": each.id, "subject": each.subject} for each in reviewed.commits]
    return as_json(reviewed.task, made, zone, reviewed.verdict)


def as_json(
    task: Task, made: list[dict[str, str]] | None, zone: tzinfo, verdict: Verdict | None = None
) -> dict[str, object]:
    return {
        "id": str(task.id),
        "harness": task.assignee or None,
        "title": title_of(task.text),
        "text": task.text,
        "state": task.state,
        "flags": [flag.value for flag in task.flags],
        "verdict": verdict,
        "after": [str(id) for id in task.after],
        "queued_at": rfc3339(task.queued_at, zone),
        "started_at": task.started_at and rfc3339(task.started_at, zone),
        "ended_at": task.ended_at and rfc3339(task.ended_at, zone),
        "summary": task.summary or None,
        "branch": task.branch or None,
        "commits": made,
        "check": task.check or task.checked_with or None,
        "check_output": task.check_output or None,
        "cost_usd": task.cost_usd,
        "detail": task.detail or None,
    }
