"""Finds commits by what they changed, in others that have neither their ids nor their identities, such as a squash.

The lines that a commit adds to a file, less those that it removes, add up over a run of commits. So a squash is found
in the commit that made it, whatever became of those lines later, and one process reads all that is needed.
"""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import accumulate, pairwise

from .graph import Graph
from .history import Logged
from .program import Git

MOST_PATHS = 200  # with more, git is quicker without any
LONGEST_RUN = 20  # of commits that are looked for among other changes to the same file

Part = tuple[str, str]  # a commit's id, and one of its files


class Patch:
    """What one commit did to one file."""

    def __init__(self, text: str) -> None:
        self._head, *self._hunks = text.split("\n@@ ")
        blobs = re.search(r"(?m)^index (\w+)\.\.(\w+)", self._head)
        self.before, self.after = (blobs[1], blobs[2]) if blobs else ("", "")

    @cached_property
    def _sides(self) -> list[tuple[list[str], list[str]]]:
        """The old and the new lines of each hunk. A mode counts as a line, and so does all of a binary file."""
        old, new = (re.findall(rf"(?m)^(?:{words}) mode (\d+)", self._head) for words in ("old", "new"))
        sides = [(old, new)] if old else []
        if not self._hunks and self.after:
            sides.append(([self.before], [self.after]))
        for hunk in self._hunks:
            lines = hunk.split("\n")[1:]
            old, new = ([line[1:] for line in lines if line.startswith((" ", sign))] for sign in "-+")
            sides.append((old, new))
        return sides

    @cached_property
    def total(self) -> int:
        """A checksum of its lines that adds up as they do."""
        return sum(
            sum(hash((line,)) ** 2 for line in new) - sum(hash((line,)) ** 2 for line in old)
            for old, new in self._sides
        )

    @cached_property
    def neighbours(self) -> Counter[tuple[str | None, str | None]]:
        """The pairs of adjacent lines that it makes, less those that it parts. Unlike lines, they say where."""
        found = Counter[tuple[str | None, str | None]]()
        for old, new in self._sides:
            found.update(pairwise([None, *new, None]))
            found.subtract(pairwise([None, *old, None]))
        return Counter({pair: count for pair, count in found.items() if count})


class Squashes:
    def __init__(
        self, git: Git, graph: Graph, rows: Iterable[int], wanted: Collection[Logged], *, among: int, of_tasks: int
    ) -> None:
        """Looks for the `wanted` commits `among` others. A squash takes a run from one of the `rows`.

        A commit `of_tasks` is no squash, and nor is a plain copy of one: another task may repeat its change.
        """
        self._graph, self._rows, self._of_tasks = graph, [graph.listed(row) for row in _longest(rows)], of_tasks
        self._found = defaultdict[Part, int](int)  # the commits that hold it
        self._patches: dict[Part, Patch] = {}
        files = {file for each in wanted for file in each.files}
        searches = list(self._searches(files, wanted, among & ~of_tasks))
        if searches:
            commits = {each for squash, _, run in searches for each in (squash, *self._originals(squash), *run)}
            self._patches = _read_patches(git, commits | set(wanted), files)
        for squash, file, run in searches:
            for each in self._held(squash, file, run):
                self._found[each.id, file] |= graph.bit(squash)

    def _originals(self, copy: Logged) -> list[Logged]:
        return self._graph.listed(self._graph.copies_of([copy]) & self._of_tasks)

    def _searches(
        self, files: Collection[str], wanted: Iterable[Logged], among: int
    ) -> Iterator[tuple[Logged, str, list[Logged]]]:
        """Each commit that may be a squash, with a file, and the changes to that file that it could have taken."""
        graph, ids = self._graph, {each.id for each in wanted}
        squashes = defaultdict[str, list[Logged]](list)
        for squash in graph.listed(among):
            for file in squash.files:
                squashes[file] += [squash] if file in files else []
        for row in self._rows:
            changes = defaultdict(list)
            for each in row:
                for file in filter(squashes.get, each.files):
                    changes[file].append((each, graph.bit(each), graph.reach(each.id)))
            for file, changed in changes.items():
                for squash in squashes[file]:
                    own, older = graph.bit(squash), graph.reach(squash.id)
                    run = [each for each, bit, reach in changed if not (bit & older or own & reach)]
                    if any(each.id in ids for each in run):
                        yield squash, file, run

    def _held(self, squash: Logged, file: str, run: Sequence[Logged]) -> Sequence[Logged]:
        whole = self._patches.get((squash.id, file))
        originals = (self._patches.get((each.id, file)) for each in self._originals(squash))
        if whole is None or any(patch and patch.total == whole.total for patch in originals):
            return []
        run = [each for each in run if (each.id, file) in self._patches]
        patches = [self._patches[each.id, file] for each in run]
        ends = [end for end, patch in enumerate(patches, 1) if whole.after and patch.after == whole.after]
        spans = [(0, end) for end in ends] or list(_adding_up(patches, whole)) or list(_contained(patches, whole))
        return [run[place] for place in {place for span in spans for place in range(*span)}]

    def held_by(self, reach: int) -> set[str]:
        """The ids of the commits whose every change is among these."""
        found = {part for part, holders in self._found.items() if holders & reach}
        for row in self._rows if found else ():
            found |= self._undone(row, found)
        ids = {id for id, _ in found}
        return {id for id in ids if all((id, file) in found for file in self._graph.commits[id].files)}

    def _undone(self, row: Sequence[Logged], found: Collection[Part]) -> set[Part]:
        """Changes that cancel out leave no trace in a squash. They count as taken if it goes as far as their first."""
        last = max(
            (place for place, each in enumerate(row) if any((each.id, f) in found for f in each.files)), default=-1
        )
        runs, undone = defaultdict[str, list[tuple[int, Patch]]](list), set[Part]()
        for place, each in enumerate(row):
            for file in each.files:
                if (each.id, file) in found or not (patch := self._patches.get((each.id, file))):
                    runs.pop(file, None)
                    continue
                runs[file].append((place, patch))
                start = next((at for at, first in runs[file] if patch.after and first.before == patch.after), last + 1)
                if start <= last:
                    undone |= {(row[at].id, file) for at, _ in runs[file] if at >= start}
        return undone


