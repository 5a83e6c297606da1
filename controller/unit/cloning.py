"""Makes a confined harness's checkout, which is a clone. Each act can be cut short anywhere and made again.

Its git folder is put together outside the checkout, and then renamed into it. From then on, only git that is confined
writes there. It borrows its owner's objects, which it sees read-only.
"""

import os
import shutil
from itertools import count
from pathlib import Path

from ..base.errors import Refusal
from ..base.files import remove, replace_file, sync_folder
from ..base.text import gist
from ..git import branches, clone_settings, fetching
from ..git.branches import HEADS
from ..git.program import Git
from ..store.worktrees import Worktree
from . import clone_records, own_git
from .clone_records import ALTERNATES, CONFIG, CONFINED, COPIED
from .spawning import SHELL, Spawner

_UNFINISHED = "unfinished"  # among its records: its files are not all there, and no agent has been in it
_DRAFT, _READY = "git-draft", "git-ready"
_OF_THE_LINK = ("gitdir", "commondir", "locked", "config.worktree", "reftable", "refs", "*.lock")
_COPY = 'cd "$0"; from=$1; shift; rm -rf -- "$@"; cp -RPpf --remove-destination "$from/." .'


def is_whole(tree: Worktree) -> bool:
    own = tree.folder / ".git"
    has_its_files = all(os.path.exists(own / name) for name in ("HEAD", "config", "refs", ALTERNATES))  # noqa: PTH110
    return has_its_files and not own.is_symlink() and not (tree.clone_records / _UNFINISHED).exists()


def is_sound(tree: Worktree, git: Git) -> bool:
    """Whether it also has its history, which its agent may have deleted, or its owner rewritten and pruned."""
    if not is_whole(tree):
        return False
    own, theirs = git.within(tree.folder), fetching.refs_of(git.within(tree.repository))
    if own.answer("rev-parse", "--verify", "--quiet", "HEAD").status == 1:  # a branch with no commit yet
        return True
    known = "".join(f"^{id}\n" for id in theirs.values())
    return own.answer("rev-list", "--objects", "--quiet", "--stdin", "HEAD", input=known).status == 0


def refresh(tree: Worktree, git: Git, spawner: Spawner) -> None:
    """Brings in its owner's config and hooks as they are now."""
    copied = tree.clone_records / COPIED
    earlier = [str(file.relative_to(copied)) for file in copied.glob("hooks/*")]
    _write_records(tree, git, is_confined=spawner.view is not None)
    command = [SHELL, "-ec", _COPY, str(tree.folder / ".git"), str(copied), *earlier]
    if (result := own_git.spawner_in(spawner, tree.folder).run(command, own_git.MOST_SECONDS, output="end")).status:
        raise Refusal(f"your hooks cannot be copied to its clone: {gist(result.output.decode(errors='replace'), 200)}")


def _write_records(tree: Worktree, git: Git, *, is_confined: bool = True) -> None:
    clone_records.write(tree, git, tree.clone_records)
    (tree.clone_records / CONFINED).touch() if is_confined else remove(tree.clone_records / CONFINED)


def clear(tree: Worktree) -> Path | None:
    """Empties the folder for a new clone. Returns where what an agent had left there is now, if anywhere."""
    entries = [*tree.folder.iterdir()] if tree.folder.is_dir() else []
    if not entries or (tree.clone_records / _UNFINISHED).exists():
        for entry in entries:
            remove(entry)
        return None
    names = (tree.beside("left") / f"destroyed-{number}" for number in count(1))
    (kept := next(name for name in names if not name.exists())).mkdir(parents=True)
    for entry in entries:
        entry.rename(kept / entry.name)
    return kept


def begin(tree: Worktree, git: Git, start: str) -> None:
    """In an empty folder. It is whole only after `finish`."""
    tree.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    tree.clone_records.mkdir(mode=0o700, exist_ok=True)
    replace_file(tree.clone_records / _UNFINISHED, "", durable=True)
    if start != HEADS + tree.branch:
        git.run("update-ref", "--create-reflog", HEADS + tree.branch, git.run("rev-parse", start), "")
    note_what_it_has(tree, git)
    _write_records(tree, git)
    _draft(tree, git, f"ref: {HEADS}{tree.branch}").rename(tree.folder / ".git")
    git.within(tree.folder).run("reset", "--quiet", "--hard")


