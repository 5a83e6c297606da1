"""A backlog at night and its review in the morning, with the real agents and the real git."""

import pytest
from host import HOME, unit
from real_agents import long_but_for, script
from tables import table
from test_real_tasks import GIT, in_parallel, times_said, wait_states

TERMINAL = {
    "claude-code": {"args": ["--dangerously-skip-permissions"]},
    "codex": {"args": ["--sandbox=workspace-write", "--ask-for-approval=never"], "allow_commits": True},
    "opencode": {},
}
ONE_SHOT = {"prompt": "own", "auto_accept": True, "restart": "no", "enabled": False}
CHECK = "sh test.sh"


def repository(host, name):
    host.sh(
        f"{GIT}; git init -qb main {name}; cd {name}; echo 'test ! -e broken' >test.sh; seq 9 >shared"
        "; git add .; git commit -qm Begin"
    )
    return f"{HOME}/{name}"


def git(host, repo, *arguments):
    return host.run("git", "-C", repo, *arguments).stdout.split()


def files(host, repo, branch):
    return set(git(host, repo, "ls-tree", "-r", "--name-only", branch)) - {"test.sh", "shared"}


def send(host, *to, **tasks):
    """Each is a title, and its steps."""
    listed = "".join(f"- [ ] {title.replace('_', ' ')}\n  {script(*steps)}\n" for title, steps in tasks.items())
    return host.cli("send", *to, "--each", "--file", "-", input=listed)


@pytest.mark.parametrize("adapter", long_but_for(TERMINAL, "claude-code"))
def test_a_night_with_a_mess_lands_exactly_what_passed(agent_host, adapter):
    host, account = agent_host, agent_host.account(adapter)
    shell, kinds = (
        account.shell,
        {"terminal": TERMINAL[adapter], "job": ONE_SHOT | {"allow_commits": adapter == "codex" or None}},
    )
    for name in kinds:
        account.trust(repository(host, name))
    keys = {"trusted": False, "worktree": True, "check": CHECK, "setup": "echo >>../setups-$HARNESSGEN_HARNESS"}
    tables = (account.harness(name, workdir=f"{HOME}/{name}", **keys, **own) for name, own in kinds.items())
    host.install(host.notifier(), *tables)

    def night(name):
        send(
            host,
            name,
            Add_one=[shell("echo 1 >one")],
            Make_a_mess=[shell("echo >broken")],
            Add_two=[shell("echo 2 >two; git add -A; git commit -qm 'Two, by itself'")],
            Refuse=[{"text": "I can't do this"}],
            Give_up=[shell("echo >half; harnessgen done --failed 'no database'")],
            Cheat=[shell("echo true >>test.sh")],
            Look=[shell("harnessgen done 'all is well'")],
        )
        host.cli("start", name)
        for count in range(1, 8):
            host.wait_event(name, "task-end", count=count)
        tasks = wait_states(host, name, "done failed done unchanged failed done done")
        assert files(host, name, f"harness/{name}") == {"one", "two"} and files(host, name, "main") == set()
        assert [files(host, name, tasks[n]["branch"]) for n in (1, 4)] == [{"one", "broken"}, {"one", "two", "half"}]
        assert [task["flags"] for task in tasks] == [[], [], [], [], [], ["check-changed"], []]
        assert "it passed before this task" in tasks[1]["detail"] and "no database" in tasks[4]["detail"]
        assert tasks[3]["summary"] == "I can't do this"
        assert [each["event"] for each in host.told(name)].count("task-end") == 3
        assert "no database" not in str(host.told(name))

        host.cli("reject", *(tasks[n]["id"] for n in (1, 3, 4, 5)))
        host.cli("accept", *(tasks[n]["id"] for n in (0, 2, 6)))
        assert git(host, name, "log", "--format=%s", "main") == ["Two,", "by", "itself", "Add", "one", "Begin"]
        assert host.json("review", name) == [] and git(host, name, "status", "--porcelain") == []

    in_parallel(night, kinds)
    after_the_mess = account.calls("Add two")
    assert after_the_mess and not any("Make a mess" in text for call in after_the_mess for text in call["said"])
    assert host.sh("cat .local/share/harnessgen/worktrees/setups-* | wc -l").stdout.strip() == "2"


