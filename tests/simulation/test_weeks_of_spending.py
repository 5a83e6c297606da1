"""The simulation of budgets and the pace, and the proof that it can fail. `--long` runs many more weeks."""

import expectations
import pytest
from expectations import Broken
from overtaking import assert_overtaken
from weeks import Weeks

from harnessgen.controller.base.values import replace
from harnessgen.controller.model.turns import Ending, NextStart
from harnessgen.controller.rules.runs import slots
from harnessgen.controller.rules.spending import budgets, pacing, run_caps, tallies
from harnessgen.controller.rules.turns import turns
from harnessgen.controller.rules.usage import week

MUST_HAPPEN = ("a day's rise", "the line", "its dollars", "all dollars", "resume")
STEPS = 900


def pytest_generate_tests(metafunc):
    if "seed" in metafunc.fixturenames:
        metafunc.parametrize("seed", range(30 if metafunc.config.getoption("--long") else 1))


@pytest.mark.slow
def test_every_promise_holds_for_weeks(tmp_path, monkeypatch, seed):
    seen = Weeks(tmp_path, monkeypatch, seed, steps=STEPS).run()
    assert min(seen[kind] for kind in MUST_HAPPEN) > 0, seen
    assert_overtaken(seen)


def _adding_up(real):
    def merged(known, *rest, **keys):
        new = real(known, *rest, **keys)
        return replace(new, priced=new.priced + known.priced) if new.tokens > known.tokens else known

    return merged


LIKELIER = {"the pace does not flap": {"next_boundary": 20, "time_passes": 0, "work": 0, "work_at_an_even_pace": 30}}
PAST = "no turn begins past an allowance"
# the fault: (the promise that it breaks, the module, the name in it, what to put there)
FAULTS = {
    "the pace is no hold": (PAST, pacing, "holds", lambda real: lambda case: []),
    "dollars are no hold": (PAST, budgets, "_dollars", lambda real: lambda case: []),
    "others' dollars do not count": (PAST, budgets, "spent_by_all", lambda real: lambda case: 0),
    "a day's rise is halved": (PAST, week, "rise", lambda real: lambda *given: (real(*given) or 0) / 2),
    "no room is needed": ("the pace does not flap", pacing, "ROOM", lambda real: 0.0),
    "a day's rise is doubled": ("what has room runs", week, "rise", lambda real: lambda *of: (real(*of) or 0) * 2),
    "a count is added to the last": ("every dollar is counted once", tallies, "merged", _adding_up),
    "a run has no cap": ("no run goes on past its cap", run_caps, "reached", lambda real: lambda case: ""),
    "nobody waits": ("no more runs than slots", slots, "must_wait", lambda real: lambda case: False),
    "the cut turn is dropped": ("a turn that an allowance cuts is resumed", turns, "TABLE", lambda table: (
        table | {Ending.ALLOWANCE: table[Ending.ALLOWANCE]._replace(terminal=NextStart.USUAL)}
    )),
}  # fmt: skip


@pytest.mark.slow
@pytest.mark.parametrize(("promise", "module", "name", "plant"), FAULTS.values(), ids=list(FAULTS))
@pytest.mark.long
def test_a_planted_fault_breaks_its_promise(tmp_path, monkeypatch, promise, module, name, plant):
    monkeypatch.setattr(module, name, plant(getattr(module, name)))
    expectations.keep_only(promise, monkeypatch)

    def live():
        for seed in range(3):  # any change to a rule takes a seed down another path, which may pass a fault by
            (folder := tmp_path / str(seed)).mkdir()
            Weeks(folder, monkeypatch, seed, steps=STEPS).run(**LIKELIER.get(promise, {}))

    with pytest.raises(Broken):
        live()
