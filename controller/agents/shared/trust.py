"""The folders whose trust an agent extends to a workdir."""

import os
from pathlib import Path

from .records import head


def main_checkout(root: Path) -> Path:
    """The repository of a linked worktree, which is trusted if that is."""
    own = root / os.fsdecode(head(root / ".git")).removeprefix("gitdir:").strip()
    return own.resolve().parent.parent.parent if own != root and own.parent.name == "worktrees" else root


def within_its_repository(workdir: Path) -> list[Path]:
    """It and the folders above it, as far as the top of a repository, and then that one's main checkout."""
    folders = [workdir, *workdir.parents]
    top = next((folder for folder in folders if os.path.lexists(folder / ".git")), None)
    return [*folders[: folders.index(top) + 1], main_checkout(top)] if top else folders
