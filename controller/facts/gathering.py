"""Collect the facts for a decision."""

from contextlib import suppress
from dataclasses import dataclass

from ..agents.registry import AGENTS
from ..base import machine
from ..base.files import Stamp, stamp
from ..base.paths import Paths
from ..model.facts import Applied, Facts
from ..model.records import State
from ..store import asks_file, brake, last_good, reports
from ..store.documents import Unreadable
from ..store.state_file import Contents, StateFile
from ..store.zone import LOCALTIME, local_zone
from ..systemd import units


@dataclass(frozen=True)
class Gathered:
    facts: Facts
    contents: Contents
    unreadable: Unreadable | None


class Gatherer:
    def __init__(self, paths: Paths) -> None:
        self._paths = paths
        self.state_file = StateFile(paths)
        self._config_file = last_good.path_of(paths)
        # The folders stand for the files that come and go in them, such as the brake and the notes of runs.
        folders = (paths.state, paths.runtime, reports.folder(paths), asks_file.folder(paths))
        files = (*self.state_file.sources, self._config_file, asks_file.path_of(paths), LOCALTIME)
        self.sources = (*folders, *files)
        self._last_good: tuple[Stamp, Applied | None] = (None, None)

    def stamps(self) -> dict[str, Stamp]:
        """Unchanged for as long as the facts that come from files are."""
        return {str(source): stamp(source) for source in self.sources}

    def gather(self, listing: units.Listing = units.NOTHING_LISTED) -> Gathered:
        """`listing` must be read first: a hook saves what it learnt before its unit moves on."""
        applied, unreadable = self._read_last_good() or self._read_config_file(), None
        try:
            contents = self.state_file.read()
        except Unreadable as error:
            contents, unreadable = Contents(State(rebuilding=True)), error
        harnesses = applied.config.harnesses
        names = [*contents.state.harnesses, *applied.retired, *harnesses]
        facts = Facts(
            applied=applied,
            state=contents.state,
            agents=AGENTS,
            zone=local_zone(self._paths),
            boot=machine.boot_id(),
            phases=units.respell(listing.phases, names),
            masked=frozenset(units.respell(units.masks(self._paths), names)),
            watched=frozenset(
                name
                for name, each in harnesses.items()
                if each.fired and listing.watchers >= {*units.watchers_of(each)}
            ),
            braked=brake.is_on(self._paths),
        )
        return Gathered(facts, contents, unreadable)

    def has_last_good(self) -> bool:
        """Without it, no unit can start."""
        return self._read_last_good() is not None

    def _read_last_good(self) -> Applied | None:
        if (version := stamp(self._config_file)) != self._last_good[0]:
            self._last_good = (version, None)
            with suppress(Unreadable):
                self._last_good = (version, last_good.read(self._paths))
        return self._last_good[1]

    def _read_config_file(self) -> Applied:
        """So that hours still stop what is running, when our own copy of them is gone."""
        from ..config.load import load_config

        config = load_config(self._paths.config, AGENTS).config
        return Applied(config=config) if config else Applied()
