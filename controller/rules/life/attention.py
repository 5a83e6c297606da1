"""Whether a harness needs its owner, and telling them once. Every view shows the value that is saved here."""

import shlex
from datetime import datetime, timedelta

from ...base.values import replace
from ...model.notices import Priority
from ...model.phases import Phase
from ...model.records import Attention, Need
from ...model.turns import Ending, LastTurn, Turn
from ..case import Case
from ..tasks import readiness
from ..turns import restarts, retries, turns
from ..usage import activity
from ..work import stuck_work
from . import permissions, stalls

WAITS = (Need.DIALOG, Need.PERMISSION)
# An agent on its way out can look like one that waits, so a wait is believed at a second look.
SECOND_LOOK = timedelta(seconds=2)
CANNOT_START_FOR = timedelta(minutes=1)
FAILURES_TOLD_FROM = 3
_NOTICES = dict.fromkeys(WAITS, "needs-input")  # any other is named as its kind


def review(case: Case) -> Case:
    before, found = case.record.attention, _need(case)
    if found and before and _is_the_same(found, before):
        found = replace(before, detail=found.detail, retry_at=found.retry_at, prompt=found.prompt or before.prompt)
        found = replace(found, since=min(before.since, case.now))
    case = case.change(attention=found)
    return _tell(case, found) if found and not found.notified and _is_time_to_tell(case, found) else case


def _is_the_same(found: Attention, before: Attention) -> bool:
    if found.prompt and before.prompt:
        return found.prompt == before.prompt
    return found.kind is before.kind and (
        found.detail == before.detail or found.kind not in (*WAITS, Need.QUEUE_STOPPED)
    )


def _need(case: Case) -> Attention | None:
    record, last, before = case.record, case.record.last_turn, case.record.attention

    def need(kind: Need, detail: str, retry_at: datetime | None = None) -> Attention:
        return Attention(kind=kind, detail=detail, since=case.now, retry_at=retry_at)

    if restarts.cannot_start(case) and (record.enabled or record.runs.current):
        trying = record.exits.recent and (record.runs.current or not case.harness.fired)
        return need(Need.CANNOT_START, record.problem, restarts.retry_at(case) if trying else None)
    if last and last.failure and last.ending not in (Ending.REFUSED, Ending.CONTEXT_FULL):
        kind = Need.SIGNED_OUT if last.ending is Ending.SIGNED_OUT else Need.API_ERROR
        return need(kind, last.failure.detail, retries.due(case))
    if activity.waits_for_a_person(case) and not record.stopping:
        at_dialog, detail, prompt = case.facts.waiting[case.name]
        usual = "a first-run trust or login dialog" if at_dialog else "a permission prompt or a question"
        found = need(Need.DIALOG if at_dialog else Need.PERMISSION, detail or usual)
        return replace(found, prompt=prompt.id) if prompt else found
    if stall := activity.stall_for_its_owner(case):
        return need(Need.STALLED, stall.detail)
    if last and last.cut and not (record.owes_resume and (record.enabled or record.runs.current) and not record.failed):
        return need(Need.TURN_CUT, _what_cut(last))
    if stuck := stuck_work.of(case):
        return need(stuck.need, stuck.detail)
    return replace(before, retry_at=None) if before and _still_stands(case, before) else None


def _what_cut(last: LastTurn) -> str:
    cut = f"its turn was cut by {turns.TABLE[last.ending].words}"
    if retries.is_given_up(last):
        return f"{cut}, after {last.tries} resumes in a row that got no answer"
    return f"{cut}: {last.failure.detail}" if last.failure else cut


def _still_stands(case: Case, before: Attention) -> bool:
    """Whether nothing has shown that it is over, although nothing shows its cause now."""
    record, turn = case.record, case.facts.turns.get(case.name)
    if not record.enabled and not record.runs.current:
        return False
    if before.kind in WAITS:
        at_work = isinstance(turn, Turn) and turn.activity != "unknown" and not record.stopping
        return before.journalled and not at_work
    trying = record.launch.prompted and not turns.is_answered(case) if record.launch else case.run is not None
    return before.kind in (Need.SIGNED_OUT, Need.API_ERROR) and trying


def _is_time_to_tell(case: Case, attention: Attention) -> bool:
    last, exits = case.record.last_turn, case.record.exits.recent
    match attention.kind:
        case Need.DIALOG | Need.PERMISSION:
            return case.now >= attention.since + SECOND_LOOK
        case Need.API_ERROR:
            return last is not None and last.failure is not None and last.tries >= FAILURES_TOLD_FROM
        case Need.CANNOT_START:
            return bool(exits) and exits[-1] >= attention.since + CANNOT_START_FOR
        case Need.TURN_CUT:
            return readiness.typing_ends(case) is None  # whoever pressed Esc may be about to go on
    return True


