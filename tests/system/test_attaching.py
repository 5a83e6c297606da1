"""A terminal agent has a terminal that the user can join, and its last screen outlives it."""

import pytest
from host import HOME
from tables import OFFICE, agent, harness
from user_terminal import Terminal

pytestmark = pytest.mark.both_suites

CHATTY = """#!/bin/bash
[[ -t 0 && -t 1 ]] || exit 1
trap 'echo interrupted' INT
trap 'stty size >size' WINCH
echo $$ >>a.starts
echo "agent is ready"
while :; do
    read -r -t 1 line && echo "$line" >>heard && echo "agent heard $line"
done
"""


@pytest.fixture
def pid(host):
    host.write("chatty", CHATTY, executable=True)
    host.install(agent("a", f"{HOME}/chatty", operating_hours=OFFICE))
    host.wait_starts("a", 1)
    return int(host.read("a.starts"))


def attach(host, *options):
    terminal = Terminal(host, " ".join(["harnessgen", "attach", "a", *options]))
    terminal.wait_text("agent is ready")
    return terminal


def test_keys_ctrl_c_and_resizes_reach_the_agent_and_hanging_up_does_not(host, pid):
    assert host.pid("a") == pid
    terminal = attach(host)
    terminal.press("hello", "Enter")
    terminal.wait_text("agent heard hello")
    terminal.press("C-c")
    terminal.wait_text("interrupted")
    terminal.resize(columns=133, rows=40)
    host.wait_for(lambda: host.read("size").endswith(" 133\n"))

    terminal.close()
    attach(host).wait_text("agent heard hello")
    host.wait_state("a", "running", pid=pid, restart_count=0)


def test_a_read_only_viewer_sees_everything_and_sends_nothing(host, pid):
    viewer = attach(host, "--ro")
    viewer.press("ignored", "Enter", "C-c")
    attach(host).press("typed", "Enter")
    viewer.wait_text("agent heard typed")
    assert host.read("heard") == "typed\n"
    assert "interrupted" not in viewer.screen()


def test_a_close_releases_the_viewer_and_leaves_no_terminal_behind(host, pid):
    terminal = attach(host)
    host.set_clock("13:00")
    terminal.wait_text("[exit ")
    host.wait_for(lambda: not host.systemctl("list-units", "--no-legend", "harnessgen-terminal@*").stdout)
    assert host.events("a", "last-screen") == []

    late = Terminal(host, "harnessgen attach a")
    late.wait_text("[exit 1]")
    assert "start" in late.screen()


def test_attaching_to_a_harness_without_a_terminal_points_to_its_logs(host):
    host.install(harness("a"))
    host.wait_up("a")
    terminal = Terminal(host, "harnessgen attach a")
    terminal.wait_text("[exit 1]")
    assert "logs" in terminal.screen()


def test_a_failure_puts_the_last_screen_in_the_journal_as_text_with_secrets_masked(host):
    host.write("key.env", "TOKEN=stand-in-secret-value\n")
    script = r'printf "\033[?1049h\033[31mlogin refused\033[0m for %s\n" "$TOKEN"; exit 3'
    host.install(harness("a", script, backend="tmux", env_file="~/key.env", restart="no"))
    screen = host.wait_event("a", "last-screen")["MESSAGE"]
    assert "login refused for" in screen and "\033" not in screen
    assert "stand-in-secret-value" not in str(host.journal())
    assert "login refused" in host.cli("logs", "a").stdout
    host.wait_for(lambda: host.describe("a")["last_exit_code"] == 3)
