"""Files that are never seen half-written, and locks that are never waited on for long."""

import fcntl
import os
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from io import FileIO
from pathlib import Path

from .errors import Refusal
from .slowness import stretched

Stamp = tuple[int, int, int] | None
CLOCK_TICK = 0.011  # of file times, on the slowest kernel
MOST_WAITS = 4  # for one lock


class Busy(Refusal):
    """Another process has held a lock for too long."""


def replace_file(path: Path, text: str, *, durable: bool, mode: int = 0o600) -> None:
    """Writes the file atomically. `durable` makes it survive a power cut, at the price of two syncs."""
    draft = path.with_name(f".{path.name}.{os.getpid()}.new")
    try:
        # Made anew, never followed: a sandboxed agent can leave links in the folder of asks.
        draft.unlink(missing_ok=True)
        descriptor = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode)
        with os.fdopen(descriptor, "w", encoding="utf-8", errors="surrogateescape") as file:
            file.write(text)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        try:
            draft.replace(path)
        except IsADirectoryError:
            if durable:
                raise
            remove(path)  # nothing in the runtime folder is worth keeping
            draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    if durable:
        sync_folder(path.parent)


def append_whole(file: FileIO, data: bytes, *, durable: bool) -> None:
    """Appends all of it, or raises and leaves the file as it was."""
    length = file.tell()
    try:
        while data:
            data = data[file.write(data) :]
        if durable:
            os.fsync(file.fileno())
    except BaseException:
        file.truncate(length)
        raise


def remove(path: Path) -> None:
    """Removes whatever is there, if anything: a folder too."""
    try:
        path.unlink(missing_ok=True)
    except IsADirectoryError:
        import shutil

        shutil.rmtree(path)


def try_remove(*paths: Path) -> None:
    """Removes those that it can. Never raises OSError."""
    for path in paths:
        with suppress(OSError):
            remove(path)


def make_durable_folder(folder: Path) -> None:
    """Makes a private folder that survives a power cut, in place of any file of that name."""
    if not folder.is_dir():
        remove(folder)
        folder.mkdir(mode=0o700, exist_ok=True)
        sync_folder(folder.parent)


def without_waiting(path: str, flags: int) -> int:
    """An opener for `open`, which a FIFO would otherwise block."""
    return os.open(path, flags | os.O_NONBLOCK)


def sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def stamp(path: Path | str, *, follow: bool = True) -> Stamp:
    """Differs whenever the file, or with `follow` what a symlink points to, has changed."""
    try:
        status = os.stat(path, follow_symlinks=follow)  # noqa: PTH116 - making a Path costs more than this
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_ctime_ns


def stamps_of(files: Iterable[Path | str]) -> dict[str, str]:
    """Each file's stamp, in a form that can be saved."""
    return {str(file): str(stamp(file)) for file in files}


def are_unchanged(stamps: Mapping[str, str]) -> bool:
    return stamps_of(stamps) == stamps


def restamp(folder: Path) -> None:
    """Changes its stamp after a write: a reader that looked between a draft and the renaming would see no change."""
    time.sleep(CLOCK_TICK)
    os.utime(folder)


@contextmanager
def locked(path: Path, timeout: float, *, guarded: Path | None = None, folder: bool = False) -> Iterator[None]:
    """Holds the lock, or raises Busy. If `guarded` changes during a wait, there is a queue and no hang, so it waits on.

    With `folder`, the path is a folder that exists, and no file is made.
    """
    give_up, seen, waits = time.monotonic() + stretched(timeout), guarded and stamp(guarded), 1
    file = os.open(path, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW) if folder else _open_lock(path)
    try:
        while True:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            except BlockingIOError:
                if time.monotonic() >= give_up:
                    before, seen = seen, guarded and stamp(guarded)
                    if seen == before or waits == MOST_WAITS:
                        hint = "try again; if it persists, look for a suspended harnessgen command with `lslocks`"
                        raise Busy(f"another process holds {path}", hint=hint) from None
                    give_up, waits = time.monotonic() + stretched(timeout), waits + 1
                time.sleep(0.01)
        yield
    finally:
        os.close(file)


def _open_lock(path: Path) -> int:
    flags = os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW
    try:
        return os.open(path, flags, 0o600)
    except (IsADirectoryError, PermissionError):
        remove(path)  # nobody can be holding what cannot be opened
        return os.open(path, flags, 0o600)