def lacking(git: Git, graph: Graph, commits: Sequence[Logged], *, theirs: int, yours: int) -> list[Logged]:
    """Those commits of the history `theirs` that change something which `yours` has in no copy or squash."""
    commits = [each for each in graph.without_a_copy(commits, yours) if each.files]
    held = Squashes(git, graph, [theirs], commits, among=yours, of_tasks=theirs & ~yours).held_by(yours)
    return [each for each in commits if each.id not in held]


def _longest(rows: Iterable[int]) -> list[int]:
    """Without those that are a part of another."""
    found: list[int] = []
    for row in sorted(set(rows), key=int.bit_count, reverse=True):
        if all(row & ~other for other in found):
            found.append(row)
    return found


def _adding_up(patches: Sequence[Patch], whole: Patch) -> Iterator[tuple[int, int]]:
    """The runs that add and remove the very same lines."""
    starts: dict[int, int] = {}
    for end, total in enumerate(accumulate((patch.total for patch in patches), initial=0)):
        if whole.total and total - whole.total in starts:
            yield starts[total - whole.total], end
        starts.setdefault(total, end)


def _contained(patches: Sequence[Patch], whole: Patch) -> Iterator[tuple[int, int]]:
    """The runs whose changes are there, in the same places, among others."""
    for start, first in enumerate(patches):
        if first.neighbours.keys().isdisjoint(whole.neighbours):
            continue
        run = Counter[tuple[str | None, str | None]]()
        for end, patch in enumerate(patches[start : start + LONGEST_RUN], start + 1):
            run.update(patch.neighbours)
            if any(run.values()) and all(count * whole.neighbours[pair] >= count**2 for pair, count in run.items()):
                yield start, end


def _read_patches(git: Git, commits: Collection[Logged], files: Collection[str]) -> dict[Part, Patch]:
    options = ["--stdin", "-r", "--root", "-p", "-U1", "--full-index", "--no-renames", "--no-ext-diff", "--no-textconv"]
    paths = sorted(files) if len(files) <= MOST_PATHS else []
    input = "".join(f"{each.id}\n" for each in commits)
    listed = git.run("diff-tree", *options, "--", *paths, input=input, GIT_LITERAL_PATHSPECS="1")
    _, *fields = re.split(r"(?m)^([0-9a-f]{40,64})$", listed)
    found = {}
    for id, text in zip(fields[::2], fields[1::2], strict=True):
        for part in text.split("\ndiff --git ")[1:]:
            names = part.partition("\n")[0]
            found[id, _unquoted(names[: len(names) // 2]).removeprefix("a/")] = Patch(part)
    return found


def _unquoted(name: str) -> str:
    if not name.startswith('"'):
        return name
    return os.fsdecode(os.fsencode(name[1:-1]).decode("unicode_escape").encode("latin-1"))
