"""Stalls, loops and what `list` says of a turn, with the real agents. A stall is seen within two 10-second ticks."""

import re

import pytest
from real_agents import script
from user_terminal import Terminal

QUICK = {"stall_timeout": "5s"}
ANY_TOOL = ["--dangerously-skip-permissions"]
RESUMED = "stuck in one step"
HANG = "sleep 900"
SPIN = "until [ -e ~/enough ]; do for i in $(seq 9000); do :; done; sleep 0.2; done"
CHAT = "until [ -e ~/enough ]; do echo more; sleep 2; done"


def kinds(host, name):
    return [event["event"] for event in host.told(name)]


def in_a_script(command):
    return {"code": f"text((await tools.exec_command({{cmd: {command!r}, yield_time_ms: 30000}})).output)"}


def test_claude_code(agent_host):
    host, claude = agent_host, agent_host.account("claude-code")
    secret = "hunter2-hunter2"
    helper = {"description": "help", "prompt": script(claude.shell(CHAT)), "subagent_type": "general-purpose"}
    hang = f"{HANG} && echo {secret} {'and so on ' * 30}"
    config = [
        claude.harness("hung", args=ANY_TOOL, first_prompt=script(claude.shell(f"true; {hang}")), **QUICK),
        claude.harness("helped", args=ANY_TOOL, first_prompt=script({"tool": "Agent", "input": helper}), **QUICK),
        claude.harness(
            "once", prompt=script({"until": "go", "text": "once"}), auto_accept=True, stall_action="restart", **QUICK
        ),
        claude.harness(
            "loop", args=ANY_TOOL, first_prompt=script(*[claude.shell("ls nothing")] * 10, {"until": "never"})
        ),
    ]
    host.write(claude.env_file, f"{host.read(claude.env_file)}PASSWORD={secret}\n")
    host.install(host.notifier(), *config)

    assert host.wait_told("hung", "stalled") == ["stalled"]
    hung = host.describe("hung")
    assert hung["attention"]["detail"].startswith("no progress for 5s in Bash true; sleep 900 && echo ***")
    assert (
        hung["activity"] == "working" and hung["tool"].startswith("Bash true; sleep 900") and len(hung["tool"]) <= 200
    )
    sleeper = re.search(r"\(sleep (\d+)\)", host.wait_event("hung", "stall")["MESSAGE"])[1]
    assert re.search(r"\(working \d+[sm]: Bash true; sleep 900", host.cli("why", "hung").stdout)
    assert secret not in host.cli("events").stdout + host.cli("list", "--json").stdout + host.read("told.jsonl")

    host.wait_told("loop", "turn-cut")
    host.wait_for(lambda: host.describe("loop").get("activity") == "idle", "the loop's agent to come back")
    assert "the same call failed 10 times in a row: Bash ls nothing" in host.wait_event("loop", "stall")["MESSAGE"]
    assert host.told("loop")[-1]["ending"] == "loop" and "ls nothing" not in str(host.told("loop"))
    terminal = Terminal(host, "harnessgen list", columns=200)
    terminal.wait_text("[exit 0]")
    table = [line.rstrip() for line in terminal.screen().splitlines()]
    assert max(map(len, table)) <= 80
    assert re.search(r"helped .* working \d+[sm]: Bash until \[ -e", "\n".join(table))
    assert re.search(r"loop .* needs you: turn-cut", "\n".join(table))

    claude.wait_calls(1, RESUMED)
    claude.update(go=True)
    host.wait_for(lambda: not host.describe("once")["enabled"], "the one-shot to finish")
    outcomes = [run["outcome"] for run in host.json("runs", "once")]
    assert set(outcomes) == {"stalled", "success"} and set(kinds(host, "once")) == {"stall-restart"}

    host.sh(f"kill {sleeper}")
    host.wait_for(lambda: "attention" not in host.describe("hung"), "the stall to be over")
    assert (kinds(host, "hung"), kinds(host, "helped")) == (["stalled"], [])


@pytest.mark.long
def test_codex_and_crush(agent_host):
    host, codex, crush = agent_host, agent_host.account("codex"), agent_host.account("crush")
    sandboxed = ["--sandbox", "workspace-write", "--ask-for-approval", "never"]
    wait = "await tools.write_stdin({session_id: load('id'), chars: '', yield_time_ms: 5000})"

    def left_running(command):
        start = f"store('id', (await tools.exec_command({{cmd: {command!r}, yield_time_ms: 500}})).session_id)"
        return script({"code": start}, *[{"code": wait}] * 40)

    host.install(
        host.notifier(),
        codex.harness("hung", args=sandboxed, first_prompt=left_running(HANG), stall_action="restart", **QUICK),
        codex.harness("busy", args=sandboxed, first_prompt=left_running(SPIN), **QUICK),
        codex.harness("loop", prompt=script(*[in_a_script("ls nothing")] * 10, {"until": "go"}), auto_accept=True),
        crush.harness("crush", prompt=script(crush.shell(HANG)), auto_accept=True, stall_action="restart", **QUICK),
    )
    # First, as after a minute it leaves the command in the background and ends.
    assert host.wait_told("crush", "stalled") == ["stalled"]  # this version could not reopen its conversation
    assert host.describe("crush")["attention"]["detail"] == "no progress for 5s in bash sleep 900"

    assert host.wait_told("loop", "failed") == ["failed"]
    assert "10 times in a row: exec ls nothing" in host.wait_event("loop", "stall")["MESSAGE"]
    assert "ls nothing" not in str(host.told("loop"))

    host.wait_told("hung", "stall-restart")
    assert "no progress for 5s in exec sleep 900" in host.wait_event("hung", "stall-restart")["MESSAGE"]
    assert "sleep 900" not in str(host.told("hung"))
    assert codex.wait_calls(1, RESUMED)[0] in codex.calls("write_stdin")  # in the same conversation
    host.cli("stop", "hung")

    busy = host.describe("busy")
    assert (busy["activity"], busy["tool"], kinds(host, "busy")) == ("working", f"exec {SPIN}", [])
    assert busy["activity_since"] <= host.told("hung")[0]["time"]
