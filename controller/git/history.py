"""Commits as git lists them, each with what stays the same when it is rebased or cherry-picked."""

import hashlib
import os
import re
from typing import NamedTuple

from ..model.tasks import Commit
from .program import Git

# No message holds a NUL and no path is empty, so two of them begin a commit.
_FORMAT = "--format=%x00%H%x00%P%x00%an%x00%ae%x00%ad%x00%B"
LONGEST_SUBJECT = 200
MOST_MOVES = 5000


class Move(NamedTuple):
    """An entry of a reflog."""

    id: str
    at: int  # seconds since 1970
    action: str
    date: str  # of the commit, by its author
    subject: str


class Logged(NamedTuple):
    id: str
    parents: tuple[str, ...]
    author: str
    email: str
    date: str  # the author's, as git stores it
    message: str
    files: tuple[str, ...]  # none for a merge

    @property
    def is_merge(self) -> bool:
        return len(self.parents) > 1

    @property
    def subject(self) -> str:
        return self.message.strip().partition("\n")[0]

    @property
    def identity(self) -> str:
        """Unlike a patch id, it outlasts a change to the lines around the patch, and a conflict that was resolved."""
        parts = (self.email, self.date.partition(" ")[0], self.subject, *self.files)
        return hashlib.sha256(os.fsencode("\0".join(parts))).hexdigest()[:16]

    def as_commit(self, subject: str) -> Commit:
        return Commit(id=self.id, identity=self.identity, subject=subject[:LONGEST_SUBJECT])


def log(git: Git, *revisions: str) -> list[Logged]:
    """The commits that `git log` lists for these, parents before children."""
    options = ["-z", "--reverse", "--topo-order", "--name-only", "--no-renames", "--no-diff-merges", "--root"]
    options += ["--no-relative", "--no-notes", "--ignore-submodules=none", "-O/dev/null", "--date=raw"]
    fields = git.run("log", *options, "--encoding=UTF-8", _FORMAT, *revisions, "--").split("\0")[1:]
    found, start = [], 0
    while start < len(fields):
        id, parents, author, email, date, message = fields[start : start + 6]
        end = fields.index("", start + 6)
        files = [name.removeprefix("\n") for name in fields[start + 6 : end]]
        found.append(Logged(id, tuple(parents.split()), author, email, date, message, tuple(files)))
        start = end + 1
    return found


def reflog(git: Git, *refs: str) -> list[Move]:
    """Where they have been, newest first. One that does not exist has been nowhere."""
    options = ("-g", "-z", f"-{MOST_MOVES}", "--date=unix", "--encoding=UTF-8", "--no-diff-merges", "--ignore-missing")
    listed = git.run("log", *options, "--format=%H %gd %at %gs%n%s", *refs, "--")
    found = re.findall(r"(\w+) \S*@\{(\d+)\} (\S*) (.*)\n([^\0]*)\0", listed)
    return [Move(id, int(at), action, date, subject) for id, at, date, action, subject in found]


def identities(git: Git, *revisions: str) -> set[str]:
    return {each.identity for each in log(git, "--no-merges", *revisions)}
