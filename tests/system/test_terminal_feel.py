"""An attached terminal behaves like the user's own, and no key in it loses the program."""

import pytest
from host import HOME
from tables import harness
from user_terminal import RawTerminal, Terminal

pytestmark = pytest.mark.both_suites

SHIFT_ENTER = "\x1b[27;2;13~"
# Alone, with Alt, and as a terminal that reports modifiers sends it: plain, with Shift and with Caps Lock.
CTRL_Z = ("\x1a", "\x1b\x1a", "\x1b[27;5;122~", "\x1b[27;6;90~", "\x1b[122;6u", "\x1b[27;5;90~")
WHEEL_UP, RIGHT_CLICK = "\x1b[<64;5;5M", "\x1b[<2;5;5M\x1b[<2;5;5m"
# What loses a pane in a tmux as it comes: a new window, a split, a kill and a rename.
TMUX_KEYS = "\x02c\x02%\x02x\x02&\x02$\x02\x1a"

FULL_SCREEN = r"""#!/bin/bash
stty raw -echo
printf '\e[?1049h\e[?1000h\e[?1006h\e[>4;1m\e[38;2;1;2;3m%s is ready\e[m' "$COLORTERM"
head -c1 >/dev/null
printf '\e]52;c;Y29waWVk\a'
exec cat >heard
"""
LINES = 'seq -f "line %g" 100; while read -r line; do echo "heard $line"; done'


def attach(host, name, *options, **env):
    terminal = RawTerminal(host, " ".join(["harnessgen attach", name, *options]), **env)
    terminal.wait_received("leaves it running")
    terminal.identify()
    return terminal


def tmux(host, name, *words):
    return host.run("tmux", "-S", f"/run/user/1000/harnessgen/tmux-{name}", *words).stdout


def test_keys_mouse_colours_and_clipboard_pass_and_the_bar_says_how_to_leave(host):
    host.write("full-screen", FULL_SCREEN, executable=True)
    host.install(
        harness("full", f"exec {HOME}/full-screen", backend="tmux"),
        harness("lines", LINES, backend="tmux"),
        harness("shell", "exec bash --norc", backend="tmux"),
    )
    pids = {name: host.wait_up(name) for name in ("full", "lines", "shell")}
    assert not any("attached" in row for row in host.listing().values())

    full = attach(host, "full", COLORTERM="truecolor")
    full.wait_received("truecolor is ready")
    full.wait_received("\x1b[38;2;1;2;3m")
    full.wait_received("\x1b[>4;")  # which asks the terminal for modified keys
    full.send("x")
    full.wait_received(";Y29waWVk")
    full.send(f"{SHIFT_ENTER}{RIGHT_CLICK}{WHEEL_UP}{TMUX_KEYS}{''.join(CTRL_Z)}\x02\x02.")
    host.wait_for(lambda: host.read("heard").endswith("."))
    assert host.read("heard") == f"\x1b[13;2u{RIGHT_CLICK}{WHEEL_UP}\x02."
    full.wait_received("Ctrl-Z is off")
    assert len(tmux(host, "full", "list-panes", "-a").splitlines()) == 1

    # Without the mouse, a drag copies and the wheel scrolls back. Ctrl-S freezes nothing.
    lines = attach(host, "lines")
    lines.send("\x13hello\x1b[27;2;32~you\r")
    lines.wait_received("heard hello you")
    lines.send("\x1b[<0;1;1M\x1b[<32;2;1M\x1b[<32;5;1M")
    lines.wait_received("scrolled back")
    lines.send("\x1b[<0;5;1m")
    lines.wait_received(";bGluZQ==")
    lines.send(WHEEL_UP * 10)
    lines.wait_received("line 40")
    lines.send("\x02d")
    lines.wait_received("[exit 0]")

    shell = attach(host, "shell")
    shell.send("sh -c 'echo job $((1 + 1)); sleep 600'\r")
    shell.wait_received("job 2")
    shell.send("\x1a")
    shell.wait_received("Stopped")
    shell.send("harnessgen attach shell\r")
    shell.wait_received("already the terminal")

    # Each client is shown its own keys, and the one before left nothing scrolled back.
    nested = Terminal(host, "harnessgen attach lines")
    nested.wait_text("Ctrl-b Ctrl-b d leaves it running")
    assert ": Ctrl-b d leaves it running" in attach(host, "lines", "--ro").received()
    nested.press("again", "Enter")
    nested.wait_text("heard again")
    clients = host.listing()["lines"]["attached"]
    assert [(each["read_only"], each["present"]) for each in clients] == [(False, True), (True, True)]
    assert clients[0]["tty"].removeprefix("/dev/") in host.cli("list").stdout

    host.set_clock("10:15")
    assert not any(each["present"] for each in host.describe("lines")["attached"])
    assert "away" in host.cli("list").stdout
    nested.press("x")
    host.wait_for(lambda: host.listing()["lines"]["attached"][0]["present"])

    outer = RawTerminal(host, f"tmux -L {nested.socket} attach")
    outer.wait_received("leaves it running")
    for key in "\x02\x02d":
        outer.send(key)
    nested.wait_text("[exit 0]")
    assert len(host.listing()["lines"]["attached"]) == 1
    assert pids == {name: host.pid(name) for name in pids}


def test_real_agents_hear_on_after_ctrl_z_and_take_shift_enter_for_a_new_line(agent_host):
    host = agent_host
    ready = {"claude-code": "shift+tab", "codex": "default", "crush": "commands"}
    accounts = {adapter: host.account(adapter) for adapter in ready}
    host.install(*(account.harness(adapter) for adapter, account in accounts.items()))
    for adapter, account in accounts.items():
        host.wait_up(adapter)

        def wait_shown(text, adapter=adapter):
            host.wait_for(lambda: text in tmux(host, adapter, "capture-pane", "-p"), f"{text} from {adapter}")

        wait_shown(ready[adapter])
        terminal = attach(host, adapter)
        terminal.send("".join(CTRL_Z))
        terminal.send("\x1b[200~before\x1b[201~")  # as a paste, or Codex takes a quick Enter for part of one
        wait_shown("before")
        terminal.send(SHIFT_ENTER)
        terminal.send("\x1b[200~after\x1b[201~")
        wait_shown("after")
        terminal.send("\r")
        account.wait_calls(1, "before\nafter")
