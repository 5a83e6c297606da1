"""Who is attached to which terminal. `list` asks every time, so with nobody there this loads and starts nothing."""

import os
import time
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from ..base.paths import Paths

ABSENT_AFTER = 600  # seconds with no key: a client left in a forgotten window is nobody
UNIX_SOCKETS = Path("/proc/net/unix")


class Client(NamedTuple):
    tty: str
    read_only: bool
    last_key: int  # seconds since the epoch; when it attached, if it has sent none

    @property
    def present(self) -> bool:
        return time.time() - self.last_key < ABSENT_AFTER


def connected(paths: Paths, names: Iterable[str]) -> list[str]:
    """Those whose tmux server may have a client, and so is worth a process to ask."""
    try:
        rows = [line.split(maxsplit=7) for line in UNIX_SOCKETS.read_bytes().splitlines() if b"/tmux-" in line]
    except OSError:
        return list(names)
    # A connection that a server has accepted is in state 03, and bears the server's path.
    sockets = {Path(os.fsdecode(row[7])).name for row in rows if len(row) == 8 and row[5] == b"03"}
    return [name for name in names if sockets and paths.of_harness("tmux", name).name in sockets]
