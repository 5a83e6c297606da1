"""When a turn that failed is tried again, and when it is given up.

The turn keeps one count, of the tries in a row that failed for one cause, and one due time. An answer from the model,
or another cause, begins the count again.
"""

import shlex
from datetime import datetime, timedelta
from typing import Literal, NamedTuple

from ...base.values import replace
from ...model.notices import Priority
from ...model.readings import Usage
from ...model.turns import Ending, LastTurn, Launch, NextStart
from ..case import Case
from . import turns


class Waits(NamedTuple):
    minutes: tuple[float, ...]  # after the first failed try, the second, and so on
    then: Literal["repeat", "fail", "give up"]  # the last wait; the harness; the turn


API_ERROR = Waits((1, 5, 15, 30), then="repeat")
NO_ANSWER = Waits((1, 5, 15), then="fail")  # to the resume after a pause
CUT_AGAIN = Waits((0, 0), then="give up")  # a resume, before any answer
# A second, and not none: a one-shot that exits under a hold is not left to its restart policy.
CONTEXT_FULL = Waits((1 / 60,), then="give up")
_ENDINGS = {
    "passing": Ending.API_ERROR,
    "signed-out": Ending.SIGNED_OUT,
    "rejected": Ending.REFUSED,
    "context-full": Ending.CONTEXT_FULL,
}
_PAUSED = LastTurn(ending=Ending.PAUSE, next_start=NextStart.RESUME)


def _waits(last: LastTurn) -> Waits:
    if last.ending is Ending.CONTEXT_FULL:
        return CONTEXT_FULL
    return API_ERROR if last.failure else NO_ANSWER if last.ending is Ending.PAUSE else CUT_AGAIN


def _wait(last: LastTurn) -> timedelta:
    return timedelta(minutes=(0, *_waits(last).minutes[: last.tries])[-1])


def _is_out_of_tries(last: LastTurn) -> bool:
    return _waits(last).then != "repeat" and last.tries > len(_waits(last).minutes)


def is_given_up(last: LastTurn) -> bool:
    return _waits(last) is CUT_AGAIN and _is_out_of_tries(last)


def _count(case: Case, launch: Launch | None, last: LastTurn) -> Case:
    """Counts this launch as a failed try of the turn, and sets the next try or what follows the last."""
    before = launch.resumes if launch and not turns.is_answered(case, launch) else None
    last = replace(last, tries=1 + (before.tries if before and _waits(before) is _waits(last) else 0))
    if last.next_start is not NextStart.RESUME:
        return turns.leave(case, last)
    if not _is_out_of_tries(last):
        return turns.leave(case, replace(last, due=case.now + _wait(last) if _wait(last) else None))
    case = case.change_usage(resume=None)
    if _waits(last).then == "fail":
        problem = f"the model gave no answer in {last.tries} tries to resume"
        message = f"Failed: {problem}. It stays down until `harnessgen start {shlex.quote(case.name)}`."
        case = turns.leave(case, last).change(failed=True, problem=problem)
        return case.tell("resume-failed", message, reason=problem, priority=Priority.ERROR, notify=True)
    if last.failure:
        return turns.leave(case, replace(last, next_start=NextStart.USUAL))  # as after any refused request
    if not case.harness.one_shot:
        return turns.leave(case, replace(last, next_start=NextStart.REOPEN))
    problem = f"its turn was resumed {last.tries} times, and cut again each time before any answer"
    case = case.change(failed=True, problem=problem)  # or it would begin its whole task again
    return turns.leave(case, replace(last, next_start=NextStart.USUAL))


def end_run(case: Case, ending: Ending) -> Case:
    """Judges the run, and counts a resume that it cut before any answer."""
    launch, before = case.record.launch, case.record.last_turn
    in_vain = launch and launch.resumes and not turns.is_answered(case)
    case = turns.end_launch(case, ending)
    last = case.record.last_turn
    return _count(case, launch, last) if in_vain and last and last != before and _waits(last) is CUT_AGAIN else case


