"""Collect the facts for a decision. Ticks, commands, reports and a unit's hooks all get theirs here."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from typing import TYPE_CHECKING

from ..agents.registry import AGENTS
from ..base import machine
from ..base.files import Stamp, stamp
from ..base.paths import Paths
from ..model.attention import Need
from ..model.facts import Applied, Facts
from ..model.records import State
from ..model.turns import Unattributed
from ..store import brake, catalog, last_good
from ..store.documents import Unreadable
from ..store.state_file import Contents, StateFile
from ..store.zone import LOCALTIME, local_zone
from ..systemd import units

if TYPE_CHECKING:
    from ..agents.interface import Observation
    from .observing import Agents

DIALOGS_COME_WITHIN = timedelta(minutes=1)
NOT_AN_AGENT = Unattributed("harnessgen cannot see this program's turns")


@dataclass(frozen=True)
class Gathered:
    facts: Facts
    contents: Contents
    unreadable: Unreadable | None
    agents: "Agents" = field(default_factory=dict)  # those that are running
    observations: dict[str, "Observation"] = field(default_factory=dict)


def with_contents(facts: Facts, contents: Contents) -> Facts:
    """For the state as it is under the lock. All else is read outside it."""
    return replace(facts, state=contents.state, noted_stops=contents.stops)


def _may_show_a_dialog(facts: Facts, agents: "Agents", now: datetime) -> set[str]:
    """A look at a screen takes a process, so a tick takes it only early in a run, or while a dialog is up."""
    records = facts.state.harnesses.items()
    at_one = {name for name, each in records if each.attention and each.attention.kind is Need.DIALOG}
    return at_one | {name for name, each in agents.items() if abs(now - each.run.started_at) < DIALOGS_COME_WITHIN}


class Gatherer:
    """`only` names the one harness that a hook cares for, which spares it the others."""

    def __init__(self, paths: Paths, *, only: str | None = None) -> None:
        self._paths, self._only = paths, only
        self.state_file = StateFile(paths)
        self._config_file = last_good.path_of(paths)
        # The folders stand for the files that come and go in them, such as the brake and the notes of runs.
        folders = (paths.state, paths.runtime, catalog.REPORT.parent(paths), catalog.ASKS.parent(paths))
        files = (*self.state_file.sources, self._config_file, catalog.ASKS.path(paths), LOCALTIME)
        self.sources = (*folders, *files)
        self._last_good: tuple[Stamp, Applied | None] = (None, None)

    def stamps(self) -> dict[str, Stamp]:
        """Unchanged for as long as the facts that come from our own files are."""
        return {str(source): stamp(source) for source in self.sources}

    def gather(self, listing: units.Listing, *, closely: bool = False) -> Gathered:
        """All the facts. `closely` looks at the screen of every agent that shows no session."""
        gathered = self.read_files(listing)
        facts = replace(gathered.facts, turns=dict.fromkeys(gathered.facts.running, NOT_AN_AGENT))
        names = self.names(facts)
        harnesses = filter(None, map(facts.applied.find, names))
        if not facts.running and not any(harness.adapter in AGENTS for harness in harnesses):
            return replace(gathered, facts=facts)  # and hundreds of hooks at once import none of what follows
        from . import listening, observing

        now, agents = machine.now(), observing.running_agents(self._paths, facts.running)
        observations = observing.observe_closely(
            self._paths, agents, None if closely else _may_show_a_dialog(facts, agents, now)
        )
        facts = replace(
            listening.listen(self._paths, facts, names, agents, now),
            turns={**facts.turns, **{name: seen.turn for name, seen in observations.items()}},
            waiting=observing.waiting(facts, observations),
        )
        facts = replace(facts, attached=observing.attached(self._paths, facts, agents, now))
        return replace(gathered, facts=facts, agents=agents, observations=observations)

    def names(self, facts: Facts) -> list[str]:
        return [self._only] if self._only else [*facts.applied.config.harnesses, *facts.applied.retired]

    def read_files(self, listing: units.Listing = units.NOTHING_LISTED) -> Gathered:
        """The facts that need no agent. Read `listing` first: a hook saves its news before its unit moves on."""
        applied, unreadable = self._read_last_good() or self._read_config_file(), None
        try:
            contents = self.state_file.read()
        except Unreadable as error:
            contents, unreadable = Contents(State(rebuilding=True)), error
        harnesses = applied.config.harnesses
        names = [*contents.state.harnesses, *applied.retired, *harnesses]
        facts = Facts(
            applied=applied,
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
        return Gathered(with_contents(facts, contents), contents, unreadable)

    def has_last_good(self) -> bool:
        """Without it, no unit can start."""
        return self._read_last_good() is not None

    def _read_last_good(self) -> Applied | None:
        if (version := stamp(self._config_file)) != self._last_good[0]:
            self._last_good = (version, None)
            with suppress(Unreadable):
                self._last_good = (version, last_good.read(self._paths, only=self._only))
        return self._last_good[1]

    def _read_config_file(self) -> Applied:
        """So that hours still stop what is running, when our own copy of them is gone."""
        from ..config.load import load_config

        config = load_config(self._paths.config, AGENTS).config
        return Applied(config=config) if config else Applied()
