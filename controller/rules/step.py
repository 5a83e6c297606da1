"""The one way into the rules: facts, an input and the time in; a decision out."""

from datetime import datetime
from typing import assert_never

from ..base.values import replace
from ..model import inputs
from ..model.config import Harness
from ..model.facts import Facts
from ..model.inputs import Input
from ..model.phases import Phase
from .case import Case
from .decision import Decision, Plan
from .holds import holds_on
from .life import attention, ends, intent, pause_commands, starts, tick
from .life.preparation import prepare, prepare_facts
from .runs import arrivals, firings
from .tasks import outcomes
from .work import task_commands


def step(facts: Facts, name: str, input: Input, now: datetime) -> Decision:
    """Raises Refusal for a command that cannot be obeyed. The step of a stale harness must not be saved."""
    facts = prepare_facts(facts, now)
    return _step(facts, facts.applied.find(name) or _undefined(facts, name), input, now)


def decide(facts: Facts, now: datetime) -> Plan:
    """A tick's step for every harness. One that is stale is left exactly as it is."""
    facts = prepare_facts(facts, now)
    decisions = {}
    for harness in _harnesses(facts):
        is_stale = harness.name in facts.stale
        decision = _as_it_is(facts, harness, now) if is_stale else _step(facts, harness, inputs.Tick(), now)
        decisions[harness.name] = decision
        if decision.case.facts.state is not facts.state or _bears_on_others(decision.case):
            facts = replace(facts, state=decision.case.state)
    state, decided = facts.state, [name for name in decisions if name not in facts.stale]
    passed_over = decisions.keys() | facts.stale
    records = {name: firings.retire(each) for name, each in state.harnesses.items() if name not in passed_over}
    for name in facts.noted_stops - passed_over:
        records[name] = _step(facts, _undefined(facts, name), inputs.Stop(), now).case.record
    records |= {name: decisions[name].case.record for name in decided}
    state = replace(state, harnesses=state.harnesses | records)
    if facts.stale:  # those have yet to learn of a new boot, or to be rebuilt
        rebuilt = tuple(dict.fromkeys((*state.rebuilt, *decided))) if state.rebuilding else ()
        return Plan(replace(state, rebuilt=rebuilt), decisions)
    still_rebuilding = state.rebuilding and not decisions  # there is no config to rebuild from yet
    return Plan(replace(state, boot=facts.boot, rebuilding=still_rebuilding, rebuilt=()), decisions)


def _as_it_is(facts: Facts, harness: Harness, now: datetime) -> Decision:
    case = Case(harness, facts.state.record(harness.name), facts, now)
    return Decision(case, holds_on(case), "leave")


def _bears_on_others(case: Case) -> bool:
    """Whether the harnesses after it must see its record: they must find their owner told, or a ticket taken."""
    run, before = case.run, case.facts.state.harnesses.get(case.name)
    took_a_ticket = run is not None and run.ticket is not None and (before is None or before.runs.current != run)
    return took_a_ticket or any(notice.others or notice.kind == "queue-stopped" for notice in case.notices)


def _step(facts: Facts, harness: Harness, input: Input, now: datetime) -> Decision:
    decision = _apply(prepare(harness, facts, now, surely_down=isinstance(input, inputs.StartCheck)), input)
    return replace(decision, case=attention.review(decision.case))


def _apply(case: Case, input: Input) -> Decision:
    match input:
        case inputs.Tick():
            return tick.tick(case)
        case inputs.StartCheck(cause):
            return starts.check(case, cause)
        case inputs.LaunchCheck():
            return starts.check_launch(case)
        case inputs.Launching():
            return starts.launch(case, input)
        case inputs.Fire(may_loosen, over_budget, event_id):
            fired = intent.trigger(case, may_loosen=may_loosen, over_budget=over_budget, event_id=event_id)
            return Decision(fired, holds_on(fired), "leave", run_id=case.record.runs.count + 1)
        case inputs.Received():
            fired = arrivals.receive(case, input)
            is_new = fired.record.runs.count > case.record.runs.count
            return Decision(fired, holds_on(fired), "leave", run_id=fired.record.runs.count if is_new else None)
        case inputs.Start(length, may_loosen, over_budget, until):
            length = until - case.now if until else length
            case = intent.start(case, length, may_loosen=may_loosen, over_budget=over_budget)
        case inputs.Restart(fresh, may_loosen):
            case = intent.restart(case, fresh=fresh, may_loosen=may_loosen)
        case inputs.Stop(by):
            case = intent.stop(case, by=intent.Actor(f"the {by}", by))
        case inputs.PutOnHold(until, may_loosen):
            case = intent.hold(case, until, may_loosen=may_loosen)
        case inputs.Enable(by, forgives):
            case = intent.enable(case, by, forgives=forgives)
        case inputs.CancelResume():
            case = pause_commands.cancel(case)
        case inputs.EndPause(with_prompt):
            case = pause_commands.lift(case if with_prompt else task_commands.taken_over(case), with_prompt=with_prompt)
        case inputs.EndWaiver():
            case = pause_commands.end_waiver(case)
        case inputs.ResumeBraked():
            case = intent.resume_braked(case)
        case inputs.Send(profile):
            case = task_commands.sent(case, profile)
        case inputs.PutAway(key, has_left_changes):
            case = outcomes.after_putting_away(case, key, has_left_changes=has_left_changes)
        case inputs.CancelTasks(ids):
            case = task_commands.cancel(case, ids)
        case inputs.PathChanged(trigger):
            case = firings.fire(case, f"path.{trigger}") if case.record.enabled else case
        case inputs.StoodDown(unresolved):
            case = ends.after_stand_down(case, unresolved)
        case inputs.Stopped(cause):
            case = ends.after_stop(case, cause)
        case inputs.Exit():
            case = ends.after_exit(case, input)
        case _:
            assert_never(input)
    return Decision(case, holds_on(case), "leave")  # the next tick acts on it


def _harnesses(facts: Facts) -> list[Harness]:
    """The configured ones, the retired ones, and any of ours that is up although its definition is lost."""
    applied = facts.applied
    lost = [
        _undefined(facts, name)
        for name, phase in facts.phases.items()
        if phase is not Phase.DOWN and name in facts.state.harnesses and applied.find(name) is None
    ]
    return [*applied.config.harnesses.values(), *(retired.harness for retired in applied.retired.values()), *lost]


def _undefined(facts: Facts, name: str) -> Harness:
    return Harness(name=name, enabled=bool(facts.state.record(name).seen.configured_enabled))
