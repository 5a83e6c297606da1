"""No fault loses an intent, a lease or a pause, and none of the controller's changes an agent's pid. Nor does
any lose or repeat a task, an event or a dollar.

`--long` makes it 200 kills and 20 power cuts on each systemd, and 1,000 faults with that work in flight.
"""

import json
import random
import re
import time
from collections import Counter
from pathlib import Path

import pytest
from busy_killer import AN_ANSWER, DECK, LEDGER, OUTPUT_TOKENS, TAKERS, dollars_for, entries
from host import CONTROLLER
from real_agents import script
from tables import EVENING, OFFICE, agent, harness, table
from test_real_spending import CLAUDE_MODEL, CODEX_MODEL, budget
from test_real_tasks import AUTONOMOUS, tasks
from webhook_senders import LISTEN, Sender, webhook

KEPT = ("steady", "office", "leased", "stopped", "paused")
STATUS_LINE_LAGS = 4  # seconds, on a busy machine


@pytest.fixture
def host(host):
    window = {"utilization": 98, "resets_at": "2027-01-08T12:00:00Z"}
    host.write(".claude.json", json.dumps({"cachedUsageUtilization": {"utilization": {"seven_day": window}}}))
    host.write("killer.py", Path(__file__).with_name("killer.py").read_text())
    host.install(
        harness("steady", backend="tmux"),
        harness("office", operating_hours=OFFICE),
        harness("leased", operating_hours=EVENING),
        harness("stopped"),
        agent("paused", "/bin/false", prompt="work"),
        table("harness.paused.limits", mode="pause"),
        harness("toggled"),
        harness("bounced"),
    )
    host.cli("start", "leased", "--for", "5h")
    host.cli("stop", "stopped")
    host.wait_state("paused", "paused")
    # From here on only our own state remembers the reading.
    host.run("rm", ".claude.json")
    at_rest(host)
    return host


def at_rest(host):
    """The listing, once every unit is as its intent says."""

    def listing():
        rows = host.listing()
        moving = {"starting", "stopping", "closing", "restarting"} & {row["state"] for row in rows.values()}
        return not moving and rows["bounced"]["state"] == "running" and rows

    return host.wait_for(listing, "every harness to come to rest")


def kept(host, *, pids=True):
    rows = at_rest(host)
    assert rows["toggled"]["state"] == ("running" if rows["toggled"]["enabled"] else "stopped")
    return {name: rows[name] | ({} if pids else {"pid": "pid" in rows[name]}) for name in KEPT}


@pytest.mark.both_suites
def test_kills_of_the_controller_and_of_commands_at_random_moments(host, request):
    before = kept(host)
    host.run("python3", "killer.py", 1, 200 if request.config.getoption("--long") else 12, timeout=1800)
    assert kept(host) == before


@pytest.mark.both_suites
def test_power_cuts_in_the_middle_of_commands(host, request):
    before, chance = kept(host, pids=False), random.Random(2)
    for cut in range(20 if request.config.getoption("--long") else 2):
        host.sh(f"setsid -f python3 killer.py {cut} 1000 &>/dev/null; sleep {chance.uniform(0.2, 2)}")
        host.power_cut()
        assert kept(host, pids=False) == before
    assert host.starts("stopped") <= 1 and not host.events(None, "state-damaged")


@pytest.mark.both_suites
def test_a_hang_a_reexec_a_lost_bus_and_twenty_commands_at_once(host):
    before = kept(host)
    controller = host.pid(CONTROLLER)
    host.run("kill", "-STOP", controller)
    controller = host.wait_up(CONTROLLER, other_than=controller)
    host.systemctl("daemon-reexec")
    host.wait_ticks(1)
    assert kept(host) == before

    for fault in (["kill", "--signal=KILL", "dbus.service"], ["restart", "dbus.socket", "dbus.service"]):
        controller = host.wait_up(CONTROLLER)
        host.systemctl(*fault)
        host.wait_up(CONTROLLER, other_than=controller)
        assert kept(host) == before

    commands = ["start toggled", "stop toggled", "reload", "tick", "list"] * 4
    launch = "".join(f"harnessgen {command} >/dev/null & pids+=($!); " for command in commands)
    host.sh(f'{launch} for pid in "${{pids[@]}}"; do wait "$pid"; done')
    assert kept(host) == before
    host.set_clock("13:00")
    host.wait_down("office")


