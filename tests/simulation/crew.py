"""Seeded nights and mornings of two agents that share a queue, with the real git and a cut at any of its commands.

What is expected comes from the files that the agents wrote and from what the owner did.
"""

import random
import re
from collections import Counter
from contextlib import contextmanager, suppress
from datetime import timedelta
from types import SimpleNamespace

import expectations
from checkouts import ENVIRONMENT, commit, git, spawner_in
from overtaking import Overtaking
from task_world import TaskWorld

from harnessgen.controller.base.errors import Refusal
from harnessgen.controller.base.values import replace
from harnessgen.controller.commands import verdicts
from harnessgen.controller.git import stale_locks
from harnessgen.controller.git.program import Answer, Git
from harnessgen.controller.model.config import Harness, Profile
from harnessgen.controller.model.inputs import CancelTasks, PutOnHold, Send, Start
from harnessgen.controller.model.phases import Phase
from harnessgen.controller.model.tasks import Stage, Task, shared_queue
from harnessgen.controller.rules.work import launches
from harnessgen.controller.store import task_files, worktrees
from harnessgen.controller.unit import workplace, worktree
from harnessgen.controller.unit.landing import NotWanted
from harnessgen.controller.views import tasks

ONLY_WHAT_PASSED = "the landing branch holds exactly the work that passed, once"
NOTHING_LOST = "no file that an agent wrote is lost"
ONE_AT_A_TIME = "no two agents are on one task, and none begins before those that it comes after"
EARNED = "every task ends as its work deserves"
KEYS = {"terminal": {}, "one-shot": {"prompt": "own", "restart": "no"}}
NAMES, QUEUE, LANDING = ("a", "b"), shared_queue("crew"), "harness/crew"
# What an agent does with a task, how often, and the state that it has earned.
DEEDS = {"writes": 4, "commits": 2, "wanders": 2, "edits one line": 3, "breaks": 2, "refuses": 1}
EARNS = {"breaks": Stage.FAILED, "refuses": Stage.UNCHANGED}


class PowerCut(BaseException):
    pass


class GitWorld(TaskWorld):
    """Its unit does with the checkout what the real one does."""

    profiles = {"crew": Profile("crew", harnesses=NAMES)}  # noqa: RUF012

    def workplace(self, case):
        tree = worktrees.of(self.paths, case.harness)
        if not tree.folder.exists():
            with self.crew.in_safety():
                worktree.make_ready(tree, spawner_in(self.paths))
        spawner = replace(spawner_in(self.paths, tree.workdir), name=case.name)
        return workplace.Workplace(harness=case.harness, spawner=spawner)

    def arrange(self, case):
        self.workplace(case).arrange(launches.task_of(case))

    def put_away(self, context, case):
        self.workplace(case).put_away(context, case)

    def finish_task(self, name, case, task):
        with suppress(NotWanted):
            return self.workplace(case).finish(task, lambda: True)


