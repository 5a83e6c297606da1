"""What was committed in a workdir, and when. Git is only read: it takes no lock, and runs no hook or filter."""

import os
import re
import subprocess
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from ..agents.shared.records import from_epoch
from ..base.slowness import stretched
from ..git import history
from ..git.program import Answer, Git, GitFailed
from ..model.tasks import Span

TIMEOUT = 10.0
# What a repository's own config could otherwise make git run.
_QUIET = {
    "core.fsmonitor": "false",
    "core.hooksPath": "/dev/null",
    "log.showSignature": "false",
    "diff.autoRefreshIndex": "false",  # it would lock the index, whatever GIT_OPTIONAL_LOCKS says
}
_NO_FILTER = {"clean": "", "smudge": "", "process": "", "required": "false"}
# No config outranks these. A partial clone would fetch what it lacks, with a command of its own choice.
_ENVIRONMENT = {"GIT_ALLOW_PROTOCOL": "", "GIT_NO_LAZY_FETCH": "1", "GIT_OPTIONAL_LOCKS": "0", "LC_ALL": "C"}
_NO_DIFF_PROGRAM = ("--no-ext-diff", "--no-textconv")
# A submodule has a config of its own, so git may not look inside one.
_NO_SUBMODULE = "--ignore-submodules=dirty"
_GUARDS = {
    "status": (_NO_SUBMODULE,),
    **dict.fromkeys(("diff", "diff-files", "diff-index"), (*_NO_DIFF_PROGRAM, _NO_SUBMODULE, "--submodule=short")),
    **dict.fromkeys(("log", "show"), (*_NO_DIFF_PROGRAM, "--no-diff-merges", "--no-color", "--encoding=UTF-8")),
}
_READS_NO_FILE = ("log", "rev-list", "rev-parse", "symbolic-ref")
_MAKES_A_COMMIT = ("commit", "cherry-pick", "revert", "am")
_REBASES = re.compile(r"(rebase|pull)[^:]*\((pick|continue|fixup|squash)\):")


class Commit(NamedTuple):
    id: str
    subject: str  # as its author wrote it
    at: datetime


class Lines(NamedTuple):
    added: int = 0
    removed: int = 0


def git(workdir: Path | str, *arguments: str) -> str | None:
    """Runs a subcommand, and returns its output. None if there is no git, no repository or no answer."""
    verb, settings = arguments[0], dict(_QUIET)
    if verb not in _READS_NO_FILE:
        # No switch turns filters off, so each is emptied by name.
        keys = _run(workdir, ("config", "--list", "--name-only", "-z"), settings)
        if keys is None:
            return None
        filters = {key.rpartition(".")[0] for key in os.fsdecode(keys).split("\0") if key.startswith("filter.")}
        settings |= {f"{name}.{key}": value for name in filters for key, value in _NO_FILTER.items()}
    output = _run(workdir, (verb, *_GUARDS.get(verb, ()), *arguments[1:]), settings)
    return None if output is None else output.decode(errors="replace")


def refusal(workdir: Path | str) -> str | None:
    """Why git will not read the repository that is there. Its guard against another user's config is not overridden."""
    done = _start(workdir, ("rev-parse", "--git-dir"), _QUIET)
    if done is None or done.returncode == 0 or b"not a git repository (or any" in done.stderr:
        return None
    if b"safe.directory" in done.stderr:
        return "another user owns the repository, and git's safe.directory does not name it"
    return "git cannot open the repository" if Path(workdir).is_dir() else None


def reader(workdir: Path | str) -> Git:
    """Git for a view. Nothing that is run with it may read the files of a checkout, as filters are left on."""
    return Git(Path(workdir), _read)


def _read(command: Sequence[str], variables: Mapping[str, str], input: bytes) -> Answer:
    environment = _environment({**_QUIET, "core.bigFileThreshold": "20m"}) | dict(variables)
    try:
        done = subprocess.run(command, env=environment, input=input, capture_output=True, timeout=stretched(TIMEOUT))
    except subprocess.TimeoutExpired:
        raise GitFailed("git gave no answer in time") from None
    return Answer(done.returncode, done.stdout, done.stderr.decode(errors="replace"))


