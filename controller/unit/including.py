"""Copies into a worktree the ignored files that .worktreeinclude names. None that is there is replaced."""

import os
import shutil
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TypeVar

from ..base.files import remove, replace_file
from ..base.paths import checksum_of
from ..base.text import some_of
from ..facts import repositories
from ..git.program import Git
from ..store.documents import read_text
from ..store.worktrees import Worktree
from ..systemd.datagrams import ask_for_a_minute

T = TypeVar("T")
BLOCK = 8 * 1024 * 1024
ASK_EVERY = 5.0  # seconds


def bring_in(tree: Worktree, git: Git) -> list[str]:
    """Copies them if the checkout is new or .worktreeinclude has changed, and says what it did."""
    patterns = repositories.include_patterns(tree.repository)
    if not patterns or read_text(_record_file(tree)) == checksum_of(patterns):
        return []
    wanted = [path for path in repositories.included_files(git) if _has_room(tree.folder, path)]
    # They reach the disk before they are put in place, or a power cut could leave half of one there for good.
    drafts, there = tree.beside("copying"), git.within(tree.folder)
    remove(drafts)
    drafts.mkdir(mode=0o700)
    copied = {path: drafts / str(number) for number, path in enumerate(wanted)}
    unreadable = [path for path in _while_systemd_waits(wanted) if not _copy(tree.repository, path, copied[path])]
    there.sync()
    # A folder may be ignored by a .gitignore of its own.
    rest = set(wanted).difference(unreadable)
    first = {path for path in rest if path.endswith("/.gitignore")}
    for path in first:
        _put(tree, path, copied[path])
    ignored = _ignored_among(rest - first, there)
    for path in _while_systemd_waits(ignored):
        _put(tree, path, copied[path])
    remove(drafts)
    there.sync()
    exposed = sorted(rest - first - ignored)
    if not (unreadable or exposed):  # or else the next start tries those again
        replace_file(_record_file(tree), checksum_of(patterns), durable=True)
    outcomes = {
        "Copied in {}.": sorted(first | ignored),
        "Could not read {}.": unreadable,
        "Left out {}, which its branch does not ignore: commit your .gitignore.": exposed,
    }
    return [words.format(some_of(paths)) for words, paths in outcomes.items() if paths]


def forget(tree: Worktree) -> None:
    """For a checkout that is made again."""
    _record_file(tree).unlink(missing_ok=True)


def _record_file(tree: Worktree) -> Path:
    return tree.beside("included")


def _has_room(top: Path, path: str) -> bool:
    """Whether nothing has that name, and no file or link stands where one of its folders would."""
    folders = (top / folder for folder in Path(path).parents[:-1])
    return not os.path.lexists(top / path) and not any(each.is_symlink() or each.is_file() for each in folders)


def _copy(top: Path, path: str, draft: Path) -> bool:
    """False if it cannot be read. Raises OSError if it cannot be written."""
    source = top / path
    if source.is_symlink():
        target = Path(os.path.normpath(source.parent / source.readlink()))
        draft.symlink_to(source.readlink() if target.is_relative_to(top) else target)
        return True
    try:
        original = source.open("rb")
    except OSError:
        return False
    with original, draft.open("wb") as copy:
        for block in _while_systemd_waits(iter(lambda: original.read(BLOCK), b"")):
            copy.write(block)
    shutil.copystat(source, draft)
    return True


def _ignored_among(paths: set[str], git: Git) -> set[str]:
    """Any other would be committed with the agent's work, and it may hold a secret."""
    asked = "".join(f"./{path}\0" for path in paths)  # so that a leading colon means nothing
    answer = git.ask("check-ignore", "--no-index", "--stdin", "-z", input=asked) or ""
    return {path.removeprefix("./") for path in answer.split("\0")[:-1]}


def _put(tree: Worktree, path: str, draft: Path) -> None:
    for folder in reversed(Path(path).parents[:-1]):
        if not (tree.folder / folder).is_dir():
            (tree.folder / folder).mkdir(mode=(tree.repository / folder).stat().st_mode & 0o777 | 0o700)
    draft.rename(tree.folder / path)


def _while_systemd_waits(items: Iterable[T]) -> Iterator[T]:
    asked = time.monotonic()
    for item in items:
        if time.monotonic() > asked + ASK_EVERY:
            ask_for_a_minute()
            asked = time.monotonic()
        yield item
