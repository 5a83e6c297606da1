"""A task in an agent's checkout: its branch is cut, and then rebased, checked and landed."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path, PurePosixPath

from ..base.errors import Refusal
from ..base.files import Busy, locked
from ..base.paths import checksum_of
from ..base.values import frozen, replace
from ..facts.masking import Mask
from ..git import branches, landing_branch, leftovers, replaying, task_branch
from ..git.history import Logged
from ..model.tasks import MOST_FAILED_CHECKS, Commit, Flag, Task, title_of
from ..model.work import Findings, RequestResult
from ..store import catalog, documents, worktrees
from . import flags
from .checkout import Checkout, Use
from .cloned_checkout import checkout_at, is_there

SETUP_FAILED = 1


class NotWanted(Exception):
    """The task was cancelled, or the brake is on."""


@frozen(kw_only=True)
class Landing:
    checkout: Checkout
    task: Task  # with its text
    mask: Mask
    set_up: Callable[[], bool]  # runs `setup` if that is due, and says whether it was. Raises Refusal

    @property
    def _use(self) -> Use:
        title = title_of(self.mask(self.task.text[:2000])) or f"Task {self.task.id}"
        return Use(branch=self.task.branch, landing=self.task.landing, title=title)

    def begin(self) -> None:
        """Puts the checkout on the task's branch. A task that has it goes on where it was."""
        checkout, git, use = self.checkout, self.checkout.repository, self._use
        if (checkout.use.branch, checkout.use.is_saved) == (use.branch, False):
            return
        with checkout.held(use.branch, use.landing):
            checkout.save()
            self._take_from_others()
            onto = self._catch_up()
            if not self._landed_unrecorded(onto):
                rebased = task_branch.rebase(git, use.branch, onto, checkout.owners_tip, use.title)
                if rebased.conflicts is None:
                    task_branch.place(git, use.branch, rebased.tip, onto)
            checkout.switch(use, use.branch)
            if self._set_up_for_a_turn(onto):
                checkout.save(is_set_up=True)
                checkout.switch(use, use.branch)
            checkout.give_back()

    def _take_from_others(self) -> None:
        """Saves and frees its branch in the checkout of an agent that had the task before, and is now off it."""
        checkout, branch, paths = self.checkout, self.task.branch, self.checkout.paths
        clones: dict[Path, str | None] = dict.fromkeys(worktrees.clones(paths))
        for folder, has in (clones | branches.checkouts(checkout.repository)).items():
            if checkout.is_here(folder):
                continue
            if has == branch and not worktrees.is_ours(paths, folder):
                raise branches.out_in(branch, folder)
            other = checkout_at(paths, checkout.tree._replace(folder=folder), checkout.git, checkout.tell)
            if branch in (has, other.use.branch) and is_there(other.tree):
                with other.held():
                    other.save()
                    landing = other.use.landing or checkout.tree.branch
                    other.switch(Use(landing=landing), "--detach", other.tip_of_landing(landing))
                    other.give_back()
            leftovers.bring_back(other.moved_from(branch), checkout.moved_from(branch))

    def _set_up_for_a_turn(self, onto: str) -> bool:
        try:
            return self.set_up()
        except Refusal:
            if self.checkout.git.find("HEAD") == onto:
                raise
            return True  # its own work may be the cause, which the agent is there to mend

    def look_ahead(self) -> None:
        """Runs `setup` for a task that another agent may yet take, and so cuts no branch."""
        with self.checkout.held(self.task.landing):
            self.checkout.save()
            self.checkout.switch(Use(landing=self.task.landing), "--detach", self._catch_up())
            self.set_up()

    def _catch_up(self) -> str:
        """The tip of the landing branch, with its owner's commits if they merge cleanly."""
        checkout, landing = self.checkout, self.task.landing
        tip, folder = checkout.tip_of_landing(landing), checkout.checkout_of(landing)
        if folder and not worktrees.is_ours(checkout.paths, folder):
            raise branches.out_in(landing, folder)
        theirs = checkout.git.within(checkout.tree.repository)
        new = landing_branch.caught_up(theirs, landing, tip, *checkout.owners_tip) if checkout.owners_tip else None
        if new is None or new == tip:
            return tip
        if folder and checkout.is_here(folder):
            checkout.git.run("update-ref", "--no-deref", "HEAD", tip)
        with suppress(branches.Moved):  # the next task brings them in
            self._move(tip, new, "bring in your commits")
        return checkout.tip_of_landing(landing)

    def _move(self, old: str, new: str, why: str) -> None:
        may_change = partial(worktrees.is_ours, self.checkout.paths)
        branches.move(self.checkout.repository, self.task.landing, old, new, why, may_change=may_change)

    def _landed_unrecorded(self, landing: str) -> tuple[Commit, ...]:
        """What it landed just before a kill or a power cut."""
        recorded = {each.identity for each in self.task.commits}
        found = task_branch.landed(self.checkout.repository, self.task.branch, landing)
        return tuple(self._as_recorded(each) for each in found if each.identity not in recorded)

    def _as_recorded(self, commit: Logged) -> Commit:
        return commit.as_commit(self.mask(commit.subject))

    def finish(
        self, check: str, run_check: Callable[[], tuple[int, str]], is_wanted: Callable[[], bool]
    ) -> RequestResult:
        """Lands it if it passes. Raises NotWanted, or Refusal if git does."""
        checkout, use = self.checkout, self._use
        if checkout.use.branch != use.branch:
            self.begin()
        with checkout.held(use.branch, use.landing):
            checkout.save()
            with self._one_at_a_time(is_wanted):
                while (result := self._try(check, run_check, is_wanted)) is None:
                    pass
            if result.status or result.findings.conflict:
                checkout.switch(use, use.branch)
            elif use.landing == checkout.tree.branch:
                checkout.rest()
            else:  # the next task is likely to begin from here, and its own branch may be far behind
                checkout.switch(Use(landing=use.landing), "--detach", "HEAD")
            checkout.give_back()
        return result

    def _try(
        self, check: str, run_check: Callable[[], tuple[int, str]], is_wanted: Callable[[], bool]
    ) -> RequestResult | None:
        """None if the landing branch has moved meanwhile."""
        checkout, git, task, use = self.checkout, self.checkout.repository, self.task, self._use
        onto = checkout.tip_of_landing(task.landing)
        found = Findings(commits=self._landed_unrecorded(onto))
        rebased = task_branch.rebase(git, task.branch, onto, checkout.owners_tip, use.title)
        if found.commits and not rebased.commits and rebased.conflicts is None:
            old, new = (f"{found.commits[0].id}^", found.commits[-1].id)
            return RequestResult(status=0, findings=replace(found, check=check, flags=self._flags(old, new, check)))
        if rebased.conflicts is None or not task.conflicts:
            task_branch.place(git, task.branch, rebased.tip, onto)
            checkout.switch(use, task.branch)
        conflicts = rebased.conflicts
        if conflicts is None and rebased.commits:
            conflicts = task_branch.files_with_markers(git, onto, rebased.tip, of_any_merge=checkout.had_unmerged_files)
            conflicts = conflicts or None
        if conflicts is not None:
            return RequestResult(status=0, findings=replace(found, conflict=self.mask(replaying.name_files(conflicts))))
        found = replace(found, changed=bool(rebased.commits), flags=self._flags(onto, rebased.tip, check))
        if not (found.changed or task.said_done):
            return RequestResult(status=0, findings=found)
        status, output = self._check(run_check) if check else (0, "")
        task_branch.place(git, task.branch, rebased.tip, onto)  # the check may have made a commit
        if not is_wanted():
            raise NotWanted
        if status and task.failed_checks + 1 >= MOST_FAILED_CHECKS:
            checkout.switch(Use(landing=task.landing), "--detach", onto)
            found = replace(found, failed_before=self._check(run_check)[0] != 0)
        if status == 0 and found.changed:
            branches.set_refs(git, {branches.passed_of(task.branch): rebased.tip}, "passed")
            try:
                self._move(onto, rebased.tip, f"land task {task.id}")
            except branches.Moved:
                return None
            found = replace(found, commits=(*found.commits, *map(self._as_recorded, rebased.commits)))
        return RequestResult(status=status, output=output, findings=replace(found, check=check))

    def _flags(self, old: str, new: str, check: str) -> tuple[Flag, ...]:
        return flags.of_commits(self.checkout.repository, old, new, PurePosixPath(self.checkout.tree.within), check)

    def _check(self, run_check: Callable[[], tuple[int, str]]) -> tuple[int, str]:
        try:
            self.set_up()  # the task, or one that it was rebased onto, may have changed a lock file
        except Refusal as refusal:
            result = SETUP_FAILED, f"The check did not run, as {refusal.problem}"
        else:
            result = run_check()
        self.checkout.save()
        return result

    @contextmanager
    def _one_at_a_time(self, is_wanted: Callable[[], bool]) -> Iterator[None]:
        """Only to spare checks: the landing branch is never moved from a commit that it has left."""
        paths, key = self.checkout.paths, checksum_of(self.task.landing)
        documents.make_parent(catalog.LANDING_LOCK, paths)
        with ExitStack() as stack:
            while True:
                with suppress(Busy):
                    stack.enter_context(locked(catalog.LANDING_LOCK.path(paths, key), 1))
                    break
                if not is_wanted():
                    raise NotWanted
            yield
