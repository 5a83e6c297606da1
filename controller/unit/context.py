"""What a unit's hooks share: the facts of their one harness, and saving the step that they take."""

from ..base import machine
from ..base.errors import Refusal
from ..base.paths import Paths
from ..base.values import replace
from ..facts.gathering import Gatherer
from ..model.phases import Phase
from ..model.run_events import RunEvent
from ..rules.decision import Decision
from ..rules.step import step
from ..store import backstop, brake
from ..store.announcing import announce
from ..systemd.units import Listing


class Context:
    def __init__(self, paths: Paths, name: str, phase: Phase) -> None:
        self.paths, self.name, self._phase = paths, name, phase
        self.gatherer = Gatherer(paths, only=name)
        self.look_again()

    def look_again(self) -> None:
        gathered = self.gatherer.gather(Listing({self.name: self._phase}, frozenset()))
        if gathered.unreadable:
            raise gathered.unreadable
        harness = gathered.facts.applied.find(self.name) if self.gatherer.has_last_good() else None
        if harness is None:
            raise Refusal(f"{self.name} is not in the last good config", hint="run `harnessgen reload`")
        self.harness, self.facts = harness, gathered.facts

    def preview(self, event: RunEvent) -> Decision:
        """Takes no lock, and saves nothing."""
        return step(self.facts, self.name, event, machine.now())

    def step(self, event: RunEvent, *, or_keep: bool = False) -> Decision:
        file = self.gatherer.state_file
        with file.changing() as contents:
            facts = replace(self.gatherer.with_contents(self.facts, contents), braked=brake.is_on(self.paths))
            decision = step(facts, self.name, event, machine.now())
            file.commit(contents, decision.case.state, [self.name], or_keep=or_keep)
        backstop.publish(self.paths, [decision])
        announce(self.paths, *decision.case.events)
        return decision
