"""An agent's checkout, and which task has it. Each act can be cut short anywhere and made again.

Nothing is discarded before a commit has it: a task's work on its branch, and anything else on a ref for saved changes.
"""

import json
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path

from ..base import codec
from ..base.files import locked, replace_file
from ..base.paths import Paths
from ..base.values import field, frozen, replace
from ..git import branches, leftovers, replaying, stale_locks, task_branch
from ..git.branches import HEADS
from ..git.program import Git
from ..store.documents import read_text
from ..store.worktrees import Worktree
from . import setting_up

LOCK_WAIT = 30.0
RECORD = "task.json"
MOST_IGNORED = 1000
_IN_PROGRESS = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD")
_UNFINISHED = {"rebase-merge": "rebase", "rebase-apply": "am", "sequencer": "cherry-pick"}


@frozen(kw_only=True)
class Use:
    """What a checkout is used for. With no landing branch it is on its own, for turns that are no task."""

    branch: str = ""
    landing: str = ""
    title: str = ""  # masked, for the commit of what the agent leaves
    is_saved: bool = False  # the agent's work is committed, and any change since is that of a check or of git
    ignored: tuple[str, ...] = ()  # these two as in `leftovers.Kept`
    differing: dict[str, str] = field(default_factory=dict)


def forget(tree: Worktree) -> None:
    """For a checkout that is made again."""
    tree.beside(RECORD).unlink(missing_ok=True)


