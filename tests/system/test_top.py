"""`harnessgen top` in a real terminal, against real units."""

import pytest
from host import is_near
from real_agents import script
from tables import EVENING, harness
from user_terminal import Terminal


def test_its_keys_steer_real_units(host):
    refused = Terminal(host, "harnessgen top")
    refused.wait_text("harnessgen install")
    host.install(
        harness("shell", "echo Inside the agent; exec cat", backend="tmux"),
        harness("evening", operating_hours=EVENING),
    )
    first = host.wait_up("shell")
    terminal = Terminal(host, "LANG=C.UTF-8 harnessgen top", columns=80, rows=24)

    terminal.wait_match(r"evening +off-hours +opens Mon 18:00 UTC")
    terminal.wait_match(r"shell +running")
    terminal.wait_text("Inside the agent")
    terminal.press("t")
    host.wait_for(lambda: host.describe("shell").get("attached"), "top to attach")
    terminal.press("C-b", "d")
    terminal.wait_text("Journal")

    terminal.press("r")
    terminal.wait_text("Restart shell?")
    terminal.press("y")
    host.wait_up("shell", other_than=first)

    terminal.press("Down")
    terminal.wait_text("evening is off-hours")
    terminal.press("t")
    terminal.wait_text("evening has no terminal")
    terminal.press("l")
    terminal.wait_text("for how long?")
    terminal.press("2h", "Enter")
    terminal.wait_match(r"evening +running +lease ends Mon 12:0")
    assert is_near(host.describe("evening")["lease_until"], "12:00")

    terminal.press("x")
    terminal.wait_text("Stop evening?")
    terminal.press("y")
    terminal.wait_match(r"evening +stopped")
    terminal.press("s")
    host.wait_up("evening")

    host.cli("ask", "Ship [b]it[/b]?", "--blocking", "--harness", "evening")
    terminal.wait_text("Needs you: 1")
    terminal.press("a")
    terminal.wait_text("  Ship [b]it[/b]?")
    terminal.press("--", "--yes", "Enter")
    host.wait_for(lambda: host.json("asks", "--all")[0]["answer"] == "--yes", "the answer")

    terminal.press("b")
    terminal.wait_text("Pull the brake?")
    terminal.press("y")
    host.wait_down("shell")
    terminal.wait_text("the brake is on")
    terminal.press("u")
    terminal.wait_text("Release the brake, and resume")
    terminal.press("y")
    host.wait_up("shell")

    terminal.press("q")
    terminal.wait_text("[exit 0]")


@pytest.mark.long
def test_it_opens_the_review_of_a_real_agents_tasks_and_comes_back(agent_host):
    host, claude = agent_host, agent_host.account("claude-code")
    table = claude.harness("app", worktree=True, args=["--permission-mode=acceptEdits", "--allowedTools=Bash"])
    host.sh("git config --global user.name T; git config --global user.email t@example.org")
    host.sh("cd work/app; git init -qb main; git commit -q --allow-empty -m Old")
    host.install(table)
    host.cli("send", "app", "Greet\n" + script(claude.shell("echo hello >greeting"), {"text": "Greeted."}))
    host.cli("send", "app", "Add a cache\n" + script({"text": "Redis or an LRU?"}), "--wait", status=1)
    (night,) = host.json("report")["harnesses"]
    assert night["branches"] == {"harness/app": host.sh("git -C work/app rev-list main..harness/app").stdout.split()}
    assert len(night["commits"]) == 1 and night["lines"] == {"added": 1, "removed": 0}

    terminal = Terminal(host, "LANG=C.UTF-8 harnessgen top", columns=80, rows=24)
    terminal.wait_text("2 to review")
    terminal.wait_text('task 2 is unchanged: "Add a cache" (it said: "Redis or an LRU?")')
    terminal.press("w")
    terminal.wait_text("Task 1: done, with flags")
    host.wait_for(lambda: terminal.press("d") or "+hello" in terminal.screen(), "the diff")
    terminal.press("Down")
    terminal.wait_text("It has no diff.")
    terminal.press("r")
    terminal.wait_text("A note for the agent")
    terminal.press("Take the LRU", "Enter")
    terminal.wait_text("Task 2 is queued again.")
    claude.wait_calls(1, saying="Take the LRU")
    host.wait_for(lambda: host.json("review", "2")["ended_at"], "the second try to end")
    terminal.press("A")
    terminal.wait_text("Accept 1 task, 1 with flags?")
    terminal.press("y")
    terminal.wait_text("Accepted task 1")
    assert host.read("work/app/greeting") == "hello\n"
    terminal.press("q")
    terminal.wait_text("1 to review")
    terminal.press("q")
    terminal.wait_match(r"(?s)Task 2 is queued again.*Accepted task 1.*1 task awaits review.*\[exit 0\]")