@pytest.mark.both_suites
def test_freezes_across_a_close_a_lease_end_and_an_opening(host):
    before = kept(host)
    host.suspend(until="13:30")
    host.wait_down("office")
    assert host.pid("leased") == before["leased"]["pid"]
    host.suspend(until="16:00")
    host.wait_down("leased")
    host.suspend(until="Tue 09:30")
    host.wait_starts("office", 2)
    after = kept(host)
    assert all(after[name] == before[name] for name in ("steady", "stopped", "paused"))
    assert after["leased"]["enabled"] and "lease_until" not in after["leased"]


class Busy:
    """Two agents that take tasks, a command that a webhook fires, and a one-shot that keeps spending its budget."""

    def __init__(self, host):
        self.host, self.power_cuts = host, []  # their times
        adapters = {"claude": "claude-code", "codex": "codex", "spender": "codex"}
        self.accounts = {name: host.account(adapter, name) for name, adapter in adapters.items()}
        models = {"claude": CLAUDE_MODEL, "codex": CODEX_MODEL}
        tables = [table(f'budget.prices."{each}"', input_per_mtok=0, output_per_mtok=5) for each in models.values()]
        for name, account in self.accounts.items():
            account.update(output_tokens=OUTPUT_TOKENS)
            host.write(f"{name}.script", script(account.shell("touch worked-NUMBER; sleep 1"), {"text": "done"}))
        for name in TAKERS:
            args = [*AUTONOMOUS[adapters[name]]["args"], "--model", models[name]]
            tables.append(self.accounts[name].harness(name, args=args, first_prompt="hello", daily_cost_usd=1000))
        spender = self.accounts["spender"].harness("spender", prompt="hello", model=CODEX_MODEL, restart="always")
        run = ["sh", "-c", 'echo "$0" >>~/events.ran; sleep 0.5', "{{event.id}}"]
        waits = {"on_overlap": "queue", "catch_up": True, "keep_runs": 1000}
        Sender(host)
        host.write("busy_killer.py", Path(__file__).with_name("busy_killer.py").read_text())
        host.write(LEDGER, "")
        host.install(
            *(LISTEN, budget(), webhook("in", rate_limit="0"), *tables),
            table("harness.hooked", harness="command", argv=run, triggers=["webhook.in"], **waits),
            f"{spender}daily_cost_usd = {dollars_for(1)} # spender\n",
        )
        for account in self.accounts.values():
            account.wait_calls(1)

    def noted(self, kind):
        return entries(self.host.read(LEDGER), kind)

    def deaths(self, name):
        return self.power_cuts + [each["time"] for each in self.noted("fault") if each.get("name") == name]

    def suffer(self, faults):
        """Until there have been so many in all, the last of which is a power cut."""

        def enough():
            assert not (error := self.host.read("killer.error")), error
            kills = self.noted("fault")
            has_work = self.noted("queued") and self.noted("accepted")  # each `send` so far may have been killed
            has_every_kind = {each["of"] for each in kills} == set(DECK)
            return len(kills) + len(self.power_cuts) + 1 >= faults and has_every_kind and has_work

        self.host.sh(f"setsid -f python3 busy_killer.py {len(self.power_cuts)} >/dev/null 2>>killer.error")
        self.host.wait_for(enough, f"{faults} faults", timeout=600)
        self.power_cuts.append(time.time())
        self.host.power_cut()

    def look(self):
        """Sends the events that had no answer. Returns any that still have none, and each agent's recorded answers."""
        return json.loads(self.host.run("python3", "busy_killer.py").stdout)

    def check_tasks(self, name):
        host, account = self.host, self.accounts[name]
        host.cli("start", name)  # the last kill may have been its sixth in a row
        # In a turn of its own, so that its model call shows the whole conversation.
        host.cli("send", name, "The last task.")
        host.wait_for(lambda: tasks(host, name)[-1]["ended_at"], f"the tasks of {name} to end", timeout=180)
        *saved, _ = tasks(host, name)
        kept = [task["text"].partition(" MOCK")[0] for task in saved]
        # The mock does not repeat a step that a death cut short, so each death can leave one task without its work.
        worked = [host.exists(f"work/{name}/worked-{words.split()[-1][:-1]}") for words in kept]
        assert [task["state"] for task in saved] == ["done" if each else "unchanged" for each in worked]
        assert worked.count(False) <= len(self.deaths(name))
        sent, queued = ([each["words"] for each in self.noted(of) if each["name"] == name] for of in ("sent", "queued"))
        # A `send` that was killed may or may not have saved; one that returned has.
        assert kept == [words for words in sent if words in queued or words in kept]
        heard = [re.findall(r"Task number \d+\.", " ".join(call["said"])) for call in account.calls()]
        assert [task for task, words in zip(saved, kept, strict=True) if not any(words in each for each in heard)] == []
        assert heard[-1] == kept and all(each == kept[: len(each)] for each in heard), name
        return len(kept)

    def check_events(self):
        host = self.host
        host.wait_for(lambda: not self.look()["unanswered"], "an answer to each event")
        posted = [each["id"] for each in self.noted("posted")]

        def runs_once_over():
            runs = sorted(host.json("runs", "hooked"), key=lambda run: run["id"])
            return all(run["ended_at"] for run in runs) and runs

        runs, ran = host.wait_for(runs_once_over, "each event's run"), host.read("events.ran").split()
        assert [run["event_id"] for run in runs] == posted
        assert {run["outcome"] for run in runs} == {"success"}, runs
        # A command that the power cut is run again.
        assert list(dict.fromkeys(ran)) == posted and len(ran) - len(posted) <= len(self.power_cuts)
        return len(posted)

    def check_dollars(self, name):
        host, seen = self.host, {}
        # Claude Code's dollars are those of its status line, which a kill can leave behind its transcript, or ahead.
        deaths, calls = self.deaths(name), self.accounts[name].calls() if name == "claude" else []
        in_doubt = sum(any(abs(death - call["time"]) < STATUS_LINE_LAGS for death in deaths) for call in calls)

        def agrees():
            counted = host.json("usage", name)["harnesses"][0]["days"][-1]["cost_usd"] or 0
            seen.update(recorded=self.look()[name], counted=round(counted / AN_ANSWER))
            seen.update(given=len(self.accounts[name].calls()))
            return 0 < seen["counted"] <= seen["given"] and abs(seen["counted"] - seen["recorded"]) <= in_doubt

        try:
            host.wait_for(agrees, f"{name} to have paid for each answer once")
        except AssertionError as error:
            raise AssertionError(f"{error}: {seen}") from None
        return seen | {"in doubt": in_doubt}

    def check_the_budget(self):
        host = self.host
        host.cli("reload")
        host.wait_state("spender", "over-budget")
        host.cli("start", "spender", status=1)
        (budget,) = host.json("usage", "spender")["harnesses"][0]["dollar_budgets"]
        # Each run has one answer, so one more than the budget buys is a start past it.
        assert dollars_for(self.look()["spender"]) == budget["usd"]
        assert [each for each in self.noted("spent") if each["answers"] > each["most"]] == []
        return len({each["most"] for each in self.noted("spent")})


def test_no_fault_loses_or_repeats_a_task_an_event_or_a_dollar(agent_host, request):
    busy = Busy(agent_host)
    for faults in range(100, 1001, 100) if request.config.getoption("--long") else [25]:
        busy.suffer(faults)
    done = {"tasks": sum(map(busy.check_tasks, TAKERS)), "events": busy.check_events()}
    spent = busy.check_the_budget()
    answers = {name: busy.check_dollars(name) for name in busy.accounts}
    faults = Counter(each["of"] for each in busy.noted("fault")) + Counter({"power cut": len(busy.power_cuts)})
    print(f"{faults.total()} faults: {dict(faults)}; {done}; a budget spent {spent} times; answers: {answers}")
    assert all(done.values()) and not agent_host.events(None, "state-damaged")
