"""Everything that can happen to a harness, as values. `rules.step` takes one at a time."""

from collections.abc import Mapping
from datetime import datetime, timedelta
from enum import Enum, auto
from typing import NamedTuple

from .readings import Usage
from .records import Conversation
from .turns import SessionStatus
from .work import TranscriptEnd


class Tick(NamedTuple):
    """Time has passed, or something may have changed."""


# An operator's commands. `may_loosen` is false for one that is run from inside a harness.


class Start(NamedTuple):
    length: timedelta | None = None  # of the lease
    may_loosen: bool = True
    over_budget: bool = False
    until: datetime | None = None  # in place of a length


class Restart(NamedTuple):
    fresh: bool = False  # in a new conversation
    may_loosen: bool = True


class Stop(NamedTuple):
    """`harnessgen stop`."""

    by: str = "operator"


class PutOnHold(NamedTuple):
    until: datetime
    may_loosen: bool = True


class Fire(NamedTuple):
    may_loosen: bool = True
    over_budget: bool = False
    event_id: str | None = None  # of an event that is replayed


class Enable(NamedTuple):
    by: str  # a profile or a project
    forgives: bool = False  # a failure


class CancelResume(NamedTuple):
    """`overnight cancel`."""


class EndPause(NamedTuple):
    with_prompt: bool


class EndWaiver(NamedTuple):
    """`overnight cancel --waiver`."""


class ResumeBraked(NamedTuple):
    """`brake off --resume`."""


class Send(NamedTuple):
    """A task has been saved, or queued again."""

    profile: str = ""  # to whose queue, if not to its own


class CancelTasks(NamedTuple):
    ids: tuple[int, ...]


# What systemd runs in a harness's units reports.


class Cause(Enum):
    """Who is behind a job."""

    OPERATOR = auto()
    CONTROLLER = auto()
    RESTART = auto()  # an operator's `restart`
    SYSTEMD = auto()  # an automatic restart, a logout or a shutdown


class PathChanged(NamedTuple):
    trigger: str


class Received(NamedTuple):
    """A webhook's event."""

    source: str
    event_id: str
    unresolved: str = ""  # a path that its templates need and the event lacks
    subject: str = ""  # equal for events about one issue, pull request or branch
    is_repeat: bool = False  # its webhook remembers that some harness took it


class StartCheck(NamedTuple):
    cause: Cause


class LaunchCheck(NamedTuple):
    """The launcher, which may have waited since the start check, asks whether to go on."""


class Launching(NamedTuple):
    """The launcher is about to become an agent."""

    at: datetime
    pid: int | None = None
    workdir: str = ""
    account: str | None = None
    locations: Mapping[str, str] = {}
    permission_mode: str | None = None  # if its arguments or settings name one
    chooses_session: bool = False  # the user's own args do
    conversation: Conversation | None = None  # the saved one, of which the next three speak
    status: SessionStatus = "missing"
    usage: Usage = Usage()
    transcript: TranscriptEnd = TranscriptEnd()
    handoff: str = ""  # the folder for its notes


class PutAway(NamedTuple):
    """The workdir is taken from a task that did not pass."""

    key: str
    has_left_changes: bool  # as only one with no worktree can


class StoodDown(NamedTuple):
    """The launcher found a hold, and ran nothing."""

    unresolved: str = ""  # or a path that a template needs, and that has no value


class Stopped(NamedTuple):
    cause: Cause


SIGNALLED = 128  # an exit's code is this and the signal's number


class Exit(NamedTuple):
    """A process that ended without being asked to."""

    code: int  # 128 + the number, for a signal
    clean: bool
    ran_for: timedelta
    problem: str = ""  # why the program was never reached
    timed_out: bool = False
    hook_failure: str = ""  # of pre_run or post_run
    by_its_user: bool = False  # someone was attached
    is_foreseen: bool = False  # a one-shot's agent has exited, and its unit asks whether to check the task

    def __str__(self) -> str:
        if self.timed_out:
            return "It ran past its timeout"
        if self.hook_failure:
            return f"Its run hook failed ({self.hook_failure})"
        return f"Could not start: {self.problem}" if self.problem else f"Exited with status {self.code}"


PauseCommand = CancelResume | EndPause | EndWaiver
Command = Start | Restart | Stop | PutOnHold | Fire | Enable | PauseCommand | ResumeBraked | Send | CancelTasks
FromUnit = PathChanged | Received | StartCheck | LaunchCheck | Launching | PutAway | StoodDown | Stopped | Exit
Input = Tick | Command | FromUnit
