"""The secrets that an agent can come by: in its env files, in its project's, and in the environment of every unit."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from pathlib import Path

from ..base.errors import Refusal
from ..base.files import Stamp, are_unchanged, stamp
from ..base.paths import Paths
from ..base.secrets import names_in, secrets_in
from ..config.env_file import assignments_in, read_env_files
from ..config.text_file import read_text
from ..model.config import Harness
from . import launch_notes, worktrees
from .launch_notes import LaunchNote

MOST_FOLDERS = 100
MOST_FILES = 50
_ENV_FILE = r"\.env(rc|[.-].*)?|.*\.env|\.dev\.vars"
_EXAMPLE = r"example|sample|template|\.dist\b"
_NOT_ITS_OWN = ("node_modules", "vendor", "target", "venv")


def of_harness(harness: Harness) -> set[str]:
    """Its secrets now. Raises Refusal if an env file that it may have been given cannot be read."""
    paths = Paths.from_environment()
    note, tree = launch_notes.read(paths, harness.name), worktrees.of(paths, harness)
    files = [file for file in harness.env_file if stamp(file) or (note and str(file) in note.env_files)]
    workdirs = {harness.workdir or Path.home(), tree and tree.workdir, note and note.workdir and Path(note.workdir)}
    return _of_env_files(files).union(*(around(workdir) for workdir in workdirs if workdir))


def of_harness_if_readable(harness: Harness) -> set[str]:
    """Its secrets, or none: for output that a bad env file must not hide."""
    with suppress(Refusal):
        return of_harness(harness)
    return set()


def of_run(note: LaunchNote | None) -> set[str] | None:
    """The secrets that the run was started with. None if they can no longer be known."""
    if note is None or not are_unchanged(note.env_files):
        return None
    try:
        return _of_env_files(map(Path, note.env_files)) | around(Path(note.workdir) if note.workdir else None)
    except Refusal:
        return None


def around(workdir: Path | None) -> set[str]:
    """The secrets that we did not give it: the unit's environment's, and its project's."""
    files = islice(_project_files(workdir), MOST_FILES) if workdir else ()
    return secrets_in(os.environ, by_name_only=True).union(*(_of_project_file(file, stamp(file)) for file in files))


def is_env_file(name: str) -> bool:
    return bool(re.fullmatch(_ENV_FILE, name)) and not re.search(_EXAMPLE, name)


def _of_env_files(files: Iterable[Path]) -> set[str]:
    """The secrets of each file by itself, as a value that a later file replaces is still one."""
    return {secret for file in files for secret in secrets_in(read_env_files([file]).values)}


@lru_cache(maxsize=256)
def _of_project_file(file: Path, version: Stamp) -> set[str]:
    found = list(assignments_in(file))
    return {secret for name, value in found for secret in secrets_in({name: value})} - names_in(dict(found))


def _project_files(workdir: Path) -> Iterator[Path]:
    """The env files in the workdir and, in a repository, up to its top and two levels down from there."""
    above = [workdir, *workdir.parents]
    top = next((folder for folder in above if stamp(folder / ".git")), None)
    folders = dict.fromkeys(above[: above.index(top) + 1] if top else [workdir], 0)
    if top:
        folders |= dict.fromkeys((workdir, top, *_main_checkout(top)), 2)
    queue = list(folders.items())
    for folder, levels in queue:
        with suppress(OSError), os.scandir(folder) as entries:
            for entry in entries:
                if is_env_file(entry.name) and entry.is_file():
                    yield Path(entry.path)
                elif levels and len(queue) < MOST_FOLDERS and entry.is_dir(follow_symlinks=False):
                    is_its_own = not entry.name.startswith(".") and entry.name not in _NOT_ITS_OWN
                    queue += [(Path(entry.path), levels - 1)] if is_its_own else []


def _main_checkout(top: Path) -> list[Path]:
    """A worktree's main checkout, where its agent looks for the ignored files that it lacks."""
    with suppress(Refusal):
        if found := re.match(r"gitdir: (.*)/\.git/worktrees/", read_text(top / ".git", limit_mib=1)):
            return [top / found[1]]
    return []
