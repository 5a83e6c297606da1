"""What is read of a run that a power cut has ended."""

import re
import shutil
from datetime import timedelta
from pathlib import Path

import pytest

from harnessgen.controller.agents.shared import records
from harnessgen.controller.base.paths import Paths
from harnessgen.controller.facts.listening import read_launch_that_is_over
from harnessgen.controller.model.config import Harness
from harnessgen.controller.model.facts import Facts
from harnessgen.controller.model.records import AccountUse, Conversation, Record
from harnessgen.controller.model.state import State
from harnessgen.controller.model.turns import Launch

SAMPLE = Path(__file__).parents[1] / "agents/samples/claude/transcript-print-turn.jsonl"
OWN, OTHER = (f"{digit * 8}-0000-4000-8000-000000000000" for digit in "12")
CASES = {
    "the only conversation since its launch is its own": ([OWN], None, [OWN]),
    "another harness's is not": ([OWN, OTHER], OTHER, [OWN]),
    "of two, either may be the user's": ([OWN, OTHER], None, []),
}


@pytest.mark.parametrize(("written", "of_another", "counted"), CASES.values(), ids=list(CASES))
def test_a_one_shot_that_no_tick_saw_is_counted(tmp_path, written, of_another, counted):
    folder = tmp_path / "projects" / re.sub(r"[^A-Za-z0-9]", "-", str(tmp_path))
    folder.mkdir(parents=True)
    for session in written:
        shutil.copy(SAMPLE, folder / f"{session}.jsonl")
    times = filter(None, (records.timestamp(records.parse(line)) for line in SAMPLE.read_bytes().splitlines()))
    began = min(times)
    harnesses = {
        "a": Record(launch=Launch(at=began), usage=AccountUse(locations={"CLAUDE_CONFIG_DIR": str(tmp_path)})),
        "b": Record(conversation=of_another and Conversation(session=of_another, adapter="claude-code", workdir="/")),
    }
    run = read_launch_that_is_over(
        Paths(config=tmp_path, state=tmp_path, data=tmp_path, units=tmp_path, runtime=tmp_path),
        Facts(state=State(harnesses=harnesses, boot="before"), boot="after"),
        Harness(name="a", adapter="claude-code", prompt="go", workdir=tmp_path),
        began + timedelta(minutes=1),
    )
    assert [count.session for count in run.counts if count.tokens] == counted
