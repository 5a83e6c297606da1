"""A harness's runtime folder: all that its hooks, status line, plugin and relay write there, and nothing else.

Its agent may put anything in it. So it has no subfolders, no link in it is followed, and every read is bounded.
"""

import os
import stat
import time
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from ..base.files import remove, replace_file
from ..base.paths import Paths
from . import catalog, documents

MOST_BYTES = 1024 * 1024
TO_COLLECT = "status-"  # how the names begin of the files that an agent leaves for `Agent.collect`
_OUTLAST_A_RUN = (catalog.REPORT, catalog.RUN_FAULT, catalog.UNSAVED_COSTS)


def path_of(paths: Paths, name: str) -> Path:
    return catalog.HARNESS_FOLDER.path(paths, name)


def find_all(paths: Paths) -> list[Path]:
    """Every harness's folder. A plain program has none."""
    with suppress(OSError), os.scandir(catalog.HARNESS_FOLDER.parent(paths)) as entries:
        return [Path(entry.path) for entry in entries if entry.is_dir(follow_symlinks=False)]
    return []


def to_collect(paths: Paths, name: str) -> list[Path]:
    folder = path_of(paths, name)
    with suppress(OSError), os.scandir(folder) as entries:
        return [folder / entry.name for entry in entries if entry.name.startswith(TO_COLLECT) and _is_folder(folder)]
    return []


def make(paths: Paths, name: str) -> Path:
    """Makes the folder if it is missing. Raises OSError if something else is in its place."""
    folder = path_of(paths, name)
    if not _is_folder(folder):
        documents.make_parent(catalog.HARNESS_FOLDER, paths)
        folder.mkdir(mode=0o700, exist_ok=not folder.is_symlink())
    return folder


def clear(paths: Paths, name: str, *, keep: Collection[catalog.File] = _OUTLAST_A_RUN) -> None:
    """Empties it between runs. The folder itself stays, as something may be watching it."""
    folder, kept = path_of(paths, name), {file.path(paths, name) for file in keep}
    with suppress(OSError):
        if not _is_folder(folder):
            folder.unlink()
            return
        folder.chmod(0o700)
        for path in set(folder.iterdir()) - kept:
            discard(path)


def read(path: Path, most: int = MOST_BYTES) -> str:
    """The start of a regular file. Empty for anything else."""
    with suppress(OSError):
        if _is_folder(path.parent):
            with open(path, "rb", opener=_open) as file:
                if stat.S_ISREG(os.fstat(file.fileno()).st_mode):
                    return file.read(most).decode(errors="replace")
    return ""


def write(path: Path, text: str) -> None:
    if not _is_folder(path.parent):
        raise NotADirectoryError(f"{path.parent} is not a folder")
    if _is_folder(path):
        discard(path)
    replace_file(path, text, durable=False)


def discard(path: Path) -> None:
    """Removes it. A folder that is too deep to delete, or is closed to us, is moved out of the way."""
    if _is_folder(path.parent):
        try:
            remove(path)
        except (OSError, RecursionError):
            path.rename(path.with_name(f".junk-{time.monotonic_ns()}"))


def _is_folder(path: Path) -> bool:
    try:
        return stat.S_ISDIR(path.lstat().st_mode)
    except OSError:
        return False


def _open(name: str, flags: int) -> int:
    return os.open(name, flags | os.O_NONBLOCK | os.O_NOFOLLOW | os.O_NOCTTY)
