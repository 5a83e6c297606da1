"""Failed turns, starts that ran nothing, and telling the owner once."""

from datetime import timedelta

import pytest
from bench import NAME, Bench, at

from harnessgen.controller.agents.registry import AGENTS
from harnessgen.controller.base.values import replace
from harnessgen.controller.config.schedule_grammar import parse_schedule
from harnessgen.controller.model.config import Config, Harness, Limits
from harnessgen.controller.model.facts import Applied, Facts, LaunchFacts
from harnessgen.controller.model.inputs import Cause, EndPause, EndWaiver, Stop
from harnessgen.controller.model.phases import Phase
from harnessgen.controller.model.readings import FIVE_HOUR, Failure, Reading, Usage
from harnessgen.controller.model.records import AccountUse, Record, Seen
from harnessgen.controller.model.state import State
from harnessgen.controller.model.turns import Turn, Waiting
from harnessgen.controller.rules.next_change import next_change
from harnessgen.controller.rules.step import decide, step

IDLE = Turn(activity="idle", last_active=at("10:00"))
ONE_SHOT = {"prompt": "task", "restart": "no"}
HOURLY = {**ONE_SHOT, "enabled": False, "schedule": parse_schedule("0 * * * *")}


def fail(bench, kind="passing", answered=None):
    """Its turn ends in an error now."""
    bench.now += timedelta(seconds=1)
    bench.fail_turn(kind, "error 529", answered)


def until_resumed(bench):
    """The minutes until its resume prompt, going from one change of the plan to the next."""
    began = bench.now
    while not bench.was_resumed():
        assert bench.now < began + timedelta(hours=1)
        action = bench.tick(next_change(decide(bench.facts, bench.now), bench.now))
        if action == "stop":
            bench.know(launches={})
        if action == "start" and bench.harness.fired:
            bench.start_check(Cause.CONTROLLER)
    return (bench.now - began) / timedelta(minutes=1)


def notified(bench):
    return [notice.kind for notice in bench.notices if notice.notify]


def fired(**keys):
    bench = Bench(None, **HOURLY | keys)
    bench.know(watched=frozenset([NAME]))
    assert bench.tick("11:00") == "start" and bench.start_check(Cause.CONTROLLER)
    return bench


KINDS = {
    "terminal": lambda: Bench(None, first_prompt="task"),
    "terminal, with resume off": lambda: Bench(None, first_prompt="task", resume=False),
    "one-shot": lambda: Bench(None, **ONE_SHOT, max_runs_per_day=1),
    "scheduled": lambda: fired(timeout=timedelta(hours=3)),
}


@pytest.mark.parametrize("make", KINDS.values(), ids=list(KINDS))
def test_a_passing_error_is_retried_in_the_same_conversation_and_told_from_the_third(make):
    bench, waits, told = make(), [], []
    session = bench.record.conversation.session
    for _ in range(5):
        fail(bench)
        assert {"kind", "detail", "since", "retry_at"} == bench.shown["attention"].keys()
        told.append(len(notified(bench)))
        waits.append(until_resumed(bench))
        assert bench.openings[-1].session == session and bench.shown["attention"]["kind"] == "api-error"
    assert (waits, told, notified(bench)) == ([1, 5, 15, 30, 30], [0, 0, 1, 1, 1], ["api-error"])
    bench.know(launches={NAME: LaunchFacts(session=Usage(last_answer=bench.now))})
    assert "attention" not in bench.shown


def test_an_answer_between_two_errors_begins_the_ladder_again():
    bench = Bench(None, first_prompt="task")
    fail(bench)
    until_resumed(bench)
    fail(bench, answered=bench.now)
    assert until_resumed(bench) == 1


@pytest.mark.parametrize("keys", [{"first_prompt": "task"}, ONE_SHOT], ids=["terminal", "one-shot"])
def test_no_retry_runs_under_a_hold_and_a_stop_cancels_it(keys):
    bench = Bench(now="12:59:30", **keys)
    fail(bench)
    for now in ("13:00", "13:01", "20:00"):
        bench.tick(now)
    assert not bench.was_resumed() and bench.shown["attention"]["kind"] == "api-error"
    assert bench.tick("Tue 09:00") == "start" and bench.was_resumed()
    fail(bench)
    bench.step(Stop())
    bench.tick("Tue 10:00")
    assert "attention" not in bench.shown and not bench.record.owes_resume


def test_a_retry_waits_for_someone_who_is_attached_and_gives_way_to_their_prompt():
    bench = Bench(None, first_prompt="task")
    fail(bench)
    bench.know(attached=frozenset([NAME]))
    assert bench.tick("10:05") == "leave"
    bench.know(launches={NAME: LaunchFacts()}, turns={NAME: replace(IDLE, activity="working")}, attached=frozenset())
    assert (
        bench.tick("10:06") == "leave" and "retry_at" not in bench.shown["attention"] and not bench.record.owes_resume
    )


