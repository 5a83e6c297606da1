"""With no [limits] in the config, the real agents neither go on into paid usage nor run in paid circles."""

import json

import pytest
from real_agents import script
from test_real_claude_endings import UNSUPERVISED, limit_headers


def test_paid_usage_pauses_unless_it_was_asked_for(agent_host):
    host = agent_host
    full, opus, job, hookless, waived, pays = (
        host.account("claude-code", name) for name in ("full", "opus", "job", "hookless", "waived", "pays")
    )
    codex = host.account("codex")
    on_credits = limit_headers("seven_day_opus", **{"overage-status": "allowed"})

    def night(account):
        reads = [account.shell("git status"), account.shell("git log")]
        return script(*reads, {**account.shell("touch made"), "until": "paused"}, {"text": "all done"})

    config = [
        full.harness("full", first_prompt=night(full), args=["--permission-mode", "manual", "--allowedTools=Bash"]),
        opus.harness("opus", first_prompt=night(opus), args=UNSUPERVISED),
        job.harness("job", prompt=night(job), auto_accept=True),
        hookless.harness("hookless", first_prompt=night(hookless), args=UNSUPERVISED),
        codex.harness("codex", first_prompt=night(codex), args=["--dangerously-bypass-approvals-and-sandbox"]),
        waived.harness("waived", first_prompt=night(waived), resume_prompt=script({}), args=UNSUPERVISED),
        pays.harness("pays", first_prompt=night(pays), args=UNSUPERVISED, limits={"paid_usage": True}),
    ]
    no_hooks = {"skipDangerousModePermissionPrompt": True, "disableAllHooks": True}
    host.write(f"{hookless.folder}/settings.json", json.dumps(no_hooks))
    for account in (opus, job, hookless):
        account.update(five_hour={"used": 10}, seven_day={"used": 20}, headers=on_credits)
    for account, used in ((full, 101), (codex, 100), (waived, 98)):
        account.update(five_hour={"used": used})
    pays.update(five_hour={"used": 101}, headers=on_credits, paused=True)
    host.install(host.notifier(), *config)

    paying = {"full": full, "opus": opus, "job": job, "hookless": hookless, "codex": codex}
    for name, account in (*paying.items(), ("waived", waived)):
        host.wait_for(lambda name=name: host.describe(name).get("pause"), f"{name} to be paused")
        account.update(paused=True if name != "hookless" else None)  # which is stopped in mid-turn
    for name in paying:
        host.wait_state(name, "paused")
        assert not host.exists(f"work/{name}/made")
        host.wait_for(lambda name=name: "paid_usage = true" in json.dumps(host.told(name)), f"to be told of {name}")

    host.wait_state("waived", "paused")
    waived.update(five_hour={"used": 100, "resets_at": waived.update()["five_hour"]["resets_at"]})
    host.cli("overnight", "resume", "waived")
    host.wait_for(lambda: host.describe("waived").get("pause", {}).get("percent") == 100, "the waiver to end")

    host.wait_state("pays", "running", activity="idle")
    assert host.exists("work/pays/made") and host.events("pays", "paused") == []


@pytest.mark.long
def test_an_agent_that_goes_round_in_circles_is_stopped_and_its_owner_told(agent_host):
    host, claude = agent_host, agent_host.account("claude-code")
    loop = script(*[claude.shell("sleep 1; ls nothing")] * 45)
    host.install(
        host.notifier(),
        claude.harness("printer", cmd="claude", args=["-p", "say hi"]),
        claude.harness("loop", args=UNSUPERVISED, first_prompt=loop + " loop-one"),
        claude.harness("queue", args=UNSUPERVISED),
        claude.harness("once", prompt=loop + " loop-two", auto_accept=True),
        claude.harness("quitter", args=UNSUPERVISED),
    )
    host.cli("send", "queue", "first task " + loop)
    host.cli("send", "queue", "second task " + script({}))

    assert host.wait_told("printer", "failed") == ["failed"]
    assert "each restart is paid for" in host.told("printer")[0]["message"] and len(claude.calls("say hi")) == 3

    assert host.wait_told("loop", "turn-cut") == ["turn-cut"]
    host.wait_state("loop", "running", activity="idle")
    assert host.wait_told("once", "failed") == ["failed"]
    for saying in ("loop-one", "loop-two"):
        assert 10 <= len(claude.calls(saying)) < 25  # a call takes a second, and a look comes every ten
    host.wait_for(
        lambda: [task["state"] for task in host.json("tasks", "--all")] == ["failed", "unchanged"], "the tasks"
    )
    assert "ls nothing" not in host.read("told.jsonl")

    for _ in range(3):
        pid = host.wait_up("quitter")
        host.type_prompt("quitter", "/exit", ready="bypass permissions")
        host.wait_up("quitter", other_than=pid)
