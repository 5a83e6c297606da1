"""A task's own cost, and the limits that it is sent with."""

from datetime import timedelta

import pytest
from bench import NAME, at
from test_dollars import ONCE, PRICES, Spender, count

from harnessgen.controller.agents.registry import AGENTS
from harnessgen.controller.base.errors import Refusal
from harnessgen.controller.base.values import replace
from harnessgen.controller.facts import metering
from harnessgen.controller.model.config import Budget, Config, Harness, Profile
from harnessgen.controller.model.facts import Applied, Facts, LaunchFacts
from harnessgen.controller.model.inputs import Cause
from harnessgen.controller.model.phases import Phase
from harnessgen.controller.model.readings import Report
from harnessgen.controller.model.records import Budgets, Conversation, Record
from harnessgen.controller.model.spending import NO_MODEL, RunSpending, Tokens
from harnessgen.controller.model.state import State
from harnessgen.controller.model.tasks import Span, Stage, Task, TaskFiles
from harnessgen.controller.model.turns import Launch
from harnessgen.controller.model.work import TranscriptEnd
from harnessgen.controller.rules.case import Case
from harnessgen.controller.rules.next_change import next_boundary
from harnessgen.controller.rules.spending import budgets, tallies, task_limits
from harnessgen.controller.rules.tasks import queue

NOW, TUESDAY = at("10:00"), "2027-01-05"
OVER = "the launch is over"


def task(**fields):
    return Task(**{"id": 1, "assignee": NAME, "queued_at": NOW, "stage": Stage.WORKING, "session": "s"} | fields)


def case_of(*tasks, adapter="claude-code", prices=PRICES, **keys):
    harness = Harness(name=NAME, adapter=adapter, **keys)
    config = Config({NAME: harness}, profiles={"p": Profile(harnesses=(NAME,))}, budget=Budget(prices=prices))
    facts = Facts(agents=AGENTS, applied=Applied(config=config), state=State(tasks=tasks), phases={NAME: Phase.RUNNING})
    record = Record(
        launch=Launch(at=NOW),
        conversation=Conversation(session="s", adapter=adapter, workdir="/work"),
        budgets=Budgets(run_spending=RunSpending(task=1)),
    )
    return Case(harness, record, facts, NOW)


def counted(case, *counts, **launch_facts):
    last = None
    for each in counts:
        last, phase = (last, Phase.CLEANING_UP) if each is OVER else (each, Phase.RUNNING)
        launches = {NAME: LaunchFacts(counts=(last,), **launch_facts)}
        case = budgets.review(
            tallies.review(replace(case, facts=replace(case.facts, launches=launches, phases={NAME: phase})))
        )
    return case


def told(tokens, dollars):
    """With a total from Claude Code's status line."""
    return count(tokens, dollars, records_as_it_goes=True)


def unpriced(tokens, recorded=None):
    return count(tokens, recorded, model="new")


def opencode(tokens, dollars, left_out=0):
    return count(tokens, dollars, left_out={"new": Tokens(left_out)} if left_out else {})


CLAUDE, CODEX, OPENCODE = {"adapter": "claude-code"}, {"adapter": "codex"}, {"adapter": "opencode"}
# The counts before the task, and those while it is in hand; then its cost, and whether that will stay unknown.
COSTS = {
    "nothing is counted yet": (CODEX, [count(2)], [count(2)], None, False),
    "the turn before is left out": (CODEX, [count(2)], [count(3), count(7)], 5, False),
    "nothing is counted twice": (CODEX, [], [count(3), count(3), OVER, count(2), count(3)], 3, False),
    "two conversations and two days": (CODEX, [], [count(1), count(2, session="t"), count(4, day=TUESDAY)], 7, False),
    "a model with no price": (CODEX, [], [unpriced(3)], None, True),
    "later dollars do not make it known": (CODEX, [], [unpriced(3), count(1, session="t")], None, True),
    "another turn's model with no price": (OPENCODE, [opencode(3, 1, 2)], [opencode(5, 4, 2)], 3, False),
    "its own that OpenCode puts at $0": (OPENCODE, [opencode(3, 1, 2)], [opencode(6, 4, 3)], None, True),
    "a free model": (CODEX | {"prices": {"m": replace(PRICES["m"], input_per_mtok=0)}}, [], [count(3)], 0, False),
    "a status line": (CLAUDE, [told(3, 1)], [told(5, 1), told(5, 2), told(9, 4)], 3, False),
    "a status line that has yet to tell": (CLAUDE, [told(3, 1)], [told(5, 1)], None, False),
    "a status line that falls silent": (CLAUDE, [], [told(n, 1) for n in range(1, 12)], None, True),
    "a one-shot before its exit": (CLAUDE | ONCE, [], [unpriced(3)], None, False),
    "a one-shot's two runs": (CLAUDE | ONCE, [], [unpriced(3, 1), OVER, unpriced(5, 1), unpriced(5, 2)], 2, False),
    "a record takes the place of the prices": (CLAUDE | ONCE, [], [count(5), count(5, 2), OVER], 2, False),
    "a kill loses its record": (CLAUDE | ONCE, [], [unpriced(3), OVER, unpriced(5, 1)], None, True),
    "Crush with no prices": (ONCE | {"adapter": "crush"}, [], [count(left_out={NO_MODEL: Tokens(1)})], None, True),
}


