"""Why work that is waiting does not go on."""

import shlex
from datetime import timedelta
from itertools import takewhile
from typing import NamedTuple

from ...model.holds import Hold, HoldKind
from ...model.phases import Phase
from ...model.records import Need
from ...model.tasks import NOT_BEGUN, Stage
from ...model.turns import PROCESS_GONE, Turn
from ..case import Case
from ..holds import reasons, returns_at
from ..tasks import queue, readiness, stops
from ..tasks.readiness import Idleness
from ..turns import turns
from ..usage import activity
from . import handing_over, idling

START_UP = timedelta(minutes=2)


class StuckWork(NamedTuple):
    """Work that only its owner can set going again."""

    need: Need
    detail: str
    way_out: str


def of(case: Case) -> StuckWork | None:
    record, launch, delivery, task = case.record, case.record.launch, case.record.work.delivery, case.tasks.in_hand
    if record.enabled and (stopped := stops.first_stopped(case)):
        way_out = (
            f"see `harnessgen review`; `harnessgen start {shlex.quote(case.name)}`, `retry` or `send` lets it go on"
        )
        detail = f"{queue.why_stopped(case, stopped)}, so task {stopped.id} waits"
        return StuckWork(Need.QUEUE_STOPPED, detail, way_out)
    if record.work.idling.stalled and record.enabled:
        return StuckWork(Need.STALLED, record.work.idling.stalled, idling.way_out(case))
    if launch and launch.on_terminal and case.harness.one_shot and not record.stopping and queue.has_work(case):
        detail = "the config has made it a one-shot since it started, so its work waits"
        return StuckWork(Need.STALLED, detail, f"`harnessgen restart {shlex.quote(case.name)}` applies that")
    if case.phase is not Phase.RUNNING or launch is None or not handing_over.is_at_issue(case):
        return None
    name, idleness, turn = shlex.quote(case.name), readiness.idleness_of(case), activity.turn_of(case)
    go_on = f"send it any prompt in `harnessgen attach {name}`"
    if idleness is Idleness.INTERRUPTED and not record.owes_resume:  # a wind-down may end a turn as Esc does
        dropped = f", which cancels task {task.id}" if task else ""
        way_out = f"{go_on}, or run `harnessgen restart {name}`{dropped}"
        return StuckWork(Need.TURN_CUT, "its turn was interrupted in its terminal", way_out)
    if idleness is Idleness.IDLE and task and task.stage is Stage.WORKING and not record.owes_resume:
        way_out = f"{go_on}, or run `harnessgen tasks --cancel {task.id}`"
        return StuckWork(Need.TURN_CUT, f"the turn of task {task.id} was cut", way_out)
    if abs(case.now - launch.at) < START_UP or turn == PROCESS_GONE or record.stopping:
        return None
    again = f"`harnessgen restart {name}` tries again"
    if not isinstance(turn, Turn) or turn.activity == "unknown":
        return StuckWork(Need.STALLED, "harnessgen cannot see its turns, so its work waits", again)
    if turn.activity == "idle" and launch.prompted and not readiness.has_spoken(case):
        return StuckWork(Need.STALLED, "the prompt that it was started with never reached its conversation", again)
    lost = delivery and delivery.sent_to == launch.at and not (queue.is_at(case, Stage.WORKING) or record.work.request)
    if lost and idleness is Idleness.IDLE:
        return StuckWork(Need.STALLED, "what it was sent is not in its conversation", again)
    return None


def when_it_begins(case: Case, holds: tuple[Hold, ...], id: int) -> str:
    """Completes "the task begins"."""
    running, task = case.tasks.in_hand, case.facts.state.tasks_by_id.get(id)
    if task is None or task.stage not in NOT_BEGUN:
        return "now"
    if task.stage is Stage.STRANDED:
        return f"only once you have seen to what blocks it: {task.detail}"
    if awaited := [str(each) for each in task.after if queue.outcome_of(case, each) is None]:
        return f"when task {' and task '.join(awaited)} {'have' if len(awaited) > 1 else 'has'} landed"
    before = takewhile(lambda each: each.id != id, queue.waiting(case))
    ahead = sum(queue.is_free(case, each) for each in before) + bool(running)
    others = f"after {ahead} other task{'s' if ahead > 1 else ''}"
    if reason := obstacle(case, holds):
        return f"{others}, which go{'' if ahead > 1 else 'es'} on {reason}" if ahead else reason
    return others if ahead else _when_free(case)


def when_it_hears(case: Case, holds: tuple[Hold, ...], ask: str) -> str:
    """Completes "the agent is told". Empty if the answer wakes nobody."""
    delivery, running = case.record.work.delivery, case.tasks.in_hand
    if delivery and ask in delivery.asks and delivery.sent_at:
        return "now"
    task = next((each for each in case.tasks.blocked if ask in each.asks), None)
    if task is None and (case.harness.one_shot or not turns.can_be_prompted(case)):
        return ""
    if task and any(not question.news for id, question in queue.from_agent(case).questions.items() if id in task.asks):
        return f"when the other asks of task {task.id} are answered too"
    return obstacle(case, holds) or (f"after task {running.id}" if running else _when_free(case))


def _when_free(case: Case) -> str:
    if case.harness.one_shot:
        return "now" if case.phase is Phase.DOWN else "after this run"
    return "after this turn" if activity.of(case) in ("working", "waiting") else "now"


def obstacle(case: Case, holds: tuple[Hold, ...]) -> str:
    """Completes "its work goes on". Empty if only other work is in the way."""
    name, record = shlex.quote(case.name), case.record
    if not record.enabled or record.failed:
        return f"after `harnessgen start {name}`, as {case.name} {'has failed' if record.failed else 'is stopped'}"
    if holds:
        back = returns_at(case, holds)
        is_only_hours = all(hold.kind is HoldKind.HOURS for hold in holds)
        run_now = f"`harnessgen start {name} --for 1h` runs it now" if is_only_hours else holds[0].way_out
        return f"{case.say_return(back) if back else 'later'}, as {case.name} is {reasons(holds)}; {run_now}"
    if record.attention and (record.attention.kind is not Need.STALLED or not record.work.idling.stalled):
        return f"once you have seen to {case.name}; `harnessgen why {name}` says what it needs"
    if reading := readiness.past_threshold(case):
        return f"after the reset, as {reading}"
    if readiness.typing_ends(case):
        return "when nobody has typed in its terminal for a minute"
    return ""
