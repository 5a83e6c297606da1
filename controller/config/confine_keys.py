"""The checks of `confine`, `confine_read` and `confine_write`."""

import os
from pathlib import Path

from ..model.config import Harness
from .document import Table


def check_confinement(table: Table, harness: Harness) -> None:
    listed = {"confine_read": harness.confine_read, "confine_write": harness.confine_write}
    if not harness.confine:
        for key in (key for key, paths in listed.items() if paths and "confine" not in table):
            table.error(key, "needs confine = true", "add that, or remove this key")
        return
    if harness.workdir is None:
        table.error("confine", "needs a workdir, or it would work in your home folder", "set workdir to a project")
    elif holds_home(harness.workdir):
        table.error("workdir", "holds your home folder, which confine = true keeps it out of", "name a folder in it")
    elif harness.worktree and not _repository_of(harness.workdir) and os.path.lexists(Path.home() / ".git"):
        table.error("worktree", "would show it the repository of your home folder", "remove this key")
    elif not harness.worktree and (top := _repository_of(harness.workdir)):
        problem = f"leaves the repository {top} itself exposed, with its history and what you have not committed"
        table.advise("confine", problem, "with worktree = true it works in a clone of its own")
    for path in filter(holds_home, harness.confine_write):
        table.error("confine_write", f"{path} holds your home folder", "name the folders in it that are needed")
    for key, paths in listed.items():
        for path in (path for path in paths if not os.path.exists(path)):  # noqa: PTH110 (never raises)
            table.warn(key, f"{path} does not exist", "create it, or correct the path")


def holds_home(folder: Path) -> bool:
    return Path(os.path.realpath(Path.home())).is_relative_to(os.path.realpath(folder))


def _repository_of(workdir: Path) -> Path | None:
    above = (folder for folder in (workdir, *workdir.parents) if not holds_home(folder))
    return next((folder for folder in above if os.path.lexists(folder / ".git")), None)
