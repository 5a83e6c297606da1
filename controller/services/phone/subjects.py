"""Finding what a notification is about, and whether that has been settled since."""

from datetime import timedelta
from functools import cached_property

from ...base.paths import Paths
from ...model.asks import Ask, Book
from ...model.phone import Kind, Subject
from ...model.readings import PermissionRequest
from ...model.records import Need
from ...model.state import State
from ...model.tasks import Task
from ...store import asks_file, brake, catalog, reports, task_files
from ...store.spool import Notification
from ...store.state_file import StateFile

_KINDS = {
    **dict.fromkeys(("ask", "task-blocked"), Kind.ASK),
    "needs-input": Kind.PROMPT,
    "task-end": Kind.TASK,
    "stalled": Kind.STALL,
    **dict.fromkeys(("stall-restart", "limit-near", "over-budget", "run-capped", "week-short"), Kind.SPENDING),
}

Found = Ask | PermissionRequest | Task | None


class Subjects:
    """One look at our files. Each method may raise Refusal."""

    def __init__(self, paths: Paths) -> None:
        self._paths = paths

    @cached_property
    def _state(self) -> State:
        return StateFile(self._paths).read().state

    @cached_property
    def _asks(self) -> Book:
        return asks_file.read(self._paths).book

    def of(self, notification: Notification) -> tuple[Subject | None, Found]:
        kind, names = _KINDS.get(notification.event), notification.harnesses
        made_by = notification.at + timedelta(seconds=1)  # its time has no fraction
        if kind is None or not names:
            return None, None
        if kind is Kind.ASK:
            ask = self._asks.find(notification.ask)
            version = ask.version if ask and ask.asked_at < made_by else ""
            return Subject(kind=kind, harnesses=names, id=notification.ask, version=version), ask
        if kind is Kind.TASK:
            task = self._task(notification.task)
            version = _version_of(task) if task and task.ended_at and task.ended_at < made_by else ""
            return Subject(kind=kind, harnesses=names, id=str(notification.task), version=version), task
        if kind is not Kind.PROMPT:
            return Subject(kind=kind, harnesses=names, id=str(notification.task or "")), None
        waiting = reports.read(self._paths, names[0]).prompts if notification.prompt else ()
        request = next((each for each in waiting if each.id == notification.prompt), None)
        return Subject(kind=kind, harnesses=names, id=notification.prompt), request

    def is_settled(self, subject: Subject) -> bool:
        """Whether it no longer waits for its owner."""
        if subject.kind in (Kind.STALL, Kind.SPENDING):
            is_enabled = any(self._state.record(name).enabled for name in subject.harnesses)
            if not is_enabled or brake.is_on(self._paths):
                return True
        return bool(self.why_over(subject))

    def why_over(self, subject: Subject) -> str:
        """Why a tap would now settle something else, or settle it twice. Empty if it would not."""
        match subject.kind:
            case Kind.ASK:
                ask = self._asks.find(subject.id)
                if ask is None or ask.version != subject.version:
                    return f"ask {subject.id} has changed since"
                return f"ask {ask.id} is {ask.status} already" if ask.ruling else ""
            case Kind.TASK:
                task = self._task(int(subject.id))
                if task is None or _version_of(task) != subject.version:
                    return f"task {subject.id} has been retried since"
                has_verdict = task.rejected_at or task.is_let_pass or task.settled
                return f"task {task.id} has had your verdict" if has_verdict else ""
            case Kind.TEST:
                return ""
        need = self._state.record(subject.harnesses[0]).attention
        if subject.kind is Kind.PROMPT:
            stands = need and need.kind in (Need.DIALOG, Need.PERMISSION) and subject.id in ("", need.prompt)
            return "" if stands else "that prompt is over"
        if subject.kind is Kind.STALL and not (need and need.kind is Need.STALLED):
            return "the stall is over"
        in_hand = self._state.tasks_of(subject.harnesses[0]).in_hand
        return (
            f"it has left task {subject.id}" if subject.id and not (in_hand and str(in_hand.id) == subject.id) else ""
        )

    def _task(self, id: int) -> Task | None:
        """Its last try. One that has just ended is in the state before the history has it."""
        filed = (task_files.read_any(file, self._paths, id) for file in (catalog.ENDED_TASK, catalog.OPEN_TASK))
        held = self._state.tasks_by_id.get(id)  # read first, as it leaves the state last
        return max(filter(None, (*filed, held)), key=lambda task: (task.retries, task.is_over), default=None)


def _version_of(task: Task) -> str:
    return f"{task.key}.{task.retries}"
