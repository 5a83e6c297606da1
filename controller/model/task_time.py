"""How much of its `--timeout` a task has left."""

from datetime import datetime

from .tasks import Task


def seconds_left(task: Task, now: datetime) -> float | None:
    """None if it has no timeout. Only its spans count, and none of those for less than nothing."""
    if task.timeout is None:
        return None
    return task.timeout - sum(max(0, ((span.until or now) - span.since).total_seconds()) for span in task.spans)