def test_a_run_s_retries_end_at_its_timeout_and_the_next_run_is_a_new_one():
    bench = fired(timeout=timedelta(minutes=3))
    fail(bench)
    until_resumed(bench)
    fail(bench)
    bench.tick("11:03")
    assert [run.outcome for run in bench.record.runs.history] == ["timed_out"] and "attention" not in bench.shown
    assert bench.tick("12:00") == "start" and bench.start_check(Cause.CONTROLLER) and not bench.was_resumed()


def test_a_clock_set_back_does_not_stretch_the_wait():
    bench = Bench(None, first_prompt="task", now="Tue 10:00")
    fail(bench)
    bench.tick("10:00")
    assert until_resumed(bench) == 1


def signed_out():
    bench = Bench(first_prompt="task")
    bench.set(account="home")
    fail(bench, "signed-out")
    assert notified(bench) == ["signed-out"] and "retry_at" not in bench.shown["attention"]
    return bench


def test_a_signed_out_agent_is_not_retried_even_at_the_next_opening():
    bench = signed_out()
    assert [bench.tick("12:00"), bench.tick("13:00"), bench.tick("Tue 09:00")] == ["leave", "stop", "start"]
    assert not bench.was_resumed() and (bench.shown["attention"]["kind"], notified(bench)) == (
        "signed-out",
        ["signed-out"],
    )


def test_a_restart_retries_a_signed_out_agent():
    bench = signed_out()
    bench.stopped(Cause.RESTART)
    assert bench.start_check(Cause.RESTART) and bench.was_resumed()


def test_an_answer_on_the_account_retries_it_but_a_busy_account_makes_no_loop():
    bench, waits = signed_out(), []
    for _ in range(3):
        bench.now += timedelta(seconds=1)
        bench.know(accounts={"home": Usage(last_answer=bench.now)})
        bench.tick()
        waits.append(until_resumed(bench))
        fail(bench, "signed-out")
    assert (waits, notified(bench)) == ([0, 1, 5], ["signed-out"])


@pytest.mark.parametrize("make", [lambda: Bench(None, prompt="task"), fired], ids=["plain", "scheduled"])
def test_a_signed_out_one_shot_fails_and_says_why(make):
    bench = make()
    fail(bench, "signed-out")
    assert [(run.outcome, run.detail) for run in bench.record.runs.history] == [("failed", "error 529")]
    assert (bench.tick(), bench.shown["attention"]["kind"], notified(bench)) == ("leave", "signed-out", ["signed-out"])


def test_a_request_that_would_be_refused_again_is_told_and_not_retried():
    bench = Bench(None, first_prompt="task")
    fail(bench, "rejected")
    assert (bench.tick("15:00"), notified(bench)) == ("leave", ["turn-cut"])


def test_a_full_context_is_told_only_at_the_second_time():
    bench = Bench(None, first_prompt="task")
    fail(bench, "context-full")
    assert "attention" not in bench.shown and until_resumed(bench) < 1
    fail(bench, "context-full")
    assert (bench.tick("15:00"), notified(bench)) == ("leave", ["turn-cut"])


REJECTED = Reading(window=FIVE_HOUR, percent=100, resets_at=at("12:00"), observed_at=at("10:00"), rejected=True)


def test_a_turn_that_meets_the_limit_with_limits_off_is_told_until_it_goes_on():
    bench = Bench(None, first_prompt="task")
    bench.know(launches={NAME: LaunchFacts(session=Usage(readings=(REJECTED,)))}, turns={NAME: IDLE})
    bench.tick()
    assert notified(bench) == ["turn-cut"] and "usage limit" in bench.shown["attention"]["detail"]
    bench.know(launches={NAME: LaunchFacts(session=Usage(readings=(REJECTED,), last_answer=at("12:01")))})
    bench.tick("12:01")
    assert "attention" not in bench.shown


def three_on_one_account(**limits):
    harnesses = {name: Harness(name=name, adapter="codex", enabled=True, limits=Limits(**limits)) for name in "abc"}
    records = dict.fromkeys(
        "abc", Record(enabled=True, seen=Seen(configured_enabled=True), usage=AccountUse(account="home"))
    )
    return Facts(
        applied=Applied(config=Config(harnesses)),
        state=State(harnesses=records),
        agents=AGENTS,
        phases=dict.fromkeys("abc", Phase.RUNNING),
        turns=dict.fromkeys("abc", replace(IDLE, activity="working")),
    )


SIGNED_OUT = LaunchFacts(
    launched_at=at("09:00"), session=Usage(failure=Failure(kind="signed-out", detail="401", at=at("10:00")))
)
ACCOUNT_NEWS = {
    "paused": ("pause", {"accounts": {"home": Usage(readings=(REJECTED,))}}),
    "limit-near": ("warn", {"accounts": {"home": Usage(readings=(REJECTED,))}}),
    "signed-out": ("off", {"launches": dict.fromkeys("abc", SIGNED_OUT)}),
}


