"""Turns that end in an error from the model's API, and when each is tried again."""

from datetime import datetime, timedelta

from ...base.values import replace
from ...model.events import Priority
from ...model.readings import Usage
from ...model.turns import Ending, LastTurn, NextStart
from ..case import Case
from . import turns

RETRY_MINUTES = (1, 5, 15, 30)  # the last is repeated


def note_failure(case: Case) -> Case:
    """A turn of this run that ended in an error, once. A one-shot's counts when it has exited."""
    record, launch = case.record, case.record.launch
    failure = case.run_facts.session.failure if case.run_facts else None
    if launch is None or failure is None or failure.at in launch.old_errors or record.stopping:
        return case
    case = turns.acknowledge(case, Usage(failure=failure))
    if record.last_turn and (record.last_turn.next_start is NextStart.FRESH or (record.pause and record.owes_resume)):
        return case
    ending = {"passing": Ending.API_ERROR, "signed-out": Ending.SIGNED_OUT, "rejected": Ending.REFUSED}[failure.kind]
    if ending is Ending.REFUSED and record.resume and not turns.is_answered(case):
        return case  # a pause's resume has tries of its own
    if ending is Ending.API_ERROR and not turns.can_be_prompted(case):
        ending = Ending.REFUSED  # only a person can try it again
    failures = 1 + (launch.resumes.failures if launch.resumes and not turns.is_answered(case) else 0)
    due = case.now + _retry_delay(failures) if ending is Ending.API_ERROR else None
    last = LastTurn(
        ending=ending, next_start=turns.next_start_after(case, ending), failure=failure, failures=failures, due=due
    )
    message = f"Its turn ended in an error: {failure.detail}." + (f" It is tried again {case.say(due)}." if due else "")
    case = turns.leave(case, last).change(resume=None, retry=None)
    return case.tell("turn-failed", message, reason=failure.kind, next=due, priority=Priority.WARNING)


def _retry_delay(failures: int) -> timedelta:
    return timedelta(minutes=RETRY_MINUTES[min(failures, len(RETRY_MINUTES)) - 1])


def note_limit(case: Case) -> Case:
    """A terminal agent has met the usage limit, and no pause will bring it back."""
    if case.record.last_turn or case.record.pause or case.harness.one_shot or not case.record.launch:
        return case
    if not turns.rejections(case) or case.record.stopping:
        return case
    return turns.leave(case, LastTurn(ending=Ending.LIMIT, next_start=NextStart.USUAL))


def review_wait(case: Case) -> Case:
    """A signed-out turn goes on once the account has had an answer; and a clock set back stretches no wait."""
    last = case.record.last_turn
    if last is None:
        return case
    latest = case.now + (_retry_delay(last.failures) if last.failure else timedelta(0))
    if last.due and last.due > latest:
        return turns.leave(case, replace(last, due=latest))
    if last.failure is None:
        return case
    answer = case.facts.accounts.get(case.record.account or "", Usage()).last_answer
    if last.ending is not Ending.SIGNED_OUT or case.record.owes_resume or not answer or answer <= last.failure.at:
        return case
    if case.harness.one_shot:
        return turns.forget(case)
    # Its own key may be the bad one, and a busy account would then have it tried without end.
    due = case.now + (_retry_delay(last.failures - 1) if last.failures > 1 else timedelta(0))
    return turns.leave(case, replace(last, next_start=NextStart.RESUME, due=due))


def retry_now(case: Case) -> Case:
    """The operator starts or restarts it, and so need not wait."""
    last = case.record.last_turn
    if last is None or not (last.due or (last.ending is Ending.SIGNED_OUT and not case.harness.one_shot)):
        return case
    return turns.leave(case, replace(last, next_start=NextStart.RESUME, due=case.now))


def retry_due(case: Case) -> datetime | None:
    last = case.record.last_turn
    return last.due if last and case.record.owes_resume else None
