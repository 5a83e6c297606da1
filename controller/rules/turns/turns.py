"""What becomes of a turn when its run ends. Only this module writes `launch` and `last_turn`.

A launch is saved before the agent runs. Whoever first learns that the run is over judges it, once: the stop hook or,
after a power cut, a tick or the next start check. The verdict is the `last_turn`, which the next launch uses up.
"""

from datetime import datetime
from typing import NamedTuple

from ...base.values import replace
from ...base.version import VERSION
from ...model.facts import LONG_AGO
from ...model.inputs import Launching
from ...model.phases import Phase
from ...model.readings import Reading, Usage
from ...model.records import Record
from ...model.turns import Ending, LastTurn, Launch, NextStart, Turn, Unattributed
from ...model.work import Work
from ..case import Case

USUAL, REOPEN, RESUME, FRESH = NextStart


class Row(NamedTuple):
    """What the next start does with a turn that was cut."""

    terminal: NextStart
    one_shot: NextStart
    fired: NextStart  # a one-shot with a schedule or a trigger
    words: str  # completes "the turn was cut by"


# fmt: off
TABLE = {
    Ending.STOP:         Row(USUAL,  USUAL,  USUAL,  "the operator"),
    Ending.DEADLINE:     Row(RESUME, RESUME, USUAL,  "a forced stop, when its time was up"),
    Ending.PERMISSION:   Row(RESUME, RESUME, USUAL,  "a stop while it waited for a person's answer, which never came"),
    Ending.CLOSE:        Row(RESUME, RESUME, USUAL,  "a stop that could not wait"),
    Ending.CRASH:        Row(RESUME, USUAL,  USUAL,  "a crash, a kill or the loss of its terminal"),
    Ending.SHUTDOWN:     Row(RESUME, RESUME, USUAL,  "a logout or a reboot"),
    Ending.POWER_CUT:    Row(RESUME, RESUME, USUAL,  "a power cut or a crash of the machine"),
    Ending.RESTART:      Row(RESUME, USUAL,  USUAL,  "a restart"),
    Ending.BRAKE:        Row(REOPEN, USUAL,  USUAL,  "the brake"),
    Ending.PAUSE:        Row(RESUME, RESUME, RESUME, "a pause for the usage limit"),
    Ending.STALL:        Row(RESUME, RESUME, RESUME, "a restart, as it was stuck in one step or kept repeating it"),
    Ending.LOOP:         Row(REOPEN, USUAL,  USUAL,  "a stop, as it kept repeating a call that failed"),
    Ending.UPGRADE:      Row(RESUME, RESUME, RESUME, "a restart after an upgrade of harnessgen"),
    Ending.WIND_DOWN:    Row(RESUME, RESUME, RESUME, "a wind-down, when its time was nearly up"),
    Ending.ALLOWANCE:    Row(RESUME, RESUME, RESUME, "a pause for its budget"),
    Ending.SPENT:        Row(RESUME, RESUME, USUAL,  "a stop, when its budget was spent"),
    Ending.API_ERROR:    Row(RESUME, RESUME, RESUME, "a passing error from the model's API"),
    Ending.SIGNED_OUT:   Row(USUAL,  USUAL,  USUAL,  "the API's refusal of its sign-in or its billing"),
    Ending.REFUSED:      Row(USUAL,  USUAL,  USUAL,  "an error from the model's API"),
    Ending.CONTEXT_FULL: Row(RESUME, RESUME, RESUME, "a full context window"),
    Ending.LIMIT:        Row(USUAL,  USUAL,  USUAL,  "the usage limit"),
}
# fmt: on

# After these a turn goes on in its own conversation even with resume = false.
INTERRUPTIONS = (
    Ending.PAUSE,
    Ending.ALLOWANCE,
    Ending.SPENT,
    Ending.BRAKE,
    Ending.STALL,
    Ending.UPGRADE,
    Ending.API_ERROR,
    Ending.SIGNED_OUT,
    Ending.CONTEXT_FULL,
)


def begin_launch(case: Case, launching: Launching, *, prompted: bool, resumed: bool, before: Usage, model: str) -> Case:
    """Records the launch. A cut turn stays on record while nothing takes its place, so that its owner can be told."""
    last = case.record.last_turn
    launch = Launch(
        at=launching.at,
        pid=launching.pid,
        version=VERSION,
        on_terminal=not case.harness.one_shot,
        model=model,
        prompted=prompted,
        in_turn=prompted,
        resumes=last if resumed else None,
        answer_before=before.last_answer,
        old_errors=_errors(before),
        last_entry=launching.transcript.at,
    )
    left_over = replace(last, next_start=USUAL) if last and last.cut and not prompted else None
    return case.change(launch=launch, last_turn=left_over)


