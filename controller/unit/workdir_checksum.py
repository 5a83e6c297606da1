"""Whether a turn left a workdir as it was: the same commit, and the same files."""

import hashlib
import os
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import islice
from pathlib import Path

MOST_FILES = 200_000
TIMEOUT = 60


def of_this_folder(environment: Mapping[str, str]) -> str:
    """In a repository, what git ignores does not count: a test run is no progress."""
    listed = _git(environment, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
    files = _walk() if listed is None else map(os.fsdecode, listed.split(b"\0")[:-1])
    checksum = hashlib.sha256(_git(environment, "rev-parse", "HEAD") or b"")
    for file in sorted(islice(files, MOST_FILES)):
        with suppress(OSError):
            status = Path(file).lstat()
            checksum.update(ascii((file, status.st_size, status.st_mtime_ns)).encode())
    return checksum.hexdigest()[:16]


def _git(environment: Mapping[str, str], *arguments: str) -> bytes | None:
    """Neither of these runs a filter of the repository's, which a sandboxed agent could have written."""
    command = ["git", "--no-optional-locks", "-c", "core.fsmonitor=false", *arguments]
    with suppress(OSError, subprocess.SubprocessError):
        return subprocess.check_output(command, env=environment, stderr=subprocess.DEVNULL, timeout=TIMEOUT)
    return None


def _walk() -> Iterator[str]:
    """Hidden folders are left out: in a home folder, they hold the agent's own records."""
    for folder, inner, files in os.walk("."):
        inner[:] = sorted(name for name in inner if not name.startswith("."))
        yield from (f"{folder}/{name}" for name in files if not name.startswith("."))
