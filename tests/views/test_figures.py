"""What the report says was used: an account's rise, and a conversation's dollars."""

import json
from dataclasses import replace

import pytest
from bench import at

from harnessgen.controller.agents.claude.cost import cost_since
from harnessgen.controller.model.readings import FIVE_HOUR, SEVEN_DAY, Reading
from harnessgen.controller.model.records import Account
from harnessgen.controller.store import catalog, figures
from harnessgen.controller.store.state_file import StateFile
from harnessgen.controller.views.deeds import rises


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
    assert [each.value for each in figures.costs(paths, "a")][-3:] == [98, 99, 100]
    assert path.stat().st_size <= 2000


# Saved at exits; told by the status line; the cost from 12:00 on.
COSTS = {
    "nothing is recorded": ({}, {}, None),
    "an earlier run's is left out": ({"10:00": 2, "13:00": 5, "14:00": 6}, {}, 4),
    "nothing was spent since": ({"10:00": 2}, {}, 0),
    "a run that is up has only its status line": ({"10:00": 2}, {"11:00": 2, "11:30": 3, "13:00": 7}, 4),
    "the two tell of the same dollars": ({"13:00": 7}, {"12:30": 0, "13:00": 7}, 7),
    "a kill forgets what was still spent": ({"10:00": 2, "15:00": 3}, {"13:00": 5, "14:00": 2}, 4),
}


@pytest.mark.parametrize(("saved", "told", "cost"), COSTS.values(), ids=list(COSTS))
def test_claude_codes_cost(tmp_path, saved, told, cost):
    records = []
    for clock, total in saved.items():
        state = {"type": "cost-state", "totalCostUSD": total}
        records += [{"type": "assistant", "timestamp": at(clock).isoformat()}, {"type": "last-prompt"}, state, state]
    (tmp_path / "t").write_text("".join(f"{json.dumps(record)}\n" for record in records))
    assert cost_since(tmp_path / "t", at("12:00"), [(at(clock), total) for clock, total in told.items()]) == cost
