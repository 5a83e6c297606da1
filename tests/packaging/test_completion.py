"""Pressing Tab in real shells, and which names are offered."""

import json
import os
import sys
import time
from datetime import UTC, datetime
from pathlib import Path

import pytest
from click.shell_completion import ShellComplete
from packages import need_tools, output

from harnessgen.cli.main import harnessgen
from harnessgen.controller.agents.registry import AGENTS
from harnessgen.controller.base.paths import Paths
from harnessgen.controller.config.load import load_config
from harnessgen.controller.model.facts import Applied
from harnessgen.controller.store import catalog, last_good

AWKWARD = "it's $(touch oops) é"
SHELLS = {
    "bash": ("bash --norc", "source /usr/share/bash-completion/bash_completion"),
    "zsh": ("zsh -f", "bindkey -e; fpath=($USR/share/zsh/vendor-completions $fpath); autoload compinit; compinit -uD"),
    "fish": ("fish --no-config", "set fish_complete_path $USR/share/fish/vendor_completions.d"),
}
# What is typed before Tab, and the words that the shell then passes on.
TYPED = {
    "stop cla": ["stop", "claude-src"],
    "use-profile w": ["use-profile", "work"],
    "descr": ["describe"],
    "start --fo": ["start", "--for"],
    "logs it": ["logs", AWKWARD],
}


@pytest.fixture
def paths(tmp_path, monkeypatch):
    for variable in [name for name in os.environ if name.startswith(("XDG_", "HARNESSGEN_", "TMUX"))]:
        monkeypatch.delenv(variable)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(tmp_path))
    paths = Paths.from_environment()
    paths.config.parent.mkdir(parents=True)
    write_config(paths.config, "claude-src", "codex", AWKWARD)
    return paths


def write_config(file, *names):
    file.write_text("".join(f'[harness.{json.dumps(name)}]\ncmd = "true"\n' for name in names) + "[profile.work]\n")


def apply(paths):
    paths.make_private_folders()
    config, projects = load_config(paths.config, AGENTS).config, {"app": "/src/app/harness.toml"}
    last_good.write(paths, Applied(config=config, at=datetime.now(UTC), projects=projects))


def offered(line):
    *words, incomplete = line.split(" ")
    return [item.value for item in ShellComplete(harnessgen, {}, "harnessgen", "").get_completions(words, incomplete)]


def test_names_come_from_the_config_in_force_but_for_commands_that_read_the_file(paths, tmp_path):
    assert offered("start c") == ["claude-src", "codex"]
    apply(paths)
    write_config(paths.config, "crush")
    write_config(tmp_path / "draft.toml", "cursor")
    assert offered("start c") == offered("--json why c") == ["claude-src", "codex"]
    assert offered("hours c") == ["crush"]
    assert offered("hours --config ~/draft.toml c") == ["cursor"]
    assert offered("hours --config ~no-such-user/draft.toml c") == []


def test_the_project_of_check_is_left_to_the_shell_as_a_path(paths):
    apply(paths)
    items = ShellComplete(harnessgen, {}, "harnessgen", "").get_completions(["check"], "sr")
    assert [item.type for item in items] == ["file"]


def test_profiles_and_projects_have_names_of_their_own(paths):
    apply(paths)
    assert offered("use-profile ") == ["work"]
    assert offered("down ") == ["app"]


def test_a_name_that_is_already_given_is_not_offered_again(paths):
    assert offered("restart codex c") == ["claude-src"]


@pytest.mark.parametrize("damage", [Path.unlink, lambda file: file.write_text("[")], ids=["missing", "broken"])
def test_without_a_config_nothing_is_offered_or_said(paths, damage, capsys):
    damage(paths.config)
    assert offered("start ") == []
    assert capsys.readouterr() == ("", "")


def test_the_state_of_a_newer_version_offers_nothing(paths):
    apply(paths)
    last_good.path_of(paths).write_text('{"version": 999}')
    catalog.LAST_GOOD_COPY.path(paths).unlink()
    assert offered("start ") == []


@pytest.mark.slow
@pytest.mark.parametrize("click", ["Debian's", "PyPI's"])
@pytest.mark.parametrize("shell", SHELLS)
def test_tab_completes_in_a_real_shell(shell, click, usr, paths, tmp_path):
    need_tools("bash-completion", "zsh", "fish", "tmux")
    apply(paths)
    programs = usr / "bin" if click == "Debian's" else Path(sys.executable).parent
    environment = {"PATH": f"{programs}:/usr/bin:/bin", "USR": usr, "XDG_DATA_DIRS": usr / "share", "LC_ALL": "C.UTF-8"}
    # fish would start a process that reads every man page.
    (tmp_path / ".local/share/fish/generated_completions").mkdir(parents=True)

    def tmux(*arguments):
        return output("tmux", "-S", "tmux", "-f", "/dev/null", *arguments, cwd=tmp_path, env=os.environ | environment)

    def wait_for(condition):
        deadline = time.monotonic() + 60
        while not condition():
            assert time.monotonic() < deadline, tmux("capture-pane", "-p")
            time.sleep(0.05)

    def enter(*keys):
        done = tmp_path / "done"
        tmux("send-keys", *keys, " >words; touch done", "Enter")
        wait_for(done.exists)
        done.unlink()
        return (tmp_path / "words").read_text().splitlines()

    start, set_up = SHELLS[shell]
    tmux("new-session", "-d", "-x", "200", *start.split())
    try:
        enter(set_up)
        for typed, words in TYPED.items():
            assert enter(f"harnessgen {typed}", "Tab", "C-a", r"printf '%s\n' ", "C-e") == ["harnessgen", *words]
    finally:
        tmux("kill-server")
    assert not (tmp_path / "oops").exists()
