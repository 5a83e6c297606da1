"""`allow`, `deny` and `permission_timeout`, with the real agents."""

import json
import os
import re

import pytest
from real_agents import script
from user_terminal import Terminal

MANUAL = ["--permission-mode", "manual"]


def prompt_for(host, name, words):
    def shown():
        found = host.describe(name)
        return words in found.get("permission", {}).get("text", "") and found

    return host.wait_for(shown, f"{name} to ask for {words}")


def hooks_of(host, name, event="PermissionRequest"):
    return host.run("pgrep", "-f", f"python.* hook {event} {name}$", status=None).stdout.split()


def settle_in_turn(host, account):
    """`a` asks to touch one, two and then one again, which is the same prompt in all but its id."""
    first = prompt_for(host, "a", "one")
    assert (first["activity"], first["attention"]["kind"]) == ("waiting", "permission")
    host.wait_told("a", "needs-input")
    assert "`harnessgen allow a` or `harnessgen deny a`" in json.dumps(host.told("a"))
    assert "is at another" in host.cli("allow", "a", "--id", "stale", status=1).output
    assert host.json("allow", "a")["id"] == first["permission"]["id"]

    second = prompt_for(host, "a", "two")
    assert second["permission"]["text"].endswith("two ***")
    host.cli("deny", "a", "Not that", "$(one)")
    assert "They said: Not that $(one)" in account.wait_calls(3, "task of a.")[2]["last"]
    assert prompt_for(host, "a", "one")["permission"]["id"] != first["permission"]["id"]
    assert [file for file in ("one", "two") if host.exists(file)] == ["one"]


def times_out(host, account):
    assert "Nobody is there" in account.wait_calls(2, "task of alone.")[1]["last"]
    assert not host.exists("unasked")
    assert "is not at a permission prompt" in host.cli("allow", "alone", status=1).output


@pytest.mark.core
def test_claude_code_s_prompts_are_settled_one_by_one(agent_host):
    host, claude = agent_host, agent_host.account("claude-code")
    commands = ("touch ~/one", "touch ~/two made-up-token", "touch ~/one", "touch ~/last")
    subagent = {"description": "d", "prompt": script(claude.shell("touch ~/sub")), "run_in_background": True}
    host.install(
        host.notifier(),
        claude.harness("parent", args=MANUAL, first_prompt=script({"tool": "Agent", "input": subagent})),
        claude.harness("a", args=MANUAL, first_prompt="task of a. " + script(*map(claude.shell, commands))),
        claude.harness(
            "alone",
            args=MANUAL,
            first_prompt="task of alone. " + script(claude.shell("touch ~/unasked")),
            unattended={"permission_timeout": "2s"},
        ),
        claude.harness(
            "inside",
            prompt=script(claude.shell("until [ -e ~/try ]; do sleep 0.2; done; harnessgen allow a")) + " inside.",
            auto_accept=True,
        ),
    )
    settle_in_turn(host, claude)
    times_out(host, claude)
    prompt_for(host, "parent", "sub")
    host.cli("allow", "parent")
    host.wait_for(lambda: host.exists("sub"))
    host.write("try", "")
    assert "a harness may not settle" in claude.wait_calls(2, " inside.")[1]["last"]

    # A person answers first. That hook goes, and the command settles the prompt that has come since.
    (answered,) = hooks_of(host, "a")
    terminal = Terminal(host, "harnessgen attach a")
    terminal.wait_text("Do you want to proceed?")
    terminal.press("Enter")
    prompt_for(host, "a", "last")
    assert answered not in hooks_of(host, "a")
    host.cli("allow", "a")
    host.wait_for(lambda: host.exists("last") and not hooks_of(host, "a"))
    assert "made-up-token" not in json.dumps([host.told("a"), host.json("events")])


@pytest.mark.core
def test_codex_s_prompts_are_settled_and_a_person_who_attaches_gets_the_dialog(agent_host):
    host, codex = agent_host, agent_host.account("codex")

    def outside(command):
        return {"tool": "exec_command", "input": {"cmd": command, "sandbox_permissions": "require_escalated"}}

    commands = ("touch ~/one", "touch ~/two made-up-token", "touch ~/one", "touch ~/last")
    call = f"await tools.exec_command({json.dumps(outside('touch ~/scripted')['input'])})"
    polls = [{"code": "0", "delay": 2}] * 30  # a slow hook posts its prompt only after some of these
    scripted = script({"code": f'// @exec: {{"yield_time_ms": 1000}}\n{call}'}, *polls)
    host.install(
        host.notifier(),
        codex.harness("b", first_prompt=f"task of b. {scripted}"),
        codex.harness("a", first_prompt="task of a. " + script(*map(outside, commands))),
        codex.harness(
            "alone",
            first_prompt="task of alone. " + script(outside("touch ~/unasked")),
            unattended={"permission_timeout": "2s"},
        ),
    )
    settle_in_turn(host, codex)
    times_out(host, codex)

    if os.environ.get("OLDER_AGENTS"):
        pytest.xfail("Codex 0.159 has no hook that holds back its requests, and the manual says so")

    # A script returns as still running, and the model must not be left to poll it all night.
    prompt_for(host, "b", "scripted")
    host.wait_for(lambda: hooks_of(host, "b", "PreModelRequest"))
    so_far = len(codex.calls("task of b."))
    host.wait_told("b", "needs-input")
    assert [line["activity"] for line in host.json("list") if line["name"] == "b"] == ["waiting"]
    assert len(codex.calls("task of b.")) == so_far < len(polls)
    host.cli("allow", "b")
    codex.wait_calls(so_far + 1, "task of b.")
    host.wait_for(lambda: host.exists("scripted"))

    # Someone who only watches could not answer a dialog, so the commands still do.
    watcher = Terminal(host, "harnessgen attach a --ro")
    watcher.wait_text("Running hook")
    host.cli("allow", "a")
    prompt_for(host, "a", "last")
    watcher.close()

    terminal = Terminal(host, "harnessgen attach a")
    terminal.wait_text("Would you like to run")
    assert not hooks_of(host, "a")
    host.wait_state("a", "running", activity="waiting")
    assert re.search("only in its terminal.*harnessgen attach a", host.cli("allow", "a", status=1).output)
    assert "harnessgen allow" not in host.cli("why", "a").output
    terminal.press("y")
    host.wait_for(lambda: host.exists("last"))
