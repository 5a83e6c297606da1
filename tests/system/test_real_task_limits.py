"""A task's own cost, limits and model, with each real agent on a terminal and as a one-shot."""

import re

import pytest
from real_agents import script
from tables import table
from test_real_spending import CODEX_MODEL, OUTPUT, UNSUPERVISED, budget
from test_real_tasks import in_parallel, tasks

# Dollars for a million tokens out. Claude Code and OpenCode have these prices built in.
RATES = {"claude-sonnet-5-6": 10, "claude-sonnet-4-5": 15, "claude-haiku-4-5": 5, CODEX_MODEL: 10, "gpt-5.4": 5}
PRICES = [
    table(f'budget.prices."{model}"', input_per_mtok=0, output_per_mtok=RATES[model])
    for model in (CODEX_MODEL, "gpt-5.4")
]
# Each agent's default model, and one for a task.
MODELS = {
    "claude-code": ("claude-sonnet-5-6", "claude-haiku-4-5"),
    "codex": (CODEX_MODEL, "gpt-5.4"),
    "opencode": ("anthropic/claude-sonnet-4-5", "anthropic/claude-haiku-4-5"),
}
ARGS = {"claude-code": UNSUPERVISED, "codex": ["--sandbox=workspace-write", "--ask-for-approval=never"], "opencode": []}
MOST_PAST = 8  # answers after the one that reaches a cap, at one a second


def models_served(account, name, number):
    """The model of each answer to that task. A conversation may hold several tasks, and the last is the one in hand."""
    calls = account.calls(f"Job {name} {number}.")
    return [call["model"] for call in calls if re.findall(r"Job \S+ (\d)\.", " ".join(call["said"]))[-1] == str(number)]


def dollars(models):
    return pytest.approx(sum(RATES[model] for model in models) * OUTPUT / 1e6, abs=0.002)  # the rest is input


@pytest.mark.long
def test_a_task_has_its_own_cost_model_and_limits(agent_host):
    host = agent_host
    accounts = {adapter: host.account(adapter) for adapter in MODELS}
    tables = []
    for adapter, account in accounts.items():
        account.update(output_tokens=OUTPUT)
        before = script(account.shell("ls"), {})
        tables.append(account.harness(f"{adapter}-up", args=ARGS[adapter], first_prompt=before))
        once = {"prompt": "Its own.", "model": MODELS[adapter][0], "auto_accept": True, "enabled": False}
        tables.append(account.harness(f"{adapter}-once", **once))
    host.install(budget(), *PRICES, *tables)
    refused = host.cli("send", "codex-up", "x", "--max-cost=1", "--model=new", status=1)
    assert '[budget.prices."new"]' in refused.stderr

    def night(name):
        adapter = name.rpartition("-")[0]
        account, (usual, other) = accounts[adapter], (model.rpartition("/")[2] for model in MODELS[adapter])
        step = account.shell("echo done >>made")
        looks = [account.shell(f"sleep 1; echo {n}") for n in range(20)]  # a failed task's changes would stop the queue
        jobs = [
            [script(*looks), "--max-cost=0.025", f"--model={MODELS[adapter][1]}"],
            [script(step, step, {})],
            [script(looks[0], {"until": "never"}), "--timeout=15s"],
        ]
        for number, (text, *options) in enumerate(jobs, 1):
            host.cli("send", name, f"{text} Job {name} {number}.", *options)
        if name.endswith("once"):
            host.cli("start", name)
        host.wait_event(name, "task-end", count=len(jobs))
        capped, plain, timed = tasks(host, name)
        served = [models_served(account, name, number) for number in (1, 2, 3)]
        print(name, [len(each) for each in served], [each["cost_usd"] for each in (capped, plain, timed)])

        assert capped["state"] == "failed" and "with --max-cost 0.025" in capped["detail"]
        assert set(served[0]) == {other} and 3 <= len(served[0]) <= 3 + MOST_PAST
        # It has failed by the time that its agent is stopped, so the last answers may be left out.
        assert capped["cost_usd"] in [dollars(served[0][:answers]) for answers in range(3, len(served[0]) + 1)]
        assert (plain["state"], served[1], plain["cost_usd"]) == ("done", [usual] * 3, dollars([usual] * 3))
        assert timed["state"] == "failed" and "with --timeout 15s" in timed["detail"]
        # Its second call is never answered. On a busy machine its time may be over before that.
        assert timed["cost_usd"] == dollars([usual]) or (len(served[2]) < 2 and timed["cost_usd"] is None)

    in_parallel(night, [f"{adapter}-{kind}" for adapter in MODELS for kind in ("up", "once")])
