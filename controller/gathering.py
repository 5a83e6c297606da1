"""Collect the facts for a decision."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass

from harnessgen.controller import last_good, machine
from harnessgen.controller.files import Stamp, stamp
from harnessgen.controller.paths import Paths
from harnessgen.controller.rules.facts import Applied, Facts, Phase
from harnessgen.controller.rules.records import State
from harnessgen.controller.state_file import Reading, StateFile, Unreadable
from harnessgen.controller.systemd import units


@dataclass(frozen=True)
class Gathered:
    facts: Facts
    reading: Reading
    unreadable: Unreadable | None


class Gatherer:
    def __init__(self, paths: Paths) -> None:
        self._paths = paths
        self.state_file = StateFile(paths)
        self._config_file = last_good.path_of(paths)
        self._last_good: tuple[Stamp, Applied | None] = (None, None)

    def stamps(self) -> tuple[Stamp, ...]:
        """Unchanged for as long as the facts that come from files are."""
        return *self.state_file.stamps(), stamp(self._config_file), stamp(machine.LOCALTIME)

    def gather(self, phases: Mapping[str, Phase]) -> Gathered:
        """`phases` must be read first: a hook saves what it learnt before its unit moves on."""
        applied, unreadable = self._read_last_good(), None
        try:
            reading = self.state_file.read()
        except Unreadable as error:
            reading, unreadable = Reading(State(rebuilding=True)), error
        facts = Facts(
            applied=applied or self._read_config_file(),
            state=reading.state,
            zone=machine.local_zone(self._paths),
            boot=machine.boot_id(),
            phases=phases,
            masked=frozenset(units.masks(self._paths)),
        )
        return Gathered(facts, reading, unreadable)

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
        from harnessgen.controller.config.load import load_config

        config = load_config(self._paths.config).config
        return Applied(config=config) if config else Applied()
