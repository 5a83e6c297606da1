"""Events from outside: each is kept, in order, until it may run."""

from datetime import timedelta
from pathlib import Path

import pytest
from bench import NAME, Bench, at

from harnessgen.controller.base.values import replace
from harnessgen.controller.config.schedule_grammar import parse_schedule
from harnessgen.controller.model.config import Limits, Trigger
from harnessgen.controller.model.facts import Retired, RunFacts
from harnessgen.controller.model.phases import Phase
from harnessgen.controller.model.readings import FIVE_HOUR, Reading, Usage
from harnessgen.controller.model.run_events import (
    Cause,
    Exit,
    LaunchCheck,
    PathChanged,
    PutOnHold,
    Received,
    StartCheck,
    StoodDown,
    Stop,
)
from harnessgen.controller.rules.life import arrivals, firings
from harnessgen.controller.rules.life.opening import Prompt
from harnessgen.controller.rules.next_change import next_change
from harnessgen.controller.rules.step import decide


class Listener(Bench):
    def __init__(self, **keys):
        triggers = (Trigger("gh"), Trigger("in", Path("/in")))
        super().__init__(**{"prompt": "go", "restart": "no", "on_overlap": "queue", "triggers": triggers} | keys)
        self.know(watched=frozenset([NAME]))

    def receive(self, id, now=None, unresolved=""):
        decision = self.step(Received("webhook.gh", id, unresolved), now)
        return arrivals.standing(decision.case, decision.run_id)

    def begin(self, now=None):
        return self.tick(now) == "start" and self.start_check(Cause.CONTROLLER) and self.record.run

    def work_off(self, now=None):
        done = []
        while run := self.begin(None if done else now):
            done.append(run.event_id or run.source)
            self.exit(0)
        return done


HOLDS = {
    "hours": (lambda bench: bench.tick("20:00"), "Tue 09:00"),
    "a closure": (lambda bench: bench.step(PutOnHold(at("12:00"))), "12:00"),
    "the brake": (lambda bench: bench.know(braked=True), "12:00"),
}


@pytest.mark.parametrize(("hold", "ends"), HOLDS.values(), ids=list(HOLDS))
@pytest.mark.parametrize("on_overlap", ["queue", "skip", "replace"])
def test_with_catch_up_each_event_runs_in_order_when_the_hold_ends_and_changes_make_one_run(hold, ends, on_overlap):
    bench = Listener(catch_up=True, on_overlap=on_overlap)
    hold(bench)
    for id in "abc":
        assert bench.receive(id) == "queued" and bench.tick() == "leave"
        bench.step(PathChanged("in"))
    assert bench.shown["events_waiting"] == 3
    bench.know(braked=False, boot="another")
    assert bench.work_off(ends) == ["a", "b", "c", "path.in"] and bench.record.history[-1].catches_up


def test_without_catch_up_they_are_skipped_and_like_skips_are_one_entry():
    bench = Listener()
    assert {bench.receive(str(id), "20:00") for id in range(50)} == {"skipped"}
    assert [(run.id, run.coalesced) for run in bench.record.history] == [(50, 49)] and not bench.work_off("Tue 09:00")


OVERLAPS = {"queue": ("queued", ["b", "c"]), "skip": ("skipped", []), "replace": ("queued", ["c"])}


@pytest.mark.parametrize("policy", OVERLAPS)
def test_events_during_a_run(policy):
    bench = Listener(on_overlap=policy)
    assert bench.receive("a") == "started" and bench.begin()
    assert [bench.receive("b"), bench.receive("c")] == [OVERLAPS[policy][0]] * 2
    bench.stopped(Cause.CONTROLLER) if bench.tick(jobs=False) == "stop" else bench.exit(0)
    assert bench.work_off() == OVERLAPS[policy][1]


def test_an_event_that_was_answered_outlasts_a_reboot_and_a_close_and_is_never_taken_twice():
    bench = Listener()
    assert [bench.receive("a"), bench.receive("a")] == ["started", "duplicate"]
    bench.know(boot="another")
    assert bench.work_off("11:00") == ["a"] and bench.receive("a") == "duplicate"
    bench.reload(catch_up=True)
    assert [bench.receive("b", "12:59:59"), bench.receive("c")] == ["started", "queued"]
    assert not bench.work_off("13:00") and bench.work_off("Tue 09:00") == ["b", "c"]


def test_past_the_bound_the_newest_are_dropped_and_the_owner_is_told_once(monkeypatch):
    monkeypatch.setattr(firings, "MOST_WAITING", 2)
    bench = Listener(catch_up=True)
    assert [bench.receive(id, "20:00") for id in "abcd"] == ["queued", "queued", "skipped", "skipped"]
    assert [each.notify for each in bench.told("events-dropped")] == [True] and bench.work_off("Tue 09:00") == [
        "a",
        "b",
    ]


