"""Caps that hold, or harnesses that are held, with the real agents. `-s` prints how far each got."""

import json

import pytest
from host import CONTROLLER, HOME, STATE_FOLDER, TIMER
from real_agents import script
from tables import agent, table
from test_real_spending import (
    AN_ANSWER,
    CLAUDE_MODEL,
    CODEX_MODEL,
    OUTPUT,
    PRICES,
    UNSUPERVISED,
    answers_in,
    budget,
    today,
    working,
)

CLAUDE_ARGS = [*UNSUPERVISED, "--model", CLAUDE_MODEL]
ADAPTERS = ("claude-code", "codex", "crush", "opencode")
# Appends records of answers that cost one token each, in the shape of the last real one.
APPEND = """
import json, sys
with open(sys.argv[1], "r+") as file:
    answer = [record for record in map(json.loads, file) if record["type"] == "assistant"][-1]
    answer["message"] |= {"usage": {"output_tokens": 1}, "id": "NUMBER"}
    line = json.dumps(answer) + "\\n"
    count = 200 * 2**20 // len(line)
    file.writelines(line.replace("NUMBER", str(n)) for n in range(count))
print(count)
"""


def accounts_of(host, *adapters):
    accounts = [host.account(adapter) for adapter in adapters]
    for account in accounts:
        account.update(output_tokens=OUTPUT)
    return accounts


def wait_held(host, name, words):
    (hold,) = host.wait_state(name, "over-budget")["holds"]
    assert words in hold["reason"] and host.wait_told(name, "over-budget").count("over-budget") == 1


def test_a_cap_of_0_spends_nothing_and_a_model_with_no_price_is_held(agent_host):
    host = agent_host
    claude, codex, crush, opencode = accounts_of(host, *ADAPTERS)
    zeros = {
        "day": (claude, "daily_cost_usd", {"first_prompt": "zero"}),
        "tokens": (codex, "daily_tokens", {"first_prompt": "zero"}),
        "run": (crush, "max_cost_usd", {"prompt": "zero", "restart": "always"}),
        "run-tokens": (opencode, "max_tokens", {"prompt": "zero"}),
    }
    once = {"auto_accept": True}
    unpriced = {
        "codex": (codex, "gpt-5.4", {"prompt": working(codex, "codex"), "args": ["--model", "gpt-5.4"], **once}),
        "crush": (crush, "recorded no cost", {"prompt": working(crush, "crush"), "max_cost_usd": 5, **once}),
        "opencode": (opencode, "new", {"prompt": working(opencode, "opencode"), "model": "anthropic/new", **once}),
    }
    # With no hooks it has no status line, which alone tells a terminal's dollars.
    hookless = ["--settings", '{"disableAllHooks": true}', *CLAUDE_ARGS]
    unpriced["claude"] = (claude, CLAUDE_MODEL, {"first_prompt": working(claude, "claude"), "args": hookless})
    tables = [each.harness(name, **keys, **{key: 0}) for name, (each, key, keys) in zeros.items()]
    tables += [each.harness(name, **keys) for name, (each, _, keys) in unpriced.items()]
    file = ".config/opencode/opencode.json"
    host.write(file, json.dumps(json.loads(host.read(file)) | {"provider": {"anthropic": {"models": {"new": {}}}}}))
    host.install(host.notifier(), budget(daily_cost_usd=5), PRICES, *tables)

    for name, (account, words, _) in unpriced.items():
        wait_held(host, name, words)
        print(f"{name}: {len(account.calls(name))} answers with no price")
        assert len(account.calls(name)) < 15 and ("cost-unknown", name) in host.findings()
    for name, (account, key, _) in zeros.items():
        wait_held(host, name, f"{key} = 0")
        host.cli("start", name, status=1)
        assert not account.calls("zero")
    print(host.cli("list").stdout, host.told("codex"))

    paid = {name: len(unpriced[name][0].calls(name)) for name in ("codex", "opencode")}
    for account in (codex, opencode):
        account.update(queue=[{"text": "finished"}])
    prices = [table(f'budget.prices."{model}"', input_per_mtok=0, output_per_mtok=5) for model in ("gpt-5.4", "new")]
    host.reload(host.notifier(), budget(daily_cost_usd=5), PRICES, *prices, *tables)
    for name, before in paid.items():
        host.wait_state(name, "stopped", last_outcome="success")
        assert before <= answers_in(today(host, name)["cost_usd"]) <= before + 1 and today(host, name)["cost_complete"]
    assert host.is_down("crush") and host.is_down("claude")


