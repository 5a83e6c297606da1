"""Tasks as an operator is shown them: each order, with what has become of it."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import tzinfo

from ..base.moments import rfc3339
from ..base.paths import Paths
from ..model.tasks import Progress, Task
from ..model.work import Work
from ..store import catalog, task_files


def open_tasks(paths: Paths, name: str, work: Work) -> Iterator[Task]:
    """Those that have yet to end, oldest first. It reads as it goes."""
    owner, known = task_files.owner_key(name), {each.id: each for each in work.taken}
    for id in task_files.ids_by_owner(catalog.OPEN_TASK, paths).get(owner, ()):
        progress = known.get(id, Progress(id=id))
        if progress.ended_at is None and not task_files.has_ended(paths, owner, id):
            yield Task(order=replace(task_files.read_order(paths, owner, id), harness=name), progress=progress)


def ended_tasks(paths: Paths, name: str, work: Work) -> Iterator[Task]:
    """Those that are over, from the highest id down. It reads as it goes."""
    owner, unfiled = task_files.owner_key(name), {each.id: each for each in work.ended}
    for id in sorted({*task_files.ids_by_owner(catalog.ENDED_TASK, paths).get(owner, ()), *unfiled}, reverse=True):
        order = task_files.read_order(paths, owner, id) if id in unfiled else None  # first, as it may be on its way
        task = task_files.read_ended(paths, owner, id) or (order and Task(order=order, progress=unfiled[id]))
        if task:
            yield replace(task, order=replace(task.order, harness=name))


def as_json(task: Task, commits: list[dict[str, str]], zone: tzinfo) -> dict[str, object]:
    order, progress = task.order, task.progress
    return {
        "id": str(order.id),
        "harness": order.harness,
        "text": order.text,
        "state": progress.state.value,
        "queued_at": rfc3339(order.queued_at, zone),
        "started_at": progress.started_at and rfc3339(progress.started_at, zone),
        "ended_at": progress.ended_at and rfc3339(progress.ended_at, zone),
        "summary": progress.summary or None,
        "commits": commits,
        "check": order.check or None,
        "detail": progress.detail or None,
    }