@pytest.mark.parametrize(("keys", "before", "counts", "cost", "is_unknown"), COSTS.values(), ids=list(COSTS))
def test_what_a_task_has_cost(keys, before, counts, cost, is_unknown):
    case = counted(case_of(task(stage=Stage.QUEUED), **keys), *before)
    case = counted(queue.put(case, task(max_cost_usd=100)), *counts)
    assert case.tasks.in_hand.cost_usd == cost
    assert task_limits.passed(case).startswith("its cost is unknown, with --max-cost 100, as ") == is_unknown
    assert not task_limits.passed(queue.put(case, replace(case.tasks.in_hand, max_cost_usd=None)))


def test_dollars_that_are_told_before_its_prompt_arrives_belong_to_the_turn_before():
    case = counted(case_of(task(stage=Stage.SENDING, session=None)), told(3, 1))
    assert counted(case, told(5, 3), transcript=TranscriptEnd(has_delivery=True)).tasks.in_hand.cost_usd == 2


def test_a_one_shot_s_run_for_something_else_costs_the_task_nothing():
    case = case_of(task(), **CODEX, **ONCE).change_budgets(run_spending=RunSpending())
    assert counted(case, count(3)).tasks.in_hand.cost_usd is None


def test_a_count_that_finds_nothing_new_changes_nothing_to_save():
    case = counted(case_of(task()), told(3, 1))
    assert counted(case, replace(told(3, 1), cursor="later")).state == case.state


def test_a_task_is_past_its_cost_once_it_has_reached_it():
    case = counted(case_of(task(max_cost_usd=2.5)), told(1, 2.49))
    assert not task_limits.passed(case)
    assert task_limits.passed(counted(case, told(2, 2.5))) == "it spent $2.50, with --max-cost 2.5"


def test_with_no_status_line_and_no_price_a_terminal_s_cost_is_unknown_at_once():
    case = counted(case_of(task(max_cost_usd=5)), unpriced(1), report=Report(hooks_disabled=True))
    assert "recorded no cost" in task_limits.passed(case)


@pytest.mark.parametrize(("most", "held"), [(5, True), (None, False)])
def test_a_full_disk_holds_the_harness_of_a_task_with_a_cap(most, held):
    assert bool(budgets.holds(counted(case_of(task(max_cost_usd=most)), told(1, 1), has_room=False))) == held


def with_a_task(**fields):
    bench = Spender(**ONCE)
    sent = Task(id=1, assignee=NAME, queued_at=NOW, **fields)
    bench.know(task_files={NAME: TaskFiles(sent=(sent,), texts={1: "t"})})
    bench.exit(0)
    assert bench.tick() == "start"
    return bench


def test_an_agent_that_keeps_a_budget_is_told_what_is_left_of_the_task_s():
    bench = with_a_task(max_cost_usd=5)
    bench.has_spent(count(2, 2))
    bench.exit(137)
    assert [bench.tick("10:05"), [each.dollars_left for each in bench.openings]] == ["start", [5, 3]]
    bench.has_spent(count(5, 5))
    bench.exit(1)
    (ended,) = bench.facts.state.tasks
    assert (ended.state, ended.detail, ended.cost_usd) == ("failed", "it spent $5.00, with --max-cost 5", 5)
    assert [bench.tick("10:10"), bench.record.owes_resume] == ["leave", False]


@pytest.mark.parametrize("limit", [{"max_cost_usd": 5}, {"timeout": 60}], ids=["cost", "time"])
@pytest.mark.parametrize("exits", [True, False], ids=["it exits", "it is stopped"])
def test_after_a_limit_a_one_shot_goes_on_with_the_next_task(limit, exits):
    bench = with_a_task(**limit)
    second = Task(id=2, assignee=NAME, queued_at=NOW)
    bench.know(task_files={NAME: TaskFiles(sent=(second,), texts={1: "t", 2: "next"})})
    bench.has_spent(count(5, 5))
    bench.exit(1, now="10:02") if exits else bench.tick("10:02")
    bench.know(launches={})
    first, _ = bench.facts.state.tasks
    assert (first.state, first.cost_usd) == ("failed", 5) and "with --" in first.detail
    assert [bench.tick("10:03", jobs=False), bench.record.owes_resume, bench.record.failed] == ["start", False, False]


def test_a_one_shot_that_runs_out_of_time_tells_its_dollars_before_its_task_fails():
    bench = with_a_task(timeout=60)
    bench.has_spent(unpriced(5))
    assert bench.tick("10:02", jobs=False) == "stop"
    bench.has_spent(unpriced(5, 2))
    bench.stopped(Cause.CONTROLLER)
    (ended,) = bench.facts.state.tasks
    assert (ended.detail, ended.cost_usd) == ("it ran out of time, with --timeout 1m", 2)
    assert not (bench.record.owes_resume or bench.record.failed)


