"""A stretch of history in memory, so that no question about ancestry starts a process."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from .history import Logged


class Graph:
    """A set of its commits is an integer, with one bit for each."""

    def __init__(self, commits: Sequence[Logged]) -> None:
        """Parents come before their children."""
        self.commits = {each.id: each for each in commits}
        self.places = {each.id: place for place, each in enumerate(commits)}
        self.identities = {each.id: each.identity for each in commits if not each.is_merge}
        self._listed, self._reach, self._copies = commits, dict[str, int](), defaultdict[str, int](int)
        for each in commits:
            self._reach[each.id] = self.bit(each) | self.reach(*each.parents)
            if not each.is_merge:
                self._copies[self.identities[each.id]] |= self.bit(each)

    def bit(self, commit: Logged) -> int:
        return 1 << self.places[commit.id]

    def reach(self, *tips: str | None) -> int:
        """Those commits and their ancestors."""
        found = 0
        for tip in filter(None, tips):
            found |= self._reach.get(tip, 0)
        return found

    def is_before(self, older: Logged, newer: Logged) -> bool:
        return bool(self.bit(older) & self.reach(*newer.parents))

    def copies(self, identities: Iterable[str]) -> int:
        found = 0
        for identity in identities:
            found |= self._copies.get(identity, 0)
        return found

    def copies_of(self, commits: Iterable[Logged]) -> int:
        return self.copies(self.identities[each.id] for each in commits)

    def paired(self, commits: Iterable[Logged], among: int) -> Iterator[tuple[Logged, Logged | None]]:
        """Each with itself or its copy among those. One copy stands for one commit, should two be alike."""
        for each in commits:
            copies = self.copies_of([each]) & among
            copy = self.bit(each) & copies or copies & -copies
            among ^= copy
            yield each, self._listed[copy.bit_length() - 1] if copy else None

    def without_a_copy(self, commits: Iterable[Logged], among: int) -> list[Logged]:
        return [each for each, copy in self.paired(commits, among) if copy is None]

    def listed(self, bits: int, *, merges: bool = False) -> list[Logged]:
        """Parents before children."""
        found = []
        while bits:
            lowest = bits & -bits
            found.append(self._listed[lowest.bit_length() - 1])
            bits ^= lowest
        return [each for each in found if merges or not each.is_merge]

    def in_order(self, commits: Iterable[Logged]) -> list[Logged]:
        return sorted(set(commits), key=lambda each: self.places[each.id])
