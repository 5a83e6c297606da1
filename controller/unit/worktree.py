"""Makes a harness's checkout, a git worktree or a clone, as it is launched.

One that an agent has been in is never removed.
"""

import os
import shutil
from pathlib import Path

from ..base.errors import Refusal
from ..base.files import locked, remove
from ..base.text import gist, masked, plain
from ..base.values import replace
from ..facts import repositories
from ..git.branches import HEADS
from ..git.program import Git, GitFailed
from ..store import catalog, known_secrets
from ..store.documents import read_text
from ..store.worktrees import Worktree
from . import checkout, cloning, including, own_git, setting_up
from .spawning import SHELL, Spawner

# Git's lock on a worktree, with this reason, says that the checkout was cut short and no agent has been in it.
UNFINISHED = "harnessgen has not finished making it"
HOOK_SECONDS = 1800
LOCK_WAIT = 60.0  # `add` or `shell` may be making it


def make_ready(tree: Worktree, spawner: Spawner, *, start_from: str = "") -> str:
    """Makes it if it is not there, and says what it did. A new branch is cut from `start_from`, if that exists."""
    git = own_git.git_for(spawner, tree.repository)
    common = git.path_of("--git-common-dir").resolve()
    repositories.check_branch_names(tree, git)
    tree.folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with locked(tree.beside("lock"), LOCK_WAIT):
        told = _make_ready(tree, git, common, spawner, start_from)
    if not tree.workdir.is_dir():
        raise Refusal(f"its worktree {tree.folder} has no folder {tree.within}", hint=f"commit one on {tree.branch}")
    return " ".join(told)


def _make_ready(tree: Worktree, git: Git, common: Path, spawner: Spawner, start_from: str) -> list[str]:
    told = []
    if _is_unfinished(tree, common):
        shutil.rmtree(tree.folder, ignore_errors=True)
        git.run("worktree", "unlock", str(tree.folder))
    entry = _entry(tree.folder, common)
    if entry and (tree.is_a_clone or (spawner.view and _belongs(tree, git, common))):
        cloning.take_over(tree, git, entry)
        told.append(f"Its worktree {tree.folder} is now a clone of its own, with all that was in it.")
    if tree.is_a_clone and cloning.is_sound(tree, git):
        cloning.refresh(tree, git, spawner)
        return told + including.bring_in(tree, git)
    if tree.is_a_clone and (kept := cloning.clear(tree)):
        told.append(f"Its clone was damaged. What was left of it is in {kept}.")
    if not (tree.folder.is_dir() and any(tree.folder.iterdir())):
        return told + _make(tree, git, common, spawner, start_from)
    if not _belongs(tree, git, common):
        hint = f"run `git worktree repair` on it in {tree.repository}, or move it away"
        raise Refusal(f"{tree.folder} is no longer a worktree of {tree.repository}", hint=hint)
    return including.bring_in(tree, git)


def _make(tree: Worktree, git: Git, common: Path, spawner: Spawner, start_from: str) -> list[str]:
    folder, start = str(tree.folder), repositories.starting_point(tree, git, start_from)
    repositories.include_patterns(tree.repository)  # a bad one is refused before the work, which each try would repeat
    earlier = catalog.EARLIER_WORKTREE.parent(spawner.paths) / tree.folder.name
    was_deleted = [_unlist(each, git, common) for each in (tree.folder, earlier)]
    including.forget(tree)
    setting_up.forget(tree)
    checkout.forget(tree)
    if start == HEADS + tree.branch:
        where, arguments = f"its branch {tree.branch}", [folder, tree.branch]
    else:
        cut_from = "" if start == "HEAD" else f", cut from {start_from}"
        where, arguments = f"the new branch {tree.branch}{cut_from}", ["--no-track", "-b", tree.branch, folder, start]
    again = " again, as it was gone," if any(was_deleted) or tree.is_a_clone else ""
    if spawner.view:
        cloning.begin(tree, git, start)
    else:
        remove(tree.clone_records)
        git.run("worktree", "add", "--quiet", "--lock", "--reason", UNFINISHED, *arguments)
    told = [f"Made the {'clone' if spawner.view else 'worktree'} {folder}{again} on {where}."]
    told += including.bring_in(tree, git)
    told += _run_hook(tree, git, spawner)
    if spawner.view:
        cloning.finish(tree, git)
        return told
    git.within(tree.folder).sync()  # or a power cut could leave empty files, which would pass for the agent's changes
    git.run("worktree", "unlock", folder)
    git.sync()  # and a lock that came back would have its work taken for an unfinished checkout
    return told


def _unlist(folder: Path, git: Git, common: Path) -> bool:
    """Git still lists one that the user deleted. `git worktree prune` would forget the user's own too."""
    if _entry(folder, common) is None:
        return False
    if folder.is_dir():
        folder.rmdir()
    git.run("worktree", "remove", os.path.realpath(folder))
    return True


def _run_hook(tree: Worktree, git: Git, spawner: Spawner) -> list[str]:
    """Runs post-checkout as git would. Left to git, its failure could not be told from that of the checkout."""
    where = tree.folder if tree.is_a_clone else tree.repository
    asked = ["git", "-C", str(where), "rev-parse", "--path-format=absolute", "--git-path", "hooks"]
    hook = Path(os.fsdecode(git.start(asked, {}, b"").output).removesuffix("\n"), "post-checkout")
    if not (hook.is_absolute() and os.access(hook, os.X_OK)):
        return []
    head = git.run("rev-parse", HEADS + tree.branch)
    inside = own_git.spawner_in(spawner, tree.folder)
    inside = replace(inside, workdir=str(tree.folder), environment=inside.environment | {"PWD": str(tree.folder)})
    command = [SHELL, "-c", '"$0" "$@"', str(hook), "0" * len(head), head, "1"]
    result = inside.run(command, HOOK_SECONDS, output="end", is_wanted=own_git.wait_on)
    if not result.status:
        return []
    how = f"was killed after {HOOK_SECONDS // 60} minutes" if result.was_killed else f"exited with {result.status}"
    secrets = spawner.secrets | known_secrets.around(tree.folder)
    said = gist(masked(plain(result.output.decode(errors="replace")), secrets).rstrip().rpartition("\n")[2], 200)
    return [f"Its post-checkout hook {how}{f' ({said})' if said else ''}, which does not stop the start."]


def _entry(folder: Path, common: Path) -> Path | None:
    """The folder in which the repository keeps its records of this worktree."""
    own = os.path.realpath(folder / ".git")
    for entry in (common / "worktrees").glob("*"):
        if os.path.realpath(entry / (read_text(entry / "gitdir") or "").strip()) == own:
            return entry
    return None


def _is_unfinished(tree: Worktree, common: Path) -> bool:
    entry = _entry(tree.folder, common)
    return entry is not None and (read_text(entry / "locked") or "").strip() == UNFINISHED


def _belongs(tree: Worktree, git: Git, common: Path) -> bool:
    if not (tree.folder / ".git").is_file():
        return False
    try:
        return git.within(tree.folder).path_of("--git-common-dir").resolve() == common
    except GitFailed:
        return False
