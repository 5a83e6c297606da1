"""The simulation, and the proof that it can fail. `--long` runs 1,000 harness-years."""

import math
from datetime import timedelta
from typing import get_args

import expectations
import pytest
from backlog import ONCE
from expectations import Broken
from overtaking import assert_overtaken
from world import START
from year import KEYS, NAMES, Year

from harnessgen.controller.base.values import replace
from harnessgen.controller.facts import transcripts
from harnessgen.controller.model.inputs import Cause, Input
from harnessgen.controller.model.turns import Ending, NextStart
from harnessgen.controller.rules import holds
from harnessgen.controller.rules.closing import closing
from harnessgen.controller.rules.decision import Decision
from harnessgen.controller.rules.life import clocks, ends, pause_commands, tick
from harnessgen.controller.rules.runs import arrivals, firings
from harnessgen.controller.rules.spending import budgets, pacing, tallies
from harnessgen.controller.rules.turns import turns

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("journalled", "no_syncs")]
STEPS, HARNESS_YEARS = 700, 1000
MUST_HAPPEN = (
    *("cut turn", "cancelled turn", "braked turn", "fresh turn", "death", "clock_steps_back", "clock_is_years_wrong"),
    *("limit", "ended pause", "cancelled resume", "task done", "task cancelled", "resumed event", "rename"),
    *(f"{kind} over budget" for kind in ("terminal", "dollars", "paced")),
    *(f"{kind} up" for kind in KEYS),
)


def pytest_generate_tests(metafunc):
    if "seed" in metafunc.fixturenames:
        years = math.ceil(HARNESS_YEARS / len(NAMES)) if metafunc.config.getoption("--long") else 2
        metafunc.parametrize("seed", range(1, years))


@pytest.mark.long
def test_the_years_take_every_event_and_run_every_kind_of_harness(tmp_path, monkeypatch):
    missing = {*get_args(Input), *MUST_HAPPEN}
    for seed in range(5):  # one year may lack something rare by chance
        (folder := tmp_path / str(seed)).mkdir()
        year = Year(folder, monkeypatch, seed, steps=STEPS)
        missing -= {*year.run(work=20, brake=6, restart=8), *year.world.taken}
        if not missing:
            break
    assert not missing


def test_every_promise_holds_through_a_year(tmp_path, monkeypatch, seed):
    year = Year(tmp_path, monkeypatch, seed, steps=STEPS)
    assert_overtaken(year.run())
    assert year.world.now - START >= timedelta(days=365)


def _leaving(action):
    def plant(real):
        return lambda *arguments: (
            replace(found, action="leave") if (found := real(*arguments)).action == action else found
        )

    return plant


def _sparing_the_stopped(real):
    return lambda case: real(case) if case.record.enabled else Decision(case, (), "leave")


def _never_spending_the_prompt(real):
    return lambda case, *at, **keys: real(case, *at, **keys).change(last_turn=case.record.last_turn)


def _ignoring_hours_and_closures(real):
    return lambda case, firing: tuple(hold for hold in real(case, firing) if not hold.kind.lifted_by_start)


def _dropping_what_is_over(real):
    return lambda case: (
        case.change(manual_hold=None) if case.record.manual_hold and case.now >= case.record.manual_hold.until else case
    )


def _forgetting_other_days(real):
    return lambda case: real(case).change_budgets(other_days=())


def _doing_nothing(real):
    return lambda case, **keys: case


def _dropping_what_waits(real):
    return lambda case, *outcome, **keys: real(case, *outcome, **keys).change_runs(waiting=())


def _ending_the_run(real):
    return lambda case, *_: firings.finish(case, "cancelled")


def _knowing_no_repeat(real):
    return lambda case, event: firings.fire(case, event.source, event_id=event.event_id, event_under=case.name)


def _with_row(ending, terminal):
    return lambda table: table | {ending: table[ending]._replace(terminal=terminal)}


