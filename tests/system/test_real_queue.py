"""Sending a backlog and changing the queue, with the real Claude Code."""

import pytest
from host import HOME
from real_agents import script
from user_terminal import Terminal

APP = f"{HOME}/work/app"
GIT = "git config --global user.name Test; git config --global user.email test@example.invalid"
KEYS = {"workdir": APP, "worktree": True, "args": ["--dangerously-skip-permissions"]}
QUICK_CLOSE = {"operating_hours": "00:00-24:00", "hours_shutdown_timeout": "1s"}
# It is interrupted as soon as the first of its files is being written.
INTERRUPT = """
import glob, signal, subprocess
send = subprocess.Popen("harnessgen send parked --each --file long.md".split())
while send.poll() is None and not glob.glob(".local/state/*/tasks/open/unsent-*"):
    pass
send.send_signal(signal.SIGINT)
send.wait()
"""


def states(host, *words):
    return [(int(task["id"]), task["state"]) for task in host.json("tasks", *words)]


@pytest.mark.long
def test_a_backlog_is_sent_twice_rearranged_and_rescued_from_a_harness_that_has_left(agent_host):
    host, claude = agent_host, agent_host.account("claude-code")
    old, new = claude.harness("old", **KEYS, **QUICK_CLOSE), claude.harness("new", **KEYS)
    rest = claude.harness("parked", enabled=False) + '[profile.night]\nharnesses = ["new"]\n'
    host.sh(f"{GIT}; cd {APP}; git init -q; git commit -qm Begin --allow-empty")
    host.install(old, new, rest)

    host.write("long.md", "".join(f"- Item {number}\n" for number in range(1000)))
    assert "No task was saved" in host.run("python3", "-c", INTERRUPT).stderr
    assert states(host, "--all") == []

    slow = script(claude.shell("echo begun >>half"), {"text": "finished", "until": "go"})
    items = [f"Café\n  {slow}", *(f"Make {name}\n  {script(claude.shell(f'touch {name}'), {})}" for name in "bc")]
    host.write(
        "TODO.md", "# Tonight\nBe brief.\n\n" + "".join(f"- [ ] {item}\n" for item in items) + "## Notes\n- No\n"
    )
    host.cli("send", "old", "--each", "--file", "TODO.md", "--dry-run", env={"LC_ALL": "C"})
    host.sh("for n in 1 2; do harnessgen send old --each --file TODO.md & done; wait")
    (*_, call) = claude.wait_calls(2, "Café")
    assert "Be brief." in str(call["said"]) and states(host) == [(1, "running"), (2, "queued"), (3, "queued")]
    assert "has begun" in host.cli("tasks", "--move", "2", "1", "--to", "new", status=1).stderr

    host.cli("tasks", "--first", "3")
    terminal = Terminal(host, "EDITOR='sed -i s/Make/Build/' harnessgen tasks --edit 3; sleep 60")
    terminal.wait_text("Saved. Task 3 of old begins after 1 other task")
    terminal.close()
    assert [task["title"] for task in host.json("tasks")] == ["Café", "Build c", "Make b"]

    host.reload(new, rest)
    host.wait_down("old")
    assert "old has left the config" in host.cli("tasks").stdout
    branch = host.json("tasks")[0]["branch"]
    assert "no checkout of its own" in host.cli("tasks", "--move", "1", "--to", "parked", status=1).stderr
    claude.update(go=True)
    host.cli("tasks", "--cancel", "2")
    host.wait_event("old", "task-end", HARNESS_TASK="2", HARNESS_OUTCOME="cancelled")
    host.cli("tasks", "--move", "1", "--to", "new")
    host.cli("tasks", "--move", "3", "--to-profile", "night")
    host.wait_event("new", "task-end", count=2)
    assert states(host, "--all") == [(1, "done"), (2, "cancelled"), (3, "done")]
    assert host.json("tasks", "--all")[0]["branch"] == branch
    listed = host.sh(f"cd {APP}; git ls-tree --name-only harness/new; git ls-tree --name-only harness/night").stdout
    assert listed.split() == ["half", "c"]
    assert host.sh(f"git -C {APP} show harness/new:half").stdout == "begun\n" * 2  # what the first agent left is kept

    again = host.cli("send", "new", "--each", "--file", "TODO.md", "--dry-run").stdout
    assert again.count("awaits review") == 2 and "1 task would be saved" in again
    refused = host.cli("send", "new", "--wait", script({"text": "Redis or an LRU?"}), status=1).stdout
    assert "unchanged" in refused and "Redis or an LRU?" in refused
    assert "task 5 is blocked" in host.cli("send", "new", "Next", "--after", "4", "--wait", status=1).stderr
