"""The pace, dollars and caps, with the real agents. `-s` prints how far past each a run got."""

import json
from datetime import UTC, datetime, timedelta

import pytest
from host import HOME
from real_agents import script
from tables import after, job, table

UNSUPERVISED = ["--dangerously-skip-permissions"]
CLAUDE_MODEL, CODEX_MODEL = "claude-haiku-4-5", "gpt-6.3-astra"
# Claude Code's list price for its model is $5 for a million tokens out.
OUTPUT, AN_ANSWER = 2000, 0.01
PRICES = table(f'budget.prices."{CODEX_MODEL}"', input_per_mtok=0, output_per_mtok=5)


def budget(**keys):
    """Its day began six hours ago, so that none ends during a test."""
    return table("budget", day_starts=f"{datetime.now(UTC) - timedelta(hours=6):%H:%M}", **keys)


def working(account, name, steps=30, seconds=1):
    return script(*[account.shell(f"sleep {seconds}; echo {n} >>made") for n in range(steps)]) + f" {name}"


def answers_in(dollars):
    return round(dollars / AN_ANSWER)


def today(host, name):
    return host.json("usage", name)["harnesses"][0]["days"][-1]


def test_the_pace_winds_both_agents_down_and_they_go_on_when_there_is_room(agent_host):
    host = agent_host
    accounts = {"daily": host.account("claude-code"), "even": host.account("codex")}
    # Half of the week has gone, so the line is at 53.5%.
    reset = {"resets_at": int((datetime.now(UTC) + timedelta(days=3.5)).timestamp())}

    def task(name):
        account = accounts[name]
        rise = {**account.shell("git status"), "until": "go", "state": {"seven_day": {"used": 60, **reset}}}
        return f"{name} " + script(account.shell("ls"), rise, {**account.shell("touch made"), "until": "held"}, {})

    def config(share):
        limits = {"mode": "warn", "weekly_percent_per_day": share}
        return [
            host.notifier(),
            budget(),
            accounts["daily"].harness("daily", args=UNSUPERVISED, first_prompt=task("daily"), limits=limits),
            accounts["even"].harness("even", first_prompt=task("even"), limits={"mode": "pause", "pace": "even"}),
        ]

    for account in accounts.values():
        account.update(seven_day={"used": 45, **reset}, five_hour={"used": 27})
    host.install(*config(12))
    for name, account in accounts.items():
        account.wait_calls(2)
        host.wait_for(lambda name=name: len(host.describe(name)["usage"]) == 2)
        account.update(go=True)
    for name, account in accounts.items():
        host.wait_state(name, "closing")
        host.wait_ticks(1)
        account.update(held=True)
    for name, account in accounts.items():
        (hold,) = host.wait_state(name, "over-budget", cut_turn={"by": "allowance", "resumes": True})["holds"]
        assert hold["kind"] == "budget" and not host.exists(f"work/{name}/made")
        assert "harnessgen is pausing this session" in account.calls()[-1]["last"]
        assert sorted(host.wait_told(name, "over-budget")) == ["over-budget", "week-short"]
        assert "--over-budget" in host.cli("start", name, status=1).output

    shown = host.cli("usage", env={"NO_COLOR": "1"}).stdout
    print(shown)
    assert "today +15 of 12 points" in shown and "pace line at 5" in shown and shown.count("the week runs out on") == 2
    assert shown.count(" old") == 4 and "\x1b" not in shown and max(map(len, shown.splitlines())) <= 80
    assert "today +15 of 12 points" in host.cli("report").stdout
    assert [each["rise_today"] for each in host.json("usage")["accounts"]] == [15, 15]

    host.power_cut()
    for name in accounts:
        host.wait_state(name, "over-budget")
        host.systemctl("start", f"harness@{name}", status=None)
        assert host.is_down(name)
    host.reload(*config(20))
    host.cli("start", "even", "--over-budget", "--for", "2h")
    for name, account in accounts.items():
        host.wait_state(name, "running", activity="idle")
        (resume,) = account.wait_calls(1, "cut short by a pause for its budget")
        assert any(f"{name} MOCK" in text for text in resume["said"])
    assert "may pass its budgets" in host.cli("list").stdout
    host.cli("stop", "even")
    host.cli("start", "even", status=1)


