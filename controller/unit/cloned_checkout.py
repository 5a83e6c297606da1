"""A checkout that is a clone. Its owner's repository has the refs that count, and the clone has copies of them."""

import os
from collections.abc import Callable
from contextlib import suppress

from ..base.errors import Refusal
from ..base.paths import Paths
from ..git import branches, fetching, history, replaying
from ..git.branches import HEADS
from ..git.program import Git
from ..store.worktrees import Worktree
from . import cloning
from .checkout import Checkout, Use


def is_there(tree: Worktree) -> bool:
    return cloning.is_whole(tree) if tree.is_a_clone else os.path.lexists(tree.folder / ".git")


def checkout_at(paths: Paths, tree: Worktree, git: Git, tell: Callable[[str], None]) -> Checkout:
    return (ClonedCheckout if tree.is_a_clone else Checkout)(paths, tree, git, tell)


class ClonedCheckout(Checkout):
    @property
    def repository(self) -> Git:
        return self.git.within(self.tree.repository)

    def _keep(self, ref: str) -> None:
        if (tip := self.git.find(ref)) is None or tip == self.repository.find(ref):
            return
        if folder := self.checkout_of(branch := ref.removeprefix(HEADS)):
            raise branches.out_in(branch, folder)
        fetching.fetch(self.repository, self.tree.folder, tip)
        tip = fetching.signed(self.repository, tip) if ref.startswith(HEADS) else tip
        self.repository.sync()
        branches.set_refs(self.repository, {ref: tip}, "fetch from its clone")

    def _keep_own_branch(self) -> None:
        """Puts on the landing branch what was committed on the clone's copy of it, in turns that were no task."""
        theirs, own, use = self.repository, self.tree.branch, self.use
        if use.landing or use.is_saved:
            return
        tip, had = self.git.find(HEADS + own), theirs.find(branches.fetched_of(own))
        if tip is None or tip == had:
            return
        fetching.fetch(theirs, self.tree.folder, tip)
        old = self.tip_of_landing(own)
        if (new := self._on_top_of(old, tip, had or old)) is None:
            self._set_aside(tip)
        elif new != old:
            branches.move(theirs, own, old, new, "fetch from its clone", may_change=lambda folder: False)
        branches.set_refs(theirs, {branches.fetched_of(own): tip}, "fetch from its clone")

    def _on_top_of(self, landing: str, tip: str, had: str) -> str | None:
        """The landing branch with the clone's changes since `had`. None if they conflict, or undo a task."""
        theirs = self.repository
        dropped = ("rev-list", "--count", had, "--not", tip)
        if theirs.run(*dropped) != theirs.run(*dropped, "--glob=refs/harnessgen/passed"):
            return None
        if landing in (had, tip):
            return fetching.signed(theirs, tip)
        known = history.identities(theirs, landing, "--not", had)
        news = history.log(theirs, "--no-merges", tip, "--not", had, landing)
        with suppress(replaying.Conflict):
            if theirs.is_ancestor(had, tip):
                return replaying.replay(theirs, (each for each in news if each.identity not in known), landing)
            # It has amended or dropped what was fetched before.
            if (merged := replaying.merge(theirs, landing, tip, base=had)).conflicts is None:
                last = news[-1] if news else None
                return replaying.commit(
                    theirs, merged.tree, [landing], last.message if last else "Take back", like=last
                )
        return None

    def _set_aside(self, tip: str) -> None:
        theirs, name = self.repository, branches.saved_of(self.tree.branch)
        parents = filter(None, (tip, theirs.find(HEADS + name)))
        saved = replaying.commit(theirs, f"{tip}^{{tree}}", parents, "Save commits that conflict")
        theirs.sync()
        branches.set_refs(theirs, {HEADS + name: saved}, "save")
        self.tell(f"Its commits conflict with {self.tree.branch}, and are saved on the branch {name}.")

    def switch(self, use: Use, *to: str) -> None:
        names = (self.use.branch, use.branch, use.landing, self.tree.branch)
        fetching.mirror(self.repository, self.git, given_up=[HEADS + name for name in names if name])
        super().switch(use, *to)
        if not use.landing:
            own = self.tree.branch
            branches.set_refs(self.repository, {branches.fetched_of(own): self.git.find(HEADS + own)}, "clone")

    def hand_over(self) -> None:
        if not self.use.landing:
            with self.held(is_in_use=True):
                self._keep_own_branch()

    def catch_up(self) -> None:
        """Between turns that are no task. Its uncommitted changes stay, and if one is in the way so does all else."""
        own = self.tree.branch
        with self.held(), suppress(Refusal):
            self._keep_own_branch()
            tip, theirs = self.git.find(HEADS + own), self.tip_of_landing(own)
            fetching.mirror(
                self.repository, self.git, but=[HEADS + own, self.git.ask("symbolic-ref", "-q", "HEAD") or ""]
            )
            if tip and tip != theirs:
                branches.move(self.git, own, tip, theirs, "as in your repository", may_change=self.is_here)
                branches.set_refs(self.repository, {branches.fetched_of(own): theirs}, "clone")
