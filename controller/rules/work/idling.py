"""Idle prompts, and all that ends them: the day's count, done_when, `done`, and turns that change nothing."""

import shlex
from datetime import datetime, timedelta
from typing import Any

from ...base.values import replace
from ...model.notices import Priority
from ...model.stalls import LOOPED
from ...model.turns import Ending
from ...model.work import RequestResult, Subject, Topic
from ..case import Case
from ..tasks import deliveries, outcomes, queue, requests
from ..usage import activity

MOST_UNCHANGED = 3
ASK_AGAIN_AFTER = timedelta(minutes=1)
CANNOT_RUN = 127


def _change(case: Case, **changes: Any) -> Case:
    return queue.change(case, idling=replace(case.record.work.idling, **changes))


def review(case: Case) -> Case:
    idling, done = case.record.work.idling, queue.from_agent(case).done
    task, is_news = case.tasks.in_hand, done is not None and done.at != idling.done_heard
    if done and is_news and task and task.spans:
        case = outcomes.hear(_change(case, done_heard=done.at), task, done)
    elif done and is_news:
        # The agent's words come last, so that none of them can pass for ours.
        said = f"The agent says that {'it cannot do its work' if done.failed else 'its work is done'}"
        message = said + (f": {done.summary}" if done.summary else ".")
        case = _change(case, done=True, done_heard=done.at, stalled="")
        case = case.tell("done", message, reason="the agent said so", notify=True, unquoted=f"{said}.")
    if idling.sent and idling.day != case.today.name:
        case = _change(case, sent=0, spent=False)
    if case.record.stopping is Ending.LOOP and not queue.has_work(case):
        case = stall(case, f"{LOOPED}, so it gets no more idle prompts")  # which would lead into it again
    if idling.stalled and case.harness.idle_prompt is None:
        case = wake(case)
    delivery = case.record.work.delivery
    unsent = delivery and delivery.topic is Topic.IDLE and delivery.sent_to is None
    return deliveries.drop(case) if unsent and not is_wanted(case) else case


def wake(case: Case) -> Case:
    """Lets idle prompts begin again, at a `send` or a `start`."""
    return _change(case, done=False, stalled="", unchanged=0, workdir="", done_when_at=None)


def stall(case: Case, why: str) -> Case:
    return _change(case, stalled=why) if case.harness.idle_prompt and not case.record.work.idling.stalled else case


def is_wanted(case: Case) -> bool:
    idling = case.record.work.idling
    return case.harness.idle_prompt is not None and not idling.done and not idling.stalled


def next_look(case: Case) -> datetime | None:
    """When idle prompts go on by themselves, if they are put off."""
    idling = case.record.work.idling
    if idling.sent >= case.harness.max_idle_prompts:
        return case.today.ends
    recent = idling.done_when_at and abs(case.now - idling.done_when_at) < ASK_AGAIN_AFTER
    return idling.done_when_at + ASK_AGAIN_AFTER if idling.done_when_at and recent else None


def look(case: Case) -> Case:
    """Asks for the check before an idle prompt, for an agent that is idle, may run and has no work."""
    idling, most = case.record.work.idling, case.harness.max_idle_prompts
    if not is_wanted(case):
        return case
    if loop := activity.stall_for_its_owner(case):
        return stall(case, loop.unquoted)  # it outlasts the stall, and may be notified later
    if (until := next_look(case)) is None:
        return requests.ask_to_check(case, Subject.IDLING)
    if idling.sent < most or idling.spent:
        return case
    message = f"It rests until {case.say(until)}: it has had its max_idle_prompts = {most} for today."
    return _change(case, spent=True).tell(
        "idle-prompts-spent", message, reason="max_idle_prompts", next=until, priority=Priority.WARNING, notify=True
    )


def after_check(case: Case, report: RequestResult) -> Case:
    """Its status is that of done_when, and its output a checksum of the workdir."""
    idling, prompt, case = case.record.work.idling, case.harness.idle_prompt, queue.change(case, check=None)
    if prompt is None or not is_wanted(case) or queue.has_work(case):
        return case
    if report.status == 0:
        case = _change(case, done_when_at=case.now, unchanged=0, workdir="")
        if idling.done_when_at:
            return case
        return case.tell("done", "Its work is done: done_when exits 0.", reason="done_when", notify=True)
    if report.status in (CANNOT_RUN, requests.KILLED):
        what = "done_when" if case.harness.done_when else "the check for changes in its workdir"
        return stall(case, f"{what} could not be run to its end, so it gets no idle prompt")
    unchanged = idling.unchanged + 1 if report.output == idling.workdir else 0 if idling.workdir else idling.unchanged
    case = _change(case, unchanged=unchanged, workdir="", done_when_at=None)
    if unchanged >= MOST_UNCHANGED:
        return stall(case, f"{unchanged} idle prompts in a row changed nothing in its workdir, so it gets no more")
    return queue.change(case, delivery=replace(deliveries.new(case, Topic.IDLE, prompt), workdir=report.output))


def count(case: Case, workdir: str) -> Case:
    """Counts an idle prompt before it is handed over, so that one that is never seen to arrive is bounded too."""
    sent = case.record.work.idling.sent + 1
    case = _change(case, day=case.today.name, sent=sent, workdir=workdir)
    return case.tell("idle-prompt", f"Sending idle prompt {sent} of today.", reason="idle")


def way_out(case: Case) -> str:
    name = shlex.quote(case.name)
    return f"`harnessgen send {name} TEXT` or `harnessgen start {name}` sets it going again"
