"""What a backlog costs between two tasks, and what three agents gain over one, on a repository of 20,000 files."""

from itertools import pairwise
from statistics import median

from host import HOME
from real_agents import script
from rig import show, with_agents
from tables import table

TASKS, SECONDS = 18, 6
REPOSITORY = """
git config --global user.name dev; git config --global user.email dev@example.org
git init -qb main repo; cd repo
for m in $(seq 400); do mkdir -p src/$m; for n in $(seq 50); do echo $m $n >src/$m/$n; done; done
git add .; git commit -qm Begin
"""
NAMES = ("a", "b", "c")


def backlog(wheel):
    with with_agents(wheel) as host:
        host.patience = 900
        host.sh(REPOSITORY, timeout=600)
        accounts = {name: host.account("claude-code", name) for name in NAMES}
        keys = {"workdir": f"{HOME}/repo", "worktree": True, "check": "true", "first_prompt": "Hello."}
        keys |= {"confine": True}  # as `add` writes it
        tables = (
            each.harness(name, args=["--dangerously-skip-permissions"], **keys) for name, each in accounts.items()
        )
        host.install(*tables, table("profile.crew", harnesses=list(NAMES)))
        for name, account in accounts.items():
            account.wait_calls(1)
            host.wait_state(name, "running", activity="idle")
        alone = _seconds_for(host, accounts["a"], "Alone", "a")
        calls = [accounts["a"].calls(f"Alone {number}.") for number in range(TASKS)]
        gaps = [after[0]["time"] - before[1]["time"] for before, after in pairwise(calls)]
        show("from a task's last answer to the next's call", median(gaps), "s", 2)
        show("the longest of those", max(gaps), "s")
        together = _seconds_for(host, accounts["a"], "Together", "--profile crew")
        show(f"{TASKS} tasks of {SECONDS} s, three agents", together, "s", round(1 / 2.6, 3), beside=("one", alone))


def _seconds_for(host, account, word, queue):
    steps = (script(account.shell(f"echo >{word}-{number}; sleep {SECONDS}")) for number in range(TASKS))
    host.write(f"{word}.md", "".join(f"- {word} {number}. {each}\n" for number, each in enumerate(steps)))
    command = f"date +%s.%N; harnessgen send {queue} --each --file {word}.md --wait >/dev/null; date +%s.%N"
    began, ended = map(float, host.sh(command, timeout=900).stdout.split())
    return ended - began