def test_a_stop_cancels_what_waits_and_takes_no_more_and_the_controller_rests():
    bench = Listener(catch_up=True, triggers=(Trigger("gh"),))
    bench.receive("a", "20:00")
    bench.step(Stop())
    assert bench.receive("b") == "skipped" and not bench.work_off("Tue 09:00")
    assert [run.outcome for run in bench.record.history] == ["cancelled", "skipped"]
    assert next_change(decide(bench.facts, bench.now), bench.now) == at("Tue 13:00")


def _paused_at_the_wall():
    bench = Listener(limits=Limits(mode="pause"))
    bench.set(account="home")
    bench.receive("a")
    bench.begin()
    wall = Reading(window=FIVE_HOUR, percent=100, resets_at=at("11:00"), observed_at=at("10:01"), rejected=True)
    bench.know(runs={NAME: RunFacts(session=Usage(readings=(wall,)))})
    bench.exit(1, now="10:02")
    bench.know(runs={})
    return bench


def test_a_run_that_is_paused_keeps_its_event():
    bench = _paused_at_the_wall()
    run = bench.begin("11:05")
    assert (run.id, run.origin, run.event_id) == (2, 1, "a")


def test_a_template_with_no_value_starts_nothing():
    bench = Listener(max_runs_per_day=1)
    assert bench.receive("a", unresolved="event.number") == "skipped"
    bench.receive("b")
    bench.tick(jobs=False)
    bench.launch = lambda: None
    assert bench.start_check(Cause.CONTROLLER)
    bench.step(StoodDown("event.url"))
    assert [run.detail.partition(":")[0] for run in bench.record.history] == ["template_unresolved"] * 2
    assert bench.record.spending.runs == 0


@pytest.mark.parametrize("fired", [True, False])
def test_a_run_hook_that_fails_fails_a_run_that_exited_0(fired):
    bench = Listener() if fired else Bench(prompt="go", restart="no")
    assert not fired or (bench.receive("a") and bench.begin())
    bench._end(Exit(0, True, timedelta(0), hook_failure="post_run_failed: exit status 3"), None)
    assert [(run.outcome, run.detail) for run in bench.record.history] == [("failed", "post_run_failed: exit status 3")]
    assert [each.notify for each in bench.events if each.notify] == [True] and bench.tick() == "leave"


def test_a_post_run_that_fails_never_buys_the_work_again_and_a_timeout_is_told():
    bench = Bench(prompt="go", restart="on-failure")
    bench._end(Exit(0, True, timedelta(hours=1), hook_failure="post_run_failed"), None)
    assert bench.state == "failed" and bench.tick() == "leave"
    bench = Bench(prompt="go", restart="no")
    bench._end(Exit(143, True, timedelta(hours=1), timed_out=True), None)
    assert [each.reason for each in bench.events if each.notify] == ["It ran past its timeout"]


def test_the_run_that_makes_up_for_a_path_and_a_schedule_is_the_path_s():
    bench = Listener(hours=None, catch_up=True, schedule=parse_schedule("0 11 * * *"))
    bench.step(PutOnHold(at("12:00")))
    bench.step(PathChanged("in"))
    bench.tick("11:00")
    assert bench.work_off("12:00") == ["path.in"]


def test_events_wait_through_a_rename():
    bench = Listener()
    applied = bench.facts.applied
    bench.know(
        applied=replace(applied, retired={"old": Retired(replace(bench.harness, name="old"), bench.now, (NAME,))})
    )
    assert [bench.receive("a"), bench.receive("b"), bench.tick()] == ["queued", "queued", "leave"]
    bench.know(applied=applied)
    assert bench.work_off() == ["a", "b"]


def test_a_one_shot_whose_args_choose_its_conversation_is_still_given_its_prompt():
    bench = Bench(prompt="go")
    bench.exit(0)
    assert bench.launch(chooses_session=True).prompt is Prompt.OWN


def _admitted(bench, now=None):
    """Its start check has passed, and its launcher has yet to look."""
    assert bench.tick(now) == "start"
    bench.set_phase(Phase.QUEUED)
    assert bench.step(StartCheck(Cause.CONTROLLER)).action == "start"
    bench.set_phase(Phase.LAUNCHING)


def test_a_hold_that_overtakes_a_launch_loses_no_event():
    bench = Listener(catch_up=True)
    bench.receive("a")
    _admitted(bench)
    bench.step(PutOnHold(at("12:00")))
    assert (bench.tick(), bench.step(LaunchCheck()).action) == ("leave", "leave")
    bench.step(StoodDown())
    bench.set_phase(Phase.DOWN)
    assert (bench.work_off(), bench.work_off("12:00")) == ([], ["a"])


def test_the_brake_does_not_wait_for_a_launcher():
    bench = Listener()
    bench.receive("a")
    _admitted(bench)
    bench.know(braked=True)
    assert bench.tick() == "stop"


@pytest.mark.parametrize("clean", [True, False], ids=["a shutdown", "a power cut"])
def test_a_resume_that_goes_down_before_its_launch_is_still_owed(clean):
    bench = _paused_at_the_wall()
    _admitted(bench, "11:05")
    bench.stopped(Cause.SYSTEMD) if clean else bench.set_phase(Phase.DOWN)
    assert bench.begin("11:10").event_id == "a" and bench.was_resumed()
