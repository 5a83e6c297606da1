"""What it costs to watch real agents, and to have done so for years."""

import time

from host import HOME
from real_agents import hours_from_now, script
from rehearsals import ALONE, IDENTITY, repository
from rig import PYTHON, measure_on, show, with_agents

ADAPTERS = {"claude-code": "claude", "codex": "codex"}
EACH = 5
SECONDS = {"idle": 300, "working": 120}  # the controller decides once in 300, however idle they are
ANSWER_TAKES = 5
USER = "/sys/fs/cgroup/user.slice/user-1000.slice/user@1000.service"
# As `harnessgen add` writes them.
NIGHT = {"limits": {"mode": "pause"}, "wind_down": "5m", "unattended": {"mode": "on", "permission_timeout": "10m"}}
PARTS = {
    "the agents' units": f"{USER}/harnessgen.slice",
    "the controller": f"{USER}/app.slice/harnessgen.service",
    "systemd": f"{USER}/init.scope",
}


def agents(wheel):
    """Ten under harnessgen and ten in a plain tmux each, at the same time and with the same prompt."""
    for state, most in (("idle", 1.3), ("working", 1.08)):
        with with_agents(wheel) as host:
            ours, bare = (
                {adapter: host.account(adapter, f"{kind}-{adapter}") for adapter in ADAPTERS} for kind in "ab"
            )
            for account in (*ours.values(), *bare.values()):
                account.update(five_hour={"used": 10, "resets_in": 9000})  # as a subscription has
            prompts = {adapter: "Hello." if state == "idle" else _work(ours[adapter]) for adapter in ADAPTERS}
            host.sh(IDENTITY)
            host.install(*_tables(ours, prompts, workdir=repository(host, "app"), worktree=True, confine=True))
            for adapter, account in bare.items():
                _start_bare(host, account, prompts[adapter])
            for account in (*ours.values(), *bare.values()):
                account.wait_calls(EACH)
            time.sleep(75)  # for start-up work to end, theirs and ours
            groups = {"all": USER, "bare": f"{USER}/bare.slice", **PARTS}
            before, calls = _cpu(host, groups), [_calls(each) for each in (ours, bare)]
            time.sleep(SECONDS[state])
            used = {name: (now - before[name]) / SECONDS[state] for name, now in _cpu(host, groups).items()}
            answers = [_calls(each) - then for each, then in zip((ours, bare), calls, strict=True)]
            assert {row["activity"] for row in host.json("list")} == {state}
            show(f"CPU, 10 agents {state}", used["all"] - used["bare"], "ms/s", most, beside=("bare", used["bare"]))
            for part in PARTS:
                show(f"  of which {part}", used[part], "ms/s")
            if state == "working":
                show("  answers", answers[0], "", beside=("bare", answers[1]))
            host.systemctl("stop", "bare.slice")
            seen = measure_on(host, "status_beside_supervisord")
            for command, most in (("status", 1 if state == "working" else None), ("list", None)):
                beside = ("supervisorctl", seen["supervisord"])
                show(f"{command}, 10 agents {state}", seen[command], "ms", most, beside=beside)


def history(wheel):
    """Ten agents that are up and idle, and ten one-shots that keep their runs."""
    with with_agents(wheel) as host:
        accounts = {adapter: host.account(adapter) for adapter in ADAPTERS}
        keys = {"prompt": "Hello.", "schedule": "0 0 29 2 *", "keep_runs": 2000, "enabled": False}
        one_shots = [accounts["claude-code"].harness(f"job{n}", **keys) for n in range(10)]
        host.install(*_tables(accounts, dict.fromkeys(ADAPTERS, "Hello.")), *one_shots)
        for account in accounts.values():
            account.wait_calls(EACH)
        time.sleep(75)
        fresh = measure_on(host, "tick_and_list")
        host.run(PYTHON, "/mnt/benchmarks/long_past.py", timeout=600)
        assert len(host.json("runs", "job0")) == 2000
        time.sleep(30)
        for command, took in measure_on(host, "tick_and_list").items():
            show(f"{command}, after ten years", took, "ms", 1.5, beside=("fresh", fresh[command]))


def _tables(accounts, prompts, **keys):
    hours = hours_from_now(-1, 5)
    return [
        account.harness(
            f"{adapter}{n}", args=ALONE[adapter], first_prompt=prompts[adapter], operating_hours=hours, **NIGHT, **keys
        )
        for adapter, account in accounts.items()
        for n in range(EACH)
    ]


def _work(account):
    return script(*({**account.shell(f"echo {n}"), "delay": ANSWER_TAKES} for n in range(100)))


def _start_bare(host, account, prompt):
    workdirs = [f"{HOME}/bare/{account.adapter}{n}" for n in range(EACH)]
    account.trust(*workdirs)
    command = (ADAPTERS[account.adapter], *ALONE[account.adapter])
    for workdir in workdirs:
        host.run("git", "clone", "-q", "app", workdir)
        unit = (
            "--slice=bare",
            "-pType=forking",
            f"-pEnvironmentFile={account.env_file}",
            f"-pWorkingDirectory={workdir}",
        )
        # With these, tmux would move the pane out into a scope of its own.
        unit += ("-pUnsetEnvironment=DBUS_SESSION_BUS_ADDRESS XDG_RUNTIME_DIR",)
        tmux = ("tmux", "-u", "-S", f"{workdir}.socket", "new-session", "-d", "-x", 160, "-y", 50)
        host.run("systemd-run", "--user", "--quiet", *unit, *tmux, *command, prompt)


def _calls(accounts):
    return sum(len(account.calls()) for account in accounts.values())


def _cpu(host, groups):
    """Milliseconds, by each control group's own count."""
    lines = host.run("grep", "-h", "usage_usec", *(f"{group}/cpu.stat" for group in groups.values())).stdout
    return {name: int(line.split()[1]) / 1000 for name, line in zip(groups, lines.splitlines(), strict=True)}
