import json

import pytest
from agent_fixtures import SAMPLES

from harnessgen.controller.agents.registry import AGENTS

json_agents = pytest.mark.parametrize("agent", ["claude-code", "codex"])


def told(agent, lines):
    return [words for line in lines for words in AGENTS[agent].narrate(line)]


def test_claude_at_the_usage_limit():
    limit = "You've hit your 5-hour limit · resets 6:19pm (UTC)"
    lines = (SAMPLES / "claude/stream-json-limit.jsonl").read_text().splitlines()
    assert told("claude-code", lines) == [f"error: {limit}", f"failed, 5 turns, 0.5 s, $0.0003: {limit}"]


def test_a_claude_turn():
    def message(role, block, **fields):
        return {"type": role, "message": {"content": [block]}, **fields}

    records = [
        message("assistant", {"type": "tool_use", "name": "Bash", "input": {"command": "ls\n" + "x" * 500}}),
        message("user", {"type": "tool_result", "content": "a listing"}),
        message("user", {"type": "tool_result", "content": "no such file", "is_error": True}),
        message("assistant", {"type": "text", "text": "one\ntwo"}, parent_tool_use_id="t"),
        {"type": "result", "num_turns": 1, "total_cost_usd": 1.5, "result": "two"},
    ]
    expected = [f"> Bash ls {'x' * 149}…", "tool error: no such file", "  one", "  two", "finished, 1 turn, $1.5000"]
    assert told("claude-code", map(json.dumps, records)) == expected


def test_a_codex_turn():
    assert told("codex", (SAMPLES / "codex/exec-json.jsonl").read_text().splitlines()) == [
        "session 01a2ae3b-e6bb-7a73-8d8d-9ef64ed15510",
        "> /usr/bin/bash -lc 'echo hi'",
        "done",
        "finished, 20 tokens in, 10 out",
    ]


def test_codex_failures():
    command = {"type": "command_execution", "status": "failed", "exit_code": 2, "aggregated_output": "no\n"}
    records = [{"type": "item.completed", "item": command}, {"type": "turn.failed", "error": {"message": "limit"}}]
    assert told("codex", map(json.dumps, records)) == ["tool error: exit code 2 no", "failed: limit"]


@pytest.mark.parametrize("agent", AGENTS)
@pytest.mark.parametrize("line", ["hello", "}", 'API error: {"type":"error"}', 'Failed { why: "no" }', '{"a": 1}'])
def test_other_lines_pass_through(agent, line):
    assert AGENTS[agent].narrate(line) == [line]


@json_agents
def test_half_a_record_is_not_dumped(agent):
    assert told(agent, ['{"type":"user","text":"yyy']) == ["(a record that was cut short)"]


SCREENS = [
    ("claude-code", " Trust this\n folder?\n /home/user/proj\n ❯ No, exit\n   Yes, I trust this folder", True),
    ("claude-code", "● The dialog asks: Trust this folder?\n❯", False),
    ("codex", "  Welcome to Codex, OpenAI's command-line coding agent\n> 1. Sign in with ChatGPT", True),
    ("codex", "› Ask Codex to do anything", False),
    ("crush", " Would you like to initialize this project?\n ~/proj\n   Yep!     Nope", True),
    ("crush", " > Ready for instructions", False),
]


@pytest.mark.parametrize(("agent", "screen", "dialog"), SCREENS)
def test_shows_dialog(agent, screen, dialog):
    assert bool(AGENTS[agent].dialog_on(screen)) is dialog