def test_a_terminal_agent_s_dollars_are_counted_once_through_a_subagent_a_clear_a_kill_and_a_reboot(agent_host):
    host = agent_host
    claude, codex = host.account("claude-code"), host.account("codex")
    accounts = {"claude": claude, "codex": codex}
    helpers = {
        "claude": [
            {"tool": "Agent", "input": {"description": "help", "prompt": script({}), "run_in_background": False}}
        ],
        "codex": [
            {"tool": "spawn_agent", "namespace": "collaboration", "input": {"task_name": "h", "message": script({})}},
            codex.shell("sleep 2"),
        ],
    }
    args = {"claude": [*UNSUPERVISED, "--model", CLAUDE_MODEL], "codex": ["--model", CODEX_MODEL]}

    def config(most):
        tables = [
            each.harness(
                name, args=args[name], first_prompt=script(*helpers[name], {}), daily_cost_usd=most * AN_ANSWER
            )
            for name, each in accounts.items()
        ]
        return [host.notifier(), budget(), PRICES, *tables]

    def wait_counted(name):
        def agrees():
            shown = host.describe(name)
            return shown.get("activity") == "idle" and answers_in(shown["cost_today_usd"]) == len(
                accounts[name].calls()
            )

        host.wait_for(agrees, f"{name} to have paid for each answer")

    def ask(name, words):
        host.cli("send", name, words)
        accounts[name].wait_calls(1, words)
        host.wait_for(lambda: "task" not in host.describe(name))
        wait_counted(name)

    for account in accounts.values():
        account.update(output_tokens=OUTPUT)
    host.install(*config(100))
    for name, account in accounts.items():
        account.wait_calls(3)
        wait_counted(name)
    first = host.describe("claude")["session"]
    host.type_prompt("claude", "/clear", ready="ok").close()
    host.cli("restart", "codex", "--fresh")
    host.wait_for(lambda: host.describe("codex").get("activity") == "idle" and len(codex.calls()) > 6)
    host.type_prompt("claude", "after the clear", ready="Claude Code").close()
    host.wait_for(lambda: host.describe("claude")["session"] != first)
    wait_counted("claude")
    for name in accounts:
        pid = host.pid(name)
        host.systemctl("kill", "--signal=KILL", f"harness@{name}")
        host.wait_up(name, other_than=pid)
        ask(name, "after the kill")
    host.reboot()
    for name in accounts:
        ask(name, "after the reboot")

    most = max(len(account.calls()) for account in accounts.values()) + 3
    host.reload(*config(most))
    codex.update(queue=[codex.shell(f"sleep 1; echo {n} >>made") for n in range(30)])
    host.cli("send", "codex", "work on")
    # Its parent waits meanwhile, and has no answer of its own.
    helper = {"description": "help", "prompt": working(claude, "helper", 40)}
    host.cli("send", "claude", script({"tool": "Agent", "input": helper}, {}))
    for name, account in accounts.items():
        spent = host.wait_state(name, "over-budget")["cost_today_usd"]
        print(f"{name}: {len(account.calls()) - most} answers past daily_cost_usd, if it ignores the wind-down")
        # Codex records an answer only when its tool has run, so not the one that it is stopped in.
        assert 0 <= len(account.calls()) - answers_in(spent) <= (name == "codex") and answers_in(spent) < most + 20
        assert today(host, name)["cost_usd"] == spent
        assert host.json("report", name)["harnesses"][0]["cost_usd"] == pytest.approx(spent, abs=0.001)
        assert "over-budget" in host.wait_told(name, "over-budget")


