"""When a harness pauses for its account's usage limit, and when that pause is over."""

import shlex
from datetime import datetime, timedelta

from ...base.values import replace
from ...model.events import Priority
from ...model.facts import LONG_AGO
from ...model.phases import Phase
from ...model.readings import SEVEN_DAY, Crossing, Reading
from ...model.records import Account, Pause, Record, Resume
from ...model.turns import Ending
from ..case import Case
from ..life import turns
from . import accounts


def resume_hint(case: Case) -> str:
    """With its name: without one, the command waives the thresholds of every account."""
    return f"`harnessgen overnight resume {shlex.quote(case.name)}`"


def account_of(case: Case) -> Account:
    return case.facts.state.accounts.get(case.record.account or "", Account())


def crossed_reading(case: Case) -> Reading | None:
    limits = case.harness.limits
    if limits.mode == "off":
        return None
    # One model's own limit pauses only the harness that met it, and only once.
    paused_by = case.record.pause.reading.model if case.record.pause else ""
    own = [each for each in turns.rejections(case) if each.model not in ("", paused_by)]
    account = replace(account_of(case), readings=(*account_of(case).readings, *own))
    return next(iter(accounts.past_threshold(account, limits, case.now)), None)


def is_supervised(case: Case) -> bool:
    """Someone is there to be asked, so the work is theirs to stop."""
    if case.harness.one_shot:
        return False
    if modes := _autonomous_modes(case):
        return case.record.permission_mode not in modes
    return case.name in case.facts.attached


def turns_on_a_client(case: Case) -> bool:
    """Whether a pause hangs on someone being attached: the agent reports no permission mode to go by."""
    return (
        not case.harness.one_shot and bool(case.record.pause or crossed_reading(case)) and not _autonomous_modes(case)
    )


def _autonomous_modes(case: Case) -> tuple[str, ...]:
    return case.agent.autonomous_modes if case.agent else ()


def fellows_of(case: Case, *, pausing: bool) -> dict[str, Record]:
    """The others on its account that a threshold pauses, or that it only warns."""
    harnesses = filter(None, map(case.facts.applied.find, case.fellows))
    others = (Case(each, case.facts.state.harnesses[each.name], case.facts, case.now) for each in harnesses)
    return {
        other.name: other.record
        for other in others
        if (mode := other.harness.limits.mode) != "off" and pausing == (mode == "pause" and not is_supervised(other))
    }


def is_long(case: Case, pause: Pause) -> bool:
    reset = pause.reading.resets_at
    return reset is not None and reset - pause.since > timedelta(hours=case.harness.limits.wait_max_hours)


def resume_at(case: Case, pause: Pause) -> datetime | None:
    """None: it waits for the operator."""
    limits = case.harness.limits
    if pause.cancelled:
        return None
    if pause.due:
        return pause.due
    if is_long(case, pause) and limits.long_wait == "hold":
        return None
    margin = timedelta(minutes=limits.resume_margin_minutes if pause.reading.resets_at else 0)
    return accounts.ends_at(pause.reading, limits) + margin


def reason(pause: Pause) -> str:
    return f"paused because {accounts.describe(pause.reading)}"


def outlook(case: Case, pause: Pause) -> str:
    if due := resume_at(case, pause):
        return f"It resumes {case.say_here(case.first_allowed(due) or due)}."
    reset = pause.reading.resets_at
    return (
        f"The window resets {case.say_here(reset)}. " if reset else ""
    ) + f"It stays paused until {resume_hint(case)}."


def is_paused_at_the_wall(case: Case) -> bool:
    return case.record.pause is not None and bool(turns.rejections(case))


def was_interrupted(case: Case) -> bool:
    """Whether the limit kept this run from finishing what it was doing."""
    pause, run_facts = case.record.pause, case.run_facts
    if pause is None or run_facts is None:
        return False
    # A run can outlive a crossing, and an earlier one's refusals say nothing of this pause.
    refused = run_facts.report.refusals > 0 and (run_facts.report.refusing_until or LONG_AGO) > pause.since
    return refused or is_paused_at_the_wall(case)


def crossing_to_wind_down_for(case: Case) -> Crossing | None:
    """Also for a supervised harness, whose next tool call may show that it no longer is."""
    pause, limits = case.record.pause, case.harness.limits
    reading = pause.reading if pause and not is_over(case, pause) else crossed_reading(case)
    if reading is None or limits.mode != "pause":
        return None
    pause = pause or Pause(reading=reading, since=case.now)
    until = accounts.ends_at(reading, limits)
    return Crossing(window=reading.window, percent=reading.percent, until=until, outlook=outlook(case, pause))


