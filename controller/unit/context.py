"""What a unit's hooks share: their harness as the rules see it, and saving what the rules make of it."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

from harnessgen.controller import brake, last_good, machine
from harnessgen.controller.errors import Refusal
from harnessgen.controller.paths import Paths
from harnessgen.controller.rules import accounts
from harnessgen.controller.rules.case import Case
from harnessgen.controller.rules.facts import Applied, Facts
from harnessgen.controller.rules.intent import open_case
from harnessgen.controller.rules.phases import Phase
from harnessgen.controller.rules.records import Record, State
from harnessgen.controller.state_file import StateFile
from harnessgen.controller.systemd import journal

if TYPE_CHECKING:
    from harnessgen.controller.runs import RunNote


class Context:
    def __init__(self, paths: Paths, name: str, phase: Phase) -> None:
        self.paths, self.name, self.file = paths, name, StateFile(paths)
        applied = last_good.read(paths, only=name) or Applied()
        harness = applied.find(name)
        if harness is None:
            raise Refusal(f"{name} is not in the last good config", hint="run `harnessgen reload`")
        self.harness = harness
        self._facts = Facts(applied=applied, zone=machine.local_zone(paths), phases={name: phase})

    def case(self, state: State) -> Case:
        now, facts = machine.now(), replace(self._facts, state=state, braked=brake.is_on(self.paths))
        return open_case(self.harness, accounts.with_new_readings(facts, now), now)

    def change(self, rule: Callable[[Case], Case], *, or_keep: bool = False) -> Case:
        """`or_keep`: if the disk refuses the change, it waits in the runtime folder and the caller goes on."""
        with self.file.changing() as contents:
            case = rule(self.case(contents.state))
            if contents.unsaved or case.state != contents.state:
                (self.file.save_or_keep if or_keep else self.file.save)(case.state)
        journal.send(*case.events)
        return case

    def hear_account(self, record: Record) -> None:
        if self.harness.limits.mode != "off":
            from harnessgen.controller import listening

            self._facts = replace(self._facts, accounts=listening.account_usage(self.harness, record))

    def hear_last_run(self, note: "RunNote | None" = None) -> None:
        """Without its note, which a power cut takes, the run is known only from the state."""
        from harnessgen.controller import listening
        from harnessgen.controller.agents.registry import AGENTS

        facts = replace(self._facts, state=self.file.read().state)
        record = facts.state.harnesses.get(self.name, Record())
        adapter = note.adapter if note else self.harness.adapter
        if adapter in AGENTS:
            place = note.place() if note else listening.last_place(self.harness, record)
            heard = listening.hear(self.paths, facts, self.harness, adapter, place, None, machine.now())
            self._facts = replace(self._facts, heard={self.name: heard})
