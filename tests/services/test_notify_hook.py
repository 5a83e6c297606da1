import json
import re
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from harnessgen.controller.base.moments import rfc3339
from harnessgen.controller.base.values import replace
from harnessgen.controller.model.config import Notify
from harnessgen.controller.model.notices import NOTIFIED, Notice
from harnessgen.controller.model.records import Exits, Record, Run, Runs
from harnessgen.controller.rules.notifications import HOOK_NAMES
from harnessgen.controller.services.notify_hook import after, calls_for
from harnessgen.controller.store.spool import notification_of

NOON = datetime(2027, 1, 4, 12, tzinfo=UTC)


class Hook:
    def __init__(self, **keys):
        self.notify, self.told = Notify(**keys), {}

    def __call__(self, kind, name="a", *, minutes=0, others=(), takes=99):
        notification = notification_of(Notice(kind, name, "Words.", "a cause", others=others))
        notification = replace(notification, time=rfc3339(NOON + timedelta(minutes=minutes)))
        self.told = after(self.notify, notification, self.told)
        calls = list(calls_for(self.notify, notification, self.told, {"a": Record(exits=Exits(last_code=3))}))[:takes]
        self.told = calls[-1].told if calls else self.told
        return [json.loads(each.text) for each in calls]


def test_a_notice_is_told_once_in_its_cooldown_for_each_harness_until_it_has_recovered():
    told = Hook()
    (first,) = told("failed")
    assert (
        first.items() >= {"version": 1, "event": "failed", "harness": "a", "cause": "a cause", "exit_code": 3}.items()
    )
    assert [len(told(*each)) for each in (["failed"], ["failed", "b"], ["resumed"], ["failed"])] == [0, 1, 1, 1]
    assert not told("failed", "b", minutes=14) and told("failed", "b", minutes=15)


def test_the_cooldown_hides_no_other_cause_and_no_second_ask():
    told = Hook()
    assert told("cannot-start") and told("signed-out") and told("ask") and told("ask")


@pytest.mark.parametrize("kind", NOTIFIED)
def test_every_notice_reaches_it_by_default_and_can_be_chosen_by_either_name(kind):
    name = HOOK_NAMES.get(kind, (kind,))[0]
    for told in (Hook(), Hook(events=(kind,)), Hook(events=(name,))):
        assert [each["event"] for each in told(kind)] == [name]
    assert not Hook(events=("health",))(kind)


def test_a_test_passes_any_filter():
    assert Hook(events=("run_failed",))("test", None)


def test_each_of_an_account_s_harnesses_is_told_once_although_a_call_fails():
    told = Hook(cooldown=timedelta(0))
    calls = [*told("paused", others=("b",), takes=1), *told("paused", others=("b",))]
    assert [(each["event"], each["harness"]) for each in calls] == [("parked", "a"), ("parked", "b")]


def test_the_manual_lists_every_notice():
    page = (Path(__file__).parents[2] / "docs/scripts.md").read_text()
    table = page.partition("## Notifications")[2].partition("\n## ")[0]
    first_cells = " ".join(line.split("|")[1] for line in table.splitlines() if line.startswith("| `"))
    assert set(re.findall("`(.+?)`", first_cells)) - {"event"} == set(NOTIFIED)


def test_a_turn_that_was_stopped_in_a_loop_has_the_name_for_that():
    notification = notification_of(Notice("turn-cut", "a", "Words.", fields={"HARNESS_ENDING": "loop"}))
    (call,) = calls_for(Notify(events=("loop_stopped",)), notification, {}, {})
    assert call.variables["HARNESS_NOTIFY_EVENT"] == "loop_stopped"


def test_run_failed_names_its_own_run_however_late_it_is_and_if_that_was_missed():
    ends = [(1, "failed", 3), (2, "missed", None), (3, "failed", 5)]
    history = tuple(
        Run(id=id, source="schedule", fired_at=NOON, ended_at=NOON + timedelta(hours=id), outcome=how, exit_code=code)
        for id, how, code in ends
    )
    for id, _, code in ends:
        notification = replace(notification_of(Notice("run-end", "a", "")), time=rfc3339(NOON + timedelta(hours=id)))
        (call,) = calls_for(Notify(), notification, {}, {"a": Record(runs=Runs(history=history))})
        assert (json.loads(call.text)["run_id"], json.loads(call.text).get("exit_code")) == (id, code)