@pytest.mark.long
def test_one_shots_are_stopped_at_their_caps_and_that_is_no_failure(agent_host):
    host = agent_host
    claude, codex, crush = map(host.account, ("claude-code", "codex", "crush"))
    nightly = {"schedule": "0 0 1 1 *", "enabled": None, "auto_accept": True, "restart": "on-failure"}
    capped = {
        "claude-dollars": (claude, {"model": CLAUDE_MODEL, "max_cost_usd": 0.03, **nightly}),
        "claude-tokens": (claude, {"model": CLAUDE_MODEL, "max_tokens": 3 * OUTPUT, "auto_accept": True}),
        "claude-day": (claude, {"model": CLAUDE_MODEL, "daily_cost_usd": 0.03, "auto_accept": True}),
        "codex-dollars": (codex, {"model": CODEX_MODEL, "max_cost_usd": 0.03, **nightly}),
        "codex-day": (codex, {"model": CODEX_MODEL, "daily_tokens": 3 * OUTPUT, "auto_accept": True}),
        "crush-dollars": (crush, {"max_cost_usd": 0.03, **nightly}),
    }
    tables = [each.harness(name, prompt=working(each, name), **keys) for name, (each, keys) in capped.items()]
    tables.append(codex.harness("unpriced", prompt="hello", model="gpt-5.4"))
    settings = json.loads(host.read(".config/crush/crush.json"))
    settings["providers"]["mock"]["models"][0]["cost_per_1m_out"] = 5
    host.write(".config/crush/crush.json", json.dumps(settings))
    for account in (claude, codex, crush):
        account.update(output_tokens=OUTPUT)
    host.install(host.notifier(), budget(), PRICES, *tables)

    for name in ("claude-dollars", "codex-dollars", "crush-dollars"):
        assert "budget exceeded" in host.cli("trigger", name, "--wait", status=75).output
    for name, (account, keys) in capped.items():
        state = "armed" if "schedule" in keys else "over-budget" if name.endswith("-day") else "stopped"
        host.wait_state(name, state, last_outcome="budget_exceeded")
        answers = len(account.calls(name))
        print(f"{name}: {answers - 3} answers past its cap")
        assert answers == 3 if name in ("claude-dollars", "claude-day") else 3 <= answers < 15
        assert answers - 1 <= answers_in(today(host, name)["cost_usd"]) <= answers
        assert host.property(name, "ActiveState") == "inactive" and len(host.json("runs", name)) == 1
        told = "over-budget" if name.endswith("-day") else "run-capped"
        assert host.wait_told(name, told) == [told]

    assert not [name for id, name in host.findings() if id in ("cost-unknown", "run-failed", "harness-failed")]
    assert today(host, "unpriced") | {"day": ""} == {
        "day": "",
        "tokens": OUTPUT + 10,
        "cost_usd": None,
        "cost_complete": False,
    }
    print(host.cli("usage").stdout, host.cli("usage", "claude-day", "--days", "3").stdout)

    host.cli("trigger", "claude-day", status=1)
    claude.update(queue=[{"text": "finished"}])
    host.cli("trigger", "claude-day", "--over-budget", "--wait")
    assert len(claude.calls("when its budget was spent")) == 1 and "over_budget" not in host.describe("claude-day")


@pytest.mark.both_modes
def test_fired_runs_take_turns_at_a_slot_also_across_a_reload_and_a_stop(host):
    jobs = [job(name, after(f"{name}.go"), schedule="0 0 1 1 *") for name in "abc"]
    host.install(table("budget", max_concurrent=1), *jobs)
    for name in "cab":
        host.cli("trigger", name)
    host.wait_starts("c", 1)
    assert "waits for a free slot" in host.cli("why", "a").stdout
    host.systemctl("start", "harness@b", status=None)
    host.run("touch", f"{HOME}/c.go")
    host.wait_starts("a", 1)
    assert host.is_down("b") and not host.starts("b")
    host.reload(table("budget", max_concurrent=2), *jobs)
    host.wait_starts("b", 1)
    host.cli("trigger", "c")
    host.cli("stop", "a")
    host.wait_starts("c", 2)