RESUMED_ONCE, NEVER_RESUMED = "a cut turn is resumed exactly once", "a cancelled turn is never resumed"
BUSY = {"work": 60, "clock_steps_back": 0, "systemctl": 10, "suspend": 0, "limit": 0}
LIKELIER = {
    **dict.fromkeys(("tokens are no hold", "dollars are no hold", "the pace is no hold"), BUSY),
    "a day's spending is dropped with the day": BUSY | {"clock_steps_back": 8},
    "runs are no hold": {"crash": 20, "work": 0},
    "a lease stays where the clock left it": {"start": 10, "clock_steps_back": 8},
    "a hold is dropped at its end": {"hold": 8, "clock_steps_back": 8},
    "a restart is never fresh": {"restart": 30},
    "no resume is cancelled": {"limit": 8, "overnight": 8},
    "a repeat is a new event": {"webhook": 15},
    "a reboot ends an event's run": {"webhook": 15, "reboot": 6},
}
# the fault: (the promise that it breaks, the module, the name in it, what to put there)
FAULTS = {
    "a close counts from when it is noticed": (
        "nothing runs out of hours past its cap",
        closing,
        "began",
        lambda real: lambda case, _: case.record.closing.since or case.now,
    ),
    "a tick spares the stopped": ("nothing that the operator stopped runs", tick, "tick", _sparing_the_stopped),
    "the brake is no hold": ("nothing runs under the brake", holds, "_brake", lambda real: lambda case: None),
    "a tick starts nothing": ("what is enabled and unheld runs", tick, "_release", _leaving("start")),
    "every stop is the operator's": (
        "enabled changes only for a stated cause",
        ends,
        "after_stop",
        lambda real: lambda case, _: real(case, Cause.OPERATOR),
    ),
    "a power cut drops the turn": (RESUMED_ONCE, turns, "TABLE", _with_row(Ending.POWER_CUT, NextStart.USUAL)),
    "a resume is never spent": (RESUMED_ONCE, turns, "begin_launch", _never_spending_the_prompt),
    "a stop cancels nothing": (NEVER_RESUMED, turns, "cancel", _doing_nothing),
    "the brake's cut is resumed": (NEVER_RESUMED, turns, "TABLE", _with_row(Ending.BRAKE, NextStart.RESUME)),
    "holds skip no firing": ("no firing starts under a hold", firings, "blocking", _ignoring_hours_and_closures),
    "a lease stays where the clock left it": ("no lease outlasts its length", clocks, "_lease", _doing_nothing),
    "a hold is dropped at its end": ("no hold is lost", clocks, "_manual_hold", _dropping_what_is_over),
    "a day's spending is dropped with the day": (
        "no run starts past a budget",
        tallies,
        "review",
        _forgetting_other_days,
    ),
    "tokens are no hold": ("no run starts past a budget", budgets, "_tokens", lambda real: lambda case: None),
    "dollars are no hold": ("no run starts past a budget", budgets, "_dollars", lambda real: lambda case: []),
    "the pace is no hold": ("no run starts past a budget", pacing, "holds", lambda real: lambda case: []),
    "a run's end drops what waits": ("no accepted event is lost", firings, "finish", _dropping_what_waits),
    "a reboot ends an event's run": ("no accepted event is lost", firings, "after_cut", _ending_the_run),
    "a repeat is a new event": ("events run once each, in order", arrivals, "receive", _knowing_no_repeat),
    "a restart is never fresh": ("a fresh start reopens nothing", turns, "start_afresh", _doing_nothing),
    "no resume is cancelled": ("a cancelled resume waits for the operator", pause_commands, "cancel", _doing_nothing),
    "no pause is ended": ("a pause that the operator ends is over", pause_commands, "lift", _doing_nothing),
    "no transcript shows a task": (ONCE, transcripts, "_has_delivery", lambda real: lambda *arguments: False),
    "runs are no hold": ("no run starts past a budget", budgets, "_runs", lambda real: lambda case: None),
}


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.long
def test_a_planted_fault_breaks_its_promise(tmp_path, monkeypatch, fault):
    promise, module, name, plant = FAULTS[fault]
    monkeypatch.setattr(module, name, plant(getattr(module, name)))
    expectations.keep_only(promise, monkeypatch)
    with pytest.raises(Broken):
        for seed in range(3):  # any change to the rules deals a seed's year anew
            (folder := tmp_path / str(seed)).mkdir()
            Year(folder, monkeypatch, seed, steps=STEPS).run(**LIKELIER.get(fault, {}))
