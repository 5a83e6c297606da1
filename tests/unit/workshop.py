"""An owner's repository and its agents' checkouts, with the real git. The test plays the agents and the rules."""

from datetime import UTC, datetime

from checkouts import ENVIRONMENT, commit, git, spawner_in

from harnessgen.controller.agents import confinement, programs
from harnessgen.controller.base.values import replace
from harnessgen.controller.model.config import Harness
from harnessgen.controller.model.state import State
from harnessgen.controller.model.tasks import Stage, Task
from harnessgen.controller.store import task_files, worktrees
from harnessgen.controller.unit import worktree
from harnessgen.controller.unit.workplace import Workplace

FILES = {"a": "1\n2\n3\n4\n5\n", "test.sh": "test ! -e broken\n", ".gitignore": "*.log\nnode_modules/\n"}
FILES |= {"tests/test_a.py": "def test_one(): pass\ndef test_two(): pass\n"}
AS_AN_AGENT = 'git() { command git -c user.name=agent -c user.email=agent@example.org "$@"; }; '


class Workshop:
    def __init__(self, paths, folder, *, confine=False):
        self.paths, self.repo, self.confine = paths, commit(folder, FILES), confine
        (outside := folder.with_name("outside")).mkdir(exist_ok=True)
        self.outside = outside  # which every agent may write
        self.own = git(self.repo, "branch", "--show-current").strip()

    def agent(self, name="a", **keys):
        keys = {"worktree": True, "confine": self.confine, "confine_write": (self.outside,)} | keys
        return Agent(self, Harness(name=name, adapter="codex", workdir=self.repo, **keys))

    def task(self, text="Do it", landing="harness/a", **keys):
        draft = Task(id=0, assignee="a", text=text, queued_at=datetime.now(UTC), **keys)
        (task,) = task_files.add(self.paths, "a", [draft], State)
        task = replace(task, text="", stage=Stage.SENDING)
        return replace(task, landing=landing, branch=f"harness-task/{task.key}") if landing else task

    def files(self, revision):
        """Those that the first commit did not have."""
        return set(git(self.repo, "ls-tree", "-r", "--name-only", revision).split()) - FILES.keys()

    def subjects(self, revision):
        return git(self.repo, "log", "--format=%s", "--reverse", f"{self.own}..{revision}").splitlines()

    def show(self, revision, path):
        return git(self.repo, "show", f"{revision}:{path}")


class Agent:
    def __init__(self, shop, harness):
        self.shop, self.harness, self.tree = shop, harness, worktrees.of(shop.paths, harness)
        self.folder = self.tree.workdir if self.tree else harness.workdir
        if self.tree:
            self.told = worktree.make_ready(self.tree, self.spawner)

    @property
    def spawner(self):
        paths, name, wanted = self.shop.paths, self.harness.name, programs.confinement_of(self.harness)
        view = wanted and confinement.view_of(paths, name, wanted, ENVIRONMENT)
        return replace(spawner_in(paths, self.folder), name=name, view=view)

    @property
    def place(self):
        return Workplace(harness=self.harness, spawner=self.spawner)

    def sh(self, script):
        done = self.spawner.run(["sh", "-ec", AS_AN_AGENT + script], 60)
        assert done.status == 0, done.errors
        return done.output.decode().strip()

    def finish(self, task):
        return self.place.finish(replace(task, stage=Stage.CHECKING), lambda: True)

    def do(self, task, script):
        self.place.arrange(task)
        self.sh(script)
        return self.finish(task)