@pytest.mark.long
def test_tokens_wind_down_and_a_fork_is_counted_once(agent_host):
    host = agent_host
    claude, codex, opencode = accounts_of(host, "claude-code", "codex", "opencode")
    args = {"claude": CLAUDE_ARGS, "codex": ["--model", CODEX_MODEL], "opencode": []}
    accounts = {"claude": claude, "codex": codex, "opencode": opencode}

    def config(most=100, **more):
        tables = [
            each.harness(
                name,
                args=[*args[name], *more.get(name, ())],
                first_prompt=script(*[each.shell("ls")] * 4, {}),
                daily_tokens=most * OUTPUT,
                limits={"mode": "off"},
            )
            for name, each in accounts.items()
        ]
        return [host.notifier(), budget(), PRICES, *tables]

    def wait_counted(name, answers):
        accounts[name].wait_calls(answers)
        host.wait_for(lambda: today(host, name)["tokens"] // OUTPUT == answers, f"{name} to count {answers} answers")
        host.wait_state(name, "running", activity="idle")
        if name != "opencode":
            host.wait_for(lambda: answers_in(today(host, name)["cost_usd"]) == answers, f"{name} to pay for {answers}")

    def wait_forked(name, parent):
        host.wait_for(lambda: host.describe(name).get("session") not in (None, parent), f"{name} to fork")

    host.install(*config())
    for name in accounts:
        wait_counted(name, 5)
    parents = {name: host.describe(name)["session"] for name in accounts}
    host.reload(*config(claude=["--resume", parents["claude"], "--fork-session"]))
    host.cli("restart", "claude")
    host.type_prompt("codex", "/fork", ready="ok").close()
    for name in ("claude", "codex"):
        host.type_prompt(name, "one more", ready="ok").close()
        wait_forked(name, parents[name])
        wait_counted(name, 6)
    assert answers_in(host.json("report", "claude")["harnesses"][0]["cost_usd"]) == 6

    host.reload(*config(8))
    for name, account in accounts.items():
        account.update(queue=[account.shell(f"sleep 1; echo {n} >>made") for n in range(45)])
        host.cli("send", name, "work on")
    for name, account in accounts.items():
        host.wait_event(name, "task-start")  # a minute after the last key
        wait_held(host, name, "daily_tokens")
        assert host.events(name, "turn-cut") == []
        print(f"{name}: {len(account.calls()) - 8} answers past daily_tokens, if it ignores the wind-down")
        assert len(account.calls()) < 28 and "harnessgen is pausing this session" in account.calls()[-1]["last"]


def test_one_shots_that_overlap_share_a_budget_and_one_that_forks_pays_for_its_own(agent_host):
    host = agent_host
    (claude,) = accounts_of(host, "claude-code")
    keys = {"model": CLAUDE_MODEL, "auto_accept": True, "workdir": f"{HOME}/work/all"}
    first = claude.harness("first", prompt=script(*[claude.shell("ls")] * 4, {}) + " first", **keys)
    host.install(host.notifier(), budget(daily_cost_usd=1), first)
    host.wait_state("first", "stopped", last_outcome="success")
    parent = host.sh("basename ~/.claude/projects/*/*.jsonl .jsonl").stdout.strip()
    fork = claude.harness("fork", prompt="one more", args=["--resume", parent, "--fork-session"], **keys)
    claude.update(queue=[{"text": "finished"}])
    host.reload(host.notifier(), budget(daily_cost_usd=1), first, fork)
    host.wait_state("fork", "stopped", last_outcome="success")
    assert today(host, "fork")["tokens"] // OUTPUT == answers_in(today(host, "fork")["cost_usd"]) == 1

    claude.update(queue=[claude.shell("sleep 0.3")] * 100)
    jobs = [claude.harness(name, prompt="work", **keys) for name in "abc"]
    host.reload(host.notifier(), budget(daily_cost_usd=26 * AN_ANSWER), *jobs)
    for name in "abc":
        host.wait_state(name, "over-budget")
    print(f"three one-shots: {len(claude.calls()) - 26} answers past the shared budget")
    assert 26 <= len(claude.calls()) <= 26 + 2 * len(jobs)


@pytest.mark.long
def test_a_cap_holds_on_a_full_disk_and_a_long_count_catches_up(agent_host):
    host = agent_host
    claude, codex = accounts_of(host, "claude-code", "codex")
    sessions = f"{HOME}/.codex"
    for folder, size in ((STATE_FOLDER, "1m"), (sessions, "64m")):
        host.run("mkdir", "-p", folder)
        host.root("mount", "-t", "tmpfs", "-o", f"size={size},uid=1000,gid=1000,mode=700", "tmpfs", folder)

    def config(**cap):
        return (
            host.notifier(),
            budget(),
            PRICES,
            claude.harness("claude", args=CLAUDE_ARGS, first_prompt="hello", **cap),
            codex.harness("codex", args=["--model", CODEX_MODEL], first_prompt="hello", daily_cost_usd=5),
        )

    def work_on(name, account):
        before = len(account.calls())
        account.update(queue=[{**account.shell("ls"), "until": f"go{before}"}, *[account.shell("sleep 1")] * 60])
        host.cli("send", name, "work on")
        account.wait_calls(before + 1)
        return {f"go{before}": True}

    host.install(*config(daily_cost_usd=5 * AN_ANSWER))
    for name, account in (("claude", claude), ("codex", codex)):
        account.wait_calls(1)
        host.wait_state(name, "running", activity="idle")
    go = work_on("codex", codex)
    host.sh(f"cat /dev/zero >{sessions}/filler", status=1)
    codex.update(**go)
    wait_held(host, "codex", "full or read-only")
    assert len(codex.calls()) < 20

    go = work_on("claude", claude)
    host.root("mount", "-o", "remount,ro", STATE_FOLDER)
    claude.update(**go)
    wait_held(host, "claude", "daily_cost_usd")
    print(f"claude: {len(claude.calls()) - 5} answers past daily_cost_usd, with a read-only state folder")
    assert answers_in(host.describe("claude")["cost_today_usd"]) == len(claude.calls()) < 25

    for account in (claude, codex):
        account.update(queue=[])
    host.root("mount", "-o", "remount,rw", STATE_FOLDER)
    host.run("rm", f"{sessions}/filler")
    host.reload(*config(daily_tokens=10**9))
    for name in ("claude", "codex"):
        host.wait_state(name, "running", activity="idle")
    host.wait_for(lambda: "task" not in host.describe("claude"))

    host.systemctl("stop", TIMER, CONTROLLER)
    transcript = host.sh("ls ~/.claude/projects/*/*.jsonl").stdout.strip()
    added = int(host.run("python3", "-c", APPEND, transcript).stdout)
    host.systemctl("start", TIMER)
    host.cli("send", "claude", "the next task")
    claude.wait_calls(1, "the next task")
    host.wait_for(
        lambda: host.describe("claude")["tokens_today"] == added + len(claude.calls()) * (OUTPUT + 10),
        "the count to catch up",
        timeout=300,
    )


def test_the_backstop_stops_a_capped_agent_that_nothing_counts(host):
    host.write("claude", "#!/bin/sh\nexec sleep infinity\n")
    host.run("chmod", "+x", "claude")
    keys = {"capped": {"daily_tokens": 10}, "free": {}}
    host.install(*(agent(name, f"{HOME}/claude", **each) for name, each in keys.items()))
    pids = {name: host.wait_up(name) for name in keys}
    host.systemctl("stop", TIMER, CONTROLLER)
    host.set_clock("10:10")
    assert "only the controller" in host.wait_event("capped", "hold", HARNESS_ACTOR="backstop")["MESSAGE"]
    host.wait_down("capped")
    host.systemctl("start", TIMER)
    host.wait_up("capped", other_than=pids["capped"])
    assert host.pid("free") == pids["free"]
