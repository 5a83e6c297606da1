"""How many of a turn's tool calls were denied, from each agent's own records."""

import pytest
from agent_fixtures import ONE, append, fresh

from harnessgen.controller.agents.registry import AGENTS
from harnessgen.controller.agents.shared.entries import PAUSING, PUT_ASIDE
from harnessgen.controller.facts.transcripts import MOST_COUNTED, read_transcript
from harnessgen.controller.model.config import Harness
from harnessgen.controller.model.program_config import Place

PROMPT = {"type": "user", "message": {"content": "Begin"}}
WORDS = {"type": "assistant", "message": {"model": "m", "content": [{"type": "text", "text": "Said"}]}}


def claude_call(id, said="No", kind="permission-rule"):
    call = {"type": "tool_use", "id": str(id), "name": "Bash", "input": {}}
    result = {"type": "tool_result", "tool_use_id": str(id), "content": said, "is_error": True}
    return [
        {"type": "assistant", "message": {"model": "m", "content": [call]}},
        {"type": "user", "message": {"content": [result]}, "toolDenialKind": kind},
    ]


def counted(home, records, adapter="claude-code", **keys):
    files = {
        "claude-code": f".claude/projects/-p/{ONE}.jsonl",
        "codex": f".codex/sessions/2026/12/25/rollout-2026-12-25T17-26-30-{ONE}.jsonl",
    }
    append(home / files[adapter], fresh(records))
    harness, place = Harness(name="a", adapter=adapter, **keys), Place(workdir=home, home=home)
    end = read_transcript(AGENTS[adapter], harness, place, ONE, sought=None, words=True)
    return end.calls, end.denied


CLAUDE = {
    "a rule": ("No", "permission-rule", 1),
    "a person": ("No", "user-rejected", 1),
    "auto mode": ("No", "automode-blocked", 1),
    "a command that failed": ("Exit code 1: Permission denied", None, 0),
    "a stop": ("Exit code 137", "interrupted", 0),
    "the wind-down": (f"PreToolUse:Bash hook error: {PAUSING} 98%", "permission-rule", 0),
    "a question put aside": (f"PreToolUse:AskUserQuestion hook error: {PUT_ASIDE}", "permission-rule", 0),
}


@pytest.mark.parametrize(("said", "kind", "denied"), CLAUDE.values(), ids=list(CLAUDE))
def test_claude_code(tmp_path, said, kind, denied):
    assert counted(tmp_path, [PROMPT, *claude_call(1, said, kind), WORDS]) == (1, denied)


NEVER = "approval policy is Never; reject command — you cannot ask for escalated permissions"
IN_A_SCRIPT = "Script failed\nWall time 0.0 seconds\nOutput:\n\nScript error:\n"
CODEX = {
    "no escalation": (NEVER, 1),
    "the same in a script": (IN_A_SCRIPT + NEVER, 1),
    "a patch outside": (IN_A_SCRIPT + "patch rejected: writing outside of the project", 1),
    "a person or a rule": ('exec_command failed: CreateProcess { message: "Rejected(\\"no\\")" }', 1),
    "a command that prints a denial": (f"Process exited with code 1\nOutput:\n{NEVER}", 0),
    "a script with a mistake": (IN_A_SCRIPT + "ReferenceError: x", 0),
    "the wind-down": (f"Command blocked by PreToolUse hook: {PAUSING} 98%", 0),
}


@pytest.mark.parametrize(("output", "denied"), CODEX.values(), ids=list(CODEX))
def test_codex(tmp_path, output, denied):
    payloads = [
        {"type": "function_call", "name": "exec_command", "call_id": "c"},
        {"type": "function_call_output", "call_id": "c", "output": output},
        {"type": "message", "role": "assistant", "content": "Said"},
    ]
    records = [{"type": "response_item", "payload": payload} for payload in payloads]
    assert counted(tmp_path, records, "codex") == (1, denied)


def test_only_the_newest_turn_counts(tmp_path):
    records = [PROMPT, *claude_call(1), WORDS, PROMPT, *claude_call(2, kind=None), WORDS]
    assert counted(tmp_path, records) == (1, 0)


@pytest.mark.parametrize(("keys", "counts"), [({}, (0, 0)), ({"prompt": "Begin"}, (1, 1))])
def test_only_a_one_shot_s_turn_is_counted_before_its_last_words(tmp_path, keys, counts):
    assert counted(tmp_path, [PROMPT, *claude_call(1)], **keys) == counts


def test_a_long_turn_is_counted_only_so_far_back(tmp_path):
    calls, denied = counted(
        tmp_path, [PROMPT, *(each for id in range(MOST_COUNTED) for each in claude_call(id)), WORDS]
    )
    assert 0 < calls == denied < MOST_COUNTED / 2
