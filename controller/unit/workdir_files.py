"""Tells whether a turn left the workdir as it was. What git ignores does not count: a test run is no progress."""

import hashlib
import os
import stat
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from .spawning import Spawner

GIT_SECONDS = 60
MOST_FILES = 200_000
MOST_REPOSITORIES = 200  # each costs two processes


class Survey(NamedTuple):
    checksum: str  # of the files and of the commit that is checked out, in submodules and nested repositories too
    files: dict[str, tuple[int, int]]  # each one's size and mtime_ns, by its path from the workdir


def survey(spawner: Spawner) -> Survey:
    files, repositories = _list(spawner)
    commits = [_git(spawner, folder, "rev-parse", "HEAD") for folder in repositories]
    return Survey(hashlib.sha256(ascii((commits, sorted(files.items()))).encode()).hexdigest()[:16], files)


def _list(spawner: Spawner) -> tuple[dict[str, tuple[int, int]], list[str]]:
    """The files, and the repositories that hold them. A folder is written as a prefix: "" or "vendor/lib/"."""
    files: dict[str, tuple[int, int]] = {}
    folders, repositories = [""], []
    for folder in folders:
        listed = _git(spawner, folder, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
        if listed is None:
            names = _walk(f"{spawner.workdir}/{folder}")
        else:
            names = iter(sorted(set(os.fsdecode(listed).split("\0")) - {"", "./"}))
            repositories.append(folder)
        for name in islice(names, MOST_FILES - len(files)):
            path = folder + name.removesuffix("/")
            with suppress(OSError):
                status = os.lstat(f"{spawner.workdir}/{path}")
                if not stat.S_ISDIR(status.st_mode):
                    files[path] = status.st_size, status.st_mtime_ns
                elif len(folders) < MOST_REPOSITORIES and os.path.lexists(f"{spawner.workdir}/{path}/.git"):
                    folders.append(f"{path}/")
    return files, repositories


def _git(spawner: Spawner, folder: str, *arguments: str) -> bytes | None:
    """Git's output, or None. No command here runs a repository's filter, which a sandboxed agent could write."""
    command = ["git", "-C", f"./{folder}", "--no-optional-locks", "-c", "core.fsmonitor=false", *arguments]
    with suppress(OSError):
        result = spawner.run(command, GIT_SECONDS)
        return None if result.status else result.output
    return None


def _walk(top: str) -> Iterator[str]:
    """Its files and repositories, less hidden ones: in a home folder, those hold the agent's own records."""
    for folder, inner, files in os.walk(top):
        within = folder.removeprefix(top)
        if within and ".git" in (*inner, *files):
            inner.clear()
            yield within
        else:
            inner[:] = sorted(name for name in inner if not name.startswith("."))
            yield from (f"{within}/{name}".lstrip("/") for name in sorted(files) if not name.startswith("."))
