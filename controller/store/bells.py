"""Named pipes that a process in a harness's unit waits on, at no cost, until there is something for it."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ..base.files import remove


def make(bell: Path) -> None:
    remove(bell)
    os.mkfifo(bell, 0o600)


@contextmanager
def opened(bell: Path) -> Iterator[int]:
    """Raises OSError, at once, if nobody is waiting on it."""
    descriptor = os.open(bell, os.O_WRONLY | os.O_NONBLOCK | os.O_NOFOLLOW)
    try:
        if not stat.S_ISFIFO(os.fstat(descriptor).st_mode):
            raise OSError(f"{bell} is no pipe")
        yield descriptor
    finally:
        os.close(descriptor)


def is_heard(bell: Path) -> bool:
    with suppress(OSError), opened(bell):
        return True
    return False


def ring(bell: Path) -> bool:
    with suppress(OSError), opened(bell) as descriptor:
        return os.write(descriptor, b"\n") > 0
    return False
