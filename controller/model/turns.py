"""What is known of the turn that an agent is in."""

from datetime import datetime
from enum import StrEnum
from typing import Literal, NamedTuple

from ..base.values import frozen
from .readings import Failure, PermissionRequest

Activity = Literal["working", "idle", "waiting", "unknown"]


@frozen(kw_only=True)
class Turn:
    """The state of a session that belongs to this run.

    working: in a turn, or a subagent is. idle: the turn is over. waiting: for a person.
    unknown: the records show no turn boundary.
    """

    activity: Activity
    last_active: datetime | None = None  # None: nothing has happened during this run
    background_shell: bool = False  # its end starts another turn, so an idle agent may not be done


@frozen()
class Unattributed:
    """No session can be tied to this run."""

    reason: str


PROCESS_GONE = Unattributed("its process has exited")

SessionStatus = Literal["free", "missing", "in-use", "unsupported"]  # the last: its version reopens none


class Waiting(NamedTuple):
    """An agent that waits for a person."""

    at_dialog: bool = False  # else at a prompt or a question
    detail: str = ""
    prompt: PermissionRequest | None = None  # if a hook of ours waits there too


class Ending(StrEnum):
    """What ended a run, and with it any turn that the agent was in. The values are stored."""

    STOP = "stop"  # an operator's, by either way in
    DEADLINE = "cap"  # of a close
    PERMISSION = "permission"  # a close, while it waited for a person
    CLOSE = "close"  # any other stop of ours: a close that does not wait, or `uninstall`
    CRASH = "crash"  # its own exit, a kill or a lost terminal
    SHUTDOWN = "shutdown"  # a logout or a reboot
    POWER_CUT = "power-cut"  # no stop hook ran
    RESTART = "restart"
    BRAKE = "brake"
    PAUSE = "pause"
    STALL = "stall"  # stall_action
    LOOP = "loop"  # it kept repeating a call that failed
    UPGRADE = "upgrade"  # an older version had started it
    WIND_DOWN = "wind-down"  # the agent ended it, as it was told to before a deadline or a timeout
    ALLOWANCE = "allowance"  # the pace, or a terminal agent's dollars
    SPENT = "spent"  # a one-shot's dollars, or a cap on its run
    # These end a turn and leave a terminal agent up.
    API_ERROR = "api-error"  # one that passes
    SIGNED_OUT = "signed-out"
    REFUSED = "refused"  # the same request would be refused again
    CONTEXT_FULL = "context-full"  # the conversation no longer fits the model
    LIMIT = "limit"  # the usage limit, where nothing pauses the agent


class NextStart(StrEnum):
    USUAL = "usual"  # as the config says
    REOPEN = "reopen"  # the same conversation and no prompt, whatever `resume` says
    RESUME = "resume"  # the same conversation, with the resume prompt
    FRESH = "fresh"  # a new conversation, whatever `resume` says


@frozen(kw_only=True)
class LastTurn:
    """How the last turn ended, for as long as that bears on a start."""

    ending: Ending
    next_start: NextStart
    cut: bool = True  # False: the agent was idle
    failure: Failure | None = None
    tries: int = 0  # in a row that failed for one cause, with no answer between them
    due: datetime | None = None  # of the resume, if it has to wait
    cancelled: bool = False  # it waits for the operator instead


@frozen(kw_only=True)
class Launch:
    """One process, from its launch until its end has been judged. Saved, since a power cut reports nothing."""

    at: datetime
    pid: int | None = None
    version: str = ""  # of the harnessgen that started it
    on_terminal: bool = False
    model: str = ""  # a task's own, which it was started with
    prompted: bool = False
    resumes: LastTurn | None = None  # the turn that it was told to go on with
    answer_before: datetime | None = None  # compared for equality, so that no two clocks need agree
    old_errors: tuple[datetime, ...] = ()  # when those were that its conversation held already
    last_entry: datetime | None = None  # when its conversation's newest was
    in_turn: bool = False  # as last seen
    idle_since: datetime | None = None
