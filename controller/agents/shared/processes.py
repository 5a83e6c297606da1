"""What /proc says about an agent's processes. Any of them may vanish between two reads."""

import os
import stat
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from itertools import islice
from pathlib import Path

from ...base.values import frozen
from .records import names_in

PROC = "/proc"
MOST_PROCESSES = 512  # a tool may fork without end


@frozen(kw_only=True)
class OpenFile:
    path: Path  # the name that the process opened
    handle: Path  # reaches the same file even after a deletion, or in another mount namespace


@frozen(kw_only=True)
class Process:
    pid: int
    start_ticks: int  # with the pid, this identifies a process: pids are reused
    session_leader: int

    @property
    def started_at(self) -> datetime:
        return _after_boot(self.start_ticks / os.sysconf("SC_CLK_TCK"))

    def executable(self) -> Path:
        """Its program's file, or an empty path if the process has gone."""
        try:
            return Path(_target(f"{PROC}/{self.pid}/exe"))
        except OSError:
            return Path()

    def own_pid(self) -> int:
        """The pid that it sees itself as having, which differs inside a sandbox."""
        with suppress(OSError):
            for line in _read(f"{PROC}/{self.pid}/status").split(b"\n"):
                if line.startswith(b"NSpid:"):
                    return int(line.split()[-1])
        return self.pid

    def writes(self, *suffixes: str) -> list[OpenFile]:
        """The files with these endings that it holds open for writing. A reader, such as a pager, owns nothing."""
        files = []
        for handle in _listing(f"{PROC}/{self.pid}/fd"):
            with suppress(OSError):
                if (path := _target(handle)).endswith(suffixes) and os.lstat(handle).st_mode & stat.S_IWUSR:
                    files.append(OpenFile(path=Path(path), handle=Path(handle)))
        return files

    def children(self) -> list["Process"]:
        pids: list[int] = []
        for thread in _listing(f"{PROC}/{self.pid}/task"):
            with suppress(OSError):
                pids += map(int, _read(f"{thread}/children").split())
        return [child for pid in sorted(pids)[:MOST_PROCESSES] if (child := live_process(pid))]

    def family(self) -> Iterator["Process"]:
        """Itself and then its descendants, nearest first."""

        def walk() -> Iterator[Process]:
            queue = deque([self])
            while queue:
                process = queue.popleft()
                yield process
                queue += process.children()

        return islice(walk(), MOST_PROCESSES)

    def nearest(self, is_agent: Callable[["Process"], bool]) -> "Process":
        """The agent under any wrappers, or this process if there is none. One that a tool started is further down."""
        return next(filter(is_agent, self.family()), self)


def live_process(pid: int) -> Process | None:
    try:
        # The name before the bracket may itself hold spaces and brackets.
        fields = _read(f"{PROC}/{pid}/stat").rpartition(b")")[2].split()
    except OSError:
        return None
    if not fields or fields[0] in (b"Z", b"X"):
        return None
    return Process(pid=pid, start_ticks=int(fields[19]), session_leader=int(fields[3]))


def writers_of(path: Path) -> set[int]:
    """The pids of the processes that hold this file open for writing, among those that we may inspect."""
    real = Path(os.path.realpath(path))
    processes = filter(None, (live_process(int(name)) for name in names_in(PROC) if name.isdecimal()))
    return {process.pid for process in processes if any(file.path == real for file in process.writes(real.name))}


def kernel_now() -> datetime:
    """The time on the clock that agents stamp their records with."""
    return _after_boot(_uptime())


def _after_boot(seconds: float) -> datetime:
    # The kernel gives the boot time in whole seconds, too coarse to tell a launch from the one just before it.
    # Our own clock supplies the fraction, but only where it agrees: it may be shifted for this process alone.
    whole = int(_read(f"{PROC}/stat").partition(b"\nbtime ")[2].split(maxsplit=1)[0])
    exact = time.time() - _uptime()
    boot = exact if whole <= exact < whole + 1.1 else whole
    return datetime.fromtimestamp(boot, UTC) + timedelta(seconds=seconds)


def _uptime() -> float:
    return float(_read(f"{PROC}/uptime").split()[0])


def seconds_kept_waiting(pid: int) -> float:
    """How long its main thread has been queued for a processor. 0 if the kernel does not say."""
    try:
        return int(_read(f"{PROC}/{pid}/schedstat").split()[1]) / 1e9
    except OSError:
        return 0


# A look at one agent goes through hundreds of these names, and making a Path of each would be most of its cost.


def _read(file: str) -> bytes:
    with open(file, "rb", buffering=0) as opened:  # noqa: PTH123
        return opened.readall()


def _target(link: str) -> str:
    return os.readlink(link).removesuffix(" (deleted)")  # noqa: PTH115


def _listing(folder: str) -> list[str]:
    return [f"{folder}/{name}" for name in names_in(folder)]
