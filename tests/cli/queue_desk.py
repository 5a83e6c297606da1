"""An operator at the command line, with real files and real git, and a user manager in this process."""

import json
import subprocess
from contextlib import asynccontextmanager
from pathlib import Path

from click.testing import CliRunner
from fake_systemd import FakeManager

from harnessgen.cli.main import harnessgen
from harnessgen.controller.base import machine
from harnessgen.controller.base.values import replace
from harnessgen.controller.commands import operating
from harnessgen.controller.model.config import Config, Harness, Profile
from harnessgen.controller.model.facts import Applied
from harnessgen.controller.store import catalog, last_good, task_files
from harnessgen.controller.store.state_file import StateFile
from harnessgen.controller.systemd import health, systemctl
from harnessgen.controller.systemd.units import Listing
from harnessgen.controller.views import surveying


def repository(folder):
    folder.mkdir()
    git = ["git", "-C", folder, "-c", "user.name=a", "-c", "user.email=a@example.org"]
    subprocess.run([*git, "init", "-q"], check=True)
    subprocess.run([*git, "commit", "-q", "--allow-empty", "-m", "first"], check=True)
    return folder


def agent(name, workdir, **keys):
    """One that is stopped, so that its tasks wait."""
    return Harness(name=name, **{"adapter": "claude-code", "workdir": Path(workdir), "worktree": True, **keys})


class Desk:
    def __init__(self, paths, monkeypatch):
        self.paths, self.manager = paths, FakeManager(paths)

        @asynccontextmanager
        async def connect(_):
            yield self.manager

        async def nothing(_):
            pass

        monkeypatch.setattr(operating, "connect", connect)
        monkeypatch.setattr(operating, "catch_up", nothing)
        monkeypatch.setattr(systemctl, "listing", lambda: Listing(dict(self.manager.phases), frozenset()))
        for module in (operating, surveying):
            monkeypatch.setattr(module, "require_installed", lambda _: None)
        for module in (health, surveying):
            monkeypatch.setattr(module, "controller_health", lambda: health.Health(True, True))
        StateFile(paths).save(self.state)

    def configure(self, *harnesses, **profiles):
        named = {name: Profile(name=name, harnesses=tuple(members)) for name, members in profiles.items()}
        config = Config({harness.name: harness for harness in harnesses}, named)
        last_good.write(self.paths, Applied(config=config, at=machine.now()))

    def cli(self, *words, status=0, **options):
        done = CliRunner().invoke(harnessgen, list(map(str, words)), catch_exceptions=False, **options)
        assert done.exit_code == status, done.output
        return done

    def json(self, *words):
        return json.loads(self.cli("--json", *words).stdout)

    @property
    def state(self):
        return replace(StateFile(self.paths).read().state, rebuilding=False)

    def files(self):
        """The open tasks, as their files have them."""
        ids = task_files.owners(catalog.OPEN_TASK, self.paths)
        return [task_files.read_any(catalog.OPEN_TASK, self.paths, id) for id in ids]

    def change(self, id, **changes):
        """What the rules would have made of a task by now."""
        tasks = tuple(replace(task, **changes) if task.id == id else task for task in self.state.tasks)
        StateFile(self.paths).save(replace(self.state, tasks=tasks))