@pytest.mark.parametrize("kind", ACCOUNT_NEWS)
def test_an_account_s_news_is_one_notification_and_a_journal_line_for_each(kind):
    mode, news = ACCOUNT_NEWS[kind]
    events = decide(replace(three_on_one_account(mode=mode), **news), at("10:00")).notices
    assert [(each.harness, each.notify) for each in events if each.kind == kind] == [
        ("a", True),
        ("b", False),
        ("c", False),
    ]
    assert next(each.others for each in events if each.notify) == ("b", "c")


def test_one_model_s_limit_pauses_only_the_harness_that_met_it():
    own = LaunchFacts(launched_at=at("09:00"), session=Usage(readings=(replace(REJECTED, model="opus"),)))
    facts = replace(three_on_one_account(mode="pause"), launches={"b": own}, accounts={"home": own.session})
    state = decide(facts, at("10:00")).state
    assert {name: (each.is_paused, each.owes_resume) for name, each in state.harnesses.items() if each.usage.pause} == {
        "b": (True, True)
    }
    lifted = step(replace(facts, state=state), "b", EndPause(with_prompt=True), at("10:01")).case.state
    assert not any(account.dismissals for account in lifted.accounts.values())


def waiting(bench, now):
    turn = Turn(activity="waiting", last_active=at("10:00"))
    bench.know(waiting={NAME: Waiting(detail="Bash: rm -r build")}, turns={NAME: turn})
    return bench.tick(now)


def test_a_wait_is_told_at_a_second_look_and_outlives_a_close_until_the_agent_is_back_at_work():
    bench = Bench()
    waiting(bench, "10:00")
    assert notified(bench) == [] and next_change(decide(bench.facts, bench.now), bench.now) == at("10:00:02")
    assert [waiting(bench, "10:00:02"), waiting(bench, "13:00")] == ["leave", "stop"]
    bench.know(waiting={}, turns={})
    assert bench.shown["attention"] == {
        "kind": "permission",
        "detail": "Bash: rm -r build",
        "since": "2027-01-04T10:00:00Z",
    }
    assert bench.tick("Tue 09:00") == "start" and notified(bench) == ["needs-input"]
    bench.set_turn(replace(IDLE, activity="working"))
    assert "attention" not in bench.shown


def test_an_agent_that_only_looks_waiting_on_its_way_out_is_not_told_of():
    bench = Bench()
    bench.know(waiting={NAME: Waiting(at_dialog=True)})
    bench.tick()
    bench.know(waiting={})
    bench.stopped(Cause.RESTART, "10:00:05")
    assert notified(bench) == [] and "attention" not in bench.shown


def test_a_wait_is_notified_once_whoever_was_attached_has_gone():
    bench = Bench()
    bench.know(attached=frozenset([NAME]))
    waiting(bench, "10:00"), waiting(bench, "10:01"), waiting(bench, "10:02")
    assert (len(bench.told("needs-input")), notified(bench)) == (1, [])
    bench.know(attached=frozenset())
    waiting(bench, "10:12"), waiting(bench, "10:13")
    assert notified(bench) == ["needs-input"]


AWAY = {
    "restart = no": lambda: Bench(None, restart="no", max_runs_per_day=2),
    "a long restart_delay": lambda: Bench(None, restart_delay=timedelta(hours=1)),
    "a scheduled run": fired,
}


@pytest.mark.parametrize("make", AWAY.values(), ids=list(AWAY))
@pytest.mark.parametrize(("seconds", "told"), [(45, []), (600, ["cannot-start"])])
def test_a_start_that_ran_nothing_keeps_trying_and_is_told_after_a_minute(make, seconds, told):
    bench = make()
    back = bench.now + timedelta(seconds=seconds)
    while bench.now < back:
        bench.exit(127, after=0, problem="the program is missing")
        assert (bench.state, bench.shown["attention"]["kind"]) == ("restarting", "cannot-start")
        due = at(bench.shown["attention"]["retry_at"])
        assert due - bench.now < timedelta(minutes=1) and bench.start_check(Cause.CONTROLLER, due)
    bench.tick(bench.now + timedelta(seconds=2))
    assert (bench.state, notified(bench), bench.record.problem) == ("running", told, "")
    assert "attention" not in bench.shown


def test_a_waiver_is_shown_and_can_be_ended():
    bench = Bench(None, limits=Limits(mode="pause"))
    bench.set(account="home", permission_mode="auto")
    bench.know(accounts={"home": Usage(readings=(replace(REJECTED, percent=98, rejected=False),))}, turns={NAME: IDLE})
    assert bench.tick("10:01") == "stop"
    bench.step(EndPause(with_prompt=True))
    assert "5-hour threshold is waived until Mon 2027-01-04 12:00" in bench.told("waiver")[0].message
    assert bench.tick() == "start" and bench.shown["waivers"] == [
        {"window": "five_hour", "until": "2027-01-04T12:00:00Z"}
    ]
    bench.step(EndWaiver())
    assert bench.tick() == "stop" and "waivers" not in bench.shown
