"""Collect the facts for a decision. Ticks, commands, reports and a unit's hooks all get theirs here.

One rule keeps them of one age. Our own files are read first, then systemd and the agents, and then our files again,
under the lock if anything is to be saved. A harness for which the two reads differ is stale, and gets no decision.
"""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from ..agents.registry import AGENTS
from ..base import machine
from ..base.files import Stamp, stamp
from ..base.paths import Paths
from ..base.values import field, frozen, replace
from ..model.facts import Applied, Facts
from ..model.turns import Unattributed
from ..store import backstop, brake, catalog, harness_folders, last_good, reports
from ..store.copies import Found
from ..store.documents import Unreadable
from ..store.state_file import Contents, StateFile
from ..store.zone import LOCALTIME, local_zone
from ..systemd import units

if TYPE_CHECKING:
    from ..agents.interface import Observation
    from ..store.faults import Fault
    from .agent_facts import Resting
    from .observing import Agents
    from .work_facts import WorkReader

# How often a stale harness is read. Another tick or view soon follows, but nothing makes up for a hook or a command.
MOST_LOOKS, MOST_TRIES = 3, 10
NOT_AN_AGENT = Unattributed("harnessgen cannot see this program's turns")


@frozen()
class Gathered:
    facts: Facts
    contents: Contents
    unreadable: Unreadable | None
    stamps: dict[str, Stamp] = field(default_factory=dict)  # from before our files were read
    agents: "Agents" = field(default_factory=dict)  # those that are running
    observations: dict[str, "Observation"] = field(default_factory=dict)
    faults: dict["Fault", str] = field(default_factory=dict)  # of reads of agents' files, each with its details
    resting: "Resting" = field(default_factory=dict)


class Gatherer:
    """`only` names the one harness that a hook cares for, which spares it the others."""

    def __init__(self, paths: Paths, *, only: str | None = None) -> None:
        self._paths, self._only = paths, only
        self.state_file = StateFile(paths)
        self._config_file = last_good.path_of(paths)
        # The folders stand for the files that come and go in them, such as the brake and the notes of runs.
        inner = (file.parent(paths) for file in (catalog.HARNESS_FOLDER, catalog.ASKS, catalog.OPEN_TASK))
        folders = (paths.state, paths.runtime, *inner)
        files = (*self.state_file.sources, self._config_file, catalog.ASKS.path(paths), LOCALTIME)
        self._sources = (*folders, *files)
        self._last_good: tuple[object, Found[Applied]] = (None, Found(None))
        self._work: WorkReader | None = None

    def sources(self) -> list[Path]:
        """What to watch for a change of `stamps`."""
        return [*self._sources, *harness_folders.find_all(self._paths)]

    def stamps(self) -> dict[str, Stamp]:
        """Unchanged for as long as the facts that come from our own files are."""
        return {str(source): stamp(source) for source in self._sources} | reports.stamps(self._paths, self._only)

    def read_files(self, locked: Contents | None = None) -> Gathered:
        """The facts from our own files. `locked` is the state as the lock gave it."""
        stamps, applied, unreadable = self.stamps(), self._read_last_good() or self._read_config_file(), None
        try:
            contents = locked or self.state_file.read()
        except Unreadable as error:
            contents, unreadable = self.state_file.read_copy(), error
        facts = Facts(
            applied=applied,
            state=contents.state,
            agents=AGENTS,
            zone=local_zone(self._paths),
            boot=machine.boot_id(),
            booted_at=machine.booted_at(),
            braked=brake.is_on(self._paths),
            noted_stops=contents.stops,
        )
        return Gathered(self._with_work(facts), contents, unreadable, stamps)

    def with_units(self, files: Gathered, listing: units.Listing) -> Gathered:
        facts, harnesses = files.facts, files.facts.applied.config.harnesses
        names = [*facts.state.harnesses, *facts.applied.retired, *harnesses]
        watched = (n for n, each in harnesses.items() if each.fired and listing.watchers >= {*units.watchers_of(each)})
        facts = replace(
            facts,
            phases=units.respell(listing.phases, names),
            masked=frozenset(units.respell(units.masks(self._paths), names)),
            watched=frozenset(watched),
            cuts=units.respell(backstop.cuts(self._paths), names),
        )
        return replace(files, facts=facts)

    def gather(self, files: Gathered, listing: units.Listing, *, closely: bool = False) -> Gathered:
        """All the facts. `listing` is newer than `files`.

        `closely` counts all spending, and looks at the screen of any agent that shows no session.
        """
        gathered = self._with_agents(self.with_units(files, listing), closely=closely)
        return gathered if self.stamps() == files.stamps else self.read_again(gathered)

    def read_again(self, gathered: Gathered, locked: Contents | None = None) -> Gathered:
        """With our files as they are now, and each harness for which they have changed counted as stale."""
        files = self.read_files(locked)
        facts = gathered.facts.with_files(files.facts)
        return replace(gathered, facts=facts, contents=files.contents, unreadable=files.unreadable)

    def _with_agents(self, gathered: Gathered, *, closely: bool) -> Gathered:
        facts = replace(gathered.facts, turns=dict.fromkeys(gathered.facts.running, NOT_AN_AGENT))
        names = self.names(facts)
        harnesses = filter(None, map(facts.applied.find, names))
        if not facts.running and not any(harness.adapter in AGENTS for harness in harnesses):
            return replace(gathered, facts=facts)  # and hundreds of hooks at once import none of what follows
        from . import agent_facts

        read = agent_facts.read(self._paths, facts, names, machine.now(), closely=closely)
        return replace(
            gathered,
            facts=read.facts,
            agents=read.agents,
            observations=read.observations,
            faults=read.faults,
            resting=read.resting,
        )

    def names(self, facts: Facts) -> list[str]:
        return [self._only] if self._only else [*facts.applied.config.harnesses, *facts.applied.retired]

    def _with_work(self, facts: Facts) -> Facts:
        harnesses = filter(None, map(facts.applied.find, self.names(facts)))
        assignees = {task.assignee for task in facts.state.tasks}
        names = [each.name for each in harnesses if each.adapter in AGENTS or each.name in assignees]
        if not names and (self._only or not facts.state.tasks):
            return facts
        if self._work is None:
            from .work_facts import WorkReader  # hundreds of other programs' hooks need none of it

            self._work = WorkReader(self._paths)
        return self._work.add_to(facts, names, is_whole=self._only is None)

    def has_last_good(self) -> bool:
        """Whether the last good config can be read, without which no unit can start."""
        return self._read_last_good() is not None

    def last_good_damage(self) -> str:
        self._read_last_good()
        return self._last_good[1].damage

    def _read_last_good(self) -> Applied | None:
        if (version := [stamp(self._config_file)]) != self._last_good[0]:
            self._last_good = (version, Found(None))
            with suppress(Unreadable):
                found = last_good.load(self._paths, only=self._only)
                own = found.value.find(self._only) if found.value and self._only else None
                # An agent's notices speak for the others on its account, so it needs their config too.
                self._last_good = (version, last_good.load(self._paths) if own and own.adapter in AGENTS else found)
        return self._last_good[1].value

    def _read_config_file(self) -> Applied:
        """The user's own file, so that hours still stop what is running when our own copy of them is gone."""
        from ..config.load import load_config

        config = load_config(self._paths.config, AGENTS).config
        return Applied(config=config) if config else Applied()
