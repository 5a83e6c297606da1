"""The keys that `attach` shows, against a real tmux with the settings that people give theirs."""

import os
import subprocess

import pytest

from harnessgen.controller.systemd import own_terminal

SETTINGS = {
    "tmux as it comes": ("", "Ctrl-b Ctrl-b d"),
    "another prefix": ("set -g prefix C-a; unbind C-b; bind C-a send-prefix", "Ctrl-b d"),
    "another key sends the prefix": ("unbind C-b; bind b send-prefix", "Ctrl-b b d"),
    "a second prefix": ("set -g prefix C-a; set -g prefix2 C-b; bind M-b send-prefix -2", "Ctrl-b Alt-b d"),
    "a binding takes the key": ("set -g prefix C-a; bind -n C-b next-window; bind b send C-b", "Ctrl-a b d"),
    "nothing sends it": ("bind C-b last-window", "closing this pane"),
}


@pytest.mark.parametrize(("settings", "keys"), SETTINGS.values(), ids=list(SETTINGS))
def test_the_keys_get_through_the_users_tmux(tmp_path, settings, keys):
    (tmp_path / "conf").write_text(settings)
    tmux = ["tmux", "-S", "socket", "-f", "conf"]
    start = [*tmux, "new-session", "-dPF", "#{pane_tty}", "sleep", "60"]
    tty = subprocess.check_output(start, cwd=tmp_path, text=True).strip()
    environment = {"PATH": os.environ["PATH"], "TMUX": f"{tmp_path}/socket,0,0", "TERM": "xterm"}
    try:
        assert own_terminal.keys_to_leave(environment, tty) == keys
        # A terminal that was opened from inside tmux inherits the variable.
        assert own_terminal.keys_to_leave(environment, "/dev/another") == "Ctrl-b d"
    finally:
        subprocess.run([*tmux, "kill-server"], cwd=tmp_path, check=True)


def test_a_tmux_that_cannot_be_asked_gets_both_answers(tmp_path):
    for environment in ({}, {"TMUX": f"{tmp_path}/gone,0,0"}):
        keys = own_terminal.keys_to_leave({"TERM": "tmux-256color", **environment}, "/dev/pts/1")
        assert keys.startswith("Ctrl-b d") and "Ctrl-b Ctrl-b d" in keys


def test_a_terminal_is_credited_with_no_more_than_it_can_take():
    assert "RGB" in own_terminal.features({"TERM": "xterm-256color", "COLORTERM": "truecolor"})
    assert "RGB" not in own_terminal.features({"TERM": "xterm-256color"})
    assert own_terminal.features({"TERM": "linux"}) == []
