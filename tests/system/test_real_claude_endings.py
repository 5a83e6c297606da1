"""How the real Claude Code's turns end short: errors, limits, a permission prompt and denied tools."""

import json
import time

import artifacts
from real_agents import script
from tables import table

UNSUPERVISED = ["--dangerously-skip-permissions"]
# What the rules are given, from the files of the installed program.
READ = """
import json, sys
from pathlib import Path
from harnessgen.controller.agents.registry import AGENTS
from harnessgen.controller.base.codec import encode
from harnessgen.controller.model.places import Place
place = Place(workdir=Path.home(), home=Path.home())
print(json.dumps(encode(AGENTS["claude-code"].session_usage(place, sys.argv[1]))))
"""
OBSERVE = """
from harnessgen.controller.base.paths import Paths
from harnessgen.controller.facts import observing
for seen in observing.observe(observing.running_agents(Paths.from_environment(), ["asking", "parent"])).values():
    print(seen.waiting_for)
"""
PYTHON = f"{artifacts.VENV}/bin/python"


def limit_headers(claim, **more):
    fields = {"status": "rejected", "representative-claim": claim, "reset": int(time.time()) + 3600, **more}
    return {f"anthropic-ratelimit-unified-{key}": value for key, value in fields.items()}


def usage_of(host, name):
    session = host.describe(name).get("session")
    return json.loads(host.run(PYTHON, "-c", READ, session).stdout) if session else {}


def test_errors_one_models_limit_and_permission_prompts_are_read(agent_host):
    host = agent_host
    claude = host.account("claude-code")
    steps = {
        "passing": {"status": 529, "headers": {"x-should-retry": "false"}},
        "signed-out": {"status": 401},
        "rejected": {"status": 400},
        "opus": {"status": 429, "headers": limit_headers("seven_day_opus")},
    }
    delegate = {"tool": "Agent", "input": {"description": "help", "prompt": script(claude.shell("touch theirs"))}}
    tables = [
        claude.harness(name, first_prompt=script(step), args=["--permission-mode", "manual"])
        for name, step in (("asking", claude.shell("touch mine")), ("parent", delegate))
    ]
    for kind, step in steps.items():
        tables.append(claude.harness(f"{kind}-job", prompt=script(step), auto_accept=True))
        tables.append(claude.harness(kind, first_prompt=script(step), args=UNSUPERVISED))
    host.sh(f"echo CLAUDE_CODE_MAX_RETRIES=1 >>{claude.env_file}")  # or it gives up only after three minutes
    host.install(*tables)

    for kind in steps:
        for name in (kind, f"{kind}-job"):
            usage = host.wait_for(lambda name=name: usage_of(host, name), f"the end of {name}'s turn")
            limits = [(each["window"], each["model"], each["rejected"]) for each in usage.get("readings", [])]
            expected = (None, [("seven_day", "Opus", True)]) if kind == "opus" else (kind, [])
            assert (usage.get("failure", {}).get("kind"), limits) == expected
    prompts = "Bash: touch mine\nBash: touch theirs\n"
    host.wait_for(lambda: host.run(PYTHON, "-c", OBSERVE).stdout == prompts, "both permission prompts to be named")


def test_paid_usage_pauses_and_denied_tools_are_counted(agent_host):
    host = agent_host
    terminal, job, plain = (host.account("claude-code", name) for name in ("terminal", "job", "plain"))
    terminal.update(five_hour={"used": 101})
    paid = {"state": {"headers": limit_headers("seven_day", **{"overage-status": "allowed"})}}
    too_late = {**plain.shell("touch made"), "until": "paused"}
    denied = script(plain.shell("touch made"), plain.shell("touch made too"))
    host.install(
        table("limits", mode="pause"),
        terminal.harness("terminal", first_prompt=script(plain.shell("git status"), too_late), args=UNSUPERVISED),
        job.harness(
            "job",
            prompt=script(job.shell("rm x"), job.shell("git status") | paid, too_late),
            allowed_tools=["Bash(git *)"],
        ),
        plain.harness("denied", prompt=denied),
        plain.harness("nightly", prompt=denied, auto_accept=False, enabled=False, schedule="0 0 1 1 *"),
    )

    for name, account in (("terminal", terminal), ("job", job)):
        host.wait_for(lambda name=name: host.describe(name).get("pause"), f"{name} to be paused")
        account.update(paused=True)
    assert [(each["harness"], each["key"]) for each in host.json("check")["warnings"]] == [("denied", "prompt")]
    assert "success (2 tool calls denied)" in host.cli("trigger", "nightly", "--wait").stdout
    host.wait_state("denied", "stopped", last_outcome="success")
    assert "2 tool calls denied" in host.cli("runs", "denied").stdout
    assert host.cli("report").stdout.count("2 tool calls denied") == 2

    for name, window in (("terminal", "five_hour"), ("job", "seven_day")):
        pause = host.wait_state(name, "paused")["pause"]
        assert (pause["window"], pause["rejected"]) == (window, False) and pause["percent"] >= 100
        assert not host.exists(f"work/{name}/made")
    assert [run["denials"] for run in host.json("runs", "job")] == [1]  # the wind-down's refusal is not one
