"""Whether a resume worked. Only a real answer in the transcript says so; an exit code says nothing."""

import shlex
from datetime import datetime, timedelta

from ...base.values import replace
from ...model.events import Priority
from ...model.phases import Phase
from ...model.records import Resume, Retry
from ...model.turns import Ending, Turn
from ..case import Case
from ..life import activity, turns
from . import pauses

RETRY_AFTER = (timedelta(minutes=1), timedelta(minutes=5), timedelta(minutes=15))
RETRY_REASON = "waiting to try its resume again"
# How long an answer may take: from an agent that is doing nothing, and from one that is busy.
IDLE_TIMEOUT = timedelta(minutes=2)
BUSY_TIMEOUT = timedelta(minutes=20)
ONE_NOTICE_WITHIN = timedelta(minutes=20)


def prompted(case: Case, answer_before: datetime | None) -> Case:
    """The launcher is about to send the agent a prompt."""
    if case.record.resume is None:
        return case
    return case.change(resume=replace(case.record.resume, prompted_at=case.now, answer_before=answer_before))


def review(case: Case, *, run_over: bool = False) -> Case:
    case = _review_retry(case)
    resume = case.record.resume
    if resume is None or case.record.is_paused or not (run_over or case.phase is Phase.RUNNING):
        return case
    prompted_at = resume.prompted_at
    if prompted_at is None:
        return case if run_over else _resumed(case, "it was sent no prompt").change(resume=None)

    turn = activity.turn_of(case)
    working = isinstance(turn, Turn) and turn.activity == "working"
    if not resume.answered and _has_answer(case, resume):
        resume = replace(resume, answered=True)
        case = _resumed(case, "the model has answered").change(resume=resume)
    if resume.answered:
        # Kept while the work goes on, for the sake of keep_awake.
        return case.change(resume=None) if run_over or (turn and not working) else case
    if run_over or abs(case.now - prompted_at) >= (BUSY_TIMEOUT if working else IDLE_TIMEOUT):
        return _try_again(case, resume)
    return case


def retry_at(retry: Retry) -> datetime | None:
    """None: it waits for the operator."""
    return None if retry.cancelled else retry.due


def _review_retry(case: Case) -> Case:
    record, retry = case.record, case.record.retry
    if retry is None:
        return case
    if case.phase is Phase.RUNNING:
        if record.stopping or not (record.resume and _has_answer(case, record.resume)):
            return case
        # The answer came late, but before the agent was stopped for another try.
        return turns.drop_resume(case).change(retry=None, resume=replace(record.resume, prompted_at=case.now))
    if retry.cancelled or case.now < retry.due or pauses.is_going_down(case):
        return case
    return case.change(retry=None).tell("pause-end", "It is time to try its resume again.", reason="a retry is due")


def outlook(case: Case, retry: Retry) -> str:
    due = retry_at(retry)
    return (
        f"It resumes {case.say_here(case.first_allowed(due) or due)}."
        if due
        else f"It stays paused until {pauses.resume_hint(case)}."
    )


def after_stop(case: Case) -> Case:
    """A stop is no failed try: a prompt that has had no answer yet is owed again."""
    resume = case.record.resume
    if resume is None or resume.prompted_at is None or case.record.is_paused:
        return case
    if resume.answered or _has_answer(case, resume):
        return review(case, run_over=True)
    if case.record.last_turn is None and not case.facts.braked and not case.record.failed:
        case = turns.owe_resume(case, Ending.PAUSE)
    return case.change(resume=Resume(tries=resume.tries) if case.record.owes_resume else None)


def _has_answer(case: Case, resume: Resume) -> bool:
    run_facts = case.run_facts
    return run_facts is not None and run_facts.session.last_answer not in (None, resume.answer_before)


def _resumed(case: Case, how: str) -> Case:
    """The first of an account speaks for the others, even if it has finished by the time that they are back."""
    records = (each for name, each in case.facts.state.harnesses.items() if name != case.name)
    times = (each.resume_notified for each in records if each.account == case.record.account)
    told = any(moment and abs(case.now - moment) < ONE_NOTICE_WITHIN for moment in times)
    case = case if told else case.change(resume_notified=case.now)
    message = f"Resumed after the usage pause: {how}."
    return case.tell("resumed", message, reason=how, notify=not told, others=pauses.fellows_of(case, pausing=True))


def _try_again(case: Case, resume: Resume) -> Case:
    case, tries = turns.owe_resume(case, Ending.PAUSE), resume.tries
    if tries >= len(RETRY_AFTER):
        problem = f"the model gave no answer in {tries + 1} tries to resume"
        message = f"Failed: {problem}. It stays down until `harnessgen start {shlex.quote(case.name)}`."
        case = case.change(resume=None, failed=True, problem=problem)
        return case.tell("resume-failed", message, reason=problem, priority=Priority.ERROR, notify=True)
    due = case.now + RETRY_AFTER[tries]
    message = f"The resume got no answer from the model. It is tried again {case.say_here(due)}."
    case = case.change(
        retry=Retry(since=case.now, due=due), resume=Resume(tries=tries + 1, answer_before=resume.answer_before)
    )
    return case.tell("resume-retry", message, reason="no answer", next=due, priority=Priority.WARNING)


def resume_due(case: Case) -> datetime | None:
    """Of a pause or a retry. None if there is neither, or it waits for the operator."""
    pause, retry = case.record.pause, case.record.retry
    return pauses.resume_at(case, pause) if pause else retry_at(retry) if retry else None


def why_paused(case: Case) -> str:
    return pauses.reason(case.record.pause) if case.record.pause else RETRY_REASON
