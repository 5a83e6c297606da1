"""What a unit's hooks share: their harness as the rules see it, and saving what the rules make of it."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

from ..agents.registry import AGENTS
from ..base import machine
from ..base.errors import Refusal
from ..base.paths import Paths
from ..model.facts import Applied, Facts
from ..model.phases import Phase
from ..model.records import Record, State
from ..rules.case import Case
from ..rules.life.intent import open_case
from ..rules.usage import accounts
from ..store import brake, last_good
from ..store.announcing import announce
from ..store.state_file import StateFile
from ..store.zone import local_zone

if TYPE_CHECKING:
    from ..store.runs import RunNote


class Context:
    def __init__(self, paths: Paths, name: str, phase: Phase) -> None:
        self.paths, self.name, self.file = paths, name, StateFile(paths)
        applied = last_good.read(paths, only=name) or Applied()
        harness = applied.find(name)
        if harness is None:
            raise Refusal(f"{name} is not in the last good config", hint="run `harnessgen reload`")
        self.harness = harness
        self._facts = Facts(applied=applied, agents=AGENTS, zone=local_zone(paths), phases={name: phase})

    def case(self, state: State) -> Case:
        now, facts = machine.now(), replace(self._facts, state=state, braked=brake.is_on(self.paths))
        return open_case(self.harness, accounts.with_new_readings(facts, now), now)

    def change(self, rule: Callable[[Case], Case], *, or_keep: bool = False) -> Case:
        """`or_keep`: if the disk refuses the change, it waits in the runtime folder and the caller goes on."""
        with self.file.changing() as contents:
            case = rule(self.case(contents.state))
            if contents.unsaved or case.state != contents.state:
                (self.file.save_or_keep if or_keep else self.file.save)(case.state)
        announce(self.paths, *case.events)
        return case

    def hear_account(self, record: Record) -> None:
        if self.harness.limits.mode != "off":
            from ..facts import listening

            self._facts = replace(self._facts, accounts=listening.account_usage(self.harness, record))

    def hear_last_run(self, note: "RunNote | None" = None) -> None:
        """Without its note, which a power cut takes, the run is known only from the state."""
        from ..facts import listening

        facts = replace(self._facts, state=self.file.read().state)
        record = facts.state.harnesses.get(self.name, Record())
        adapter = note.adapter if note else self.harness.adapter
        if adapter in AGENTS:
            place = note.place() if note else listening.last_place(self.harness, record)
            run_facts = listening.read_run(self.paths, facts, self.harness, adapter, place, None, machine.now())
            self._facts = replace(self._facts, runs={self.name: run_facts})
