"""What is known of the turn that an agent is in."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

Activity = Literal["working", "idle", "waiting", "unknown"]


@dataclass(frozen=True, kw_only=True)
class Turn:
    """The state of a session that belongs to this run.

    working: in a turn, or a subagent is. idle: the turn is over. waiting: for a person.
    unknown: the records show no turn boundary.
    """

    activity: Activity
    last_event: datetime | None = None  # None: nothing has happened during this run
    background_shell: bool = False  # its end starts another turn, so an idle agent may not be done


@dataclass(frozen=True)
class Unattributed:
    """No session can be tied to this run."""

    reason: str
