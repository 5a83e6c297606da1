"""Whom the gate and a pause bind, and what the injected hooks leave of the user's own settings."""

import json

import pytest
from host import HOME
from real_agents import script
from tables import after
from user_terminal import Terminal

UNSUPERVISED = ["--dangerously-skip-permissions"]
NEARLY_SPENT = {"used": 98, "resets_in": 3600}


def hook(event, command):
    return {"hooks": {event: [{"hooks": [{"type": "command", "command": command}]}]}}


@pytest.mark.core
def test_an_agent_that_ignores_the_gate_is_ended_while_supervised_ones_and_warn_go_on(agent_host):
    host = agent_host
    claude, codex = host.account("claude-code"), host.account("codex")
    # Another harness's reading may trip the gate before this call, so it is one that the gate passes.
    first = {**claude.shell("git status"), "until": "spent"}
    work = script(first, {**claude.shell("touch made"), "until": "paused"}, {"text": "all done"})
    stubborn = "stubborn " + script(first, *[{**claude.shell("touch made"), "until": "paused"}] * 20)
    host.write("bin/slow-to-exit", f'#!/bin/sh\nclaude "$@"\n{after("leave")}\n', executable=True)
    host.install(
        host.notifier(),
        claude.harness("finishing", cmd=f"{HOME}/bin/slow-to-exit", prompt="finishing " + script({"until": "spent"})),
        claude.harness("stubborn", args=UNSUPERVISED, first_prompt=stubborn),
        claude.harness("supervised", args=["--permission-mode", "manual", "--allowedTools=Bash"], first_prompt=work),
        claude.harness("warned", args=UNSUPERVISED, first_prompt=work, limits={"mode": "warn"}),
        codex.harness("watched", first_prompt=script({"text": "all done", "until": "spent"})),
    )
    claude.wait_calls(4)
    codex.wait_calls(1)
    terminal = Terminal(host, "harnessgen attach watched")
    terminal.wait_text("all done")
    supervisor = Terminal(host, "harnessgen attach supervised")
    supervisor.wait_text("touch made")
    for account in (claude, codex):
        account.update(five_hour=NEARLY_SPENT, spent=True)
    host.wait_event("stubborn", "paused")
    claude.update(paused=True)

    host.sh(f"set -a; . {claude.env_file}; claude -p {UNSUPERVISED[0]} '{script(claude.shell('touch mine'))}'")
    assert host.exists("mine")
    host.wait_state("stubborn", "paused")
    assert len(claude.calls("stubborn")) == 1 + 8
    assert not host.exists("work/stubborn/made")

    findings = host.findings()
    for name in ("supervised", "warned", "watched"):
        host.wait_state(name, "running", activity="idle", limit_near=True, supervised=name != "warned")
        assert name == "watched" or host.exists(f"work/{name}/made")
        assert host.wait_told(name, "limit-near") == ["limit-near"]
        assert "98%" in findings["limit-near", name]["detail"]
    assert "98%" in next(line for line in host.cli("list").stdout.splitlines() if "warned" in line)

    for name, client in (("watched", terminal), ("supervised", supervisor)):
        client.close()
        host.wait_state(name, "paused")

    # Its task was done long ago, and stopping it now would have it done again after the reset.
    assert host.describe("finishing")["state"] == "closing"
    assert host.events("finishing", "needs-input") == []
    host.run("touch", "leave")
    host.wait_state("finishing", "stopped", last_outcome="success", enabled=False)


def test_the_users_hooks_status_line_and_settings_keep_working_and_doctor_names_what_is_lost(agent_host):
    host = agent_host
    own, hookless = host.account("claude-code"), host.account("claude-code", "hookless")
    metered = host.account("claude-code", "metered")
    steps = script(own.shell("echo $FROM_FLAG >seen"), {"text": "all done"})
    host.write("bin/deaf", '#!/bin/sh\nexec claude -- "$(cat ~/task)"\n', executable=True)
    host.write("task", script({"text": "all done"}))
    host.write("flag.json", json.dumps({"env": {"FROM_FLAG": "yes"}, **hook("Stop", "touch ~/flag-hook-ran")}))
    tables = [
        own.harness("own", args=[*UNSUPERVISED, "--settings", f"{HOME}/flag.json"], first_prompt=steps),
        own.harness("deaf", cmd=f"{HOME}/bin/deaf"),
        hookless.harness("hookless", args=UNSUPERVISED, first_prompt=script({})),
        metered.harness("metered", prompt="hello", enabled=False),
    ]
    accepted = {"skipDangerousModePermissionPrompt": True}
    status_line = {"statusLine": {"type": "command", "command": "grep -o '\"used_percentage\":42' | sed s/^/mine:/"}}
    settings = json.dumps(accepted | status_line | hook("PreToolUse", "touch ~/user-hook-ran"))
    host.write(".claude/settings.json", settings)
    disabled = accepted | {"disableAllHooks": True} | hook("Stop", "touch ~/disabled-hook-ran")
    host.write(f"{hookless.folder}/settings.json", json.dumps(disabled))
    host.sh(f"echo ANTHROPIC_API_KEY=made-up-key-from-file >>{metered.env_file}")
    own.update(five_hour={"used": 42})
    host.write_config(*tables)
    host.cli("install", env={"ANTHROPIC_API_KEY": "made-up-key-from-shell"})

    own.wait_calls(3)
    hookless.wait_calls(1)
    for name in ("own", "deaf", "hookless"):
        host.wait_state(name, "running", activity="idle")
    Terminal(host, "harnessgen attach own --ro").wait_text('mine:"used_percentage":42')
    assert [reading["percent"] for reading in host.describe("own")["usage"]] == [42]
    assert host.read("work/own/seen") == "yes\n"
    host.wait_for(lambda: host.exists("flag-hook-ran"))
    assert [host.exists(f"{whose}-hook-ran") for whose in ("user", "disabled")] == [True, False]
    assert host.read(".claude/settings.json") == settings

    findings = host.findings()
    assert {found for found in findings if found[0].startswith(("hooks-", "limit-", "metered-"))} == {
        ("hooks-not-firing", "deaf"),
        ("hooks-disabled", "hookless"),
        ("limit-telemetry-missing", "hookless"),
        ("metered-billing", "metered"),
    }
    assert "made-up-key" not in repr([findings, host.journal()]) + host.read(f"/proc/{host.pid('own')}/environ")
