"""When a silent machine has to be reported: the server holds a delayed message, which we keep putting off."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from enum import Enum, auto

from ..model.holds import HoldKind
from ..model.phases import Phase
from ..model.phone import Alarm
from .decision import Decision, Plan
from .tasks import queue
from .usage import activity

GOES_OFF_AFTER = timedelta(minutes=29)  # the server looks every 10 seconds
# A public server takes 250 messages a day, and these are 72 of them.
PUT_OFF_EVERY = timedelta(minutes=20)
# Work that comes and goes more often than this keeps its alarm through the gaps, or it would use up the rest.
MOST_CANCELLED, CANCELLED_WITHIN = 5, timedelta(hours=4)
# The work goes on by itself after these.
_PASSING = (HoldKind.USAGE, HoldKind.HANDOVER, HoldKind.RETRY)


class Move(Enum):
    SET = auto()
    CANCEL = auto()


def at_work(plan: Plan) -> list[str]:
    """The agents whose work a dead machine would cut or leave undone."""
    return [name for name, decision in plan.decisions.items() if _has_work(decision)]


def _has_work(decision: Decision) -> bool:
    case, is_up = decision.case, decision.case.phase is not Phase.DOWN
    if not (case.agent and case.is_wanted) or case.record.failed or case.facts.braked:
        return False
    if not is_up and any(hold.kind not in _PASSING for hold in decision.holds):
        return False
    is_alone_in_a_turn = activity.of(case) == "working" and case.name not in case.facts.attached
    is_running = case.run is not None or (is_up and (case.harness.one_shot or is_alone_in_a_turn))
    return bool(is_running or queue.has_work(case) or case.record.owes_resume)


def next_move(
    alarm: Alarm | None, now: datetime, *, idle_since: datetime | None, cancelled: Sequence[datetime]
) -> Move | None:
    """`idle_since` is None while there is work. `cancelled` has the times at which the alarm was."""
    if idle_since is not None:
        comes_and_goes = sum(abs(now - at) < CANCELLED_WITHIN for at in cancelled) >= MOST_CANCELLED
        if alarm is None:
            return None
        if not comes_and_goes or abs(now - idle_since) >= PUT_OFF_EVERY:
            return Move.CANCEL
    is_fresh = alarm and alarm.set_at and timedelta(0) <= now - alarm.set_at < PUT_OFF_EVERY
    return None if is_fresh else Move.SET


def has_gone_off(alarm: Alarm | None, now: datetime) -> bool:
    return bool(alarm and alarm.set_at and now - alarm.set_at > GOES_OFF_AFTER)
