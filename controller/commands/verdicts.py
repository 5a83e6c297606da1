"""Accepting, rejecting and retrying tasks. Each returns sentences for the user, or raises Refusal with nothing changed.

All is worked out before anything moves, and git changes before our own files do. So after a kill, the same command
finishes the job.
"""

import signal
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from datetime import timedelta
from functools import partial
from pathlib import Path

from ..base import machine
from ..base.errors import Refusal
from ..base.files import locked
from ..base.paths import Paths
from ..base.values import replace
from ..git import accepting, branches, keeping, moving, rejecting
from ..git.program import Git, Start, start_here
from ..git.standing import Standing, Work
from ..model.facts import Facts
from ..model.inputs import Send
from ..model.tasks import Flag, Stage, Task
from ..store import catalog, task_files, worktrees
from ..views import reviewing
from ..views.tasks import prospect, spoken, takers_of
from . import task_text
from .operating import Operator

KEPT_FOR = timedelta(days=30)
MOST_TRIES = 5  # while agents land work
TIMEOUT = 60.0
MOST_NAMED = 20

Ids = Iterable[int | str]


class _Tasks:
    """The tasks on record, and each repository as it was when it was first asked for."""

    def __init__(self, paths: Paths, facts: Facts, start: Start) -> None:
        self.paths, self._start = paths, start
        self.ended = {task.id: task for task in reviewing.history(paths, facts)}
        self.all = {task.id: task for task in reviewing.unended(paths, facts)} | self.ended
        # Those that have just ended, whose leftovers are still to be committed.
        records = (facts.state.record(name) for name in facts.applied.config.harnesses)
        self.unsaved = {record.work.left.key for record in records if record.work.left}
        self.standings: dict[str, Standing] = {}

    def of(self, repository: str) -> list[Task]:
        return [task for task in self.all.values() if task.branch and task.repository == repository]

    def standing(self, repository: str) -> Standing:
        if repository not in self.standings:
            unsettled = [task for task in self.of(repository) if not task.settled]
            self.standings[repository] = Standing(Git(Path(repository), self._start), unsettled)
        return self.standings[repository]

    def work(self, task: Task) -> Work:
        return self.standing(task.repository).works[task.id] if task.branch and not task.settled else Work()

    def verdict(self, task: Task) -> reviewing.Verdict | None:
        return reviewing.verdict_of(task, self.work(task))

    def save(self, task: Task) -> None:
        try:
            if task.id not in task_files.owners(catalog.ENDED_TASK, self.paths):
                task_files.file_away(self.paths, task.holder, [task])
            task_files.change_ended(self.paths, task)
        except OSError as error:
            hint = "mend that, and run the command again"
            raise Refusal(f"cannot save the verdict on task {task.id}: {error.strerror}", hint=hint) from error
        self.ended[task.id] = self.all[task.id] = task


def accept(paths: Paths, facts: Facts, ids: Ids, *, start: Start = start_here) -> list[str]:
    with _alone(paths, "accept a task"):
        chosen = _ended(paths, facts, ids)
        return _accept(_Tasks(paths, facts, start), chosen)


def accept_all(paths: Paths, facts: Facts, *, start: Start = start_here) -> tuple[list[int], list[str]]:
    """Accepts the done ones that await a verdict. Returns their ids too."""
    with _alone(paths, "accept a task"):
        tasks, chosen, left = _Tasks(paths, facts, start), [], []
        for task in (task for task in tasks.ended.values() if not (task.settled or task.rejected_at)):
            try:
                work = tasks.work(task)
            except Refusal as refusal:  # which must not keep the work of every other repository waiting
                left.append(f"{task.id} ({refusal.problem})")
                continue
            if not reviewing.awaits(paths, task, work):
                continue
            if task.stage is Stage.DONE and (work.commits or not task.commits):
                chosen.append(task)
            else:
                left.append(f"{task.id} ({'its commits are gone' if task.stage is Stage.DONE else task.state})")
        told = _accept(tasks, chosen) or ["No task that is done awaits a verdict."]
        return [task.id for task in chosen], told + ([f"Left for you: {_listed(left)}."] if left else [])