def first_bytes(workdir: Path | str, arguments: Sequence[str], most: int) -> bytes:
    """As much of the output as is wanted, with the guards of `reader`."""
    command = ["git", "--no-pager", "-C", str(workdir), *arguments]
    environment = _environment({**_QUIET, "core.quotePath": "false"})
    nothing = subprocess.DEVNULL
    with subprocess.Popen(command, env=environment, stdin=nothing, stdout=subprocess.PIPE, stderr=nothing) as process:
        assert process.stdout
        try:
            return process.stdout.read(most)
        finally:
            process.kill()


def _environment(settings: Mapping[str, str]) -> dict[str, str]:
    environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    return environment | _ENVIRONMENT | as_variables(settings)


def as_variables(settings: Mapping[str, str]) -> dict[str, str]:
    """Settings for git's environment. They cannot go with -c, as a filter's name may hold an equals sign."""
    variables = {"GIT_CONFIG_COUNT": str(len(settings))}
    for number, (key, value) in enumerate(settings.items()):
        variables |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    return variables


def _run(workdir: Path | str, arguments: Sequence[str], settings: Mapping[str, str]) -> bytes | None:
    done = _start(workdir, arguments, settings)
    return done.stdout if done and done.returncode == 0 else None


def _start(
    workdir: Path | str, arguments: Sequence[str], settings: Mapping[str, str]
) -> subprocess.CompletedProcess[bytes] | None:
    command, environment = ["git", "--no-pager", "-C", str(workdir), *arguments], _environment(settings)
    try:
        return subprocess.run(
            command, env=environment, stdin=subprocess.DEVNULL, capture_output=True, timeout=stretched(TIMEOUT)
        )
    except (OSError, subprocess.TimeoutExpired):
        return None


def made_in(workdir: Path | str) -> list[Commit]:
    """Its commits, oldest first, from the reflog, which leaves out what was pulled or made in another worktree.

    One that was rebased has its new id, and one that is no longer on any branch is left out.
    """
    try:
        moves = history.reflog(reader(workdir), "HEAD")
    except GitFailed:
        return []
    made: list[tuple[Commit, list[str]]] = []  # each with its id and those of its rebased copies
    copies: dict[tuple[str, str], list[str]] = {}
    before = ""
    for id, seconds, action, date, subject in reversed(moves):
        if action.startswith("commit (amend)") and made and before in made[-1][1]:
            made.pop()
        if (at := from_epoch(seconds)) and action.partition(":")[0].partition(" ")[0] in _MAKES_A_COMMIT:
            copies[date, subject] = [id]
            shown = os.fsencode(subject).decode(errors="replace")
            made.append((Commit(id, shown, at), copies[date, subject]))
        elif _REBASES.match(action):
            copies.get((date, subject), []).append(id)
        before = id
    gone = _on_no_branch(workdir, [id for _, ids in made for id in ids])
    now = ((commit, [id for id in ids if id not in gone]) for commit, ids in made)
    return [commit._replace(id=ids[-1]) for commit, ids in now if ids]


def _on_no_branch(workdir: Path | str, ids: Sequence[str]) -> set[str]:
    others = ("--not", "--branches", "--remotes", "HEAD", "--")
    return set((git(workdir, "rev-list", *ids, *others) or "").split()) if ids else set()


def within(commits: Iterable[Commit], spans: Iterable[Span]) -> list[Commit]:
    """The commits in any span, by git's whole seconds. A task ends a second after its turn, so no two share one."""
    edges = [(span.since.replace(microsecond=0), span.until and span.until.replace(microsecond=0)) for span in spans]
    return [each for each in commits if any(since <= each.at and (not end or each.at < end) for since, end in edges)]


def branch_of(workdir: Path | str) -> str | None:
    """Its branch, or None, as for a detached head."""
    return (git(workdir, "symbolic-ref", "--short", "-q", "HEAD") or "").strip() or None


def lines_in(workdir: Path | str, commits: Sequence[Commit]) -> Lines | None:
    """The lines that the commits add and remove. A merge counts for none."""
    if not commits:
        return Lines()
    listed = git(workdir, "log", "--no-walk", "--format=", "--numstat", *(each.id for each in commits), "--")
    if listed is None:
        return None
    counts = re.findall(r"(?m)^([0-9]+)\t([0-9]+)\t", listed)
    return Lines(sum(int(added) for added, _ in counts), sum(int(removed) for _, removed in counts))


def uncommitted(workdir: Path | str) -> int | None:
    """How many files in it are changed or new."""
    listed = git(workdir, "status", "--porcelain", "-z", "--untracked-files=all", "--no-renames", "--", ".")
    return None if listed is None else listed.count("\0")