def _tell(case: Case, attention: Attention) -> Case:
    # Someone who is attached sees it for themselves, and is told only once they have gone.
    present = attention.kind in WAITS and case.name in case.facts.attached
    if present and attention.journalled:
        return case
    last, signed_out = case.record.last_turn, attention.kind is Need.SIGNED_OUT
    others = case.others_on_account if signed_out else {}
    told_already = any(each.attention and each.attention.kind is Need.SIGNED_OUT for each in others.values())
    if attention.kind is Need.QUEUE_STOPPED:  # by another agent that shares the queue
        shown = (each.attention for name, each in case.facts.state.harnesses.items() if name != case.name)
        told_already = any(each and each.notified and each.detail == attention.detail for each in shown)
    if attention.kind is Need.TURN_CUT and case.record.failed:
        told_already |= any(notice.notify for notice in case.notices)
    message, unquoted = (
        f"It needs you: {describe(case, each)}; {way_out(case, attention)}."
        for each in (attention, without_its_words(case, attention))
    )
    return case.change(attention=replace(attention, journalled=True, notified=not present)).tell(
        _NOTICES.get(attention.kind, attention.kind.value),
        message,
        unquoted=unquoted if unquoted != message else "",
        reason="waiting for input" if attention.kind in WAITS else attention.detail,
        next=attention.retry_at,
        priority=Priority.NOTICE if attention.kind in WAITS else Priority.ERROR if signed_out else Priority.WARNING,
        notify=not present and not told_already,
        others=others,
        HARNESS_ATTENTION=attention.kind.value,
        HARNESS_PROMPT=attention.prompt,
        HARNESS_ENDING=last.ending.value if last and last.cut and attention.kind is Need.TURN_CUT else "",
    )


def without_its_words(case: Case, attention: Attention) -> Attention:
    """As a notification has it, which quotes an agent only where its owner has to rule on a question or a command."""
    stall = activity.stall_for_its_owner(case) if attention.kind is Need.STALLED else None
    return replace(attention, detail=stall.unquoted) if stall else attention


def describe(case: Case, attention: Attention) -> str:
    waits = "is waiting for input" if case.phase is Phase.RUNNING else "was stopped while it waited for input"
    words = {
        Need.DIALOG: f"it {waits} at {attention.detail}",
        Need.PERMISSION: f"it {waits}: {attention.detail}",
        Need.SIGNED_OUT: f"it is signed out, or its billing is refused: {attention.detail}",
        Need.API_ERROR: f"its turn ended in an API error: {attention.detail}",
        Need.TURN_CUT: f"{attention.detail}, and will not go on by itself",
        Need.CANNOT_START: f"it cannot start: {attention.detail}",
        Need.STALLED: f"it has stalled: {attention.detail}",
        Need.QUEUE_STOPPED: f"its queue has stopped: {attention.detail}",
    }[attention.kind]
    return f"{words} (the next try is {case.say(attention.retry_at)})" if attention.retry_at else words


def way_out(case: Case, attention: Attention) -> str:
    name, one_shot = shlex.quote(case.name), case.harness.one_shot
    start = f"`harnessgen {'trigger' if case.harness.fired and not case.run else 'start'} {name}`"
    again = start if one_shot or case.phase is not Phase.RUNNING else f"`harnessgen restart {name}`"
    attach = f"`harnessgen attach {name}`"
    if case.phase is not Phase.RUNNING:
        attach = f"{start}, then {attach},"
    if (stuck := stuck_work.of(case)) and stuck.detail == attention.detail:
        return stuck.way_out
    match attention.kind:
        case Need.DIALOG | Need.PERMISSION:
            return ", and ".join(filter(None, (permissions.way_out(case), f"{attach} joins its terminal")))
        case Need.SIGNED_OUT if case.harness.confine and case.agent:
            return (
                f"sign in with `harnessgen shell {name} -- {case.agent.program}` or renew its token, then run {again}"
            )
        case Need.SIGNED_OUT:
            return f"sign in to its account again, then run {again}"
        case Need.API_ERROR:
            return f"{again} tries now"
        case Need.CANNOT_START:
            return f"`harnessgen logs {name}` shows each try"
        case Need.STALLED if activity.stall_for_its_owner(case):
            return stalls.way_out(case)
    if turns.is_cut_by_the_brake(case):
        return "`harnessgen brake off --resume` resumes it"
    if case.record.owes_resume or one_shot:
        return f"{start} {'resumes it' if case.record.owes_resume else 'runs its task afresh'}"
    return f"{attach} joins its terminal, where you can tell it to go on"
