"""A repository and a history of tasks as a night leaves them, made with the real git and no agent."""

import os
import subprocess
from datetime import UTC, datetime, timedelta
from itertools import count
from pathlib import Path

from harnessgen.controller.base.values import replace
from harnessgen.controller.facts.gathering import Gatherer
from harnessgen.controller.git import branches, history
from harnessgen.controller.git.program import Answer, Git, start_here
from harnessgen.controller.model.tasks import Flag, Span, Stage, Task
from harnessgen.controller.store import catalog, documents, task_files
from harnessgen.controller.views import reviewing

EVENING = datetime(2026, 1, 5, 20, tzinfo=UTC)
LINES = "".join(f"line {number}\n" for number in range(1, 21))


def changed(**lines):
    """LINES, with `n3="x"` for another third line."""
    return "".join(f"{lines.get(f'n{number}', f'line {number}')}\n" for number in range(1, 21))


def unsynced(command, variables, input):
    """Syncing a whole file system takes seconds on a busy machine."""
    return Answer(0, b"", "") if command[0] == "/bin/sync" else start_here(command, variables, input)


class Night:
    """The user has main out in `top`. The agent `night` has its checkout in `agent`, on harness/night."""

    def __init__(self, paths, top, files=None):
        self.paths, self.top, self.landing = paths, top, "harness/night"
        self.agent = catalog.WORKTREE.parent(paths) / f"night-{top.name}"
        self._seconds = count()
        top.mkdir()
        self.git("init", "-q", "-b", "main")
        self.git("config", "user.name", "Owner")
        self.git("config", "user.email", "owner@example.org")
        self.commit("Begin", files or {"shared": LINES, "other": LINES, ".gitignore": "*.local\n"})
        self.git("worktree", "add", "-q", "-b", self.landing, self.agent)

    def now(self):
        return EVENING + timedelta(seconds=next(self._seconds))

    def git(self, *arguments, at=None, check=True):
        now = self.now().isoformat()
        environment = os.environ | {"GIT_AUTHOR_DATE": now, "GIT_COMMITTER_DATE": now, "GIT_EDITOR": "true"}
        done = subprocess.run(["git", "-C", at or self.top, *arguments], env=environment, capture_output=True)
        assert done.returncode == 0 or not check, done.stderr + done.stdout
        return os.fsdecode(done.stdout).removesuffix("\n")

    def write(self, files, at=None):
        """None deletes a file."""
        for name, text in files.items():
            path = (at or self.top) / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.unlink() if text is None else path.write_bytes(os.fsencode(text))

    def commit(self, subject, files, at=None):
        self.write(files, at)
        self.git("add", "-A", at=at)
        if forced := [name for name, text in files.items() if text is not None and name.endswith(".local")]:
            self.git("add", "-f", *forced, at=at)
        self.git("commit", "-q", "--allow-empty", "-m", subject, at=at)

    def task(self, *commits, stage=Stage.DONE, **fields):
        """One that made a commit of each mapping of files, and has landed if it is done."""
        task = self.plain_task(stage=stage, **fields)
        branch = f"harness-task/{task.key}"
        self.git("switch", "-q", "-c", branch, self.landing, at=self.agent)
        self.git("update-ref", branches.base_of(branch), self.landing)
        for number, files in enumerate(commits, 1):
            self.commit(f"Step {number} of task {task.id}", files, self.agent)
        made = history.log(Git(self.top), f"{self.landing}..{branch}") if stage is Stage.DONE else []
        self.git("switch", "-q", self.landing, at=self.agent)
        if made:
            self.git("update-ref", branches.passed_of(branch), branch)
            self.git("merge", "-q", "--ff-only", branch, at=self.agent)
        where = {"repository": str(self.top), "landing": self.landing, "branch": branch, "workdir": str(self.agent)}
        return self.save(replace(task, commits=tuple(each.as_commit(each.subject) for each in made), **where))

    def plain_task(self, **fields):
        """One with no worktree, which is not saved."""
        id, at = max(task_files.owners(catalog.ENDED_TASK, self.paths), default=0) + 1, self.now()
        usual = {"assignee": "night", "text": f"Do thing {id}\n\nWith care.", "stage": Stage.DONE}
        usual |= {"flags": (Flag.UNCHECKED,), "spans": (Span(since=at, until=at + timedelta(minutes=3)),)}
        return Task(id=id, queued_at=at, ended_at=at, **usual | fields)

    def save(self, task):
        catalog.ENDED_TASK.parent(self.paths).mkdir(parents=True, exist_ok=True)
        documents.write(catalog.ENDED_TASK, self.paths, task, f"{task.id}_{task_files.owner_key(task.holder)}")
        return task

    def catch_up(self):
        """As before a task begins."""
        self.git("merge", "-q", "--no-edit", "main", at=self.agent)

    @property
    def facts(self):
        return Gatherer(self.paths).read_files().facts

    def awaiting(self, name=None):
        return [each.task.id for each in reviewing.awaiting(self.paths, self.facts, name)]

    def reviewed(self, id):
        return reviewing.of(self.paths, self.facts, [reviewing.find(self.paths, self.facts, id)])[0]

    def notes(self):
        return reviewing.notes(self.paths, self.facts)

    def files(self, revision="main"):
        return set(self.git("ls-tree", "-r", "--name-only", "-z", revision).split("\0")) - {
            "",
            "shared",
            "other",
            ".gitignore",
        }

    def everything(self):
        """All that a refusal must leave as it was."""
        folders = (self.top, self.agent, catalog.ENDED_TASK.parent(self.paths))
        found = (path for folder in folders for path in Path(folder).rglob("*") if ".git" not in path.parts)
        files = {str(path): path.read_bytes() for path in found if path.is_file()}
        return self.git("for-each-ref"), self.git("ls-files", "--stage"), files
