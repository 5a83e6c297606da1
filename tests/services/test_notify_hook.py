import json
import time

from harnessgen.controller.model.config import Notify
from harnessgen.controller.model.events import Event
from harnessgen.controller.model.records import Record
from harnessgen.controller.services.notify_hook import calls_for
from harnessgen.controller.store.spool import notification_of


def told(paths, kind, name="a", *, notify=None, others=()):
    notification = notification_of(Event(kind, name, "Words.", "a cause", others=others))
    calls = calls_for(paths, notify or Notify(), notification, {"a": Record(last_exit_code=3)})
    return [json.loads(each.text) for each in calls]


def test_an_event_is_told_once_in_its_cooldown_for_each_harness_until_it_has_recovered(paths, monkeypatch):
    (first,) = told(paths, "failed")
    assert (
        first.items() >= {"version": 1, "event": "failed", "harness": "a", "cause": "a cause", "exit_code": 3}.items()
    )
    assert [len(told(paths, *each)) for each in (["failed"], ["failed", "b"], ["resumed"], ["failed"])] == [0, 1, 1, 1]
    later = time.clock_gettime(time.CLOCK_BOOTTIME) + 15 * 60
    monkeypatch.setattr(time, "clock_gettime", lambda _: later)
    assert told(paths, "failed", "b")


def test_the_filter_and_an_account_s_harnesses(paths):
    only_runs = Notify(events=("run_failed",))
    assert not told(paths, "run-end") and not told(paths, "ask") and not told(paths, "failed", notify=only_runs)
    assert told(paths, "run-end", notify=only_runs) and told(paths, "test", None, notify=only_runs)
    assert [(each["event"], each["harness"]) for each in told(paths, "paused", others=("b",))] == [
        ("parked", "a"),
        ("parked", "b"),
    ]
