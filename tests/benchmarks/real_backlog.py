"""What a backlog costs between two tasks, and what three agents gain over one, on a repository of 20,000 files."""

from itertools import pairwise
from statistics import median

from host import HOME
from real_agents import script
from rehearsals import IDENTITY, repository
from rig import show, with_agents
from tables import table
from test_real_confinement import EVERY_PERMISSION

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


def ten_tasks(wheel):
    """Each agent in turn, as `add` sets it up, beside a shell that runs the same commands and commits them."""
    with with_agents(wheel) as host:
        host.sh(IDENTITY)
        keys = {"worktree": True, "confine": True, "check": "true", "first_prompt": "Hello."}
        loop = f"for n in $(seq 10); do echo >file-$n; sleep {SECONDS}; true; git add .; git commit -qm $n; done"
        alone = _timed(host, f"cd {repository(host, 'alone')}; {loop}")
        for name, args in EVERY_PERMISSION.items():
            account = host.account(name)
            host.install(account.harness(name, workdir=repository(host, name), args=args, **keys))
            account.wait_calls(1)
            host.wait_state(name, "running", activity="idle")
            took = _seconds_for(host, account, name, name, 10)
            show(f"10 tasks of {SECONDS} s, {name}", took, "s", 1.25, beside=("no agent", alone))


def _seconds_for(host, account, word, queue, count=TASKS):
    steps = (script(account.shell(f"echo >{word}-{number}; sleep {SECONDS}")) for number in range(count))
    host.write(f"{word}.md", "".join(f"- {word} {number}. {each}\n" for number, each in enumerate(steps)))
    return _timed(host, f"harnessgen send {queue} --each --file {word}.md --wait >/dev/null")


def _timed(host, command):
    began, ended = map(float, host.sh(f"date +%s.%N; {command}; date +%s.%N", timeout=900).stdout.split())
    return ended - began