def _errors(usage: Usage) -> tuple[datetime, ...]:
    rejections = (reading.observed_at for reading in usage.readings if reading.rejected)
    return tuple(filter(None, (*rejections, usage.failure.at if usage.failure else None)))


def rejections(case: Case) -> list[Reading]:
    """This run's own requests that met a usage limit, if no answer has followed them."""
    launch_facts, old = case.launch_facts, case.record.launch.old_errors if case.record.launch else ()
    if launch_facts is None:
        return []
    answered = launch_facts.session.last_answer or LONG_AGO
    return [
        reading
        for reading in (*launch_facts.session.readings, *launch_facts.report.readings)
        if reading.rejected
        and reading.observed_at not in old
        and not case.account.came_after(answered, reading.observed_at or LONG_AGO, case.now)
    ]


def follow(case: Case, turn: Turn | Unattributed | None) -> Case:
    """Keeps the launch up with the run that the facts show, whoever started it."""
    launch, launch_facts = case.record.launch, case.launch_facts
    if launch_facts and launch_facts.launched_at and (launch is None or launch.at != launch_facts.launched_at):
        launch = Launch(at=launch_facts.launched_at)
    elif launch is None and case.phase is Phase.RUNNING and case.agent is None:
        launch = Launch(at=case.now)  # its launcher saves nothing, as hundreds may start at once
    if launch is None or not isinstance(turn, Turn) or turn.last_active is None:
        return case.change(launch=launch)
    idle = turn.activity == "idle"
    in_turn = turn.activity in ("working", "waiting")
    case = case.change(launch=replace(launch, in_turn=in_turn, idle_since=turn.last_active if idle else None))
    last = case.record.last_turn
    # Its user, or the agent itself, has gone on from a turn that it was left with.
    waits = last and (last.next_start is USUAL or last.failure) and not case.harness.one_shot
    return forget(case) if waits and _has_gone_on(case, turn) else case


def _has_gone_on(case: Case, turn: Turn) -> bool:
    last = case.record.last_turn
    if last and last.failure:
        return case.launch_facts is not None and not _still_ends_in_its_error(case)
    return turn.activity == "working" or (is_answered(case) and not rejections(case))


def _still_ends_in_its_error(case: Case) -> bool:
    last, newest = case.record.last_turn, case.launch_facts.session.failure if case.launch_facts else None
    return bool(last and last.failure and newest and newest.at == last.failure.at)


def acknowledge(case: Case, errors: Usage) -> Case:
    """These errors of its run have been dealt with, and count for nothing more."""
    launch = case.record.launch
    return case.change(launch=launch and replace(launch, old_errors=(*launch.old_errors[-16:], *_errors(errors))))


def leave(case: Case, last: LastTurn) -> Case:
    """Records how a turn has ended, although its run has not."""
    return case.change(last_turn=last)


def can_be_prompted(case: Case) -> bool:
    return case.agent is not None and (case.harness.one_shot or case.agent.terminal_takes_prompt)


def next_start_after(case: Case, ending: Ending) -> NextStart:
    row, run = TABLE[ending], case.run
    if run and run.is_triggered and ending in (Ending.SHUTDOWN, Ending.POWER_CUT):
        return row.one_shot  # unlike a schedule's, its firing does not come round again
    return row.fired if case.harness.fired else row.one_shot if case.harness.one_shot else row.terminal


def end_launch(case: Case, ending: Ending) -> Case:
    record, launch = case.record, case.record.launch
    if record.stopping and (ending is not Ending.CRASH or record.stopping is Ending.STOP):
        ending = record.stopping
    if case.facts.braked and ending is not Ending.STOP:
        ending = Ending.BRAKE
    if launch and case.agent:
        case = case.change(last_turn=_judge(case, launch, ending))
    return case.change(launch=None, stopping=None)


def never_ran(case: Case) -> Case:
    """The launcher did not reach the program, so the prompt is not spent."""
    launch = case.record.launch
    return case.change(launch=None, stopping=None, last_turn=(launch and launch.resumes) or case.record.last_turn)


