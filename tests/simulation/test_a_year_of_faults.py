"""The simulation, and the proof that it can fail. `--long` runs many more years, with more harnesses."""

from datetime import timedelta

import pytest
from expectations import Broken
from world import START
from year import Year

from harnessgen.controller.rules.holding import closing, holds
from harnessgen.controller.rules.life import decide, hooks
from harnessgen.controller.rules.life.hooks import Cause
from harnessgen.controller.rules.usage import resumes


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
    assert min(seen[kind] for kind in ("cap", "prompt", "death", "clock_steps_back", "wall")) > 0


def _leaving(action):
    def plant(real):
        return lambda *arguments: (
            decide.Decision(found.case, found.holds, "leave") if (found := real(*arguments)).action == action else found
        )

    return plant


def _sparing_the_stopped(real):
    return lambda case: real(case) if case.record.enabled else decide.Decision(case, (), "leave")


FAULTS = {
    "nothing runs out of hours past its cap": (
        closing,
        "began",
        lambda real: lambda case, _: case.record.closing_since or case.now,
    ),
    "nothing that the operator stopped runs": (decide, "_decide", _sparing_the_stopped),
    "nothing runs under the brake": (holds, "_brake", lambda real: lambda case: None),
    "what is enabled and unheld runs": (decide, "_release", _leaving("start")),
    "no pause resumes twice": (
        resumes,
        "review",
        lambda real: lambda case, **k: real(case, **k).change(turn_cut=True) if case.record.resume else case,
    ),
    "enabled changes only for a stated cause": (
        hooks,
        "after_stop",
        lambda real: lambda case, _: real(case, Cause.OPERATOR),
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("promise", FAULTS)
def test_a_planted_fault_breaks_its_promise(tmp_path, monkeypatch, promise):
    module, function, plant = FAULTS[promise]
    monkeypatch.setattr(module, function, plant(getattr(module, function)))
    with pytest.raises(Broken) as broken:
        Year(tmp_path, 0, harnesses=8, steps=1500).run()
    assert broken.value.promise == promise
