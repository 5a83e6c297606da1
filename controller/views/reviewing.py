"""Tasks with what a verdict rests on. Git is only read, by the same few processes however many tasks there are."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, Literal, NamedTuple

from ..base import machine
from ..base.errors import Refusal
from ..base.names import no_such_id
from ..base.paths import Paths
from ..base.text import gist, masked, one_line, plain
from ..base.values import frozen, replace
from ..facts.masking import MAX_DETAIL, Mask, mask_for
from ..git.standing import Standing, Work
from ..model.facts import Facts
from ..model.tasks import Commit, Stage, Task, shared_queue, title_of
from ..store import catalog, known_secrets, task_files, worktrees
from . import commits, diffs, review_notes
from .commits import Lines
from .tasks import find_any

Verdict = Literal["accepted", "rejected"]
_TOLD = ("text", "note", "check", "checked_with", "check_output", "gave_up", "summary", "detail")


@frozen(kw_only=True)
class Reviewed:
    """All of its text is masked."""

    task: Task
    mask: Mask
    verdict: Verdict | None = None
    is_awaiting: bool = False
    is_landed: bool = False
    commits: tuple[Commit, ...] = ()  # that exist now, oldest first
    runs: tuple[diffs.Run, ...] = ()
    files: tuple[diffs.Changed, ...] = ()
    problem: str = ""  # why git cannot say what its commits are
    notes: tuple[str, ...] = ()  # clauses, such as "its branch is gone"

    @property
    def title(self) -> str:
        return title_of(self.task.text) or "(its file is damaged)"

    @property
    def seconds(self) -> float:
        """For which its agent was on it."""
        ends = ((span.since, span.until or self.task.ended_at or machine.now()) for span in self.task.spans)
        return sum(max(0.0, (until - since).total_seconds()) for since, until in ends)

    @property
    def lines(self) -> Lines:
        return Lines(sum(each.added for each in self.files), sum(each.removed for each in self.files))


class Overview(NamedTuple):
    awaiting: list[Reviewed]
    notes: list[str]


def awaiting(paths: Paths, facts: Facts, name: str | None = None) -> list[Reviewed]:
    """The tasks that await a verdict, in the order in which they ended. `name` is a harness or a profile."""
    ended = history(paths, facts)
    found = _with_others(paths, facts, [task for task in ended if _may_await(task, facts, name)], ended)
    return [each for each in found if each.is_awaiting]


def ids_awaiting(paths: Paths, facts: Facts, harness: str) -> list[str]:
    """Not those of a profile that has its name."""
    return [str(each.task.id) for each in awaiting(paths, facts, harness) if each.task.assignee == harness]


def notes(paths: Paths, facts: Facts) -> list[str]:
    """Sentences on what else there is to know of the landing branches."""
    return overview(paths, facts).notes


def overview(paths: Paths, facts: Facts, name: str | None = None) -> Overview:
    """Both `awaiting` and `notes`, for one reading of each repository."""
    ended, landings = history(paths, facts), _landings(paths, facts, name)
    begun = unended(paths, facts)
    chosen = [task for task in ended if _may_await(task, facts, name)]
    for task in chosen:
        if task.branch:
            landings[task.repository].add(task.landing)
    # All that are not settled, so that no task's commits are taken for those of none.
    read = _standings([task for task in (*ended, *begun) if not task.settled], landings)
    told = []
    for repository, standing in read.items():
        if isinstance(standing, Standing):
            with suppress(Refusal):
                said = review_notes.of(standing, landings[repository], [*ended, *begun])
                told += [f"In {repository}, {each}" if len(read) > 1 else each for each in said]
    found = _reviewed(paths, facts, chosen, read)
    return Overview([each for each in found if each.is_awaiting], [one_line(masked(each)) for each in told])


def of(paths: Paths, facts: Facts, tasks: Iterable[Task]) -> list[Reviewed]:
    """Any tasks, in the order given."""
    tasks = list(tasks)
    return _with_others(paths, facts, tasks, history(paths, facts) if any(task.branch for task in tasks) else [])


def _with_others(paths: Paths, facts: Facts, tasks: Sequence[Task], ended: Iterable[Task]) -> list[Reviewed]:
    """A squash can be told only from all the tasks that it took."""
    together = {task.id: task for task in (*(task for task in ended if not task.settled), *tasks)}
    read = _standings(together.values(), {task.repository: set() for task in tasks if task.branch})
    return _reviewed(paths, facts, tasks, read)


def diff_of(reviewed: Reviewed) -> str:
    """Its patch: bounded, masked, and safe for a terminal. Empty if it has none."""
    return diffs.patch(reviewed.task.repository or reviewed.task.workdir, reviewed.runs, reviewed.mask)


def history(paths: Paths, facts: Facts) -> list[Task]:
    """Every task that has ended, whatever became of its harness, in the order in which they did."""
    config, state = facts.applied.config, facts.state
    names = [*config.harnesses, *facts.applied.retired, *map(shared_queue, config.profiles)]
    names_by_key = {task_files.owner_key(name): name for name in names}
    found = {}
    for id, owner in task_files.owners(catalog.ENDED_TASK, paths).items():
        name = names_by_key.get(owner)
        found[id] = (
            task_files.read_ended(paths, name, id) if name else task_files.read_any(catalog.ENDED_TASK, paths, id)
        )
    found |= {task.id: _find(paths, facts, task.id) for task in state.tasks if task.is_over or task.id in found}
    ended = (task for task in found.values() if task and task.is_over)
    return sorted(ended, key=lambda task: (task.ended_at or task.queued_at, task.id))


def unended(paths: Paths, facts: Facts) -> list[Task]:
    """The tasks that are open, with those that the state has yet to hear of. Some lack their text."""
    known = {task.id: task for task in facts.state.tasks if not task.is_over}
    others = (_find(paths, facts, id) for id in task_files.owners(catalog.OPEN_TASK, paths) if id not in known)
    return [*known.values(), *(task for task in others if task and not task.is_over)]


def find(paths: Paths, facts: Facts, typed: int | str) -> Task:
    """The task with that id, not masked. Raises Refusal."""
    id = str(typed)
    if id.isascii() and id.isdecimal() and len(id) <= 12 and (task := _find(paths, facts, int(id))):
        return task
    ended = history(paths, facts)
    likely = [task for task in ended if _may_await(task, facts, None)] or ended or unended(paths, facts)
    raise no_such_id("task", id, (task.id for task in likely), "`harnessgen review` lists those that await a verdict")


def _find(paths: Paths, facts: Facts, id: int) -> Task | None:
    task = find_any(paths, facts, id)
    if task and task.is_over and id not in task_files.owners(catalog.ENDED_TASK, paths):
        again = task_files.read_any(catalog.OPEN_TASK, paths, id)
        return again if again and again.retries > task.retries else task  # the state has yet to hear of a retry
    return task


def verdict_of(task: Task, work: Work) -> Verdict | None:
    if not task.is_over:
        return None
    if work.accepted_on or (task.settled and not task.rejected_at):
        return "accepted"
    return "rejected" if task.rejected_at else None


def awaits(paths: Paths, task: Task, work: Work) -> bool:
    if not task.is_over or verdict_of(task, work):
        return False
    if task.stage is Stage.CANCELLED:
        return bool(work.commits)
    return bool(task.branch or task.flags or task.checked_with) or not task_files.ended_under_0_2(paths, task.id)


def belongs_to(task: Task, facts: Facts, name: str | None) -> bool:
    profile = facts.applied.config.profiles.get(name or "")
    return name is None or name in (task.assignee, task.profile) or bool(profile and task.assignee in profile.harnesses)


def _standings(tasks: Collection[Task], landings: dict[str, set[str]]) -> dict[str, Standing | Refusal]:
    """Each of those repositories, or why it cannot be read."""
    found: dict[str, Standing | Refusal] = {}
    for repository, names in landings.items():
        own = [task for task in tasks if task.branch and task.repository == repository]
        try:
            found[repository] = Standing(commits.reader(repository), own, names)
        except Refusal as refusal:
            found[repository] = refusal
    return found


def _may_await(task: Task, facts: Facts, name: str | None) -> bool:
    return not (task.settled or task.rejected_at) and belongs_to(task, facts, name)


def _landings(paths: Paths, facts: Facts, name: str | None) -> defaultdict[str, set[str]]:
    """Those of the config, by repository."""
    found, config = defaultdict[str, set[str]](set), facts.applied.config
    profile = config.profiles.get(name or "")
    for harness in config.harnesses.values():
        is_meant = name in (None, harness.name) or (profile and harness.name in profile.harnesses)
        if is_meant and (tree := worktrees.of(paths, harness)):
            found[str(tree.repository)].add(tree.branch)
    return found


def _reviewed(paths: Paths, facts: Facts, tasks: Sequence[Task], read: dict[str, Standing | Refusal]) -> list[Reviewed]:
    masks, made_in, refusal, found = _masks(facts), cache(commits.made_in), cache(commits.refusal), []
    for task in tasks:
        mask, standing = masks(task.assignee, task.repository or task.workdir), read.get(task.repository)
        work = standing.works[task.id] if task.branch and isinstance(standing, Standing) else Work()
        texts: dict[str, Any] = {name: mask(text) for name in _TOLD if (text := getattr(task, name))}
        shown = replace(task, **texts)
        each = Reviewed(task=shown, mask=mask, verdict=verdict_of(task, work), is_awaiting=awaits(paths, task, work))
        if task.branch and isinstance(standing, Standing):
            each = _from_its_branch(each, standing, work)
        elif task.branch and isinstance(standing, Refusal):
            each = replace(each, problem=standing.problem, notes=(one_line(standing.problem),))
        elif task.workdir:
            made = commits.within(made_in(task.workdir), task.spans)
            listed = tuple(Commit(id=one.id, identity="", subject=gist(mask(one.subject), MAX_DETAIL)) for one in made)
            problem = "" if made else refusal(task.workdir) or ""
            each = replace(each, commits=listed, runs=tuple(diffs.Run(one.id) for one in made), problem=problem)
        found.append(each)
    return _with_files(found)


def _from_its_branch(reviewed: Reviewed, standing: Standing, work: Work) -> Reviewed:
    task, told = reviewed.task, []
    if reviewed.is_awaiting and not work.commits:
        told += ["its commits no longer exist"] if task.commits else []
    elif reviewed.is_awaiting:
        if task.branch not in standing.branches and not standing.kept_of(task):
            told.append("its branch is gone")
        if task.stage is Stage.DONE and not work.landings:
            told.append(f"it is no longer on {task.landing}")
        if standing.current in standing.yours and len(work.wanting) < len(work.commits):
            told.append(f"{standing.current} has a part of it")
    elif work.accepted_on and work.accepted_on != standing.current:
        told.append(f"it is on {work.accepted_on}")
    listed = (each.as_commit(gist(reviewed.mask(each.subject), MAX_DETAIL)) for each in standing.as_yours(work))
    runs, is_landed = diffs.runs_of(work.commits), bool(work.landings)
    return replace(reviewed, is_landed=is_landed, commits=tuple(listed), runs=runs, notes=tuple(map(one_line, told)))


def _with_files(found: Sequence[Reviewed]) -> list[Reviewed]:
    runs = defaultdict[str, list[diffs.Run]](list)
    for each in found:
        runs[each.task.repository or each.task.workdir] += each.runs
    counted: dict[diffs.Run, list[diffs.Changed]] = defaultdict(list)
    for folder, own in runs.items():
        with suppress(Refusal):
            counted |= diffs.counts(commits.reader(folder), own)
    return [replace(each, files=_named(diffs.total(each.runs, counted), each.mask)) for each in found]


def _named(files: Sequence[diffs.Changed], mask: Mask) -> tuple[diffs.Changed, ...]:
    paths = [one_line(each.path) for each in files]
    shown = mask("\n".join(paths)).split("\n")  # at once, as there may be thousands
    shown = shown if len(shown) == len(paths) else list(map(mask, paths))
    return tuple(each._replace(path=path) for each, path in zip(files, shown, strict=True))


def _masks(facts: Facts) -> Callable[[str, str], Mask]:
    @cache
    def mask_of(assignee: str, folder: str) -> Mask:
        if harness := facts.applied.find(assignee):
            return mask_for(harness)
        # No harness has it, so it may hold the secrets of any.
        harnesses = facts.applied.config.harnesses.values()
        secrets = known_secrets.around(Path(folder) if folder else None)
        secrets = secrets.union(*map(known_secrets.of_harness_if_readable, harnesses))
        return lambda text: masked(plain(text), secrets)

    return mask_of
