"""What a rehearsal takes out of an agent's args, and what it makes of its version."""

import shlex

import pytest

from harnessgen.controller.agents import versions
from harnessgen.controller.agents.interface import Invocation
from harnessgen.controller.agents.registry import AGENTS
from harnessgen.controller.base.errors import Refusal
from harnessgen.controller.model.config import Harness
from harnessgen.controller.model.program_config import Place


@pytest.mark.parametrize(
    ("adapter", "given", "left"),
    [
        ("claude-code", "Go --model opus", "--model opus"),
        ("claude-code", "--model opus 'Fix it' --continue", "--model opus"),
        ("claude-code", "--dangerously-skip-permissions Go -w own -- More", "--dangerously-skip-permissions"),
        ("claude-code", "--allowedTools Read 'Bash(git log)' -r id", "--allowedTools Read 'Bash(git log)'"),
        ("claude-code", "--append-system-prompt 'Be brief'", "--append-system-prompt 'Be brief'"),
        ("codex", "resume --last -m big 'Go on'", "-m big"),
        ("opencode", "--prompt Go --auto --fork", "--auto"),
    ],
)
def test_no_prompt_is_left_and_no_conversation_is_made(adapter, given, left):
    assert AGENTS[adapter].without_work(shlex.split(given)) == shlex.split(left)


@pytest.fixture
def saying(paths, tmp_path):
    def invocation(adapter, said, **keys):
        (program := tmp_path / AGENTS[adapter].program).write_text(f"#!/bin/sh\necho {shlex.quote(said)}")
        program.chmod(0o700)
        harness, place = Harness(name="a", adapter=adapter, **keys), Place(workdir=tmp_path, home=tmp_path)
        return Invocation(paths=paths, harness=harness, place=place, program=str(program))

    return invocation


@pytest.mark.parametrize(
    ("adapter", "said", "version"),
    [
        ("claude-code", "2.1.358 (Claude Code)", "2.1.358"),
        ("codex", "mise 2026.1.1\ncodex-cli 0.178.0-alpha.3", "0.178.0"),
        ("crush", "crush version v0.46.1", "0.46.1"),
        ("claude-code", "Usage: claude", ""),
    ],
)
def test_its_version_is_read(saying, adapter, said, version):
    assert versions.of(saying(adapter, said), AGENTS[adapter].program) == version


def test_a_version_is_compared_by_its_numbers():
    codex = AGENTS["codex"]
    assert [versions.untested(codex, each) for each in codex.tested] == [None, None]
    assert "upgrade" in versions.untested(codex, "0.17.0")[1] and "go back" in versions.untested(codex, "0.1000.0")[1]


def test_a_codex_with_no_way_to_stay_in_its_unit_is_refused_on_a_terminal_alone(saying):
    AGENTS["codex"].check_launch(saying("codex", "codex-cli 0.155.1", prompt="Go"))
    with pytest.raises(Refusal, match=r"Codex 0\.155\.1 refuses"):
        AGENTS["codex"].check_launch(saying("codex", "codex-cli 0.155.1"))


@pytest.mark.parametrize("prompt", ["/nightly", "Refactor parse() in a.py", "Fix"])
def test_no_prompt_is_left_for_claude_code_to_be_opened_with_by_hand(prompt):
    args = ["--permission-mode", "auto", prompt, "--verbose", prompt, "--dangerously-skip-permissions"]
    assert AGENTS["claude-code"].for_its_dialogs(args) == ["--dangerously-skip-permissions", "--permission-mode=auto"]