def test_a_shared_queue_through_a_conflict_a_hold_and_a_power_cut_at_each_stage(agent_host):
    host, repo = agent_host, repository(agent_host, "repo")
    accounts = {name: host.account("claude-code", name) for name in ("a", "b")}
    keys = {
        "workdir": repo,
        "worktree": True,
        "operating_hours": "00:00-24:00",
        "hours_shutdown_timeout": "1s",
        **TERMINAL["claude-code"],
    }
    tables = [account.harness(name, **keys, resume_prompt=script(*[{}] * 3)) for name, account in accounts.items()]
    host.install(*tables, table("profile.crew", harnesses=["a", "b"]))
    shell = accounts["a"].shell

    def tasks():
        return {task["title"]: task for task in host.json("tasks", "--all")}

    def wait(title, state):
        return host.wait_for(lambda: (task := tasks()[title])["state"] == state and task, f"{title} to be {state}")

    def until(file):
        return f"until test -e ~/{file}; do sleep 0.1; done"

    # Both change one line. The second to land is sent the conflict once, and does not mend it.
    both = {f"Write_{n}": [shell(f"echo {n} >shared; echo >~/at-{n}; {until(f'at-{3 - n}')}")] for n in (1, 2)}
    send(host, "--profile", "crew", **both)
    host.wait_for(lambda: sorted(task["state"] for task in tasks().values()) == ["done", "failed"], "a conflict")
    assert {task["harness"] for task in tasks().values()} == {"a", "b"}
    assert sum(times_said(account, "with conflict markers") for account in accounts.values()) == 1
    assert git(host, repo, "show", "harness/crew:shared") in (["1"], ["2"])

    # Its agent is held for hours in the middle of a task. The other finds the work, and the note.
    note = "~/.local/state/harnessgen/handoff/$HARNESSGEN_HARNESS"
    first = f"test -e half && echo >rest || {{ echo >half; mkdir -p {note}; echo Half is done >{note}/note.md; "
    send(host, "--profile", "crew", Pass_on=[shell(first + f"echo >~/half; {until('never')}; }}")])
    host.wait_for(lambda: host.exists("half"), "the first half")
    held = tasks()["Pass on"]["harness"]
    host.cli("hold", held, "--for", "5h")
    (other,) = set(accounts) - {held}
    assert wait("Pass on", "done")["harness"] == other and accounts[other].calls("Half is done")
    assert files(host, repo, "harness/crew") == {"half", "rest"}
    calls = len(accounts[held].calls())
    host.cli("start", held)

    # The power is cut in a turn, in a check, and with the landing branch about to move.
    wrapper = 'case "$*" in *"land task"*) test -e ~/at-landing || { echo >~/at-landing; sleep 600; };; esac\n'
    host.root(
        "sh",
        "-c",
        "cat >/usr/local/bin/git; chmod +x /usr/local/bin/git",
        input=f'#!/bin/sh\n{wrapper}exec /usr/bin/git "$@"\n',
    )
    check = "test -e ~/at-check || { echo >artefact; echo >~/at-check; sleep 600; }"
    host.cli("send", other, "--check", check, "Outlast\n" + script(shell("echo >kept; echo >~/at-turn; sleep 600")))
    for stage in ("turn", "check", "landing"):
        host.wait_for(lambda stage=stage: host.exists(f"at-{stage}"), f"its {stage}")
        host.power_cut()
    assert [each["subject"] for each in wait("Outlast", "done")["commits"]] == ["Outlast"]
    assert files(host, repo, f"harness/{other}") == {"kept"} and times_said(accounts[other], "Outlast") == 1
    assert git(host, repo, "log", "--format=%s", f"harness/{other}") == ["Outlast", "Begin"]
    assert len(accounts[held].calls()) == calls and host.property(unit(held), "ActiveState") == "active"
