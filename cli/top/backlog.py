"""The tasks that `top` shows. They are read again only when they may have changed, as that takes git or many files."""

import time
from pathlib import Path

from ...controller.base.files import stamp
from ...controller.base.paths import Paths
from ...controller.model.facts import Facts
from ...controller.model.tasks import Task
from ...controller.store import catalog
from ...controller.views import reviewing, tasks
from ...controller.views.reviewing import Reviewed

READ_EVERY = 300  # seconds, for a change in git that leaves no trace in the files that are watched


class Backlog:
    def __init__(self, paths: Paths) -> None:
        self._paths = paths
        self._awaiting: tuple[object, list[Reviewed]] = (None, [])
        self._waiting: tuple[object, list[Task]] = (None, [])
        self._repositories: set[str] = set()

    def awaiting(self, facts: Facts) -> list[Reviewed]:
        # The reflog grows with each accept, and with each merge or reset by hand.
        reflogs = {each: stamp(Path(each, ".git/logs/HEAD")) for each in self._repositories}
        ended = stamp(catalog.ENDED_TASK.parent(self._paths)), [task for task in facts.state.tasks if task.is_over]
        version = reflogs, ended, facts.applied.at, time.monotonic() // READ_EVERY
        if version != self._awaiting[0]:
            self._awaiting = version, reviewing.awaiting(self._paths, facts)
            self._repositories |= {each.task.repository for each in self._awaiting[1] if each.task.branch}
        return self._awaiting[1]

    def waiting(self, facts: Facts) -> list[Task]:
        version = stamp(catalog.OPEN_TASK.parent(self._paths)), facts.state.tasks, facts.applied.at
        if version != self._waiting[0]:
            self._waiting = version, tasks.all_masked(tasks.all_open(self._paths, facts), facts)
        return self._waiting[1]
