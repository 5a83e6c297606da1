"""What a unit's hooks share: their harness as the rules see it, and saving what the rules make of it."""

from dataclasses import replace

from harnessgen.controller import last_good, machine
from harnessgen.controller.errors import Refusal
from harnessgen.controller.paths import Paths
from harnessgen.controller.rules.case import Case
from harnessgen.controller.rules.facts import Applied, Facts
from harnessgen.controller.rules.intent import open_case
from harnessgen.controller.rules.records import State


class Context:
    def __init__(self, paths: Paths, name: str) -> None:
        self.paths, self.name = paths, name
        self._applied = last_good.read(paths, only=name) or Applied()
        harness = self._applied.find(name)
        if harness is None:
            raise Refusal(f"{name} is not in the last good config", hint="run `harnessgen reload`")
        self.harness = harness

    def case(self, state: State) -> Case:
        facts = Facts(applied=self._applied, state=state, zone=machine.local_zone(self.paths))
        return open_case(self.harness, facts, machine.now())


def state_after(case: Case) -> State:
    state = case.facts.state
    return replace(state, harnesses=state.harnesses | {case.name: case.record})