def _accept(tasks: _Tasks, chosen: Sequence[Task]) -> list[str]:
    for task in chosen:
        _refuse_if_unacceptable(tasks, task, chosen)
    moves = {}
    for repository, own in _by_repository(task for task in chosen if _has_work_to_move(tasks, task)).items():
        standing = tasks.standing(repository)
        branch = accepting.target(standing)
        others = [task for task in tasks.of(repository) if not task.settled and task not in own]
        moves[repository] = own, branch, accepting.with_work(standing, branch, own, others)
    told, moved = [], [task for own, _, _ in moves.values() for task in own]
    already = {task.id for task in chosen if task not in moved and tasks.verdict(task) == "accepted"}
    with _uninterrupted():
        for repository, (own, branch, new) in moves.items():
            standing, why = tasks.standings.pop(repository), f"accept {_named(own)}"
            branches.move(standing.git, branch, standing.branches[branch], new, why, may_change=lambda _: True)
            count = sum(len(standing.works[task.id].wanting) for task in own)
            told.append(f"Accepted {_named(own)}: {branch} has {count:,} more commit{'s' * (count != 1)}.")
        for task in chosen:
            if task not in moved and task.id not in already:
                tasks.save(replace(task, settled=True, rejected_at=None))
            elif task.rejected_at or task.stage is not Stage.DONE:
                tasks.save(replace(task, rejected_at=None, is_let_pass=task.stage is not Stage.DONE))
        _tidy(tasks, {*moves, *tasks.standings})
    if unmoved := [task for task in chosen if task not in moved and task.id not in already]:
        told.append(f"Accepted {_named(unmoved)}, with no commit to move.")
    if already:
        told.append(f"Already accepted: {_named([task for task in chosen if task.id in already])}.")
    flagged = ((task, [flag for flag in task.flags if flag is not Flag.UNCHECKED]) for task in chosen)
    return told + [f"Note that task {task.id} is flagged {', '.join(flags)}." for task, flags in flagged if flags]


def _has_work_to_move(tasks: _Tasks, task: Task) -> bool:
    work = tasks.work(task)
    if not work.commits:
        return False
    standing = tasks.standing(task.repository)
    # With a branch out that is not theirs, it is for `accepting.target` to say so.
    return bool(work.wanting) if standing.current in standing.yours else not work.accepted_on


def _refuse_if_unacceptable(tasks: _Tasks, task: Task, chosen: Sequence[Task]) -> None:
    if task.settled and task.rejected_at:
        raise Refusal(f"task {task.id} was rejected, and its branch has been deleted since")
    if task.branch and task.key in tasks.unsaved:
        hint = f"try again in a moment, or once {task.assignee} has been started"
        raise Refusal(f"what task {task.id} left in its checkout is not committed yet", hint=hint)
    if task.commits and not task.settled and not tasks.work(task).commits:
        hint = f"dismiss it with `harnessgen reject {task.id}`"
        raise Refusal(f"the commits of task {task.id} no longer exist", hint=hint)
    if not _has_work_to_move(tasks, task):
        return
    for first in filter(None, map(tasks.all.get, task.after)):
        is_needed = first.stage is not Stage.DONE or tasks.work(first).commits or first.rejected_at
        if first not in chosen and is_needed and tasks.verdict(first) != "accepted":
            standing = "was rejected" if first.rejected_at else "is not accepted" if first.is_over else "has not ended"
            hint = f"run `harnessgen accept {first.id} {task.id}`" if first.is_over else "wait for it"
            raise Refusal(f"task {task.id} was sent --after task {first.id}, which {standing}", hint=hint)


def reject(paths: Paths, facts: Facts, ids: Ids, *, start: Start = start_here) -> list[str]:
    with _alone(paths, "reject a task"):
        chosen = _ended(paths, facts, ids)
        for _ in range(MOST_TRIES):
            with suppress(branches.Moved):
                return _reject(_Tasks(paths, facts, start), chosen)
        raise Refusal("the landing branch keeps moving", hint="run the command again")


