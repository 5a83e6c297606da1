"""Where the work of tasks is now: on a landing branch, on a branch of the user's, or only on its own.

However many tasks there are, this starts the same few processes, and it changes nothing.
"""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from datetime import timedelta
from typing import NamedTuple

from ..base.errors import Refusal
from ..model.tasks import Task
from . import history, own_branches
from .branches import HEADS, LANDING, base_of, key_of, passed_of
from .graph import Graph
from .history import Logged
from .program import Git
from .squashes import Squashes

# Under it, KEY/SECONDS is where a task's branch was when it was deleted. So a reset can undo an accept.
ACCEPTED = "refs/harnessgen/accepted/"


class Work(NamedTuple):
    commits: tuple[Logged, ...] = ()  # as they are on a landing branch, or else on its own; oldest first
    wanting: tuple[Logged, ...] = ()  # those that the branch which the user has out lacks
    accepted_on: str | None = None  # a branch of the user's that has them all
    landings: tuple[str, ...] = ()  # the landing branches that have any
    tip: str | None = None  # of its branch, or where that was


class Standing:
    def __init__(self, git: Git, tasks: Sequence[Task], landings: Collection[str] = ()) -> None:
        """For tasks that have a branch, and more landing branches. Raises Refusal if there is no repository."""
        self.git, self.refs = git, dict[str, str]()
        self.current: str | None = None  # the branch that the user has out
        self._read_refs()
        self.branches = {ref.removeprefix(HEADS): id for ref, id in self.refs.items() if ref.startswith(HEADS)}
        self.landings = [name for name in self.branches if name.startswith(LANDING)]
        self.yours, self._your_changes = own_branches.find(git, self.branches, self.current)
        self.kept = {ref.removeprefix(ACCEPTED).partition("/")[0]: ref for ref in self.refs if ref.startswith(ACCEPTED)}
        self.graph = self._read_graph(tasks, landings)
        self.your_commits, self._landed = self.reach(*self.yours), self.reach(*self.landings)
        self.works = self._judge(tasks)

    def reach(self, *branches: str) -> int:
        return self.graph.reach(*map(self.branches.get, branches))

    def kept_of(self, task: Task) -> str | None:
        return self.kept.get(key_of(task.branch))

    def as_yours(self, work: Work) -> list[Logged]:
        """Its commits, with the ids that they have on the user's branch if they are there."""
        yours = self.reach(work.accepted_on) if work.accepted_on else 0
        return [copy or each for each, copy in self.graph.paired(work.commits, yours)]

    def _read_refs(self) -> None:
        if not (self.git.folder / ".git").exists():  # git would go on to a repository above it
            raise Refusal(f"there is no repository in {self.git.folder} any more", hint="put it back")
        listed = self.git.run("for-each-ref", "--format=%(objectname) %(refname) %(HEAD)", HEADS, "refs/harnessgen/")
        for line in filter(None, listed.split("\n")):
            id, ref, mark = line.split(" ", 2)
            self.refs[ref] = id
            if mark == "*":
                self.current = ref.removeprefix(HEADS)

    def _read_graph(self, tasks: Sequence[Task], landings: Collection[str]) -> Graph:
        """All that is newer than the last commit which every task started from."""
        named = {HEADS + name for name in (*landings, *(task.landing for task in tasks))}
        own = {ref for task in tasks for ref in (HEADS + task.branch, base_of(task.branch), passed_of(task.branch))}
        starts = {self.refs[ref] for ref in named | own if ref in self.refs}
        firsts = "".join(f"{task.commits[0].id}^\n" for task in tasks if task.commits)
        parents = self.git.run("cat-file", "--batch-check=%(objectname)", input=firsts).split("\n") if firsts else []
        starts |= {each for each in parents if " " not in each}
        limit = []
        if all(" " not in each for each in parents) and starts:
            limit = [f"^{id}" for id in (self.git.ask("merge-base", "--octopus", *starts) or "").split()]
        if not limit and tasks:
            limit = [f"--since={min(task.queued_at for task in tasks) - timedelta(days=1):%Y-%m-%d}"]
        others = (*map(self.kept_of, tasks), *(HEADS + name for name in (*self.landings, *self.yours)))
        tips = {self.refs[ref] for ref in (*own, *others) if ref and ref in self.refs}
        return Graph(history.log(self.git, *tips, *limit) if tips else [])

    def _judge(self, tasks: Sequence[Task]) -> dict[int, Work]:
        graph, recorded = self.graph, {each.identity for task in tasks for each in task.commits}
        tips = {task.id: self._tip_of(task) for task in tasks}
        commits = {task.id: self._commits_of(task, tips[task.id], recorded) for task in tasks}
        here = self.reach(self.current or "")
        wanted = [each for own in commits.values() for each in graph.without_a_copy(own, here)]
        rows = [*map(self.reach, self.landings), *(graph.reach(own[-1].id) for own in commits.values() if own)]
        of_tasks = sum({graph.bit(each) for own in commits.values() for each in own})
        squashes = Squashes(self.git, graph, rows, wanted, among=self.your_commits, of_tasks=of_tasks)
        reaches = {name: self.reach(name) for name in (*self.yours, self.current or "")}
        squashed = {reach: squashes.held_by(reach) for reach in set(reaches.values())}

        def lacked_by(name: str, own: Iterable[Logged]) -> tuple[Logged, ...]:
            reach = reaches[name]
            rest = graph.without_a_copy(own, reach)
            # An empty commit leaves no trace in a squash.
            is_squashed = any(each.id in squashed[reach] for each in rest)
            return tuple(each for each in rest if each.id not in squashed[reach] and (each.files or not is_squashed))

        works = {}
        for id, own in commits.items():
            accepted_on = next((name for name in self.yours if own and not lacked_by(name, own)), None)
            landings = tuple(name for name in self.landings if graph.copies_of(own) & self.reach(name))
            works[id] = Work(tuple(own), lacked_by(self.current or "", own), accepted_on, landings, tips[id])
        return works

    def _tip_of(self, task: Task) -> str | None:
        refs = (HEADS + task.branch, self.kept_of(task), passed_of(task.branch))
        return next((self.refs[ref] for ref in refs if ref and ref in self.refs), None)

    def _commits_of(self, task: Task, tip: str | None, recorded: Collection[str]) -> list[Logged]:
        graph, base = self.graph, self.refs.get(base_of(task.branch))
        on_its_branch = graph.reach(tip) & ~(graph.reach(base) if base else self._landed | self.your_commits)
        if on_its_branch & self.your_commits:  # either its agent took them from the user, or the user from it
            until = int(task.ended_at.timestamp()) if task.ended_at else math.inf
            on_its_branch &= ~graph.reach(*(change.id for change in self._your_changes if change.at < until))
        passed = graph.commits.get(self.refs.get(passed_of(task.branch), ""))
        if base and passed and graph.bit(passed) & self._landed:  # a kill may have kept it from being recorded
            on_its_branch |= graph.reach(passed.id) & ~graph.reach(base)
        identities = [each.identity for each in task.commits]
        # Somebody may have brought other tasks' commits on to its branch.
        own = (graph.identities[each.id] for each in graph.listed(on_its_branch))
        identities += [identity for identity in own if identity not in recorded]
        places = (self.reach(task.landing), self._landed, graph.reach(tip), self.your_commits)
        taken: dict[str, list[Logged]] = defaultdict(list)
        found = []
        for identity in identities:
            copies, alike = graph.copies([identity]), taken[identity]
            listed = graph.listed(next((copies & place for place in places if copies & place), 0))
            # A second one with that identity is a commit of its own only if it comes after the first.
            fresh = (each for each in listed if each not in alike and all(graph.is_before(one, each) for one in alike))
            if commit := next(fresh, None):
                alike.append(commit)
                found.append(commit)
        return found
