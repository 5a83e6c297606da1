"""Which conversation an agent opens, and what it is told on the way in."""

import zlib
from enum import Enum, auto

from ...base.values import frozen
from ...model.inputs import Launching
from ...model.turns import Ending, NextStart
from ..case import Case
from . import turns


class Prompt(Enum):
    FIRST = auto()  # first_prompt
    OWN = auto()  # a one-shot's prompt or prompt_file
    WORK = auto()  # a task, or another delivery of rules/work/
    RESUME = auto()


@frozen(kw_only=True)
class Opening:
    session: str | None = None  # None: a new conversation, or the one that the user's own args choose
    prompt: Prompt | None = None
    text: str = ""  # empty for a one-shot's own, which may be in a file
    check: bool = False  # it is a one-shot's task, to be checked when the agent has exited
    model: str = ""  # a task's own
    then_task: bool = False  # a firing that finishes the last one's work has its own to do as well
    why_new: str = ""  # completes "the last conversation", if that was wanted and cannot be reopened
    dollars_left: float | None = None  # for a one-shot whose agent keeps a budget itself


def choose(case: Case, launching: Launching) -> Opening:
    harness, next_start = case.harness, _next_start(case)
    # A one-shot starts afresh, unless its last run was cut short.
    goes_back = next_start in (NextStart.REOPEN, NextStart.RESUME) or (
        next_start is NextStart.USUAL and harness.resume and not harness.one_shot
    )
    session, why_new = None, ""
    if goes_back and not launching.chooses_session:
        session, why_new = reopenable(case, launching)
    if session or launching.chooses_session:
        last = case.record.last_turn
        if last and next_start is NextStart.RESUME and turns.can_be_prompted(case):
            text = resume_prompt(case, last.ending, launching.handoff)
            then_task = bool(case.run and not case.record.goes_on_with(case.run))
            return Opening(session=session, prompt=Prompt.RESUME, text=text, then_task=then_task)
        return Opening(session=session, prompt=Prompt.OWN if harness.one_shot and not session else None)
    if harness.one_shot:
        return Opening(prompt=Prompt.OWN, why_new=why_new)
    if harness.first_prompt is None or (next_start is NextStart.REOPEN and case.record.conversation):
        return Opening(why_new=why_new)
    return Opening(prompt=Prompt.FIRST, text=harness.first_prompt, why_new=why_new)


def _next_start(case: Case) -> NextStart:
    last, run = case.record.last_turn, case.run
    if last is None or (run and not case.record.goes_on_with(run) and not turns.is_wound_down(case)):
        return NextStart.USUAL
    # With resume = false each start is a new conversation; but a pause is no new start, nor is the brake.
    if last.next_start is NextStart.RESUME and not case.harness.resume and last.ending not in turns.INTERRUPTIONS:
        return NextStart.USUAL
    return last.next_start


def reopenable(case: Case, launching: Launching) -> tuple[str | None, str]:
    last = launching.conversation
    if last is None or launching.status == "unsupported":
        return None, ""
    if (last.adapter, last.workdir) != (case.harness.adapter, launching.workdir):
        return None, "belongs to another agent or workdir"
    if launching.status == "free":
        return last.session, ""
    return None, "is open in another process" if launching.status == "in-use" else "no longer has a transcript"


def resume_prompt(case: Case, ending: Ending, handoff: str) -> str:
    return case.harness.resume_prompt or (
        f"Your last turn was cut short by {turns.TABLE[ending].words}. Any pause for the usage limit is over, and you "
        f"may use every tool again. If you left a hand-off note, it is in {handoff}. "
        "Check what you had finished, then carry on."
    )


def checksum(text: str | None) -> str:
    return f"{zlib.crc32((text or '').encode()):08x}"


def is_first_prompt_edited(case: Case) -> bool:
    return bool(case.harness.first_prompt) and case.record.began_with not in (None, checksum(case.harness.first_prompt))


def is_first_prompt_unsent(case: Case) -> bool:
    """Whether it has been edited, and a start would reopen the conversation rather than send it."""
    reopens = case.harness.resume and case.record.conversation and _next_start(case) is not NextStart.FRESH
    return bool(reopens) and is_first_prompt_edited(case)
