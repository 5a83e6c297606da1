"""A start that systemd does not carry out."""

import time
from pathlib import Path

import pytest
from bench import NAME, Bench

from harnessgen.controller.base.paths import Paths
from harnessgen.controller.base.values import replace
from harnessgen.controller.config.schedule_grammar import parse_schedule
from harnessgen.controller.loop import unstarted
from harnessgen.controller.model.config import Trigger
from harnessgen.controller.model.inputs import PathChanged, Received
from harnessgen.controller.model.phases import Phase
from harnessgen.controller.rules.step import decide
from harnessgen.controller.store import claims, spool
from harnessgen.controller.systemd import journal

DOWN, QUEUED, RUNNING = Phase.DOWN, Phase.QUEUED, Phase.RUNNING
# Each has the seconds since the tick's try, and the unit's phase then.
LOOKS = {
    "it goes nowhere": ([(1, DOWN), (10, QUEUED), (20, DOWN), (30, DOWN)], 1),
    "its job waits for ever": ([(100, QUEUED), (130, QUEUED), (150, QUEUED), (900, QUEUED)], 1),
    "it is slow": ([(1, DOWN), (50, QUEUED), (100, QUEUED), (110, RUNNING)], 0),
    "the claim is yesterday's, and it waits for its turn": ([(86_400, DOWN), (86_500, DOWN)], 0),
}


@pytest.fixture
def paths(tmp_path, monkeypatch):
    paths = Paths(
        config=tmp_path / "config", state=tmp_path / "state", data=tmp_path, units=tmp_path, runtime=tmp_path / "run"
    )
    paths.make_private_folders()
    monkeypatch.setattr(journal, "send", lambda notice: None)
    return paths


@pytest.mark.parametrize(("looks", "notifications"), LOOKS.values(), ids=list(LOOKS))
def test_it_is_told_once_and_only_if_it_lasts(paths, monkeypatch, looks, notifications):
    bench = Bench()
    with claims.claiming(paths, "start", NAME) as record_job:
        record_job(7)
    tried = time.monotonic()
    for seconds, phase in looks:
        monkeypatch.setattr(time, "monotonic", lambda now=tried + seconds: now)
        unstarted.review(paths, decide(replace(bench.facts, phases={NAME: phase}), bench.now))
    assert [spool.read(file).event for file in spool.waiting(paths)] == ["cannot-start"] * notifications


FIRINGS = {
    "a schedule": lambda bench: bench.tick("11:00"),
    "an event": lambda bench: bench.step(Received("webhook.gh", "a")),
    "a path": lambda bench: bench.step(PathChanged("in")),
}


@pytest.mark.parametrize("fire", FIRINGS.values(), ids=list(FIRINGS))
def test_a_firing_that_meets_a_mask_is_told_once(paths, fire):
    triggers = (Trigger("gh"), Trigger("in", Path("/in")))
    bench = Bench(None, enabled=False, prompt="go", schedule=parse_schedule("0 * * * *"), triggers=triggers)
    bench.know(watched=frozenset([NAME]), masked=frozenset([NAME]))
    for act, told in ((Bench.tick, []), (fire, ["cannot-start"]), (Bench.tick, ["cannot-start"])):
        act(bench), bench.tick()
        unstarted.review(paths, decide(bench.facts, bench.now))
        assert [spool.read(file).event for file in spool.waiting(paths)] == told
