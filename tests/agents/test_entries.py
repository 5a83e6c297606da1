"""Each agent's records, told as one kind of conversation."""

from pathlib import Path

import pytest

from harnessgen.controller.agents.claude import entries as claude
from harnessgen.controller.agents.codex import entries as codex

SAMPLES = Path(__file__).with_name("samples")
CASES = {
    "claude/transcript-tui-turn": "prompt call result words",
    "claude/transcript-tui-interrupt-tool": "prompt call result interruption",
    "claude/transcript-print-limit-weekly": "prompt error",
    "codex/rollout-tui-turn": "prompt call result words",
    "codex/rollout-tui-limit": "prompt error",
}


def entries_of(sample):
    reader = claude if sample.startswith("claude") else codex
    return list(reader.entries_backwards(SAMPLES / f"{sample}.jsonl"))[::-1]


@pytest.mark.parametrize(("sample", "kinds"), CASES.items())
def test_a_sample_is_told_in_order(sample, kinds):
    assert [entry.kind for entry in entries_of(sample)] == kinds.split()


def test_a_call_names_its_command_and_shares_an_id_with_its_result():
    prompt, call, result, words = entries_of("codex/rollout-tui-turn")
    assert (prompt.text, call.tool, call.text, words.text) == ("do the task", "exec_command", "sleep 1", "done")
    assert (result.call, result.failed) == (call.call, False)
