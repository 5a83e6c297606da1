"""Whether a resume worked. Only a real answer in the transcript says so; an exit code says nothing."""

from dataclasses import replace
from datetime import datetime, timedelta

from ...model.events import Priority
from ...model.phases import Phase
from ...model.readings import FIVE_HOUR, Reading
from ...model.records import Pause, Resume
from ...model.turns import Turn
from ..case import Case

RETRY_AFTER = (timedelta(minutes=1), timedelta(minutes=5), timedelta(minutes=15))
# How long an answer may take: from an agent that is doing nothing, and from one that is busy.
IDLE_TIMEOUT = timedelta(minutes=2)
BUSY_TIMEOUT = timedelta(minutes=20)


def prompted(case: Case, answer_before: datetime | None) -> Case:
    """The launcher is about to send the agent a prompt."""
    if case.record.resume is None:
        return case
    return case.change(resume=replace(case.record.resume, prompted_at=case.now, answer_before=answer_before))


def review(case: Case, *, run_over: bool = False) -> Case:
    case = _drop_needless_retry(case)
    resume = case.record.resume
    if resume is None or case.record.pause or not (run_over or case.phase is Phase.RUNNING):
        return case
    prompted_at = resume.prompted_at
    if prompted_at is None:
        return case if run_over else _resumed(case, "it was sent no prompt").change(resume=None)

    turn = case.facts.turns.get(case.name)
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


def _drop_needless_retry(case: Case) -> Case:
    """The answer came late, but before the agent was stopped for another try."""
    record = case.record
    if (
        not (record.pause and record.pause.retry and record.resume and _has_answer(case, record.resume))
        or record.held_by
    ):
        return case
    return case.change(pause=None, turn_cut=False, mid_turn=False, resume=replace(record.resume, prompted_at=case.now))


def after_stop(case: Case) -> Case:
    """A stop is no failed try: a prompt that has had no answer yet is owed again."""
    resume = case.record.resume
    if resume is None or resume.prompted_at is None or case.record.pause:
        return case
    if resume.answered or _has_answer(case, resume):
        return review(case, run_over=True)
    return case.change(resume=Resume(tries=resume.tries), turn_cut=True)


def _has_answer(case: Case, resume: Resume) -> bool:
    run_facts = case.facts.runs.get(case.name)
    return run_facts is not None and run_facts.session.last_answer not in (None, resume.answer_before)


def _resumed(case: Case, how: str) -> Case:
    return case.tell("resumed", f"Resumed after the usage pause: {how}.", reason=how, notify=True)


def _try_again(case: Case, resume: Resume) -> Case:
    case, tries = case.change(turn_cut=True), resume.tries
    if tries >= len(RETRY_AFTER):
        problem = f"the resume got no answer from the model in {tries + 1} tries"
        message = f"Resume failed: {problem}. It stays down until `harnessgen start`."
        case = case.change(resume=None, failed=True, problem=problem)
        return case.tell("resume-failed", message, reason=problem, priority=Priority.ERROR, notify=True)
    due = case.now + RETRY_AFTER[tries]
    pause = Pause(reading=Reading(window=FIVE_HOUR, percent=0), since=case.now, due=due, retry=True)
    message = f"The resume got no answer from the model. It is tried again {case.say(due)}."
    case = case.change(pause=pause, resume=Resume(tries=tries + 1, answer_before=resume.answer_before))
    return case.tell("resume-retry", message, reason="no answer", next=due, priority=Priority.WARNING)
