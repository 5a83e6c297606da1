"""`add` leaves the config as it was, with one more table, or else changes nothing."""

import os
import tomllib

import pytest

from harnessgen.controller.agents.registry import AGENTS
from harnessgen.controller.base.errors import Refusal
from harnessgen.controller.commands.adding import add
from harnessgen.controller.config.load import load_config

OLD = '# mine\n[harness.old]\nharness = "generic"\nargs = ["-c", "true"]'


@pytest.mark.parametrize("adapter", AGENTS)
def test_what_it_chooses_loads_with_no_warning(paths, tmp_path, adapter):
    paths.config.write_text("")
    add(paths, "app", adapter, "Mon-Fri 22:00-07:00", tmp_path)
    loaded = load_config(paths.config, AGENTS)
    assert (loaded.errors, loaded.warnings) == ([], [])
    harness = loaded.config.harnesses["app"]
    assert (harness.enabled, harness.unattended.mode, harness.workdir) == (True, True, tmp_path)
    assert (harness.limits.mode == "pause") == AGENTS[adapter].reports_usage


@pytest.mark.parametrize("before", [OLD, OLD + "\n", OLD.replace("\n", "\r\n") + "\r\n", "\ufeff" + OLD + " # last"])
def test_the_rest_of_a_linked_file_is_untouched(paths, tmp_path, before):
    real = tmp_path / "dotfiles.toml"
    real.write_bytes(before.encode())
    paths.config.symlink_to(real)
    add(paths, "app", "codex", None, tmp_path)
    after = real.read_bytes().decode()
    assert paths.config.is_symlink() and after.startswith(before)
    assert after.count("\r\n") in (0, after.count("\n"))
    assert list(load_config(paths.config, AGENTS).config.harnesses) == ["old", "app"]


def test_a_name_and_a_folder_stay_text(paths, tmp_path):
    paths.config.write_text("")
    (folder := tmp_path / 'a "b" \\ é 🙂').mkdir()
    add(paths, "my.app", "codex", None, folder)
    assert tomllib.loads(paths.config.read_text())["harness"]["my.app"]["workdir"] == str(folder)


def test_what_the_user_chose_for_all_is_not_overridden(paths, tmp_path):
    paths.config.write_text('[limits]\nmode = "warn"\n[defaults.args]\ncodex = ["--search"]\n')
    _, harness = add(paths, "app", "codex", None, tmp_path)
    assert (harness.limits.mode, harness.args) == ("warn", ("--search",))


@pytest.mark.parametrize(
    ("before", "name", "hours", "folder", "cause"),
    [
        (OLD, "old", None, ".", "already"),
        (OLD + '\nhosts = ["another"]', "old", None, ".", "already"),
        (OLD + "\nenabled = 3", "app", None, ".", "has an error"),
        ('harness = { old = { harness = "codex" } }', "app", None, ".", "would have an error"),
        (OLD, "app", "at night", ".", "night"),
        (OLD, "app", None, "missing", "not a folder"),
    ],
)
def test_a_refusal_changes_nothing(paths, tmp_path, before, name, hours, folder, cause):
    paths.config.write_text(before)
    with pytest.raises(Refusal, match=cause):
        add(paths, name, "codex", hours, tmp_path / folder)
    assert paths.config.read_text() == before
    assert not list(tmp_path.glob(".add-*"))


def test_in_a_config_that_machines_share_it_is_for_this_one(paths, tmp_path):
    paths.config.write_text(OLD + '\nhosts = ["another"]')
    assert add(paths, "app", "codex", None, tmp_path)[1].hosts == (os.uname().nodename,)