def review(case: Case) -> Case:
    run_facts = case.run_facts
    if run_facts and (run_facts.report.permission_mode or run_facts.report.hooks_disabled):
        case = case.change(permission_mode=run_facts.report.permission_mode)
    pause, crossing, mode = case.record.pause, crossed_reading(case), case.harness.limits.mode
    if mode != "pause" or is_supervised(case):
        case = _warn(case, crossing) if crossing else case
        return _end(case, "it is supervised" if mode == "pause" else f'limits are "{mode}"') if pause else case

    if crossing and (pause is None or is_over(case, pause) or _outranks(crossing, pause.reading)):
        case = _begin(case, crossing)
    elif pause and is_over(case, pause) and not _must_go_down_first(case):
        return _end(case, "the operator ended it" if pause.due else _why_over(case, pause))
    elif pause and crossing and _is_rejection_of(crossing, pause.reading):
        case = case.change(pause=replace(pause, reading=crossing))
    if case.record.pause and run_facts and case.record.launch and not case.record.stopping:
        # Saved as soon as it is known, as a power cut takes the run's report with it.
        if was_interrupted(case):
            return turns.owe_resume(case, Ending.PAUSE)
        is_up, went_on = case.phase is Phase.RUNNING, turns.is_answered(case)
        if (went_on and (is_up or case.phase is Phase.CLEANING_UP)) or (is_up and not case.record.launch.resumes):
            return turns.drop_resume(case)
    return case


def _why_over(case: Case, pause: Pause) -> str:
    if case.now >= accounts.ends_at(pause.reading, case.harness.limits):
        return "the usage limit has been reset" if pause.reading.resets_at else "it has waited wait_max_hours"
    raised = pause.reading.percent < accounts.threshold(case.harness.limits, pause.reading.window)
    return "its threshold was raised" if raised else "its account has room again"


def _outranks(crossing: Reading, current: Reading) -> bool:
    if crossing.window != current.window:
        return crossing.window == SEVEN_DAY
    return current.resets_at is None and crossing.resets_at is not None


def _is_rejection_of(crossing: Reading, figure: Reading) -> bool:
    """An agent records a rejected request's 100% before the rejection, and a tick can fall between the two."""
    same = (crossing.window, crossing.resets_at) == (figure.window, figure.resets_at)
    return same and figure.percent >= crossing.percent and crossing.rejected and not figure.rejected


def is_over(case: Case, pause: Pause) -> bool:
    reading, limits, due = pause.reading, case.harness.limits, resume_at(case, pause)
    if due and case.now >= due:
        return True
    if not case.record.enabled and case.now >= accounts.ends_at(reading, limits):
        return True  # there is nothing for the operator to resume
    raised_threshold = reading.percent < accounts.threshold(limits, reading.window)
    return raised_threshold or (not pause.cancelled and accounts.is_set_aside(account_of(case), reading))


def _must_go_down_first(case: Case) -> bool:
    """A resume prompt is an argument, so only a new process can be given one."""
    if case.phase is Phase.RUNNING:
        return was_interrupted(case)
    return is_going_down(case)


def is_going_down(case: Case) -> bool:
    """Whether the end of its run has yet to be recorded, as after a power cut."""
    record = case.record
    lost_run = case.phase is not Phase.LAUNCHING and bool(record.launch or (record.run and record.run.started_at))
    return lost_run or case.phase in (Phase.STOPPING, Phase.CLEANING_UP)


def _begin(case: Case, reading: Reading) -> Case:
    before = case.record.pause or case.record.retry
    pause = Pause(reading=reading, since=case.now, cancelled=bool(before and before.cancelled))
    case = case.change(pause=pause, retry=None, resume=None)
    if not case.record.enabled or case.record.failed:
        return case
    due = resume_at(case, pause)
    topic = f"{reading.window} {reading.model} {'resumes' if due else 'waits'}"
    fellows = {} if reading.model else fellows_of(case, pausing=True)
    quiet = any(each.pause and each.pause.topic == topic and not each.pause.quiet for each in fellows.values())
    return case.change(pause=replace(pause, topic=topic, quiet=quiet)).tell(
        "long-wait" if is_long(case, pause) else "paused",
        f"Paused: {accounts.describe(reading)}. {outlook(case, pause)}",
        reason=accounts.describe(reading),
        next=due and case.first_allowed(due),
        priority=Priority.WARNING if is_long(case, pause) else Priority.NOTICE,
        notify=not quiet,
        others=fellows,
        HARNESS_WINDOW=reading.window,
        HARNESS_PERCENT=f"{reading.percent:g}",
    )


def _end(case: Case, why: str) -> Case:
    never_stopped = case.phase is Phase.RUNNING and not case.record.stopping
    case = (turns.drop_resume(case) if never_stopped else case).change(pause=None)
    if not case.record.enabled or case.record.failed:
        return case
    case = case.change(resume=None if never_stopped else case.record.resume or Resume())
    return case.tell("pause-end", f"The pause is over: {why}.", reason=why)


def why_not_paused(case: Case, reading: Reading) -> str:
    why = "it is supervised" if case.harness.limits.mode == "pause" else 'its limits are "warn"'
    return f"{accounts.describe(reading)}; {why}, so it is not paused"


def _warn(case: Case, reading: Reading) -> Case:
    until = accounts.ends_at(reading, case.harness.limits)
    # Two channels may put one reset a little apart.
    if not case.record.enabled or until <= (case.record.warned_until or LONG_AGO) + timedelta(hours=1):
        return case
    message = f"Near the limit: {why_not_paused(case, reading)}."
    fellows = fellows_of(case, pausing=False)
    told_already = any(each.warned_until == until for each in fellows.values())
    return case.change(warned_until=until).tell(
        "limit-near",
        message,
        reason=accounts.describe(reading),
        next=until,
        priority=Priority.WARNING,
        notify=not told_already,
        others=fellows,
    )
