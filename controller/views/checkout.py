"""A harness's worktree as it is now. Its agent may have left the branch that it was given."""

from typing import NamedTuple

from ..base.paths import Paths
from ..base.text import masked, one_line
from ..model.config import Harness
from ..store import known_secrets, worktrees
from ..store.documents import read_text
from ..store.worktrees import Worktree

MOST_BYTES = 4096
_ON_A_BRANCH = "ref: refs/heads/"
_IN_A_REFTABLE = ".invalid"  # what the file HEAD then names


class Checkout(NamedTuple):
    tree: Worktree
    branch: str | None = None
    detached_at: str | None = None

    def as_json(self) -> dict[str, object]:
        detached = {"detached_at": self.detached_at} if self.detached_at else {}
        return {"folder": str(self.tree.folder), "branch": self.branch, "landing_branch": self.tree.branch, **detached}

    def in_words(self) -> str:
        folder, landing = self.tree.folder, self.tree.branch
        if self.branch == landing:
            return f"{folder}, on {landing}"
        if self.branch or self.detached_at:
            now = f"on {self.branch}" if self.branch else f"detached at {self.detached_at:.12}"
            return f"{folder}, {now}; finished work is on {landing}"
        return f"{folder}, which git cannot read" if folder.exists() else f"{folder}, to be made on {landing}"


def checkout_of(paths: Paths, harness: Harness) -> Checkout | None:
    if (tree := worktrees.of(paths, harness)) is None:
        return None
    head = _head(tree)
    if not head.startswith(_ON_A_BRANCH):
        return Checkout(tree, detached_at=head if head.isalnum() and len(head) in (40, 64) else None)
    branch = head.removeprefix(_ON_A_BRANCH)
    if branch != tree.branch:  # its agent may have named it
        branch = one_line(masked(branch, known_secrets.of_harness_if_readable(harness)))
    return Checkout(tree, branch)


def _head(tree: Worktree) -> str:
    """The text of its HEAD, or none. Git is seldom started, as the controller reads this for every listing."""
    link = "gitdir: .git" if tree.is_a_clone else read_text(tree.folder / ".git", MOST_BYTES) or ""
    if not link.startswith("gitdir: ") or "\0" in link:
        return ""
    head = (read_text(tree.folder / link.removeprefix("gitdir: ").rstrip("\n") / "HEAD", MOST_BYTES) or "").strip()
    if head != _ON_A_BRANCH + _IN_A_REFTABLE:
        return head
    from . import commits

    ref = commits.git(tree.folder, "symbolic-ref", "--quiet", "HEAD")
    return (f"ref: {ref}" if ref else commits.git(tree.folder, "rev-parse", "HEAD") or "").strip()
