"""What was committed in a workdir, and when. Git is only read: it takes no lock, and runs no hook or filter."""

import os
import subprocess
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from ..base.pace import stretched
from ..model.tasks import Span

TIMEOUT = 10.0
MOST_ENTRIES = 5000
# What a repository's own config could otherwise make git run.
_QUIET = ("core.fsmonitor=false", "core.hooksPath=/dev/null", "log.showSignature=false", "protocol.allow=never")
_MAKES_A_COMMIT = ("commit", "cherry-pick", "revert", "am")


class Commit(NamedTuple):
    id: str
    subject: str  # as its author wrote it
    at: datetime


def git(workdir: Path | str, *arguments: str) -> str | None:
    """None if there is no git, no repository or no answer."""
    settings = (word for setting in _QUIET for word in ("-c", setting))
    command = ["git", "--no-optional-locks", "--no-pager", *settings, "-C", str(workdir), *arguments]
    environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    try:
        done = subprocess.run(
            command, env=environment, stdin=subprocess.DEVNULL, capture_output=True, timeout=stretched(TIMEOUT)
        )
    except (OSError, subprocess.TimeoutExpired):
        return None
    return done.stdout.decode(errors="replace") if done.returncode == 0 else None


def made_in(workdir: Path | str) -> list[Commit]:
    """Oldest first, from the reflog: unlike the history, it leaves out what was pulled or made in another worktree."""
    listed = git(
        workdir, "log", "-g", "-z", f"-{MOST_ENTRIES}", "--date=unix", "--format=%H%n%gd%n%gs%n%s", "HEAD", "--"
    )
    commits: list[Commit] = []
    before = ""
    for entry in reversed((listed or "").split("\0")[:-1]):
        id, selector, deed, subject = entry.split("\n", 3)
        if deed.startswith("commit (amend)") and commits and commits[-1].id == before:
            commits.pop()
        if deed.partition(":")[0].partition(" ")[0] in _MAKES_A_COMMIT:
            commits.append(Commit(id, subject, datetime.fromtimestamp(int(selector.rpartition("{")[2][:-1]), UTC)))
        before = id
    return commits


def within(commits: Iterable[Commit], spans: Iterable[Span]) -> list[Commit]:
    """Git tells the time in whole seconds. A task ends a second after its turn, so no second belongs to two."""
    edges = [(span.since.replace(microsecond=0), span.until and span.until.replace(microsecond=0)) for span in spans]
    return [each for each in commits if any(since <= each.at and (not end or each.at < end) for since, end in edges)]
