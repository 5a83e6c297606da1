"""What the report says was used: an account's rise, and a conversation's dollars."""

import json
import resource
from datetime import timedelta

import pytest
from agent_fixtures import since
from bench import at

from harnessgen.controller.agents.claude.cost import cost_on
from harnessgen.controller.base import machine
from harnessgen.controller.base.values import replace
from harnessgen.controller.model.readings import FIVE_HOUR, SEVEN_DAY, Reading
from harnessgen.controller.model.records import Budgets, Record
from harnessgen.controller.model.spending import Spending, Tally
from harnessgen.controller.model.state import Account, State
from harnessgen.controller.store import catalog, figures, past_days
from harnessgen.controller.store.state_file import StateFile
from harnessgen.controller.views.work_done import rises


def test_a_rise_is_from_the_figure_that_stood_when_the_period_began(paths, set_clock):
    file = StateFile(paths)
    for clock, weekly, five_hour, resets in [
        ("08:00", 30, 80, "11:00"),
        ("10:00", 40, 90, "11:00"),
        ("13:00", 45, 5, "18:00"),
        ("15:00", 52, 60, "18:00"),
    ]:
        set_clock(clock)
        readings = (
            Reading(window=SEVEN_DAY, percent=weekly, resets_at=at("Fri 09:00")),
            Reading(window=FIVE_HOUR, percent=five_hour, resets_at=at(resets)),
        )
        with file.changing(1) as contents:
            state = replace(contents.state, accounts={"/a": Account(readings=readings)})
            file.commit(contents, state, (), or_keep=False)
    seen = figures.usage(paths, "/a")
    assert rises(seen, at("12:00")) == [(FIVE_HOUR, 5, 60), (SEVEN_DAY, 40, 52)]
    assert rises(seen, at("07:00")) == [(FIVE_HOUR, 80, 60), (SEVEN_DAY, 30, 52)]
    assert rises(seen, at("19:00")) == [(SEVEN_DAY, 52, 52)]


def test_the_file_takes_only_changes_stays_small_and_outlives_a_torn_line(paths, monkeypatch):
    monkeypatch.setattr(figures, "MOST_BYTES", 2000)
    path = catalog.COST_FIGURES.path(paths, "a")
    for dollars in (*range(100), 99):
        figures.note_cost(paths, "a", "s", float(dollars))
    path.write_text(path.read_text() + '\n{"at": "20')
    figures.note_cost(paths, "a", "s", 100.0)
    assert [total for _, total in figures.totals_backwards(paths, "a", "s")][:3] == [100, 99, 98]
    assert path.stat().st_size <= 2000


# Saved at exits; told by the status line; the cost from 12:00 on.
COSTS = {
    "nothing is recorded": ({}, {}, None),
    "an earlier run's is left out": ({"10:00": 2, "13:00": 5, "14:00": 6}, {}, 4),
    "nothing was spent since": ({"10:00": 2}, {}, 0),
    "a run that is up has only its status line": ({"10:00": 2}, {"11:00": 2, "11:30": 3, "13:00": 7}, 4),
    "the two tell of the same dollars": ({"13:00": 7}, {"12:30": 0, "13:00": 7}, 7),
    "a status line that lags an exit is no kill": ({"13:00": 7}, {"12:30": 0, "13:00:01": 6, "14:00": 7}, 7),
    "a kill forgets what was still spent": ({"10:00": 2, "15:00": 3}, {"13:00": 5, "14:00": 2}, 4),
}


@pytest.mark.parametrize(("saved", "told", "cost"), COSTS.values(), ids=list(COSTS))
def test_claude_codes_cost_is_the_same_at_once_or_as_it_comes(tmp_path, saved, told, cost):
    transcript, totals, day = tmp_path / "t", [], since(at("12:00"))
    transcript.touch()
    found, cursor, *_ = cost_on(transcript, day, "", totals)
    for clock in sorted({*saved, *told}):
        if clock in told:
            totals.insert(0, (at(clock), told[clock]))
        if clock in saved:
            state = {"type": "cost-state", "totalCostUSD": saved[clock]}
            records = [{"type": "assistant", "timestamp": at(clock).isoformat()}, {"type": "last-prompt"}, state, state]
            transcript.write_text(transcript.read_text() + "".join(f"{json.dumps(record)}\n" for record in records))
        found, cursor, *_ = cost_on(transcript, day, cursor, totals)
    assert found == cost_on(transcript, day, "", totals)[0] == cost


