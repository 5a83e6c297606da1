"""What the user's repository has for a worktree: a commit to begin at, room for our branches, and files to copy."""

from pathlib import Path

from ..base.errors import Refusal
from ..config import text_file
from ..git import branches
from ..git.branches import HEADS
from ..git.program import Git
from ..store.worktrees import Worktree

INCLUDE_FILE = ".worktreeinclude"
_BRANCH_FOLDERS = ("harness", "harness-task", "harness-saved")
# A pattern such as `.env` is not meant for a dependency's own, and a part of one would pass for an installed one.
_DEPENDENCIES = ("node_modules", "vendor", "target", "venv", ".venv", ".tox")


class NotCommitted(Refusal):
    """No worktree could have the workdir."""


def starting_point(tree: Worktree, git: Git, start_from: str = "") -> str:
    """The ref that a new checkout would have. Raises Refusal if there can be none."""
    top = tree.repository
    wanted = (HEADS + name for name in (tree.branch, start_from) if name)
    start = next((ref for ref in wanted if git.find(ref)), "HEAD")
    if start == "HEAD" and not git.find(start):
        raise NotCommitted(f"the repository {top} has no commit to make a worktree from", hint="commit something there")
    if start == "HEAD" and tree.within.parts and not git.find(f"HEAD:{tree.within}"):
        raise NotCommitted(f"the workdir {top / tree.within} is not committed, so no worktree has it", hint="commit it")
    for folder, branch in branches.checkouts(git).items():
        if branch == tree.branch and folder != tree.folder.resolve():
            raise Refusal(f"{branch} is already checked out in {folder}", hint="switch to another branch there")
    return start


def check_branch_names(tree: Worktree, git: Git) -> None:
    """Git keeps branches as paths, so none can have the name of a folder that holds others."""
    for ref in branches.tips(git, *(HEADS + name for name in _BRANCH_FOLDERS)):
        name = ref.removeprefix(HEADS)
        if name in _BRANCH_FOLDERS or name.startswith(f"{tree.branch}/"):
            ours = f"{name}/NAME" if name in _BRANCH_FOLDERS else tree.branch
            problem = f"{tree.repository} has a branch {name}, and git allows no {ours} beside that"
            other = f"my-{name}" if name in _BRANCH_FOLDERS else "NEW-NAME"
            raise Refusal(problem, hint=f"rename it there with `git branch -m {name} {other}`")


def include_patterns(repository: Path) -> str:
    """The text of its .worktreeinclude, if any. Raises Refusal, as git would take a bad one to name nothing."""
    try:
        text = text_file.read_text(repository / INCLUDE_FILE, limit_mib=1)
    except text_file.Missing:
        return ""
    except text_file.Unreadable as refusal:
        raise Refusal(f"{repository / INCLUDE_FILE}: {refusal.problem}", hint=refusal.hint) from None
    if "\r" in text and "\n" not in text:
        raise Refusal(f"{repository / INCLUDE_FILE}: its lines end in CR alone", hint="save it with LF line ends")
    return text


def included_files(git: Git) -> list[str]:
    """The files that .worktreeinclude names and git ignores, from the top, which `git` must be in."""
    if not (patterns := include_patterns(git.folder)):
        return []
    named = set(untracked_files(git, "--ignored", f"--exclude-from={INCLUDE_FILE}"))
    unmeant = {folder for folder in _DEPENDENCIES if folder not in patterns}
    ignored = untracked_files(git, "--ignored", "--exclude-standard") if named else []
    files = (path for path in ignored if path in named and not path.endswith("/"))  # that is another repository
    return [path for path in files if unmeant.isdisjoint(path.split("/")[:-1])]


def untracked_files(git: Git, *options: str) -> list[str]:
    return git.run("ls-files", "-z", "--others", *options).split("\0")[:-1]
