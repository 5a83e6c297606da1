"""Named pipes that a process in a harness's unit waits on, at no cost, until there is something for it."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ..base.files import remove


def make(pipe: Path) -> None:
    remove(pipe)
    os.mkfifo(pipe, 0o600)


@contextmanager
def opened(pipe: Path) -> Iterator[int]:
    """Opens it for writing. Raises OSError, at once, if nobody is waiting on it."""
    descriptor = os.open(pipe, os.O_WRONLY | os.O_NONBLOCK | os.O_NOFOLLOW)
    try:
        if not stat.S_ISFIFO(os.fstat(descriptor).st_mode):
            raise OSError(f"{pipe} is no pipe")
        yield descriptor
    finally:
        os.close(descriptor)


def has_reader(pipe: Path) -> bool:
    with suppress(OSError), opened(pipe):
        return True
    return False


def wait(pipe: Path, seconds: float) -> bool:
    """Whether it is woken within that time. The wake is used up."""
    import select  # hooks import this module, and never wait

    with suppress(OSError), open(os.open(pipe, os.O_RDWR | os.O_NONBLOCK | os.O_NOFOLLOW), "rb", buffering=0) as file:  # noqa: PTH123
        is_a_pipe = stat.S_ISFIFO(os.fstat(file.fileno()).st_mode)
        return is_a_pipe and bool(select.select([file], [], [], seconds)[0] and file.read(4096))
    return False


def wake(pipe: Path) -> bool:
    with suppress(OSError), opened(pipe) as descriptor:
        return os.write(descriptor, b"\n") > 0
    return False