def test_what_a_subagent_spent_since_the_last_status_line_is_counted_at_the_exit(tmp_path):
    transcript, told, day = tmp_path / "t", [(at("13:20"), 6), (at("13:10"), 3)], since(at("12:00"))
    transcript.write_text(json.dumps({"type": "assistant", "timestamp": at("13:00").isoformat()}) + "\n")
    _, cursor, *_ = cost_on(transcript, day, "", told)
    transcript.write_text(transcript.read_text() + '{"type": "cost-state", "totalCostUSD": 7}\n')
    assert cost_on(transcript, day, cursor, told)[0] == cost_on(transcript, day, "", told)[0] == 7


@pytest.mark.parametrize("saved", [0, 2])
def test_an_exit_that_follows_a_kill_with_no_turn_between_counts_nothing_twice(tmp_path, saved):
    """Its total takes the time of the killed run's last record, which that run's last status line came after."""
    transcript = tmp_path / "t"
    records = [
        {"type": "assistant", "timestamp": at("13:00").isoformat()},
        {"type": "cost-state", "totalCostUSD": saved},
    ]
    transcript.write_text("".join(f"{json.dumps(record)}\n" for record in records))
    told = [(at("14:00"), saved), (at("13:00:01"), 7), (at("12:59"), 6), (at("11:00"), saved)]
    assert cost_on(transcript, since(at("12:00")), "", told)[0] == 7 - saved


def test_dollars_go_on_being_counted_when_the_clock_is_set_back(paths, set_clock):
    cursor = ""
    for clock, total in (("11:00", 0), ("12:00", 1), ("09:10", 20), ("09:30", 50)):
        set_clock(clock)
        figures.note_cost(paths, "a", "s", total)
        dollars, cursor, *_ = cost_on(None, since(at("00:00")), cursor, figures.totals_backwards(paths, "a", "s"))
        assert (dollars or 0) == total


def test_after_90_days_the_figures_stop_growing_and_no_rise_is_lost(paths, monkeypatch):
    monkeypatch.setattr(figures, "MOST_BYTES", 400_000)
    path, sizes = catalog.COST_FIGURES.path(paths, "a"), []
    for day in range(120):
        for minute in range(0, 60, 3):
            now = at("10:00") + timedelta(days=day, minutes=minute)
            monkeypatch.setattr(machine, "now", lambda now=now: now)
            figures.note_cost(paths, "a", "s", float(minute % 30))  # it is killed twice a day
        sizes.append(path.stat().st_size)
    totals = list(figures.totals_backwards(paths, "a", "s"))
    assert 90 <= (now - totals[-1][0]).days <= 91 and max(sizes[95:]) <= max(sizes[:95])
    assert cost_on(None, since(now - timedelta(days=80, hours=1)), "", totals)[0] == 81 * 2 * 27


def test_a_harness_s_days_are_kept_for_90_and_follow_a_rename(paths):
    before = State()
    for number in range(100):
        day = (at("10:00") + timedelta(days=number)).date().isoformat()
        spending = Spending(day=day, tallies={"s": Tally(day=day, tokens=number, cursor="", recorded=1.5)})
        after = State(harnesses={"a": Record(budgets=Budgets(other_days=(spending,)))})
        past_days.note(paths, before, after)
        before = after
    copied = State(harnesses=before.harnesses | {"b": Record(renamed_from="a")})
    past_days.note(paths, copied, State(harnesses={"b": before.harnesses["a"]}))
    days = list(past_days.read(paths, "b", Record()).values())
    assert [(day.tokens, day.dollars) for day in days] == [(number, 1.5) for number in range(10, 100)]
    assert past_days.read(paths, "a", Record()) == {}


def test_costs_that_the_disk_refuses_count_meanwhile_and_are_saved_later(paths):
    def totals():
        return [total for _, total in figures.totals_backwards(paths, "a", "s")]

    path, (_, hard) = catalog.COST_FIGURES.path(paths, "a"), resource.getrlimit(resource.RLIMIT_FSIZE)
    for dollars in range(10):
        figures.note_cost(paths, "a", "s", dollars)
    size = path.stat().st_size
    resource.setrlimit(resource.RLIMIT_FSIZE, (size + 10, hard))  # room for part of a line
    try:
        for dollars in (10, 11, 11):
            figures.note_cost(paths, "a", "s", dollars)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, (hard, hard))
    assert path.stat().st_size == size and totals() == list(range(11, -1, -1))
    figures.note_cost(paths, "a", "s", 12)
    assert totals() == list(range(12, -1, -1)) and not catalog.UNSAVED_COSTS.path(paths, "a").exists()
