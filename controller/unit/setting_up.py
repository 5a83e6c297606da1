"""The key `setup`: runs it in a harness's worktree, and remembers what it was run for and what it made."""

import hashlib
import json
import os
import re
import shlex
from contextlib import suppress
from pathlib import Path

from ..base import codec
from ..base.errors import Refusal
from ..base.files import replace_file
from ..base.text import masked, plain
from ..base.values import field, frozen, replace
from ..facts import repositories
from ..git.program import Git
from ..model.config import Harness
from ..store import brake, known_secrets
from ..store.documents import read_text
from ..store.worktrees import Worktree
from ..systemd.datagrams import ask_for_a_minute
from .own_git import git_for
from .spawning import SHELL, Result, Spawner

MOST_SECONDS = 1800
SHOWN_LINES, SHOWN_CHARACTERS = 8, 600
MOST_LOCK_FILES = 100
# With the files that pin versions where a tool has no lock file.
_LOCK_FILE = re.compile(
    r"[^.].*\.(lock|lockb|lockfile)|.*[-.]lock\.(json|ya?ml|hcl|toml)|npm-shrinkwrap\.json|go\.(mod|sum|work\.sum)"
    r"|.*(requirements|constraints).*\.txt|pylock.*\.toml|Package\.resolved|Manifest\.toml|cabal\.project\.freeze"
    r"|pom\.xml|libs\.versions\.toml|environment\.ya?ml|\.tool-versions|\.gitmodules"
)


class SetupFailed(Refusal):
    pass


@frozen(kw_only=True)
class _Record:
    succeeded_for: str = ""  # a checksum of the command and the checkout; empty unless the last run was good
    # Each lock file's checksum before that run and after it, as a setup may rewrite one that is then put back.
    lock_files: dict[str, tuple[str, ...]] = field(default_factory=dict)
    made: tuple[str, ...] = ()
    untracked_before: tuple[str, ...] | None = None  # kept during a run, so that one that is killed is accounted for


def is_due(tree: Worktree, harness: Harness) -> bool:
    """Whether the checkout, the key or a lock file is new since the last good run. Starts no process."""
    if not harness.setup:
        return False
    record = _read(tree)
    if record.succeeded_for != _purpose(tree, harness.setup):
        return True
    names = {*record.lock_files, *_lock_files_above(tree)}
    return any(_checksum(tree.folder / name) not in record.lock_files.get(name, ("",)) for name in names)


def run(tree: Worktree, harness: Harness, spawner: Spawner) -> None:
    """Raises Refusal unless it succeeds."""
    if not harness.setup:
        return
    workdir = str(tree.workdir)
    spawner = replace(spawner, workdir=workdir, environment=spawner.environment | {"PWD": workdir})

    def is_wanted() -> bool:
        ask_for_a_minute()
        return not brake.is_on(spawner.paths)

    git, last = git_for(spawner, tree.folder), _read(tree)
    untracked = _untracked(git) if last.untracked_before is None else last.untracked_before
    before = {name: _checksum(tree.folder / name) for name in _lock_files(tree, git)}
    _write(tree, _Record(made=last.made, untracked_before=untracked))
    result = spawner.run(
        [SHELL, "-c", harness.setup], MOST_SECONDS, output="end", is_wanted=is_wanted, end_children=True
    )
    not_its_own = set(untracked) - set(last.made)
    made = tuple(path for path in _untracked(git) if path not in not_its_own)
    if result.status:
        _write(tree, _Record(made=made))
        raise _failure(result, spawner)
    git.sync()  # or after a power cut, empty files would pass for installed ones
    names = {*before, *_lock_files_above(tree)}
    lock_files = {name: (before.get(name, ""), _checksum(tree.folder / name)) for name in sorted(names)}
    _write(tree, _Record(succeeded_for=_purpose(tree, harness.setup), lock_files={**lock_files}, made=made))


def try_in(spawner: Spawner, harness: Harness) -> None:
    """In a copy of its checkout, of which nothing is recorded."""
    if (
        result := spawner.run([SHELL, "-c", harness.setup or ""], MOST_SECONDS, output="end", end_children=True)
    ).status:
        raise _failure(result, spawner)


def files_of(tree: Worktree) -> frozenset[str]:
    """What setup made that git neither tracks nor ignores, from the top. A whole new folder is one path."""
    return frozenset(_read(tree).made)


def forget(tree: Worktree) -> None:
    """For a checkout that is made again."""
    _record_file(tree).unlink(missing_ok=True)


def _failure(result: Result, spawner: Spawner) -> Refusal:
    if result.was_killed and brake.is_on(spawner.paths):
        return Refusal("its setup was ended by the brake")
    how = f"was killed after {MOST_SECONDS // 60} minutes" if result.was_killed else f"exited with status {result.code}"
    secrets = spawner.secrets | known_secrets.around(Path(spawner.workdir))
    output = masked(plain(result.output.decode(errors="replace")), secrets)
    lines = [line.strip() for line in output.splitlines() if line.strip()]
    said = " | ".join(lines[-SHOWN_LINES:])[-SHOWN_CHARACTERS:]
    hint = f"try `setup` by hand in `harnessgen shell {shlex.quote(spawner.name)}`"
    return SetupFailed(f"its setup {how}{f': {said}' if said else ''}", hint=hint)


def _purpose(tree: Worktree, command: str) -> str:
    made_at = 0
    with suppress(OSError):
        made_at = -1 if tree.is_a_clone else (tree.folder / ".git").stat().st_mtime_ns
    return hashlib.sha256(ascii((command, str(tree.within), made_at)).encode()).hexdigest()


def _lock_files(tree: Worktree, git: Git) -> set[str]:
    """Those above, and the nearest that git tracks below the workdir: a setup may well begin with `cd`."""
    tracked = git.within(tree.workdir).run("ls-files", "-z", "--full-name").split("\0")
    below = [path for path in tracked if _LOCK_FILE.fullmatch(path.rpartition("/")[2])]
    below.sort(key=lambda path: path.count("/"))
    return {*below[:MOST_LOCK_FILES], *_lock_files_above(tree)}


def _lock_files_above(tree: Worktree) -> list[str]:
    """Those in the workdir and in each folder up to the top."""
    found = []
    for folder in (tree.within, *tree.within.parents):
        with suppress(OSError), os.scandir(tree.folder / folder) as entries:
            found += [str(folder / entry.name) for entry in entries if _LOCK_FILE.fullmatch(entry.name)]
    return found


def _checksum(file: Path) -> str:
    """Of its contents, as a change of branch gives it a new time. Empty if there is no such file."""
    with suppress(OSError):
        if file.is_file():
            with file.open("rb") as contents:
                return hashlib.file_digest(contents, "sha256").hexdigest()
    return ""


def _untracked(git: Git) -> tuple[str, ...]:
    listed = repositories.untracked_files(git, "--exclude-standard", "--directory", "--no-empty-directory")
    return tuple(path.removesuffix("/") for path in listed)


def _record_file(tree: Worktree) -> Path:
    return tree.beside("setup.json")


def _read(tree: Worktree) -> _Record:
    with suppress(ValueError, TypeError, RecursionError):
        return codec.decode(_Record, json.loads(read_text(_record_file(tree)) or ""))
    return _Record()


def _write(tree: Worktree, record: _Record) -> None:
    replace_file(_record_file(tree), json.dumps(codec.encode(record)) + "\n", durable=True)
