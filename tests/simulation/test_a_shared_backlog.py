"""The promises about what lands, and the proof that each can fail. `--long` runs many more seeds."""

import expectations
import pytest
from crew import EARNED, KEYS, NOTHING_LOST, ONE_AT_A_TIME, ONLY_WHAT_PASSED, Crew
from expectations import Broken

from harnessgen.controller.git import task_branch
from harnessgen.controller.rules.tasks import queue
from harnessgen.controller.unit import checks, landing

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("journalled", "no_syncs")]
TASKS = 14


def pytest_generate_tests(metafunc):
    if "seed" in metafunc.fixturenames:
        metafunc.parametrize("seed", range(20 if metafunc.config.getoption("--long") else 1))


@pytest.mark.parametrize("kind", KEYS)
def test_every_task_lands_once_or_not_at_all(tmp_path, monkeypatch, kind, seed):
    seen = Crew(tmp_path, monkeypatch, seed, kind).run(TASKS)
    assert seen["done"] and seen["cut in git"], seen


# the fault: (the promise that it breaks, the module, the name in it, what to put there)
FAULTS = {
    "every check passes": (ONLY_WHAT_PASSED, checks, "run_check", lambda spawner, check: (0, "")),
    "leftovers are not saved": (NOTHING_LOST, task_branch, "save", lambda *arguments: None),
    "nothing is waited for": (ONE_AT_A_TIME, queue, "outcome_of", lambda case, id: ""),
    "a landing is forgotten at a cut": (EARNED, landing.Landing, "_landed_unrecorded", lambda *arguments: ()),
}


@pytest.mark.parametrize(("promise", "owner", "name", "planted"), FAULTS.values(), ids=list(FAULTS))
@pytest.mark.long
def test_a_planted_fault_breaks_its_promise(tmp_path, monkeypatch, promise, owner, name, planted):
    monkeypatch.setattr(owner, name, planted)
    expectations.keep_only(promise, monkeypatch)
    with pytest.raises(Broken):
        for seed in range(10):
            (folder := tmp_path / str(seed)).mkdir()
            with monkeypatch.context() as patch:
                Crew(folder, patch, seed, "terminal").run(TASKS // 2)
