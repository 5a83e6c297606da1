"""The simulation, and the proof that it can fail. `--long` runs many more years, with more harnesses."""

from dataclasses import replace
from datetime import timedelta

import expectations
import pytest
from expectations import Broken
from world import START
from year import Year

from harnessgen.controller.model.run_events import Cause
from harnessgen.controller.model.turns import Ending, NextStart
from harnessgen.controller.rules.decision import Decision
from harnessgen.controller.rules.holding import closing, holds
from harnessgen.controller.rules.life import clocks, ends, firings, tick, turns
from harnessgen.controller.rules.spending import budgets, tallies

MUST_HAPPEN = (
    *("cut turn", "cancelled turn", "braked turn", "death", "clock_steps_back", "clock_is_years_wrong", "wall"),
    *("terminal launch", "one-shot launch", "scheduled launch", "triggered launch"),
)


def pytest_generate_tests(metafunc):
    if "size" in metafunc.fixturenames:
        long = metafunc.config.getoption("--long")
        size = {"harnesses": 24, "steps": 6000} if long else {"harnesses": 8, "steps": 1500}
        metafunc.parametrize(("seed", "size"), [pytest.param(n, size, id=str(n)) for n in range(12 if long else 2)])


@pytest.mark.slow
def test_every_promise_holds_through_a_year(tmp_path, seed, size):
    year = Year(tmp_path, seed, **size)
    seen = year.run()
    assert year.world.now - START > timedelta(days=340)
    assert min(seen[kind] for kind in MUST_HAPPEN) > 0, seen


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
        case.change(closure=None) if case.record.closure and case.now >= case.record.closure.until else case
    )


def _forgetting_other_days(real):
    return lambda case: real(case).change(other_days=())


def _with_row(ending, terminal):
    return lambda table: table | {ending: table[ending]._replace(terminal=terminal)}


RESUMED_ONCE, NEVER_RESUMED = "a cut turn is resumed exactly once", "a cancelled turn is never resumed"
LIKELIER = {
    "no run starts past a budget": {"work": 60, "clock_steps_back": 8, "systemctl": 10, "suspend": 0, "wall": 0},
    "no lease outlasts its length": {"start": 10, "clock_steps_back": 8},
}
# the fault: (the promise that it breaks, the module, the name in it, what to put there)
FAULTS = {
    "a close counts from when it is noticed": (
        "nothing runs out of hours past its cap",
        closing,
        "began",
        lambda real: lambda case, _: case.record.closing_since or case.now,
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
    "a resume is never spent": (RESUMED_ONCE, turns, "begin_run", _never_spending_the_prompt),
    "a stop cancels nothing": (NEVER_RESUMED, turns, "cancel", lambda real: lambda case: case),
    "the brake's cut is resumed": (NEVER_RESUMED, turns, "TABLE", _with_row(Ending.BRAKE, NextStart.RESUME)),
    "holds skip no firing": ("no firing starts under a hold", firings, "blocking", _ignoring_hours_and_closures),
    "a lease stays where the clock left it": (
        "no lease outlasts its length",
        clocks,
        "_lease",
        lambda real: lambda case: case,
    ),
    "a hold is dropped at its end": ("no hold is lost", clocks, "_closure", _dropping_what_is_over),
    "a day's spending is dropped with the day": (
        "no run starts past a budget",
        tallies,
        "review",
        _forgetting_other_days,
    ),
    "tokens are no hold": ("no run starts past a budget", budgets, "_tokens", lambda real: lambda case: None),
    "runs are no hold": ("no run starts past a budget", budgets, "_runs", lambda real: lambda case: None),
}


@pytest.mark.slow
@pytest.mark.parametrize(("promise", "module", "name", "plant"), FAULTS.values(), ids=list(FAULTS))
def test_a_planted_fault_breaks_its_promise(tmp_path, monkeypatch, promise, module, name, plant):
    monkeypatch.setattr(module, name, plant(getattr(module, name)))
    expectations.keep_only(promise, monkeypatch)
    with pytest.raises(Broken):
        Year(tmp_path, 0, harnesses=8, steps=1500).run(**LIKELIER.get(promise, {}))
