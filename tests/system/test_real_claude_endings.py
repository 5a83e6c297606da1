"""How the real Claude Code's turns end short: errors, limits, a permission prompt and denied tools."""

import time

import pytest
from real_agents import script
from tables import table

UNSUPERVISED = ["--dangerously-skip-permissions"]


def limit_headers(claim, **more):
    fields = {"status": "rejected", "representative-claim": claim, "reset": int(time.time()) + 3600, **more}
    return {f"anthropic-ratelimit-unified-{key}": value for key, value in fields.items()}


@pytest.mark.long
def test_errors_are_retried_or_told_and_one_models_limit_pauses_only_who_met_it(agent_host):
    host = agent_host
    claude, signed_out = host.account("claude-code"), host.account("claude-code", "signed-out")
    reset = int(time.time()) + 70
    steps = {
        "overloaded": {"status": 529},
        "opus": {"status": 429, "headers": limit_headers("seven_day_opus", reset=reset)},
        "rejected": {"status": 400},
        "signed-out": {"status": 401},
    }
    delegate = {"tool": "Agent", "input": {"description": "help", "prompt": script(claude.shell("touch theirs"))}}
    tables = [
        claude.harness(name, first_prompt=script(step), args=["--permission-mode", "manual"])
        for name, step in (("asking", claude.shell("touch mine")), ("parent", delegate))
    ]
    for kind, step in steps.items():
        account = signed_out if kind == "signed-out" else claude
        for name, keys in (
            (kind, {"first_prompt": script(step), "args": UNSUPERVISED}),
            (f"{kind}-job", {"prompt": script(step), "auto_accept": True}),
        ):
            tables.append(account.harness(name, resume_prompt=f"resume {name}. {script({})}", **keys))
    host.sh(f"echo CLAUDE_CODE_MAX_RETRIES=1 >>{claude.env_file}")  # or it gives up only after three minutes
    host.install(table("limits", mode="pause", resume_margin_minutes=0), *tables)

    def attention(name):
        return host.wait_for(lambda: host.describe(name).get("attention"), f"{name} to need attention")

    for name in ("opus", "opus-job"):
        assert "of Opus" in host.wait_event(name, "paused")["MESSAGE"]
    for name in ("overloaded", "overloaded-job"):
        assert attention(name)["kind"] == "api-error" and "529" in attention(name)["detail"]
    assert [attention(name)["kind"] for name in ("signed-out", "signed-out-job")] == ["signed-out"] * 2
    assert "400" in attention("rejected")["detail"]
    assert "Bash: touch mine" in attention("asking")["detail"]
    assert "Bash: touch theirs" in attention("parent")["detail"]

    host.wait_event("opus", "pause-end")
    for name in ("opus", "opus-job", "overloaded", "overloaded-job"):
        (call,) = claude.wait_calls(1, f"resume {name}.")
        assert call["status"] == 200 and "status" in "".join(call["said"])  # the task is in the same conversation
        assert "opus" not in name or call["time"] >= reset
    assert {entry["HARNESS"] for entry in host.journal(HARNESS_EVENT="paused")} == {"opus", "opus-job"}
    assert not claude.calls("resume rejected") and not signed_out.calls("resume ")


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