def _reject(tasks: _Tasks, chosen: Sequence[Task]) -> list[str]:
    # With its repository gone there is nothing to take it off, and it could otherwise never be dismissed.
    lost = [task for task in chosen if task.branch and not Path(task.repository, ".git").exists()]
    for task in chosen:
        if task not in lost:
            _refuse_if_unrejectable(tasks, task, chosen)
    plans = []
    for repository, own in _by_repository(t for t in chosen if t not in lost and tasks.work(t).commits).items():
        standing = tasks.standing(repository)
        others = [task for task in tasks.of(repository) if not task.settled and task not in own]
        new, copies = rejecting.without(standing, own, others)
        out = {branch: folder for folder, branch in branches.checkouts(standing.git).items()}
        for landing in new.keys() & out.keys():
            if not worktrees.is_ours(tasks.paths, out[landing]):
                raise branches.out_in(landing, out[landing])
            moving.refuse_if_in_the_way(standing.git.within(out[landing]), standing.branches[landing], new[landing])
        refs = [keeping.on_its_branch(standing, task, may_move=task.branch not in out) for task in own]
        later = (task for task in others if task.stage is Stage.DONE and task.branch not in out)
        refs += [keeping.on_its_copies(standing, task, copies) for task in later]
        plans.append((standing, new, {ref: id for each in refs for ref, id in each.items()}, f"reject {_named(own)}"))
    told = [_rejected(task, Work() if task in lost else tasks.work(task), task in lost) for task in chosen]
    with _uninterrupted():
        for standing, new, kept, why in plans:
            if kept:
                branches.set_refs(standing.git, kept, why)
            for landing, id in new.items():
                old, may_change = standing.branches[landing], partial(worktrees.is_ours, tasks.paths)
                branches.move(standing.git, landing, old, id, why, may_change=may_change)
        for task in chosen:
            if not task.rejected_at:
                tasks.save(replace(task, rejected_at=machine.now()))
        read, tasks.standings = set(tasks.standings), {}
        _tidy(tasks, read)
    return told


def _refuse_if_unrejectable(tasks: _Tasks, task: Task, chosen: Sequence[Task]) -> None:
    work = tasks.work(task)
    if tasks.verdict(task) == "accepted":
        hint = f"undo it with `git revert`; `harnessgen review {task.id}` lists its commits"
        where = f": it is on {work.accepted_on}" if work.accepted_on else ""
        raise Refusal(f"task {task.id} is accepted already{where}", hint=hint)
    for later in tasks.all.values() if work.landings else ():
        if task.id in later.after and later not in chosen and not tasks.verdict(later) and tasks.work(later).landings:
            hint = f"to drop both, run `harnessgen reject {task.id} {later.id}`" if later.is_over else "wait for it"
            raise Refusal(f"task {later.id} was sent --after task {task.id}, and has landed", hint=hint)


def _rejected(task: Task, work: Work, is_lost: bool) -> str:
    if task.rejected_at and not work.landings:
        return f"Task {task.id} was rejected already."
    if is_lost:
        return f"Dismissed task {task.id}. There is no repository in {task.repository} to take it off."
    if not task.branch and task.workdir and task.stage is not Stage.UNCHANGED:
        return f"Dismissed task {task.id}. It had no worktree, so whatever it changed is still in {task.workdir}."
    if not work.commits:
        return f"Dismissed task {task.id}."
    off = f", and took it off {' and '.join(work.landings)}" if work.landings else ""
    return f"Rejected task {task.id}{off}. Its work stays on {task.branch} for {KEPT_FOR.days} days."


async def retry(operator: Operator, facts: Facts, id: int | str, note: str) -> list[str]:
    task = queue_again(operator.ticker.paths, facts, id, note)
    try:
        await operator.change([harness.name for harness in takers_of(facts, task.queue)], Send(task.profile))
        outcome = await operator.ticker.tick()
    except Refusal as refusal:
        return [f"Task {task.id} is queued again, but nothing begins until this is fixed: {refusal}."]
    return [f"Task {task.id} is queued again. It {prospect(outcome.plan, task)}."]


def queue_again(paths: Paths, facts: Facts, id: int | str, note: str, *, start: Start = start_here) -> Task:
    """The part of a retry that needs no systemd."""
    with _alone(paths, "retry a task"):
        (task,), tasks = _ended(paths, facts, [id]), _Tasks(paths, facts, start)
        if tasks.verdict(task) == "accepted":
            raise Refusal(f"task {task.id} is accepted already", hint="send a new task for what is still to do")
        if not takers_of(facts, task.queue):
            problem = f"task {task.id} was sent to {spoken(task.queue)}, which has left the config"
            raise Refusal(problem, hint="put it back, or send a new task")
        if not task.text:
            raise Refusal(f"the text of task {task.id} is lost, as its file was damaged", hint="send it anew")
        again = task.queued_again(task_text.check(note, "the note") if note.strip() else "")
        with _uninterrupted():
            if tasks.work(task).commits:
                standing = tasks.standing(task.repository)
                is_out = task.branch in branches.checkouts(standing.git).values()
                if not is_out and (refs := keeping.for_another_try(standing, task)):
                    branches.set_refs(standing.git, refs, f"retry task {task.id}")
            try:
                task_files.save_open(paths, again)
            except OSError as error:
                raise Refusal(f"cannot save task {task.id}: {error.strerror}") from error
        return again


