"""Filling the folder that a confined agent has in place of its owner's."""

import os
import shutil
from collections.abc import Iterable
from pathlib import Path

from ...base.files import remove, replace_file
from ...store.documents import read_text


def link(names: Iterable[str], owners: Path, own: Path) -> None:
    """To those that its owner has. It can read them, and not change them."""
    own.mkdir(mode=0o700, parents=True, exist_ok=True)
    for name in names:
        target, path = owners / name, own / name
        is_right = path.is_symlink() and path.readlink() == target
        if os.path.exists(target) != is_right and (is_right or os.path.exists(target)):  # noqa: PTH110
            remove(path)
            if not is_right:
                path.symlink_to(target)


def write(file: Path, text: str) -> None:
    if read_text(file) != text:
        replace_file(file, text, durable=True)


def copy(paths: Iterable[Path], before: Path, now: Path) -> None:
    """Copies files and folders from one config folder to the same place in another, unless it has newer ones."""
    for path in paths:
        for file in filter(Path.is_file, (path, *path.rglob("*"))):
            target = now / file.relative_to(before)
            if not file.is_symlink() and not (target.exists() and target.stat().st_mtime >= file.stat().st_mtime):
                target.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                shutil.copy2(file, draft := target.with_name(".copying"))
                draft.replace(target)
