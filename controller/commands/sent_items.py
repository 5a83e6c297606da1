"""Knowing the items of a backlog again, so that a file can be sent twice."""

import os
from contextlib import AbstractContextManager
from pathlib import Path
from typing import NamedTuple

from ..base.files import locked
from ..base.paths import Paths, checksum_of
from ..model.facts import Facts
from ..model.tasks import Task
from ..store import catalog, task_files
from ..views import reviewing
from ..views import tasks as view
from .backlog import Item


class Source(NamedTuple):
    """A backlog file. Both fields are empty for standard input."""

    name: str = ""  # for the agent, which must not be pointed at its owner's checkout
    checksum: str = ""

    def mark(self, item: Item) -> str:
        """The task's `item`."""
        return f"{item.checksum}-{self.checksum}"


def source_of(file: str | None) -> Source:
    if file is None or file == "-" or not Path(file).is_file() or file.startswith("/dev/"):
        return Source()
    path = Path(os.path.realpath(file))
    top = next((folder for folder in path.parents if os.path.lexists(folder / ".git")), None)
    within = str(path.relative_to(top) if top else path)
    return Source(os.fsencode(within if top else path.name).decode(errors="replace"), checksum_of(within))


def is_same(one: str, other: str) -> bool:
    """Whether two marks are of one item. What came through a pipe may have come from any file."""
    (words, _, file), (other_words, _, other_file) = one.partition("-"), other.partition("-")
    return words == other_words and (file == other_file or not file or not other_file)


def alone(paths: Paths) -> AbstractContextManager[None]:
    """Keeps any other `send --each` waiting."""
    paths.mend_runtime_folder()
    return locked(catalog.ITEMS_LOCK.path(paths), task_files.TIMEOUT)


def unfinished(paths: Paths, facts: Facts, queue: str) -> list[Task]:
    """The tasks from backlogs that are open or await review, in this queue or in another for the same workdir."""
    # In this order, one that ends meanwhile is seen.
    tasks = [*view.all_open(paths, facts), *(each.task for each in reviewing.awaiting(paths, facts))]
    here = _workdirs(facts, queue)
    return [task for task in tasks if task.item and (task.queue == queue or here & _workdirs(facts, task.queue))]


def _workdirs(facts: Facts, queue: str) -> set[str]:
    return {os.path.realpath(harness.workdir or Path.home()) for harness in view.takers_of(facts, queue)}
