"""`harnessgen top` in a real terminal, against real units."""

from host import is_near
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
