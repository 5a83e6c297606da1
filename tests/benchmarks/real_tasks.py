"""How long a task waits for a real agent that is idle."""

from statistics import median

from rig import with_agents

SENDS = 7


def tasks(wheel):
    with with_agents(wheel) as host:
        accounts = {name: host.account(name) for name in ("claude-code", "codex")}
        host.install(*(account.harness(name, first_prompt="Hello.") for name, account in accounts.items()))
        for name, account in accounts.items():
            account.wait_calls(1)
            host.wait_state(name, "running", activity="idle")
        for name, account in accounts.items():
            waits = [_wait_for_a_start(host, name, account, number) for number in range(SENDS)]
            print(f"{name}: send to model call: median {median(waits):.1f} s, longest {max(waits):.1f} s")


def _wait_for_a_start(host, name, account, number):
    sent = float(host.sh(f"date +%s.%N; harnessgen send {name} --wait 'Job {number}.' >/dev/null || true").stdout)
    return account.calls(f"Job {number}.")[0]["time"] - sent