class Checkout:
    def __init__(self, paths: Paths, tree: Worktree, git: Git, tell: Callable[[str], None]) -> None:
        self.paths, self.tree, self.git, self.tell = paths, tree, git.within(tree.folder), tell
        self.had_unmerged_files = self._has_repositories = False

    @property
    def repository(self) -> Git:
        """Git where the refs that count are."""
        return self.git

    # A linked worktree shares its refs, so it has nothing to do for these four.

    def _keep(self, ref: str) -> None:
        """Gives the repository a ref that was set here."""

    def _keep_own_branch(self) -> None:
        """Gives it what was committed here in turns that were no task."""

    def hand_over(self) -> None:
        """`_keep_own_branch`, at any time."""

    def catch_up(self) -> None:
        """Follows its own landing branch, if it is on that."""

    @contextmanager
    def held(self, *names: str, is_in_use: bool = False) -> Iterator[None]:
        """Keeps our other processes out, and clears the locks of any that was killed while it wrote those branches.

        `is_in_use`: its agent may be running git, so the checkout's own locks stay.
        """
        with locked(Path(os.path.realpath(self.tree.folder)), LOCK_WAIT, folder=True):
            use, (own, common) = self.use, self._git_folders
            names = tuple(filter(None, (*names, use.branch, use.landing, self.tree.branch)))
            refs = [ref for name in names for ref in (HEADS + name, branches.base_of(name), branches.passed_of(name))]
            refs += [self._ref_for_saved(is_ours=is_ours) for is_ours in (False, True)]
            refs += [branches.fetched_of(self.tree.branch)]
            owners = self.repository.path_of("--git-common-dir") if own == common else common
            files = ["index", "HEAD", *(["packed-refs", *refs] if own == common else [])]
            stale_locks.remove([*(owners / ref for ref in refs), *(own / file for file in files if not is_in_use)])
            yield

    @property
    def use(self) -> Use:
        with suppress(ValueError, TypeError, RecursionError):
            return codec.decode(Use, json.loads(read_text(self.tree.beside(RECORD)) or ""))
        return Use()

    def _mark(self, use: Use) -> None:
        if use != self.use:
            replace_file(self.tree.beside(RECORD), json.dumps(codec.encode(use)) + "\n", durable=True)

    def save(self, *, is_set_up: bool = False) -> None:
        """Commits all that is uncommitted, after which the checkout may be switched."""
        git, use, (changes, ignored) = self.git, self.use, leftovers.status(self.git)
        is_on_a_task = bool(use.branch) and not use.is_saved
        given_at = self.tree.beside(RECORD).stat().st_mtime_ns if is_on_a_task else None
        found = leftovers.less(git, changes, leftovers.Kept(self._outside_git(use), use.differing, given_at))
        self._has_repositories = any(change.is_repository for change in changes)
        self.had_unmerged_files |= any(change.is_unmerged for change in found)
        if is_on_a_task:
            left = leftovers.commit(git, found, use.title, use.branch) if found else None
            inner = (git.within(git.folder / change.path) for change in found if change.is_worktree)
            others = [leftovers.tip_with_leftovers(each, use.title, use.branch) for each in inner]
            task_branch.save(git, use.branch, left, others, (use.landing, self.tree.branch), self.owners_tip, use.title)
            self._keep(HEADS + use.branch)
        else:
            self._keep_own_branch()
            if found or not (use.is_saved or git.ask("symbolic-ref", "--quiet", "HEAD")):
                self._save_others(found, is_ours=use.is_saved)
        # Not what a task ignores by a rule of its own, which has to leave with it.
        still_there = (path for path in use.ignored if os.path.lexists(git.folder / path))
        kept = dict.fromkeys((*still_there, *(() if use.branch and not is_set_up else ignored)))
        self._mark(replace(use, is_saved=True, ignored=tuple(kept)[:MOST_IGNORED]))

    def is_free(self) -> bool:
        """Whether no task has it, and its agent has neither changed a file nor gone to another branch."""
        git, use = self.git, self.use
        if use.branch or use.is_saved:
            return use.is_saved
        kept = leftovers.Kept(self._outside_git(use), use.differing, None)
        is_on_its_own = use.landing or git.ask("symbolic-ref", "--quiet", "HEAD") == HEADS + self.tree.branch
        return bool(is_on_its_own) and not leftovers.less(git, leftovers.status(git)[0], kept)

    def _outside_git(self, use: Use) -> frozenset[str]:
        return setting_up.files_of(self.tree) | {*use.ignored}

    def _save_others(self, found: list[leftovers.Change], *, is_ours: bool) -> None:
        git, ref, name = self.git, self._ref_for_saved(is_ours=is_ours), branches.saved_of(self.tree.branch)
        message = "Save what a check or a change of branch left" if is_ours else "Save changes that belong to no task"
        new, head = leftovers.commit(git, found, message, name), git.find("HEAD")
        if new is None and (head is None or git.run("for-each-ref", "--count=1", "--contains", head)):
            return
        if not is_ours and (before := self.repository.find(ref)):
            new = replaying.commit(git, f"{new or head}^{{tree}}", filter(None, (head, before)), message)
        git.sync()
        branches.set_refs(git, {ref: new or head}, "save")
        self._keep(ref)
        if not is_ours:
            self.tell(f"Changes that belong to no task are saved on the branch {name}.")

    def _ref_for_saved(self, *, is_ours: bool) -> str:
        name = branches.saved_of(self.tree.branch)
        return f"refs/harnessgen/saved/{name.partition('/')[2]}" if is_ours else HEADS + name

    def switch(self, use: Use, *to: str) -> None:
        """Only once it is saved. `to` is a branch, or --detach and a commit."""
        git, before = self.git, self.use
        for folder, command in _UNFINISHED.items():
            if (self._git_folders[0] / folder).exists():
                git.run(command, "--quit")
        tree, differing = git.run("write-tree"), {}
        is_same = tree == git.find(f"{to[-1]}^{{tree}}") and not (self._has_repositories or before.differing)
        if not is_same or any((self._git_folders[0] / name).exists() for name in _IN_PROGRESS):
            git.run("checkout", "--quiet", "--force", *to, "--", GIT_REFLOG_ACTION=task_branch.OUR_SWITCH)
        elif len(to) == 1:  # these two read no file
            git.run("symbolic-ref", "-m", task_branch.OUR_SWITCH, "HEAD", HEADS + to[0])
        else:
            git.run("update-ref", "--no-deref", "-m", task_branch.OUR_SWITCH, "HEAD", to[-1])
        if not is_same:
            moved = self.moved_from("" if before.branch == use.branch else before.branch)
            differing = leftovers.clear(git, self._outside_git(before), moved)
            git.sync()  # or after a power cut, empty files would pass for the agent's changes
        if use.branch:
            leftovers.bring_back(self.moved_from(use.branch), self.tree.folder)
        self._mark(replace(use, is_saved=True, ignored=before.ignored, differing=differing))

    def give_back(self) -> None:
        """After a switch: from now on, a change is the agent's."""
        self._mark(replace(self.use, is_saved=False))

    def rest(self) -> None:
        """Puts it on its own landing branch, once it is saved."""
        own = self.tree.branch
        tip, folder = self.tip_of_landing(own), self.checkout_of(own)
        if folder and not self.is_here(folder):
            self.switch(Use(landing=own), "--detach", tip)
        else:
            self.switch(Use(), own)
        self.give_back()

    def moved_from(self, branch: str) -> Path:
        """The folder for what a branch had there and no commit can hold."""
        return self.tree.beside("left") / (branches.key_of(branch) or "no-task")

    def tip_of_landing(self, landing: str) -> str:
        """Cuts it from its owner's branch if there is none."""
        git = self.repository
        if tip := git.find(HEADS + landing):
            return tip
        start = (
            self.owners_tip[0] if self.owners_tip else self.git.within(self.tree.repository).run("rev-parse", "HEAD")
        )
        git.answer("update-ref", "--create-reflog", HEADS + landing, start, "")  # another agent may be first
        return git.run("rev-parse", "--verify", HEADS + landing)

    def checkout_of(self, branch: str) -> Path | None:
        return next((folder for folder, has in branches.checkouts(self.repository).items() if has == branch), None)

    def is_here(self, folder: Path) -> bool:
        return os.path.realpath(folder) == os.path.realpath(self.tree.folder)

    @cached_property
    def owners_tip(self) -> list[str]:
        """That of the branch which its owner has out. There is none in the middle of a rebase."""
        theirs = self.git.within(self.tree.repository)
        ref = theirs.ask("symbolic-ref", "--quiet", "HEAD")
        return [tip] if ref and not branches.is_ours(ref.removeprefix(HEADS)) and (tip := theirs.find(ref)) else []

    @cached_property
    def _git_folders(self) -> tuple[Path, Path]:
        return self.git.path_of("--git-dir"), self.git.path_of("--git-common-dir")