def note_no_answer(case: Case, launch: Launch | None) -> Case:
    """The resume after a pause has exited, or run out of time, with no answer."""
    case = _count(case, launch, _PAUSED)
    if (at := due(case)) is None:
        return case
    message = f"The resume got no answer from the model. It is tried again {case.say_here(at)}."
    return case.tell("resume-retry", message, reason="no answer", next=at, priority=Priority.WARNING)


def note_failure(case: Case) -> Case:
    """Counts a turn of this launch that ended in an error, once. A one-shot's counts when it has exited."""
    record, launch = case.record, case.record.launch
    failure = case.launch_facts.session.failure if case.launch_facts else None
    if launch is None or failure is None or failure.at in launch.old_errors or record.stopping:
        return case
    case = turns.acknowledge(case, Usage(failure=failure))
    starts_afresh = record.last_turn and record.last_turn.next_start is NextStart.FRESH
    if starts_afresh or (record.usage.pause and record.owes_resume):
        return case
    ending = _ENDINGS[failure.kind]
    if ending is Ending.REFUSED and record.usage.resume and not turns.is_answered(case):
        return case  # it counts as no answer
    if ending in (Ending.API_ERROR, Ending.CONTEXT_FULL) and not turns.can_be_prompted(case):
        ending = Ending.REFUSED  # only a person can try it again
    last = LastTurn(ending=ending, next_start=turns.next_start_after(case, ending), failure=failure)
    case = _count(case.change_usage(resume=None), launch, last)
    at = due(case)
    message = f"Its turn ended in an error: {failure.detail}." + (f" It is tried again {case.say(at)}." if at else "")
    return case.tell("turn-failed", message, reason=failure.kind, next=at, priority=Priority.WARNING)


def note_limit(case: Case) -> Case:
    """A terminal agent has met the usage limit, and no pause will bring it back."""
    if case.record.last_turn or case.record.usage.pause or case.harness.one_shot or not case.record.launch:
        return case
    if not turns.rejections(case) or case.record.stopping:
        return case
    return turns.leave(case, LastTurn(ending=Ending.LIMIT, next_start=NextStart.USUAL))


def review_sign_in(case: Case) -> Case:
    """A signed-out turn goes on once the account has had an answer."""
    last, answer = case.record.last_turn, case.facts.accounts.get(case.record.usage.account or "", Usage()).last_answer
    if not (last and last.failure and answer) or answer <= last.failure.at:
        return case
    if last.ending is not Ending.SIGNED_OUT or case.record.owes_resume:
        return case
    if case.harness.one_shot:
        return turns.forget(case)
    # Its own key may be the bad one, and a busy account would then have it tried without end.
    wait = _wait(replace(last, tries=last.tries - 1))
    return turns.leave(case, replace(last, next_start=NextStart.RESUME, due=case.now + wait))


def review_clock(case: Case) -> Case:
    """Keeps a clock that was set back from stretching the wait."""
    last = case.record.last_turn
    return turns.leave(case, replace(last, due=min(last.due, case.now + _wait(last)))) if last and last.due else case


def try_now(case: Case, *, ends_pause: bool = False) -> Case:
    """The operator ends the wait. One that is shown as a pause ends only as a pause does."""
    last = case.record.last_turn
    if last is None or ends_pause != bool(case.record.retry):
        return case
    waits = last.due or (last.ending is Ending.SIGNED_OUT and not case.harness.one_shot)
    now = replace(last, next_start=NextStart.RESUME, due=case.now, cancelled=False)
    return turns.leave(case, now) if waits else case


def cancel(case: Case) -> Case:
    """Leaves the next try of a pause's resume to the operator."""
    retry = case.record.retry
    return turns.leave(case, replace(retry, cancelled=True)) if retry else case


def start_over(case: Case) -> Case:
    """A new pause takes the place of the wait, and its resume has all its tries."""
    last = case.record.last_turn
    return turns.leave(case, _PAUSED) if last and last.tries and _waits(last) is NO_ANSWER else case


def due(case: Case) -> datetime | None:
    """When the turn is tried again. None if it does not wait, or waits for the operator."""
    last = case.record.last_turn
    return last.due if last and case.record.owes_resume and not last.cancelled else None


def waiting_since(case: Case) -> datetime:
    last = case.record.last_turn
    return last.due - _wait(last) if last and last.due else case.now
