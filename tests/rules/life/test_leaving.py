"""When a command may take a harness's name away."""

import pytest
from bench import Bench, at

from harnessgen.controller.base.errors import Refusal
from harnessgen.controller.model.config import Config, Harness, Trigger
from harnessgen.controller.model.facts import LONG_AGO, Applied, Facts, Retired
from harnessgen.controller.model.inputs import Received
from harnessgen.controller.model.phases import Phase
from harnessgen.controller.model.records import Record
from harnessgen.controller.model.turns import Turn
from harnessgen.controller.rules.case import Case
from harnessgen.controller.rules.life import leaving

A = Harness(name="a")
REMOVALS = {
    "idle": (A, Phase.RUNNING, "idle", None),
    "a plain program": (A, Phase.RUNNING, None, None),
    "working": (A, Phase.RUNNING, "working", "is in a turn"),
    "at a prompt": (A, Phase.RUNNING, "waiting", "is in a turn"),
    "a one-shot that runs": (Harness(name="a", prompt="x"), Phase.RUNNING, None, "is in a run"),
    "a one-shot that is down": (Harness(name="a", prompt="x"), Phase.DOWN, None, None),
}


@pytest.mark.parametrize(("harness", "phase", "activity", "refusal"), REMOVALS.values(), ids=list(REMOVALS))
def test_removal(harness, phase, activity, refusal):
    case = Case(harness, Record(enabled=True), Facts(phases={"a": phase}), LONG_AGO)
    if refusal is None:
        leaving.refuse_removal(case, activity, [])
    else:
        with pytest.raises(Refusal, match=f"a {refusal}.*--cancel"):
            leaving.refuse_removal(case, activity, [])


def test_a_turn_that_a_close_cut_is_not_given_up_unasked():
    bench = Bench()
    bench.set_turn(Turn(activity="working", last_active=at("12:00")))
    assert (bench.tick("13:00"), bench.tick("13:15")) == ("leave", "stop")
    with pytest.raises(Refusal, match="has a turn to finish"):
        leaving.refuse_removal(bench.decision.case, None, [])


def test_nor_is_an_event_that_waits_for_its_hours():
    bench = Bench(now="14:00", enabled=False, prompt="go", triggers=(Trigger("gh"),))
    leaving.refuse_removal(bench.decision.case, None, [])
    bench.step(Received("webhook.gh", "a"))
    with pytest.raises(Refusal, match="has a run that waits"):
        leaving.refuse_removal(bench.decision.case, None, [])


def test_a_name_that_is_closing_is_waited_for():
    retired = {"z": Retired(Harness(name="z"), LONG_AGO)}
    applied = Applied(config=Config({"a": A, "b": Harness(name="b")}), retired=retired, renamed={"a": "z"})
    leaving.refuse_while_closing(applied, "b")
    with pytest.raises(Refusal, match="a is still closing as z"):
        leaving.refuse_while_closing(applied, "a")
    with pytest.raises(Refusal, match="z has left the config already"):
        leaving.refuse_while_closing(applied, "z")
    with pytest.raises(Refusal, match="an earlier z is still closing"):
        leaving.refuse_rename(Facts(applied=applied), "b", "z", [])
