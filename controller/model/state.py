"""All that state.json holds."""

from collections import defaultdict
from datetime import datetime
from functools import cached_property

from ..base.values import field, frozen
from .readings import Reading, is_misdated
from .records import Record
from .spending import WeeklyFigure
from .tasks import NO_TASKS, Assigned, QueueState, Task


@frozen(kw_only=True)
class Dismissal:
    """Readings of one window that no longer count, until it resets."""

    window: str
    through: datetime  # those observed up to here, or at no known time
    until: datetime
    waived: bool = False  # by the operator: no threshold counts either, only a new rejection


@frozen(kw_only=True)
class Misdated:
    """An answer that came before a rejection, and is dated after it. Once the clock is past both, nothing else says."""

    answer: datetime
    rejection: datetime


@frozen(kw_only=True)
class Account:
    readings: tuple[Reading, ...] = ()
    dismissals: tuple[Dismissal, ...] = ()
    week: tuple[WeeklyFigure, ...] = ()  # how the weekly figure rose, over the last eight days
    misdated: tuple[Misdated, ...] = ()

    def came_after(self, answer: datetime, rejection: datetime, now: datetime) -> bool:
        is_older = is_misdated(answer, rejection, now) or Misdated(answer=answer, rejection=rejection) in self.misdated
        return rejection < answer and not is_older


@frozen(kw_only=True)
class State:
    harnesses: dict[str, Record] = field(default_factory=dict)
    tasks: tuple[Task, ...] = ()  # in the order of the queue, until the history has them
    queues: dict[str, QueueState] = field(default_factory=dict)  # of those that have had trouble
    accounts: dict[str, Account] = field(default_factory=dict)  # by config folder
    profile: str | None = None
    boot: str = ""
    rebuilt: tuple[str, ...] = ()  # while rebuilding: the harnesses that a command or a hook has settled already
    rebuilding: bool = False  # the file was lost: what runs is taken as enabled, the rest as stopped

    def record(self, name: str) -> Record:
        """An empty one, for a harness that it has yet to see."""
        return self.harnesses.get(name) or Record()

    def tasks_of(self, holder: str) -> Assigned:
        return self._tasks_by_holder.get(holder, NO_TASKS)

    @cached_property
    def tasks_by_id(self) -> dict[int, Task]:
        return {task.id: task for task in self.tasks}

    def queue(self, name: str) -> QueueState:
        return self.queues.get(name) or QueueState()

    @cached_property
    def _tasks_by_holder(self) -> dict[str, Assigned]:
        found = defaultdict(list)
        for task in self.tasks:
            found[task.holder].append(task)
        return {name: Assigned.of(tasks) for name, tasks in found.items()}

    @cached_property
    def dollars_by_day(self) -> dict[str, dict[str, float]]:
        """The dollars of each day, by harness. A copy that a rename has made is left out."""
        found: dict[str, dict[str, float]] = {}
        for name, record in self.harnesses.items():
            for spending in () if record.renamed_from in self.harnesses else record.budgets.days:
                found.setdefault(spending.day, {})[name] = spending.dollars
        return found
