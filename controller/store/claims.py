"""Claims on the jobs that we queue, by which a unit's hooks tell them from an operator's `systemctl`.

A claim is made before the call and given the job's id after it, so a controller that is killed in
between is still not taken for the operator. Its maker holds a lock on it meanwhile.
"""

import fcntl
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal, NamedTuple

from ..base.files import try_remove, without_waiting
from ..base.paths import Paths
from ..base.slowness import stretched
from . import catalog, documents

Kind = Literal["start", "stop", "restart"]

# How long a claim that never learnt its job's id is believed: a stop's 10 s of grace, and plenty more.
BELIEVED_FOR = 30.0
NO_JOB = 0
_FILES = {"start": catalog.START_CLAIM, "stop": catalog.STOP_CLAIM, "restart": catalog.RESTART_CLAIM}


class Claim(NamedTuple):
    age: float
    job: int | None


def _path(paths: Paths, kind: Kind, name: str) -> Path:
    return _FILES[kind].path(paths, name)


@contextmanager
def claiming(paths: Paths, kind: Kind, name: str) -> Iterator[Callable[[int | None], object]]:
    """Gives a function that records the job's id, if known. Raises OSError if no claim can be made."""
    paths.mend_runtime_folder()
    path, draft = _path(paths, kind, name), paths.runtime / f".claim.{os.getpid()}.new"
    if not path.is_file():
        try_remove(path)
    # The id goes to this very file: once a hook has dropped the claim, it does not come back.
    with draft.open("wb", buffering=0) as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        file.write(f"{time.monotonic()}".encode())
        draft.replace(path)  # in one step, as a hook may be looking for another tick's claim on the same job
        yield lambda job: job is None or file.write(f" {job}".encode())


def read(paths: Paths, kind: Kind, name: str) -> Claim | None:
    try:
        made, _, job = (documents.read_text(_path(paths, kind, name)) or "").partition(" ")
        return Claim(time.monotonic() - float(made), int(job) if job else None)
    except ValueError:
        return None


def covers(paths: Paths, kind: Kind, name: str, job: int | None) -> bool:
    claim = read(paths, kind, name)
    return claim is not None and (0 <= claim.age < stretched(BELIEVED_FOR) if claim.job is None else claim.job == job)


def drop(paths: Paths, kind: Kind, name: str) -> None:
    try_remove(_path(paths, kind, name))


def drop_if_queued(paths: Paths, kind: Kind, name: str) -> None:
    """Drops a claim that has its job's id. One without may be of a call that is under way."""
    claim = read(paths, kind, name)
    if claim and claim.job is not None:
        drop(paths, kind, name)


def drop_stop(paths: Paths, name: str) -> None:
    """Spares one whose call is under way: a tick that is late may yet stop the next run."""
    with suppress(OSError), open(_path(paths, "stop", name), "rb", opener=without_waiting) as file:
        fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        drop(paths, "stop", name)
