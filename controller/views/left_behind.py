"""What stays of a harness that has left the config. None of it is deleted."""

import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ..base.errors import Refusal
from ..base.paths import Paths
from ..git import branches
from ..model.config import Harness
from ..model.facts import Facts
from ..store import asks_file, own_folders, worktrees
from ..systemd.units import unit_of
from . import commits, reviewing, tasks


class Left(NamedTuple):
    checkout: str | None
    uncommitted: int | None  # files in that, if git can say
    repository: str | None
    branches: list[str]
    open_tasks: list[str]
    awaiting_review: list[str]
    open_asks: list[str]
    own_folder: str | None  # of one that was confined, with its login and conversations
    drop_ins: str | None


def of(paths: Paths, facts: Facts, harness: Harness) -> Left:
    name, tree, own = harness.name, worktrees.of(paths, harness), own_folders.of(paths, harness.name).top
    folder, names = tree.folder if tree and tree.folder.is_dir() else None, []
    if tree:
        with suppress(Refusal):
            refs = (branches.HEADS + each for each in (tree.branch, branches.saved_of(tree.branch)))
            names = [ref.removeprefix(branches.HEADS) for ref in branches.tips(commits.reader(tree.repository), *refs)]
    return Left(
        checkout=str(folder) if folder else None,
        uncommitted=commits.uncommitted(folder) if folder else None,
        repository=str(tree.repository) if tree else None,
        branches=names,
        open_tasks=[str(task.id) for task in tasks.all_open(paths, facts) if task.holder == name],
        awaiting_review=reviewing.ids_awaiting(paths, facts, name),
        open_asks=[ask.id for ask in asks_file.read(paths).book.open if ask.harness == name],
        own_folder=str(own) if own.is_dir() and not own.is_symlink() else None,
        drop_ins=drop_ins_of(name),
    )


def drop_ins_of(name: str) -> str | None:
    """The folder in which `systemctl --user edit` has changed its unit."""
    home = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    folder = home / "systemd/user" / f"{unit_of(name)}.d"
    return str(folder) if folder.is_dir() else None