@pytest.mark.parametrize(("model", "anew"), [("big", True), ("", False)])
def test_the_task_after_one_with_a_model_of_its_own_begins_a_new_conversation(model, anew):
    assert task_limits.review(case_of(task(model=model))).record.work.anew == anew


def span(since, until=None):
    return Span(since=at(since), until=until and at(until))


# With a timeout of 90 minutes, at 10:00: when it falls, or True if it has.
TIMES = {
    "it has yet to begin": ([], None),
    "a second before": ([span("08:30:01")], "10:00:01"),
    "at the instant": ([span("08:30")], True),
    "a hold is no part of it": ([span("01:00", "02:00"), span("09:50")], "10:20"),
    "it stands still while its agent is down": ([span("01:00", "02:00")], None),
    "a clock that is set back by a day": ([span("01:00", "02:00"), span("Tue 10:00")], "10:30"),
}


@pytest.mark.parametrize(("spans", "falls"), TIMES.values(), ids=list(TIMES))
def test_a_timeout(spans, falls):
    case = task_limits.review(case_of(task(timeout=5400, spans=tuple(spans))))
    assert task_limits.passed(case) == ("it ran out of time, with --timeout 1h30m" if falls is True else "")
    if falls is not True:
        assert task_limits.next_look(case) == (falls and at(falls))
        assert bool(task_limits.passed(replace(case, now=at(falls or "Sun 10:00")))) == bool(falls)


def test_the_hours_after_a_power_cut_are_no_part_of_its_time():
    case = case_of(task(timeout=3600, spans=(span("01:00"),)))
    launches = {NAME: LaunchFacts(transcript=TranscriptEnd(at=at("01:20")))}
    case = task_limits.review(replace(case, facts=replace(case.facts, boot="next", phases={}, launches=launches)))
    assert case.tasks.in_hand.spans == (span("01:00", "01:20"),) and not task_limits.passed(case)


def test_an_idle_controller_wakes_for_a_timeout():
    bench = with_a_task(timeout=600)
    assert next_boundary([bench.decision], bench.now + timedelta(minutes=9)) == bench.now + timedelta(minutes=10)


def test_a_timeout_may_be_longer_than_the_calendar():
    assert task_limits.next_look(case_of(task(timeout=1e300, spans=(span("09:00"),)))) > NOW


# The harness, the task, and words of the refusal.
SENT = {
    "an agent that records dollars": (OPENCODE | {"prices": {}}, {"max_cost_usd": 1}, None),
    "Codex with no prices": (CODEX | {"prices": {}}, {"max_cost_usd": 1}, 'prices."MODEL"'),
    "Codex with no prices and no cap": (CODEX | {"prices": {}}, {"timeout": 1, "model": "new"}, None),
    "Codex with a model that only a run can show": (CODEX, {"max_cost_usd": 1}, None),
    "the task's model has no price": (CODEX | {"model": "m"}, {"max_cost_usd": 1, "model": "new"}, 'prices."new"'),
    "only the task's model has one": (CODEX | {"model": "new"}, {"max_cost_usd": 1, "model": "m"}, None),
    "no records": (CODEX | {"args": ("--ephemeral",)}, {"max_cost_usd": 1}, "--ephemeral"),
    "no agent, no cost": ({"adapter": "command"}, {"max_cost_usd": 1}, "records no cost"),
    "no agent, no model": ({"adapter": "command"}, {"model": "m"}, "runs no agent"),
}


@pytest.mark.parametrize(("keys", "fields", "refusal"), SENT.values(), ids=list(SENT))
def test_a_limit_that_cannot_be_kept_is_refused(keys, fields, refusal):
    if refusal is None:
        task_limits.refuse_if_unkept(case_of(**keys), task(**fields))
        return
    with pytest.raises(Refusal, match=refusal):
        task_limits.refuse_if_unkept(case_of(**keys), task(**fields))


DUE = {
    "no task": (None, "words", False),
    "in mid-turn": (task(timeout=7200, spans=(span("09:00"),)), "work", False),
    "its turn has ended": (task(), "words", True),
    "its check runs": (task(stage=Stage.CHECKING), "work", True),
    "under its own cap": (task(max_cost_usd=1), "work", True),
    "as its time runs out": (task(timeout=3601, spans=(span("09:00"),)), "work", True),
    "before it begins": (task(stage=Stage.QUEUED), "words", True),
    "in the turn before it": (task(stage=Stage.QUEUED), "work", False),
    "in a shared queue": (task(stage=Stage.QUEUED, assignee="", profile="p"), "words", True),
    "in the queue of others": (task(stage=Stage.QUEUED, assignee="", profile="q"), "words", False),
    "another's": (task(assignee="b"), "words", False),
}


@pytest.mark.parametrize(("each", "end", "is_due"), DUE.values(), ids=list(DUE))
def test_when_a_task_needs_a_count(each, end, is_due):
    facts = case_of(*filter(None, [each])).facts
    assert metering.is_due_for_a_task(facts, NAME, TranscriptEnd(end=end), NOW) == is_due
