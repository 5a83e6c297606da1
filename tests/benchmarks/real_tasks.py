"""What tasks cost with the real agents: the wait for a start, an idle agent's CPU, and a full queue and history."""

import subprocess
import time
from statistics import median

import artifacts
from real_agents import TOOLS, AgentHost

SENDS, RUNS, IDLE_SECONDS = 7, 15, 40
TIME_OF = "for n in $(seq {runs}); do a=$(date +%s%N); {command} >/dev/null; echo $(($(date +%s%N) - a)); done"


def tasks(wheel):
    subprocess.run([TOOLS / "install-agents"], check=True, stdout=subprocess.DEVNULL)
    with AgentHost("bookworm", resident=True, binds=[f"{artifacts.wheelhouse()}:{artifacts.WHEELHOUSE}"]) as host:
        artifacts.install_wheel(host, wheel)
        accounts = {name: host.account(name) for name in ("claude-code", "codex")}
        bare = accounts["claude-code"].harness("bare", args=["--settings", '{"disableAllHooks": true}'])
        host.install(bare, *(account.harness(name, first_prompt="Hello.") for name, account in accounts.items()))
        for name, account in accounts.items():
            account.wait_calls(1)
            host.wait_state(name, "running", activity="idle")
        for name, account in accounts.items():
            waits = [_wait_for_a_start(host, name, account, number) for number in range(SENDS)]
            print(f"{name}: send to model call: median {median(waits):.1f} s, longest {max(waits):.1f} s")

        before = {name: _cpu(host, name) for name in ("claude-code", "bare")}
        time.sleep(IDLE_SECONDS)
        for name, used in before.items():
            print(f"{name}: idle CPU: {(_cpu(host, name) - used) / 1e6 / IDLE_SECONDS:.1f} ms/s")

        host.cli("hold", "--all", "--for", "1h")
        for name in (*accounts, "bare"):
            host.wait_down(name)
        _time_commands(host, "no queue")
        host.write("many.md", "- One more.\n" * 1000)
        ids = [task["id"] for task in host.json("send", "codex", "--each", "--file", "many.md")]
        host.cli("tasks", "--cancel", *ids)
        host.wait_for(lambda: not host.run("ls", ".local/state/harnessgen/tasks/open").stdout)
        host.cli("send", "codex", "--each", "--file", "many.md")
        _time_commands(host, "1,000 queued and 1,000 ended")


def _wait_for_a_start(host, name, account, number):
    sent = float(host.sh(f"date +%s.%N; harnessgen send {name} --wait 'Job {number}.' >/dev/null").stdout)
    return account.calls(f"Job {number}.")[0]["time"] - sent


def _cpu(host, name):
    return int(host.property(name, "CPUUsageNSec"))


def _time_commands(host, what):
    for command in ("tick", "list"):
        times = host.sh(TIME_OF.format(runs=RUNS, command=f"harnessgen {command}")).stdout.split()
        print(f"{command}, {what}: {median(map(int, times)) / 1e6:.0f} ms")
