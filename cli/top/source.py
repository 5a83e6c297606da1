"""All that the screen reads from the machine, and does to it."""

import subprocess
from datetime import datetime, tzinfo
from typing import NamedTuple

from ...controller.base import machine
from ...controller.base.errors import Refusal
from ...controller.base.paths import Paths
from ...controller.base.values import field, frozen
from ...controller.facts import screens
from ...controller.model.asks import Ask
from ...controller.model.facts import Facts
from ...controller.model.records import Need as NeedKind
from ...controller.model.tasks import Task
from ...controller.rules.life import attention
from ...controller.store import asks_file
from ...controller.store.installation import own_executable
from ...controller.systemd.journal import LAST_SCREEN
from ...controller.views import digest, history, needs, tasks
from ...controller.views.reviewing import Reviewed
from ...controller.views.rows import Row
from ...controller.views.status import status_of
from ...controller.views.surveying import survey
from ...controller.views.timeline import Line
from ..showing import troubles
from .backlog import Backlog

JOURNAL_LINES = 60
SCREEN_LINES = 100


@frozen(kw_only=True)
class Snapshot:
    now: datetime
    zone: tzinfo
    rows: dict[str, Row]
    asks: list[Ask]  # the open ones
    lines: list[Line]
    troubles: list[str]
    awaiting: list[Reviewed] = field(default_factory=list)  # a verdict
    waiting: list[Task] = field(default_factory=list)  # those yet to end, masked

    @property
    def braked(self) -> bool:
        return any(row.case.facts.braked for row in self.rows.values())


class Inside(NamedTuple):
    """What is read only of the selected harness. It is masked."""

    name: str = ""
    screen: str = ""


class Result(NamedTuple):
    succeeded: bool
    output: str


class Need(NamedTuple):
    harness: str
    label: str  # after the harness's name
    text: str
    style: str = "bold yellow"
    ask: Ask | None = None
    is_for_review: bool = False


class Source:
    """Reads the machine. It acts by running the executable, so a key does exactly what the command does."""

    def __init__(self, paths: Paths) -> None:
        self._paths, self._executable = paths, own_executable()
        self._backlog = Backlog(paths)

    def look(self) -> Snapshot:
        seen = survey(self._paths)
        if seen.gathered.unreadable:
            raise seen.gathered.unreadable
        found, asks, lines = troubles(self._paths, seen), [], []
        try:
            asks = asks_file.read(self._paths).book.open
        except Refusal as refusal:
            found.append(refusal.problem)
        try:
            lines = [line for line in history.latest(JOURNAL_LINES) if line.kind != LAST_SCREEN]
        except Refusal as refusal:
            found.append(refusal.problem)
        facts = seen.facts
        return Snapshot(
            now=machine.now(),
            zone=facts.zone,
            rows=seen.rows,
            asks=asks,
            lines=lines,
            troubles=found,
            awaiting=self._backlog.awaiting(facts),
            waiting=self._backlog.waiting(facts),
        )

    def look_inside(self, row: Row) -> Inside:
        return Inside(row.case.name, screens.capture(self._paths, row.case.name, SCREEN_LINES))

    def run(self, *words: str, on_terminal: bool = False, text: str = "") -> Result:
        try:
            done = subprocess.run(
                [self._executable, *words],
                input=None if on_terminal else text,
                stdout=None if on_terminal else subprocess.PIPE,
                stderr=subprocess.PIPE,
                start_new_session=not on_terminal,  # closing our terminal must not cut a stop short
                encoding="utf-8",
                errors="replace",
            )
        except (OSError, ValueError) as error:
            return Result(False, f"cannot run {self._executable}: {error}")
        return Result(done.returncode == 0, ((done.stdout or "") + done.stderr).strip())


def needs_of(snapshot: Snapshot) -> list[Need]:
    """What waits for the user, with whatever blocks work first."""
    found = []
    for name, row in snapshot.rows.items():
        case, status = row.case, status_of(row.decision)
        if case.record.attention:
            is_stopped = case.record.attention.kind is NeedKind.QUEUE_STOPPED
            found.append(Need(name, "", attention.describe(case, case.record.attention), is_for_review=is_stopped))
        elif status.state == "failed":
            found.append(Need(name, "", f"it has failed: {status.why}", "bold red"))
    for ask in sorted(snapshot.asks, key=lambda ask: not ask.wakes):
        kind = " (blocking)" if ask.blocking else " (dialog)" if ask.dialog else ""
        found.append(
            Need(ask.harness, f", ask {ask.id}{kind}", ask.question, "bold yellow" if ask.wakes else "bold", ask)
        )
    facts = next((row.case.facts for row in snapshot.rows.values()), Facts())
    of_tasks = (each.finding for each in needs.of_tasks(facts, snapshot.awaiting, snapshot.waiting))
    return found + [
        Need(each.harness or "harnessgen", "", each.detail, "bold", is_for_review=each.id != "tasks-left")
        for each in of_tasks
    ]


def queue_of(snapshot: Snapshot, name: str) -> list[tuple[str, Task]]:
    """The tasks that a harness has or may take, and then those of its own that await review; each with its state."""
    if name not in snapshot.rows:
        return []
    facts = snapshot.rows[name].case.facts
    holders = {task.holder for task in snapshot.waiting}
    own = {name, *(each for each in holders if any(taker.name == name for taker in tasks.takers_of(facts, each)))}
    waiting = [(task.state, task) for task in snapshot.waiting if task.holder in own]
    return waiting + [(digest.outcome(each), each.task) for each in snapshot.awaiting if each.task.assignee == name]
