"""Where a harness works: in a checkout of its own, or in its owner's folder. The rest of the unit knows only this."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TypeVar

from ..agents import programs
from ..base import machine
from ..base.errors import Refusal
from ..base.paths import Paths
from ..base.values import frozen, replace
from ..config.env_file import read_env_files
from ..facts.masking import fit_to_tell, mask_for
from ..git.program import GitFailed
from ..model.config import Harness
from ..model.inputs import PutAway
from ..model.notices import Notice
from ..model.tasks import Task
from ..model.work import Findings, RequestResult
from ..rules.case import Case
from ..rules.work import launches
from ..store import task_files, worktrees
from ..store.announcing import announce
from . import checks, cloning, own_folder, setting_up, spawning
from .checkout import Checkout
from .cloned_checkout import checkout_at, is_there
from .context import Context
from .landing import Landing
from .own_git import git_for
from .spawning import Spawner

T = TypeVar("T")
GIT_TRIES = 3


def spawner_for(paths: Paths, harness: Harness, workdir: str) -> Spawner:
    values, confinement = read_env_files(harness.env_file).values, programs.confinement_of(harness)
    return spawning.prepare(paths, harness.name, "", workdir, values, confinement=confinement)[1]


@frozen(kw_only=True)
class Workplace:
    harness: Harness
    spawner: Spawner  # in the folder that the agent works in
    may_set_up: bool = True  # not before a delivery: only a start can report that `setup` fails

    @staticmethod
    def of(context: Context) -> "Workplace":
        """As the config has it, which a running agent's may no longer be."""
        harness = context.harness
        return Workplace(
            harness=harness, spawner=spawner_for(context.paths, harness, str(programs.workdir_of(harness)))
        )

    def arrange(self, task: Task | None) -> None:
        """Makes it ready for that task's turn, or for a turn that is no task. Raises Refusal."""
        if task and task.branch:
            _again(lambda: self._landing(task).begin())
            return
        if task and not self.harness.worktree and self._is_in(self._checkout()):
            raise Refusal("it is still in the worktree that it no longer has")
        self._rest_its_checkout()
        if task:
            own_folder.begin(self.spawner, task, self._check_of(task))
        else:
            own_folder.release(self.spawner, "")

    def rest_if_free(self) -> None:
        """For when no task has followed one of a shared queue. Raises Refusal."""
        if (checkout := self._checkout()) and not checkout.use.branch:
            self._rest_its_checkout()

    def _rest_its_checkout(self) -> None:
        checkout = self._checkout()
        if checkout and (checkout.use.landing or checkout.use.is_saved):
            _again(partial(_rest, checkout))
        elif checkout:
            _again(checkout.catch_up)

    def fetch(self) -> None:
        """Takes from a clone what was committed there outside any task. Raises Refusal."""
        if checkout := self._checkout():
            _again(checkout.hand_over)

    def put_away(self, context: Context, case: Case) -> None:
        """Takes it from the task that did not pass, if there is one, and tells the rules. Raises Refusal."""
        if left := case.record.work.left:
            self._rest_its_checkout()
            context.step(PutAway(left.key, own_folder.release(self.spawner, left.key)), or_keep=True)
            context.look_again()

    def set_up(self, case: Case) -> None:
        """Before a launch is recorded: runs `setup` if that is due, as it may take long. Raises Refusal."""
        if not self.harness.setup:
            return
        task = launches.next_up(case)[0]
        if task and task.branch and case.tasks.in_hand is None:
            _again(lambda: self._landing(task).look_ahead())
        else:
            self.arrange(task)
            if not (task and task.branch):
                self._set_up()

    def is_free(self) -> bool:
        """Whether its checkout holds no work, so that it may be lent."""
        checkout = self._checkout() if self.harness.worktree else None
        return checkout is None or checkout.is_free()

    @contextmanager
    def lent(self, landing: str) -> Iterator[Spawner]:
        """As a task that lands on that branch would find it. What is written in it meanwhile is put away."""
        if (checkout := self._checkout()) is None:
            yield self.spawner
            return
        try:
            if landing:
                task = Task(id=0, assignee=self.harness.name, queued_at=machine.now(), landing=landing)
                Landing(checkout=checkout, task=task, mask=str, set_up=self._set_up).look_ahead()
            else:
                with checkout.held():
                    checkout.save()
                    checkout.rest()
                    checkout.save()  # so that all changes from here on are ours
                self._set_up()
            yield self.spawner
        finally:
            _again(partial(_rest, checkout))

    def finish(self, task: Task, is_wanted: Callable[[], bool]) -> RequestResult:
        """Finds what the task has changed, checks it and lands it. Raises NotWanted."""
        check = self._check_of(task)
        run_check = partial(checks.run_check, self.spawner, check)
        if not task.branch:
            return own_folder.finish(self.spawner, task, check, run_check)
        try:
            return _again(lambda: self._landing(task).finish(check, run_check, is_wanted))
        except (Refusal, OSError) as error:
            found = Findings(problem=fit_to_tell(self.harness, str(error), 500), is_destroyed=self._is_destroyed())
            return RequestResult(status=0, findings=found)

    def _is_destroyed(self) -> bool:
        tree = worktrees.of(self.spawner.paths, self.harness)
        with suppress(Refusal, OSError):
            return bool(tree and tree.is_a_clone and not cloning.is_sound(tree, git_for(self.spawner, tree.folder)))
        return False

    def _check_of(self, task: Task) -> str:
        return task.check or self.harness.check or ""

    def _checkout(self) -> Checkout | None:
        """Whatever the key says now."""
        paths, name = self.spawner.paths, self.harness.name
        tree = worktrees.of(paths, replace(self.harness, worktree=True))
        if tree is None or not is_there(tree):
            return None

        def tell(message: str) -> None:
            announce(paths, Notice("worktree", name, message, "worktree"))

        return checkout_at(paths, tree, git_for(self.spawner, tree.folder), tell)

    def _is_in(self, checkout: Checkout | None) -> bool:
        return checkout is not None and Path(self.spawner.workdir).is_relative_to(checkout.tree.folder)

    def _landing(self, task: Task) -> Landing:
        if (checkout := self._checkout()) is None or not self._is_in(checkout):
            raise Refusal("its agent is not in its checkout", hint="the next start puts it there")
        whole = task_files.with_text(self.spawner.paths, task)
        return Landing(checkout=checkout, task=whole, mask=mask_for(self.harness), set_up=self._set_up)

    def _set_up(self) -> bool:
        tree = worktrees.of(self.spawner.paths, self.harness)
        if tree is None or not setting_up.is_due(tree, self.harness):
            return False
        if not self.may_set_up:
            raise Refusal("its setup has to run first")
        setting_up.run(tree, self.harness, self.spawner)
        return True


def _rest(checkout: Checkout) -> None:
    with checkout.held():
        checkout.save()
        checkout.rest()


def _again(act: Callable[[], T]) -> T:
    """Tries again where git was killed, or met a lock."""
    for _ in range(GIT_TRIES - 1):
        try:
            return act()
        except GitFailed:
            continue
    return act()