def _tidy(tasks: _Tasks, repositories: Iterable[str]) -> None:
    """Deletes the branches of accepted tasks, and every ref of a task whose verdict is 30 days old."""
    for repository in repositories:
        with suppress(Refusal):  # the next verdict tries again
            standing, refs = tasks.standing(repository), keeping.Refs()
            out = set(branches.checkouts(standing.git).values())
            for task in tasks.of(repository):
                if task.is_over and task.branch not in out and task.key not in tasks.unsaved:
                    refs |= _tidied(tasks, standing, task)
            if refs:
                branches.set_refs(standing.git, refs, "tidy up after a verdict")


def _tidied(tasks: _Tasks, standing: Standing, task: Task) -> keeping.Refs:
    work, verdict, now = tasks.work(task), tasks.verdict(task), machine.now()
    if task.settled:
        # With no base, a branch of that name is one that the user has made since.
        is_left = branches.base_of(task.branch) in standing.refs
        return (
            keeping.deleted(standing, task)
            if is_left and (task.rejected_at or keeping.is_empty(standing, task))
            else {}
        )
    since = keeping.put_away_at(standing, task) if verdict == "accepted" else task.rejected_at
    if verdict and since and now - since >= KEPT_FOR and not _has_grown(task, work, verdict):
        tasks.save(replace(task, settled=True, rejected_at=None if work.accepted_on else task.rejected_at))
        return keeping.deleted(standing, task)
    if verdict == "accepted":
        return keeping.put_away(standing, task, now)
    if standing.kept_of(task):  # a reset has undone its accept
        return keeping.on_its_branch(standing, task)
    is_idle = task.stage is Stage.CANCELLED and not work.commits and keeping.is_empty(standing, task)
    return keeping.deleted(standing, task) if is_idle else {}


def _has_grown(task: Task, work: Work, verdict: reviewing.Verdict) -> bool:
    """Whether somebody has gone on with its branch since it was rejected."""
    last = max((int(each.date.partition(" ")[0] or 0) for each in work.commits), default=0)
    return verdict == "rejected" and task.rejected_at is not None and last > task.rejected_at.timestamp()


def _ended(paths: Paths, facts: Facts, ids: Ids) -> list[Task]:
    found = {task.id: task for task in (reviewing.find(paths, facts, id) for id in ids)}
    for task in found.values():
        if not task.is_over:
            hint = f"wait for it, or take it back with `harnessgen tasks --cancel {task.id}`"
            raise Refusal(f"task {task.id} has not ended: it is {task.state}", hint=hint)
    return sorted(found.values(), key=lambda task: task.id)


def _by_repository(tasks: Iterable[Task]) -> dict[str, list[Task]]:
    found: dict[str, list[Task]] = {}
    for task in tasks:
        found.setdefault(task.repository, []).append(task)
    return found


def _named(tasks: Sequence[Task]) -> str:
    return f"task{'s' * (len(tasks) > 1)} {_listed([str(id) for id in sorted(task.id for task in tasks)])}"


def _listed(words: Sequence[str]) -> str:
    more = f" and {len(words) - MOST_NAMED:,} more" if len(words) > MOST_NAMED else ""
    return ", ".join(words[:MOST_NAMED]) + more


@contextmanager
def _alone(paths: Paths, action: str) -> Iterator[None]:
    machine.require_operator(action)
    with ExitStack() as stack:
        if catalog.ENDED_TASK.parent(paths).is_dir():
            stack.enter_context(locked(catalog.ENDED_TASK.parent(paths).resolve(), TIMEOUT, folder=True))
        yield


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """What has begun to move goes on to its end, through Ctrl-C or a closed terminal. No other thread gets a signal."""
    is_main = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGHUP) if is_main else ()
    handlers = {number: signal.signal(number, signal.SIG_IGN) for number in numbers}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
