"""When the daily report is owed."""

from datetime import UTC, datetime, time, timedelta
from zoneinfo import ZoneInfo

import pytest
from bench import at

from harnessgen.controller.model.config import Config
from harnessgen.controller.model.facts import Applied, Facts
from harnessgen.controller.rules import daily_report
from harnessgen.controller.store import reported

FACTS = Facts(applied=Applied(config=Config(report_at=time(7, 30)), at=at("Mon 10:00")), zone=UTC)
# last sent, now, due
CASES = {
    "not for a time before it was configured": (None, "Mon 10:01", None),
    "not early": (None, "Tue 07:29", None),
    "on time": (None, "Tue 07:30", "Tue 07:30"),
    "once": ("Tue 07:30", "Tue 23:00", None),
    "late, and one for all the days missed": ("Tue 07:30", "Fri 06:00", "Thu 07:30"),
    "a late one does not take the place of the next": ("Fri 06:00", "Fri 07:30", "Fri 07:30"),
    "not again when the clock is put back": ("Tue 07:31", "Tue 07:30", None),
    "a clock that was days ahead does not silence it": ("Sun 07:30", "Tue 07:30", "Tue 07:30"),
}


@pytest.mark.parametrize(("last", "now", "due"), CASES.values(), ids=list(CASES))
def test_owed(last, now, due):
    assert daily_report.owed(FACTS, last and at(last), at(now)) == (due and at(due))


def test_without_the_key_nothing_is_ever_due():
    assert daily_report.owed(Facts(), None, at("12:00")) is daily_report.next_due(Facts(), at("12:00")) is None


@pytest.mark.parametrize("start", ["2027-03-27", "2027-10-30"])
def test_a_time_that_a_change_of_clocks_skips_or_repeats_comes_once(start):
    last = datetime.fromisoformat(f"{start}T12:00Z")
    facts = Facts(applied=Applied(config=Config(report_at=time(2, 30))), zone=ZoneInfo("Europe/Oslo"))
    sent = []
    for now in [last + timedelta(minutes=10 * step) for step in range(6 * 48)]:
        if daily_report.owed(facts, last, now):
            sent.append(last := now)
    assert len(sent) == 2


def test_its_period_begins_where_the_last_ended():
    due = at("Fri 07:30")
    assert daily_report.period_start(due, at("Tue 09:00")) == at("Tue 09:00")
    assert daily_report.period_start(due, None) == at("Thu 07:30")
    assert daily_report.period_start(due, due - timedelta(days=90)) == due - timedelta(days=7)


def test_a_failed_try_is_repeated_later_and_a_sent_report_never(paths, monkeypatch):
    due = at("07:30")
    assert [reported.take_try(paths, due) for _ in range(2)] == [True, False]
    monkeypatch.setattr(reported.time, "monotonic", lambda: 1e12)
    assert reported.take_try(paths, due)
    reported.note_sent(paths, due, due)
    monkeypatch.setattr(reported.time, "monotonic", lambda: 2e12)
    assert reported.last_sent(paths) == due and not reported.take_try(paths, due)
    assert reported.take_try(paths, at("Tue 07:30"))