def _judge(case: Case, launch: Launch, ending: Ending) -> LastTurn | None:
    record, last, one_shot = case.record, case.record.last_turn, case.harness.one_shot
    if last and last.next_start is FRESH:
        return last
    if ending is Ending.STOP or (ending is Ending.BRAKE and one_shot):
        return None
    if record.owes_resume or _still_ends_in_its_error(case):
        return last  # the limit or an error had stopped the turn before the run ended
    if not _was_in_turn(case, launch, ending) or (one_shot and ending is Ending.CRASH):
        is_put_off = record.usage.pause or ending in (Ending.ALLOWANCE, Ending.UPGRADE)
        if is_put_off and not one_shot and not (last and last.cut):
            return LastTurn(ending=Ending.PAUSE, next_start=REOPEN, cut=False)
        left = case.launch_facts.left if case.launch_facts else None
        return None if one_shot or (left and left.last_active and not rejections(case)) else last
    if record.usage.pause and ending is not Ending.BRAKE:
        ending = Ending.PAUSE
    next_start = next_start_after(case, ending)
    return None if next_start is USUAL else LastTurn(ending=ending, next_start=next_start)


def _was_in_turn(case: Case, launch: Launch, ending: Ending) -> bool:
    """Goes by the transcript, as a turn may have begun or ended since the last look."""
    if case.harness.one_shot:
        return True
    left = case.launch_facts.left if case.launch_facts else None
    if left is None or left.activity == "unknown":
        # Records in an unknown form that never went quiet are those of a turn.
        return launch.in_turn or (ending is Ending.DEADLINE and launch.idle_since is None)
    if left.last_active is None:
        return launch.prompted and launch.in_turn  # the prompt never reached the conversation
    # A turn that its user cancels before the first word leaves no trace but the agent's own status.
    return left.activity != "idle" and not (launch.idle_since and launch.idle_since >= left.last_active)


def is_answered(case: Case, ended: Launch | None = None) -> bool:
    """Whether the model has answered since the launch, or since one that has just been judged."""
    launch, launch_facts = ended or case.record.launch, case.launch_facts
    return bool(launch and launch_facts and launch_facts.session.last_answer not in (None, launch.answer_before))


def owe_resume(case: Case, ending: Ending, *, due: datetime | None = None) -> Case:
    """Owes a resume to a turn that has stopped short, although its run may still be up."""
    last = case.record.last_turn
    if last and (last.next_start is FRESH or case.record.retry or (last.ending, last.next_start) == (ending, RESUME)):
        return case
    return case.change(last_turn=LastTurn(ending=ending, next_start=RESUME, due=due))


def drop_resume(case: Case) -> Case:
    """Drops a pause's resume, as the turn went on after all."""
    last = case.record.last_turn
    return forget(case) if last and last.ending is Ending.PAUSE and case.record.owes_resume else case


def reopen_idle(case: Case) -> Case:
    """The operator takes a paused conversation over."""
    if case.harness.one_shot or case.record.last_turn is None or case.phase is Phase.RUNNING:
        return forget(case)
    return case.change(last_turn=LastTurn(ending=Ending.PAUSE, next_start=REOPEN, cut=False))


def end_shift(case: Case) -> Case:
    """Forgets that a pause found it idle, as its hours have closed and the next opening is like any other."""
    last = case.record.last_turn
    return forget(case) if last and last.ending is Ending.PAUSE and not last.cut else case


def start_afresh(case: Case) -> Case:
    return case.change(last_turn=LastTurn(ending=Ending.RESTART, next_start=FRESH, cut=False))


def cancel(case: Case) -> Case:
    """An operator's stop: of the run that is up, and of any resume that is owed."""
    up = case.record.launch is not None or case.phase is not Phase.DOWN
    return forget(case).change(stopping=Ending.STOP if up else None)


def without_run(record: Record) -> Record:
    runs = replace(record.runs, current=None, queued=None, waiting=())
    return replace(record, launch=None, last_turn=None, stopping=None, work=Work(), runs=runs)


def abandon(case: Case) -> Case:
    """Forgets the turn of a run that is over, but for a lost sign-in or a wind-down, which bear on the next run."""
    return case if is_signed_out(case) or is_wound_down(case) else forget(case)


def is_wound_down(case: Case) -> bool:
    last = case.record.last_turn
    return last is not None and last.ending is Ending.WIND_DOWN and case.record.owes_resume


def is_signed_out(case: Case) -> bool:
    last = case.record.last_turn
    return last is not None and last.ending is Ending.SIGNED_OUT


def forget(case: Case) -> Case:
    return case.change(last_turn=None)


def is_cut_by_the_brake(case: Case) -> bool:
    last = case.record.last_turn
    return last is not None and last.ending is Ending.BRAKE and not case.record.owes_resume
