"""What is known of an account's usage, and what a launch reports: its readings and its permission requests."""

import re
from datetime import datetime, timedelta
from typing import Literal

from ..base.values import frozen
from .work import RequestResult

UUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"

FIVE_HOUR = "five_hour"
SEVEN_DAY = "seven_day"
UNKNOWN_WINDOW = "unknown"
WINDOW_NAMES = {FIVE_HOUR: "5-hour", SEVEN_DAY: "weekly"}
# After a folder, it makes an account apart from the subscription that is signed in there.
WITH_A_KEY = " (API key)"
DATED_AHEAD = timedelta(minutes=1)


@frozen(kw_only=True)
class PermissionRequest:
    """One that a hook of ours is waiting at. Its words have no env_file value in them."""

    id: str
    detail: str  # one line: the tool and its command
    text: str  # the same at length
    since: datetime
    pid: int  # the hook's
    start_ticks: int
    hides_dialog: bool = False  # the agent shows none, and so does not seem to wait, until the hook has gone
    saves_work: bool = False  # a wind-down lets such a call through
    is_whole: bool = False  # it is for a shell command, all of which is in `text`


@frozen(kw_only=True)
class Verdict:
    behavior: Literal["allow", "deny"]
    reason: str = ""  # the operator's, for the agent
    actor: str = "operator"


@frozen(kw_only=True)
class Reading:
    window: str
    percent: float  # past 100 on paid extra usage
    resets_at: datetime | None = None
    observed_at: datetime | None = None  # when this figure was first seen; None if its source does not say
    rejected: bool = False  # a request was refused at the limit
    lower_bound: bool = False  # from a cache that may lag
    model: str = ""  # set for one model's own allowance, which pauses only the harness that met it

    @property
    def is_paid(self) -> bool:
        """The limit is spent, and this request was not refused."""
        return self.percent >= 100 and not self.rejected


@frozen(kw_only=True)
class Failure:
    """A turn that ended in an error from the API, other than a usage limit.

    passing: a 5xx, an overload, the network, or a 429 that is no limit. signed-out: a 401, a 403 or a billing error.
    context-full: the conversation does not fit the model, which the next prompt may mend by compacting it.
    rejected: any other, which the same request would meet again.
    """

    kind: Literal["passing", "signed-out", "rejected", "context-full"]
    detail: str  # short, and in our own words where the agent's might hold a secret
    at: datetime


@frozen(kw_only=True)
class Usage:
    """What an account's files, or one conversation's, say."""

    readings: tuple[Reading, ...] = ()
    last_answer: datetime | None = None  # the model's newest real answer: no error, nothing synthetic
    failure: Failure | None = None  # of one conversation: how its newest turn ended, if no other has begun since


@frozen(kw_only=True)
class Report:
    """What a run has told us itself, through its hooks, its status line or its output."""

    readings: tuple[Reading, ...] = ()
    session: str | None = None
    permission_mode: str | None = None
    refusals: int = 0  # of tool calls, by the wind-down
    refusing_until: datetime | None = None  # the end of the stop warning that they belong to
    denials: tuple[str, ...] = ()  # the ids of a one-shot's tool calls that were denied, by anyone
    hooks_fired: bool = False
    hooks_disabled: bool = False  # by the user's own settings
    readings_blocked: str = ""  # what keeps its usage figures from us
    result: RequestResult = RequestResult()  # the latest
    prompts: tuple[PermissionRequest, ...] = ()  # for a permission; a hook that was killed leaves its own behind


@frozen(kw_only=True)
class StopWarning:
    """A threshold that is passed, or a stop that is near: all that the wind-down needs to know."""

    window: str = ""
    percent: float = 0
    cause: str = ""  # of a stop, in place of those two. It binds a supervised agent too, as the stop will
    paid: bool = False  # so does paid usage
    until: datetime  # the wind-down stands down then, whatever has become of the controller
    outlook: str  # one sentence on when the harness resumes


def is_session_id(value: str) -> bool:
    """Whether it is a UUID, or a prefix with letters and digits: an id goes into globs and onto command lines."""
    return re.fullmatch(rf"{UUID}|[a-z]{{3}}_[0-9A-Za-z]{{20,40}}", value) is not None


def is_misdated(answer: datetime, rejection: datetime, now: datetime) -> bool:
    """Whether the answer is dated ahead, by a clock that has since been set back, and so is the older of the two."""
    return rejection <= now + DATED_AHEAD < answer
