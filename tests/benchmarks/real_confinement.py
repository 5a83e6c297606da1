"""What entering a confinement adds to a start."""

from statistics import median

from rig import show, with_agents
from tables import table

ROUNDS = 31
KINDS = {"plain": {"harness": "generic"}, "agent": {"harness": "claude-code", "resume": False}}
# In place of the agent, whose own start would hide the difference.
PROGRAM = "#!/bin/sh\ndate +%s%N >pipe\nexec sleep infinity\n"
ONE_START = """
began=$(date +%s%N); systemctl --user start --no-block harness@{name}
echo $(($(cat {name}/pipe) - began))
systemctl --user stop harness@{name}; systemctl --user reset-failed; sleep 1
"""


def entering(wheel):
    with with_agents(wheel) as host:
        host.sh("git config --global user.name dev")
        host.write("program", PROGRAM, executable=True)
        names = {f"{kind}-{confine}".lower(): (kind, confine) for kind in KINDS for confine in (False, True)}
        for name in names:
            host.sh(f"mkdir {name}; mkfifo {name}/pipe")
        keys = {name: {"workdir": f"~/{name}", "confine": on, **KINDS[kind]} for name, (kind, on) in names.items()}
        host.install(*(table(f"harness.{name}", cmd="~/program", **keys[name]) for name in names))
        rounds = [{name: int(host.sh(ONE_START.format(name=name)).stdout) for name in names} for _ in range(ROUNDS)]
        for kind in KINDS:
            show(f"a start, {kind}", median(each[f"{kind}-false"] for each in rounds) / 1e6, "ms")
            added = median(each[f"{kind}-true"] - each[f"{kind}-false"] for each in rounds)
            show("what confinement adds", added / 1e6, "ms", 50)
