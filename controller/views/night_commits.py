"""The commits that a harness made in a period and that still exist, each with the branch that has it."""

from collections.abc import Iterable, Sequence
from datetime import timedelta
from functools import cache
from pathlib import Path
from typing import NamedTuple

from ..base.errors import Refusal
from ..base.text import gist
from ..base.values import replace
from ..facts.masking import MAX_DETAIL, Mask
from ..model import tasks as task_model
from ..model.tasks import TASK_BRANCHES, Span
from . import commits, existing_commits
from .commits import Commit, Lines
from .effort import Period
from .existing_commits import Held
from .reviewing import Reviewed


class Made(NamedTuple):
    """It is masked. A task's commits that have not landed are only among those of the task."""

    held: list[Held]  # oldest first
    lines: Lines | None
    tasks: list[Reviewed]
    problem: str | None


class Reader:
    """Many harnesses may share a folder, which is read once."""

    def __init__(self, whole: Period, tasks: Iterable[Reviewed]) -> None:
        """`tasks` are those of every harness."""
        self._whole, self._with_a_branch = whole, [each for each in tasks if each.task.branch]
        self._made_in, self.branch_of = cache(commits.made_in), cache(commits.branch_of)

    def made(
        self, workdir: Path | None, landing: str, up: Iterable[Period], tasks: Sequence[Reviewed], mask: Mask
    ) -> Made:
        """A task may have run elsewhere, or while the harness had another name."""
        # A run may end in the second of its last commit.
        spans = [Span(since=start, until=end + timedelta(seconds=1)) for start, end in up]
        folders = dict.fromkeys([workdir, *(_folder_of(each) for each in tasks if each.commits)])
        held, lines, problems = dict[str, Held](), list[Lines | None](), [each.problem for each in tasks]
        now = {each.task.id: each for each in tasks}
        for folder in filter(None, folders):
            own = [each for each in tasks if _folder_of(each) == folder]
            try:
                between = self._between_tasks(folder, spans, landing) if folder == workdir else []
                of_tasks, listed = self._of_tasks(folder, own, mask)
            except Refusal as refusal:
                problems.append(mask(refusal.problem))
                continue
            new = {each.commit.id: each for each in (*between, *of_tasks) if each.commit.id not in held}
            lines.append(commits.lines_in(folder, [each.commit for each in new.values()]))
            held, now = held | new, now | listed
        shown = [
            Held(commit._replace(subject=mask(commit.subject)), identity, mask(branch))
            for commit, identity, branch in sorted(held.values(), key=lambda each: each.commit.at)
        ]
        total = Lines(*map(sum, zip(*filter(None, lines), strict=True))) if None not in lines else None
        return Made(shown, total, list(now.values()), next(filter(None, problems), None))

    def _between_tasks(self, folder: Path, up: Iterable[Span], landing: str) -> list[Held]:
        """Those of the reflog, less the work of tasks with a branch: it does not show what we commit or rebase."""
        here = (each.task for each in self._with_a_branch if each.task.workdir == str(folder))
        made = commits.within(self._made_in(folder), up)
        theirs = set(commits.within(made, (span for task in here for span in task.spans)))
        identities = {commit.identity for each in self._with_a_branch for commit in each.commits}
        found = self._find(folder, [each for each in made if each not in theirs], [landing]).values()
        return [each for each in found if each.identity not in identities and not each.branch.startswith(TASK_BRANCHES)]

    def _of_tasks(self, folder: Path, tasks: Sequence[Reviewed], mask: Mask) -> tuple[list[Held], dict[int, Reviewed]]:
        """Their commits of the period, and those with no branch with only the commits that are left of theirs."""
        plain = [each for each in tasks if not each.task.branch]
        made = {each.task.id: commits.within(self._made_in(folder), each.task.spans) for each in plain}
        landed = [
            Commit(commit.id, commit.subject, each.task.ended_at or self._whole.end)
            for each in tasks
            if each.task.branch and not is_set_aside(each)
            for commit in each.commits
        ]
        landings = dict.fromkeys(each.task.landing for each in tasks if each.is_landed and not each.verdict)
        found = self._find(folder, [*landed, *(commit for own in made.values() for commit in own)], landings)

        def left_of(own: Iterable[Commit]) -> tuple[task_model.Commit, ...]:
            left = {found[each.id].commit.id: found[each.id] for each in own if each.id in found}
            return tuple(
                task_model.Commit(id=id, identity=each.identity, subject=gist(mask(each.commit.subject), MAX_DETAIL))
                for id, each in left.items()
            )

        lately = [each for each in found.values() if each.commit.at >= self._whole.start]
        return lately, {each.task.id: replace(each, commits=left_of(made[each.task.id])) for each in plain}

    def _find(self, folder: Path, made: Sequence[Commit], landings: Iterable[str]) -> dict[str, Held]:
        return existing_commits.find(folder, made, filter(None, [*landings, self.branch_of(folder)])) if made else {}


def is_set_aside(reviewed: Reviewed) -> bool:
    """Whether it has commits that are only on its own branch."""
    return bool(reviewed.task.branch and reviewed.commits) and not reviewed.is_landed and reviewed.verdict != "accepted"


def _folder_of(reviewed: Reviewed) -> Path | None:
    folder = reviewed.task.repository or reviewed.task.workdir
    return Path(folder) if folder else None
