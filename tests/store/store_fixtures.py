"""The pytest plugin that gives a test state and runtime folders of its own, and a journal to read."""

import os

import pytest
from bench import at
from night_s_work import Night

from harnessgen.controller.base import files, machine
from harnessgen.controller.base.paths import Paths
from harnessgen.controller.base.values import replace
from harnessgen.controller.model.config import Config, Harness, Unattended
from harnessgen.controller.model.facts import Applied
from harnessgen.controller.store import asks_file, last_good
from harnessgen.controller.store.state_file import StateFile
from harnessgen.controller.systemd import journal


@pytest.fixture
def journalled(monkeypatch):
    entries = []
    monkeypatch.setattr(journal, "to_journal", entries.append)
    return entries


@pytest.fixture
def paths(tmp_path, monkeypatch, journalled):
    """The operator's shell, with the harnesses `night`, which is unattended and has a secret, and `day`."""
    for variable in (*Paths.from_environment().pinned(), "XDG_RUNTIME_DIR"):
        monkeypatch.setenv(variable, str(tmp_path / variable.lower()))
    monkeypatch.delenv("HARNESSGEN_HARNESS", raising=False)
    monkeypatch.setattr(machine, "inside_a_harness", lambda: False)
    paths = Paths.from_environment()
    paths.make_private_folders()
    StateFile(paths).create()
    asks_file.make_folder(paths)
    monkeypatch.setattr(asks_file, "JOURNAL_SOCKET", str(tmp_path / "journal"))
    (tmp_path / "env").write_text("TOKEN=made-up-secret\nLIVE_PASSWORD=production\nOTHER_PASSWORD=staging\n")
    night = Harness(name="night", unattended=Unattended(mode=True), env_file=(tmp_path / "env",))
    last_good.write(paths, Applied(config=Config({"night": night, "day": Harness(name="day")})))
    return paths


@pytest.fixture
def set_clock(monkeypatch):
    """Stops the clock at Monday 10:00 UTC, and gives the function that moves it."""

    def set_to(text):
        monkeypatch.setattr(machine, "now", lambda: at(text))

    monkeypatch.setenv("TZ", "UTC")
    set_to("10:00")
    return set_to


@pytest.fixture
def no_syncs(monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)
    monkeypatch.setattr(files, "CLOCK_TICK", 0.005)


@pytest.fixture
def night(paths, tmp_path, monkeypatch, no_syncs):
    """A repository in which the agent `night`, which has a secret, has its own checkout."""
    monkeypatch.setenv("HOME", str(tmp_path))
    agent = Harness(name="night", adapter="claude-code", workdir=tmp_path / "app", worktree=True)
    last_good.write(paths, Applied(config=Config({"night": replace(agent, env_file=(tmp_path / "env",))})))
    return Night(paths, tmp_path / "app")