def finish(tree: Worktree, git: Git) -> None:
    git.within(tree.folder).sync()  # or a power cut could leave empty files, which would pass for the agent's changes
    remove(tree.clone_records / _UNFINISHED)
    sync_folder(tree.clone_records)


def note_what_it_has(tree: Worktree, git: Git) -> None:
    branches.set_refs(git, {branches.fetched_of(tree.branch): git.find(HEADS + tree.branch)}, "clone")


def take_over(tree: Worktree, git: Git, entry: Path) -> None:
    """Makes a clone of a linked worktree, with its files, its index and any merge or rebase as they are."""
    ready, there = tree.beside(_READY), git.within(tree.folder)
    if not tree.is_a_clone:
        ref = there.ask("symbolic-ref", "--quiet", "HEAD")
        head = f"ref: {ref}" if ref else there.run("rev-parse", "HEAD")
        note_what_it_has(tree, git)
        remove(ready)
        (records := ready / "records").mkdir(mode=0o700, parents=True)
        clone_records.write(tree, git, records)
        (records / CONFINED).touch()
        _draft(tree, git, head, records, entry).rename(ready / ".git")
        there.sync()
        records.rename(tree.clone_records)
    if (ready / ".git").is_dir():
        for inner in clone_records.submodules_in(entry):
            _point_at(
                tree.folder / ".git" / inner.relative_to(entry), inner, ready / ".git" / inner.relative_to(entry), git
            )
        remove(tree.folder / ".git")
        (ready / ".git").rename(tree.folder / ".git")
        sync_folder(tree.folder)
    remove(ready)
    shutil.rmtree(entry)


def _point_at(new: Path, old: Path, draft: Path, git: Git) -> None:
    """Has a submodule and its git folder name each other, once that has moved."""
    written = git.ask("config", "--file", str(old / "config"), "core.worktree")
    if written and (link := (folder := (old / written).resolve()) / ".git").is_file():
        git.run("config", "--file", str(draft / "config"), "core.worktree", str(folder))
        replace_file(link, f"gitdir: {new}\n", durable=True, mode=0o644)


def _draft(tree: Worktree, git: Git, head: str, records: Path | None = None, entry: Path | None = None) -> Path:
    draft, records = tree.beside(_DRAFT), records or tree.clone_records
    remove(draft)
    shutil.copytree(records / COPIED, draft)
    if entry:
        of_the_link = shutil.ignore_patterns(*_OF_THE_LINK)

        def left_out(folder: str, names: list[str]) -> set[str]:
            return of_the_link(folder, names) if Path(folder) == entry else set()

        shutil.copytree(entry, draft, symlinks=True, ignore=left_out, dirs_exist_ok=True)
    _fill(draft, git, head, (records / CONFIG).read_bytes())
    common = git.path_of("--git-common-dir").resolve()
    for theirs in clone_records.submodules_in(common):
        if not (inner := draft / theirs.relative_to(common)).exists():
            _lend_submodule(git.within(theirs), inner)
    return draft


def _lend_submodule(theirs: Git, draft: Path) -> None:
    """So `git submodule update --init` needs no network, and no key."""
    (draft / ALTERNATES).parent.mkdir(parents=True)
    (draft / ALTERNATES).write_bytes(os.fsencode(f"{theirs.folder / 'objects'}\n"))
    if (theirs.folder / "shallow").is_file():
        shutil.copyfile(theirs.folder / "shallow", draft / "shallow")
    text = clone_settings.as_text(
        clone_settings.like(theirs) + clone_settings.of_owner(theirs) + clone_settings.UNSIGNED
    )
    _fill(draft, theirs, theirs.run("rev-parse", "HEAD"), os.fsencode(text))


def _fill(draft: Path, theirs: Git, head: str, config: bytes) -> None:
    (draft / "refs").mkdir(exist_ok=True)
    (draft / "config").write_bytes(config)
    (draft / "HEAD").write_bytes(os.fsencode(f"{head}\n"))
    refs = "".join(f"{id} {ref}\n" for ref, id in fetching.refs_of(theirs).items())
    (draft / "packed-refs").write_bytes(os.fsencode(refs))
