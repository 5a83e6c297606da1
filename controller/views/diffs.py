"""What commits changed: a count for each file, and the patch."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from ..base.text import one_line
from ..facts.masking import Mask
from ..git.history import Logged
from ..git.program import Git
from . import commits

MOST_BYTES = 1 << 20
LONGEST_LINE = 2000
_OPTIONS = ("-r", "--root", "--find-renames", "-l1000", "--no-ext-diff", "--no-textconv")


class Run(NamedTuple):
    """Commits that follow one another, and are shown as one change."""

    last: str
    before: str = ""  # the parent of the first; empty for `last` alone


class Changed(NamedTuple):
    path: str  # "OLD => NEW" if it was renamed
    added: int
    removed: int
    is_binary: bool = False


def runs_of(found: Iterable[Logged]) -> tuple[Run, ...]:
    runs: list[Run] = []
    for each in found:
        if runs and runs[-1].before and each.parents == (runs[-1].last,):
            runs[-1] = Run(each.id, runs[-1].before)
        else:
            runs.append(Run(each.id, *each.parents[:1]))
    return tuple(runs)


def counts(git: Git, runs: Iterable[Run]) -> dict[Run, list[Changed]]:
    """For all of them, with one process."""
    found: dict[Run, list[Changed]] = {run: [] for run in runs}
    if not found:
        return found
    input = "".join(f"{' '.join(run).strip()}\n" for run in found)
    listed = git.run("diff-tree", "--stdin", "--always", "--numstat", "-z", *_OPTIONS, input=input)
    fields, lists, current = iter(listed.split("\0")), iter(found.values()), list[Changed]()
    for field in fields:
        if count := re.fullmatch(r"(?s)(\d+|-)\t(\d+|-)\t(.*)", field):
            path = count[3] or f"{next(fields)} => {next(fields)}"
            is_binary = count[1] == "-"
            current.append(Changed(path, 0, 0, True) if is_binary else Changed(path, int(count[1]), int(count[2])))
        elif field:
            current = next(lists)
    return found


def total(runs: Iterable[Run], counted: Mapping[Run, Sequence[Changed]]) -> list[Changed]:
    files: dict[str, Changed] = {}
    for each in (each for run in runs for each in counted[run]):
        was = files.get(each.path, Changed(each.path, 0, 0))
        files[each.path] = each._replace(added=was.added + each.added, removed=was.removed + each.removed)
    return list(files.values())


def patch(folder: str, runs: Sequence[Run], mask: Mask) -> str:
    """Controls are spelled out and not obeyed, so that no line can hide from its reviewer."""
    output = b""
    for run in runs:
        if len(output) <= MOST_BYTES:
            arguments = ("diff-tree", "-p", "--no-commit-id", *_OPTIONS, *filter(None, reversed(run)), "--")
            output += commits.first_bytes(folder, arguments, MOST_BYTES + 1 - len(output))
    # A line that the limit cut may end in half a secret.
    lines = os.fsdecode(output).split("\n")[:-1]
    text = mask("\n".join(one_line(line.removesuffix("\r").expandtabs(4)) for line in lines))
    shown = [_short(line) for line in text.split("\n")]
    if len(output) > MOST_BYTES:
        shown.append(f"(The diff is cut here, at {MOST_BYTES >> 20} MiB. `git show` has all of each commit.)")
    return "\n".join(shown)


def _short(line: str) -> str:
    more = len(line) - LONGEST_LINE
    return f"{line[:LONGEST_LINE]}… ({more:,} more characters)" if more > 0 else line