class Crew:
    def __init__(self, folder, monkeypatch, seed, kind):
        self.random, self.seen, self.kind = random.Random(seed), Counter(), kind
        self.repo = commit(folder / "repo", {"line": "0\n"})
        (folder := folder / "ours").mkdir()
        keys = {"workdir": self.repo, "worktree": True, "check": "test ! -e broken", **KEYS[kind]}
        harnesses = {name: Harness(name=name, adapter="claude-code", enabled=True, **keys) for name in NAMES}
        self.deeds, self.after, self.written, self.on = {}, {}, set(), {}  # `on`: by conversation, its task
        self.cancelled, self.rejected, self.accepted, self.sent_back = set(), set(), set(), Counter()
        self.cut_chance, self._killed_at = 0, None
        self._cut_git(monkeypatch)
        self.world = GitWorld(folder, monkeypatch, harnesses, self)
        self.world.crew = self
        self.overtaking = Overtaking(self.world, self.random, [self.work, lambda name: self.send()], chance=0.05)

    def _cut_git(self, monkeypatch):
        real = Git.answer

        def answer(git, *arguments, **keys):
            dice = self.random.random() / self.cut_chance if self.cut_chance else 1
            if dice < 0.25 and self._killed_at != self.world.now:  # three in a row would fail the task
                self._killed_at = self.world.now
                self.seen["killed git"] += 1
                return real(replace(git, start=lambda *_: Answer(-9, b"", "")), *arguments, **keys)
            if dice < 0.5:
                real(git, *arguments, **keys)
            elif dice < 1 and arguments[0] in ("checkout", "update-index"):
                (self.repo / ".git/worktrees" / git.folder.name / "index.lock").touch()
            if dice < 1:
                raise PowerCut
            return real(git, *arguments, **keys)

        monkeypatch.setattr(Git, "answer", answer)
        monkeypatch.setattr(Git, "sync", lambda git: None)
        monkeypatch.setattr(stale_locks, "STALE_AFTER", 0)
        monkeypatch.setattr(workplace, "mask_for", lambda harness: str)  # it looks for secrets all over the machine
        for name, value in ENVIRONMENT.items():
            monkeypatch.setenv(name, value)

    @contextmanager
    def in_safety(self):
        """For git commands whose cuts have tests of their own."""
        chance, self.cut_chance = self.cut_chance, 0
        try:
            yield
        finally:
            self.cut_chance = chance

    # The agents

    def hears(self, name, text):
        session = self.world.units[name].session
        if found := re.search(r"Job (\d+)\.", text):
            id = self.on[session] = int(found[1])
            is_shared = any(self._task_of(other) == id for other in NAMES if other != name)
            missing = [each for each in self.after[id] if not self._file(name, f"job-{each}").exists()]
            expectations.keep({ONE_AT_A_TIME: not is_shared and not missing}, f"task {id}")
            self.seen["handed on"] += "Another agent began" in text
        elif "conflict markers" in text:
            self.sent_back[self.on[session]] += 1
            self.seen["conflict"] += 1

    def _task_of(self, name):
        unit = self.world.units[name]
        return self.on.get(unit.session) if unit.phase is Phase.RUNNING and unit.working else None

    def _file(self, name, path):
        return worktrees.of(self.world.paths, self.world.harness(name)).folder / path

    def work(self, name):
        world, unit = self.world, self.world.units[name]
        if unit.phase is not Phase.RUNNING or not unit.working or unit.in_a_hook:
            return
        if id := self._task_of(name):
            self._do(name, id)
        if self.random.random() < 0.4:
            world.call_a_tool(name)
            return
        world.finish(name)
        if self.kind == "one-shot":
            with world.undisturbed():
                world.run_request(name)
            world.exit(name, 0)

    def _do(self, name, id):
        deed, own, folder = self.deeds[id], self._file(name, f"job-{id}"), self._file(name, "")
        if deed == "edits one line":  # which also resolves any conflict
            self._file(name, "line").write_text(f"{id}\n")
        if deed == "refuses" or own.exists():
            return
        if deed == "wanders":
            git(folder, "switch", "-qC", f"own-{id}")
        own.write_text(f"the work of job {id}\n")
        self.written.add(id)
        if deed == "breaks":
            self._file(name, "broken").write_text(f"{id}")
        if deed in ("commits", "wanders"):
            git(folder, "add", "-A")
            git(folder, "commit", "-qm", f"Job {id}, by itself")

    # Their owner

    def send(self):
        world, id = self.world, len(self.deeds) + 1
        if id > self.most_tasks:
            return
        (self.deeds[id],) = self.random.choices(list(DEEDS), list(DEEDS.values()))
        self.after[id] = (id - 1,) if id > 1 and self.random.random() < 0.25 else ()
        draft = Task(id=0, assignee="", profile="crew", text=f"Job {id}.", queued_at=world.now, after=self.after[id])
        task_files.add(world.paths, QUEUE, [draft], lambda: world.state)
        world.step("a", Send("crew"))

    def task(self, id):
        return tasks.find_any(self.world.paths, SimpleNamespace(state=self.world.state, applied=self.world.applied), id)

    def cancel(self, name):
        if task := self.world.state.tasks_of(name).in_hand:
            self.cancelled.add(task.id)
            self.world.step(name, CancelTasks((task.id,)))
            self.world.settle()

    def hold(self, name):
        self.world.step(name, PutOnHold(self.world.now + timedelta(hours=3)))
        self.world.settle()
        self.world.now += timedelta(minutes=16)
        self.world.settle()

    def start(self, name):
        with suppress(Refusal):
            self.world.step(name, Start())

    def commit(self, _):
        commit(self.repo, {f"owners-{self.seen['owner']}": ""})
        self.seen["owner"] += 1

    def rule(self, _):
        """On a task that is done, while the others go on."""
        done = [
            id for id in self.deeds if self.task(id).stage is Stage.DONE and id not in self.rejected | self.accepted
        ]
        if not done:
            return
        id, (verdict, ids) = (
            self.random.choice(done),
            self.random.choice([("accept", self.accepted), ("reject", self.rejected)]),
        )
        if verdict == "reject" and any(id in after for after in self.after.values()):
            return
        with self.in_safety(), suppress(Refusal):
            getattr(verdicts, verdict)(self.world.paths, self.world.facts(), [id])
            ids.add(id)
            self.seen[verdict] += 1

    # What happens

    def kill(self, name):
        if self.world.units[name].phase is Phase.RUNNING and self.kind == "terminal":
            self.world.exit(name, 137)

    def request(self, name):
        if self.kind == "terminal":
            self.world.run_request(name)
            self.world.look_in_the_inbox(name)

    def power_cut(self, _):
        for task in (self.world.state.tasks_of(name).in_hand for name in NAMES):
            self.seen[f"cut while {task.stage if task else 'idle'}"] += 1
        for unit in self.world.units.values():
            unit.in_a_hook = unit.late_stop = False
        self.world.reboot(clean=False)
        self.world.now += timedelta(seconds=30)

    def run(self, most_tasks):
        world, self.most_tasks, self.cut_chance = self.world, most_tasks, 0.012
        happenings = {
            lambda _: world.tick(): 40, world.advance: 40, self.request: 30, self.work: 20, lambda _: self.send(): 3,
            self.power_cut: 0.7, self.kill: 0.5, self.hold: 0.7, self.start: 4, self.cancel: 0.3, self.commit: 1,
            self.rule: 1.5,
        }  # fmt: skip
        while len(self.deeds) < most_tasks or self._has_work() and self.seen["step"] < 200 * most_tasks:
            self.seen["step"] += 1
            (happening,) = self.random.choices(list(happenings), list(happenings.values()))
            world.now += timedelta(seconds=self.random.random())
            try:
                happening(self.random.choice(NAMES))
            except PowerCut:
                self.seen["cut in git"] += 1
                self.power_cut(None)
        self._drain()
        self._judge()
        return self.seen

    def _has_work(self):
        return any(not task.is_over and task.stage is not Stage.STRANDED for task in self.world.state.tasks)

    def _drain(self):
        world, self.cut_chance, self.overtaking.chance = self.world, 0, 0
        for _ in range(30 * self.most_tasks):
            world.now += timedelta(seconds=5)
            for name in NAMES:
                world.settle()
                if self._has_work():
                    self.start(name)
                attention, unit = world.record_of(name).attention, world.units[name]
                if attention and attention.kind == "turn-cut" and unit.phase is Phase.RUNNING and not unit.working:
                    world.prompt(name, "go on")
                self.request(name)
                self.work(name)
            if not (self._has_work() or any(world.record_of(name).work.left for name in NAMES)):
                return

    def _judge(self):
        added = Counter(git(self.repo, "log", "--format=", "--name-only", "--diff-filter=A", LANDING).split())
        landed = set(git(self.repo, "ls-tree", "--name-only", LANDING).split())
        anywhere = set(git(self.repo, "log", "--format=", "--name-only", "--branches", "-m").split())
        expectations.keep(
            {ONLY_WHAT_PASSED: "broken" not in added and "<<<" not in git(self.repo, "show", f"{LANDING}:line")},
            LANDING,
        )
        for id in self.deeds:
            task, file = self.task(id), f"job-{id}"
            self.seen[task.state] += 1
            # A power cut may hide from the rules that it has landed, and its owner then cancels it.
            may_have_landed = id in self.cancelled and task.stage is Stage.CANCELLED and self.deeds[id] != "breaks"
            is_due = task.stage is Stage.DONE and id not in self.rejected
            copies = 1 + (id in self.accepted)  # the owner's is merged back
            promises = {
                ONLY_WHAT_PASSED: ((file in landed) == is_due or may_have_landed) and added[file] <= copies,
                NOTHING_LOST: id not in self.written or file in anywhere,
                EARNED: task.stage in self._may_end(id, task),
            }
            expectations.keep(promises, f"{self.deeds[id]}: {task}")

    def _may_end(self, id, task):
        if any(self.task(each).stage is not Stage.DONE for each in self.after[id]):
            return {Stage.STRANDED}
        ends = {EARNS.get(self.deeds[id], Stage.DONE)} | ({Stage.CANCELLED} if id in self.cancelled else set())
        is_out_of_tries = "resumed 3 times" in task.detail or ("still conflicts" in task.detail and self.sent_back[id])
        return ends | ({Stage.FAILED} if is_out_of_tries else set())
