"""What a harness has been given to do, and how far it has got."""

from collections.abc import Mapping
from datetime import datetime
from enum import StrEnum
from typing import Literal

from ..base.values import field, frozen
from .tasks import Commit, Flag

MAX_PROMPT_BYTES = 120_000  # Linux takes at most 128 KiB in one argument
FIRST_WORDS_LENGTH = 200
COMMAND_PREFIXES = ("/", "!")  # an agent runs such a prompt as one of its own commands, or in a shell


def first_words_of(text: str) -> str:
    """What a prompt is known by in a transcript. Agents trim and re-wrap white space, so that does not count."""
    return " ".join(text.split())[:FIRST_WORDS_LENGTH]


class Topic(StrEnum):
    TASK = "task"
    CHECK = "check"  # the output of one that failed, or the files that conflict
    ANSWER = "answer"
    IDLE = "idle"  # idle_prompt


@frozen(kw_only=True)
class Delivery:
    """A prompt for the agent. It is saved before it is sent, and only the transcript says that it arrived."""

    topic: Topic
    text: str = ""  # empty for a task, whose file has it
    first_words: str = ""
    asks: tuple[str, ...] = ()  # whose answers it carries
    last_ask: int = 0  # the newest when it was made: any later one is raised by its turn
    workdir: str = ""  # of an idle prompt: its checksum beforehand
    sent_at: datetime | None = None
    after: datetime | None = None  # the conversation's newest entry then, so that no two clocks need agree
    sent_to: datetime | None = None  # the launch that it was last sent to
    request: int = 0  # while the unit is asked to give it to an agent that is up
    session: str | None = None  # while it may lie in this conversation's own queue, which outlives the agent
    cut: bool = False  # its turn was cut, and has yet to go on


class Subject(StrEnum):
    TASK = "task"  # what it has changed, its check, and landing it
    LEFTOVERS = "leftovers"  # of a task that is no longer in hand
    IDLING = "idling"  # done_when and the workdir's checksum, before an idle prompt


@frozen(kw_only=True)
class Check:
    """What the unit is asked to look at."""

    request: int
    subject: Subject = Subject.TASK


@frozen(kw_only=True)
class Findings:
    """What the unit has found of a task whose turn is over."""

    changed: bool = True
    check: str = ""  # the command, if it ran
    failed_before: bool | None = None  # whether that fails without the task too
    flags: tuple[Flag, ...] = ()
    commits: tuple[Commit, ...] = ()  # that have landed
    conflict: str = ""  # the files, in words
    problem: str = ""  # why git could not commit or land it
    is_destroyed: bool = False  # its clone is, which is the problem


@frozen(kw_only=True)
class RequestResult:
    number: int = 0
    status: int | None = None  # None: it has been taken on, and is not over
    output: str = ""  # the end of a check's, why a delivery failed, or the workdir's checksum
    findings: Findings = Findings()


@frozen(kw_only=True)
class Left:
    """A task that did not pass, and whose leftovers may still be in the workdir."""

    task: int
    key: str
    stops: str = ""  # the queue that has to wait if they cannot be put away


@frozen(kw_only=True)
class LastCheck:
    """With no worktree, the only evidence of how a check stood before a task."""

    checksum: str  # of the command
    passed: bool


@frozen(kw_only=True)
class Idling:
    day: str = ""
    sent: int = 0  # idle prompts, on that day
    spent: bool = False  # its owner has been told that there are no more today
    workdir: str = ""  # its checksum before the last one
    unchanged: int = 0  # idle prompts in a row that left it as it was
    stalled: str = ""  # why no more are sent
    done: bool = False  # the agent has said so
    done_heard: datetime | None = None  # when it last did
    done_when_at: datetime | None = None  # when done_when last exited 0, if it has done nothing else since


@frozen(kw_only=True)
class Work:
    """Only rules/work/ and rules/tasks/ write this."""

    delivery: Delivery | None = None  # a task's stays until its turn ends; any other, until it arrives
    withdrawn: Delivery | None = None  # dropped while it may lie in the agent's queue, for the next launch to take back
    check: Check | None = None
    requests: int = 0  # the number of the last; each belongs to one launch, and is done once
    replacing: datetime | None = None  # a launch that has to make way for another
    spoke_in: datetime | None = None  # the last launch that added to its conversation
    answers_told: tuple[str, ...] = ()  # until their asks say so
    asks_to_close: tuple[str, ...] = ()  # of tasks that are over, until the asks say so
    for_tasks: bool = False  # a one-shot's runs are for its tasks, and not for its own prompt
    left: Left | None = None
    anew: bool = False  # the next task begins a new conversation
    landing: str = ""  # its own branch as last seen, from which it goes on after a rename
    last_check: LastCheck | None = None
    idling: Idling = Idling()

    @property
    def request(self) -> int:
        """The number of the one that is open, or 0."""
        return self.check.request if self.check else self.delivery.request if self.delivery else 0

    @property
    def to_take_back(self) -> list[Delivery]:
        return [each for each in (self.withdrawn, self.delivery) if each and each.session]


@frozen(kw_only=True)
class TranscriptEnd:
    """What a conversation's transcript ends in."""

    has_delivery: bool = False  # since it was sent
    at: datetime | None = None  # of its newest entry
    # prompt: nothing has followed one. work: a tool call, or its result.
    end: Literal["nothing", "prompt", "work", "words", "interruption", "error"] = "nothing"
    last_words: str = ""
    calls: int = 0  # of tools, in its last turn
    denied: int = 0  # of those, for want of a permission


@frozen(kw_only=True)
class Done:
    """`harnessgen done`."""

    at: datetime
    summary: str = ""
    failed: bool = False  # and the summary is the reason


@frozen(kw_only=True)
class Question:
    """An ask that is open, that a task is blocked on, or whose answer the agent has yet to hear."""

    news: str = ""  # empty while it is open
    delivered: bool = False
    wakes: bool = False  # the user is notified of it


@frozen(kw_only=True)
class FromAgent:
    """What a harness's agent has told us through our commands."""

    questions: Mapping[str, Question] = field(default_factory=dict)  # by id
    dialogs: tuple[str, ...] = ()  # the ids of those that are open
    last_ask: int = 0
    done: Done | None = None
