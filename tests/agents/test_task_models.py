"""A task's model on each agent's command line."""

import pytest

from harnessgen.controller.agents.registry import AGENTS

ODD = "-x a=b\n$(c)"
LINES = {
    "claude takes the last": ("claude-code", "-p --model=key --model own", "-p --model=key --model own M"),
    "claude before its operands": ("claude-code", "--add-dir a -- --model", "--add-dir a M -- --model"),
    "codex takes only one": ("codex", "exec -m own --json --model=key resume ID -- -", "exec --json M resume ID -- -"),
    "codex joined": ("codex", "-mown --search", "M --search"),
    "codex keeps its images apart": ("codex", "-i a --model own task", "-i a M task"),
    "codex reopened": ("codex", "resume ID --no-daemon", "resume M ID --no-daemon"),
    "codex exec": ("codex", "exec --json resume ID -- -", "exec M --json resume ID -- -"),
    "opencode takes only one": ("opencode", "run --model=key -m own --auto", "run M --auto"),
    "opencode with none": ("opencode", "--session=ID", "--session=ID M"),
    "crush takes the last": ("crush", "run --model=key -m own", "run --model=key -m own M"),
}


@pytest.mark.parametrize(("agent", "line", "expected"), LINES.values(), ids=list(LINES))
def test_it_wins_and_stays_one_value(agent, line, expected):
    words = [f"--model={ODD}" if word == "M" else word for word in expected.split()]
    assert AGENTS[agent].with_model(line.split(), ODD) == words
