"""The owner's phone, and what its buttons stand for. These classes are the format of the files in phone/."""

from datetime import datetime
from enum import StrEnum

from ..base.values import frozen

ACTOR = "phone"
# Fixed, so that a server's owner can grant each by a pattern, and so that they are masked wherever they show.
TOPIC_PREFIX, TAPS_PREFIX = "harnessgen-", "harnessgen-taps-"


@frozen(kw_only=True)
class Phone:
    server: str
    topic: str
    taps: str  # the topic that its buttons post to
    token: str = ""  # the server's
    may_allow: bool = False


class Action(StrEnum):
    ANSWER = "answer"
    DENY = "deny"
    ALLOW = "allow"
    RETRY = "retry"
    STOP = "stop"
    BRAKE = "brake"
    TEST = "test"


class Kind(StrEnum):
    ASK = "ask"
    PROMPT = "prompt"
    TASK = "task"
    STALL = "stall"
    SPENDING = "spending"
    TEST = "test"


@frozen(kw_only=True)
class Subject:
    """What a message is about, so exactly that a tap cannot settle anything else."""

    kind: Kind
    harnesses: tuple[str, ...] = ()
    id: str = ""
    version: str = ""  # differs once an ask is reworded or a task is retried, and for another with that id


@frozen(kw_only=True)
class Button:
    action: Action
    label: str
    answer: str = ""  # an option of an ask
    offer: str = ""  # or "recommendation" or "default"
    token: str = ""


@frozen(kw_only=True)
class Posted:
    """A message that can be settled. It is saved before it is sent."""

    id: str  # the server's sequence id, by which it is replaced or cleared
    title: str
    subject: Subject
    buttons: tuple[Button, ...] = ()
    expires: datetime


@frozen(kw_only=True)
class Alarm:
    """The delayed message that says that this machine has gone silent."""

    set_at: datetime | None = None  # None: the server may or may not have it
