"""A machine for the real rules and the real state file to run on. It plays systemd, the agents and the clock."""

from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta

from harnessgen.controller.agents.registry import AGENTS
from harnessgen.controller.base.paths import Paths
from harnessgen.controller.model.config import Config
from harnessgen.controller.model.facts import Applied, Facts, RunFacts
from harnessgen.controller.model.phases import Phase
from harnessgen.controller.model.readings import Usage
from harnessgen.controller.model.turns import Turn
from harnessgen.controller.rules.life import hooks, intent
from harnessgen.controller.rules.life.decide import decide
from harnessgen.controller.rules.life.hooks import Cause
from harnessgen.controller.rules.life.restarts import Exit
from harnessgen.controller.rules.next_change import next_change
from harnessgen.controller.rules.usage import accounts, pauses, resumes
from harnessgen.controller.store.state_file import StateFile
from harnessgen.controller.views.status import projection

START = datetime(2027, 1, 1, tzinfo=UTC)


@dataclass
class Unit:
    phase: Phase = Phase.DOWN
    cause: Cause | None = None  # of the job that it has
    working: bool = False
    last_event: datetime | None = None
    transcript: Usage = Usage()


class World:
    def __init__(self, folder, harnesses, *, on_prompt, on_cut):
        self.file = StateFile(Paths(config=folder, state=folder, units=folder, runtime=folder))
        self.now, self.boot, self.braked = START, 0, False
        self.units = {name: Unit() for name in harnesses}
        self.next_change = None
        self._on_prompt, self._on_cut = on_prompt, on_cut
        self._read = (None, None)
        self.reload(harnesses)

    def reload(self, harnesses):
        self.applied = Applied(config=Config(harnesses), at=self.now)

    @property
    def state(self):
        if (text := self.file.path.exists() and self.file.path.read_bytes()) != self._read[0]:
            self._read = (text, self.file.read().state)
        return self._read[1]

    def _facts(self, heard_from):
        up = {name: unit for name, unit in self.units.items() if unit.phase is Phase.RUNNING}
        return Facts(
            applied=self.applied,
            state=self.state,
            agents=AGENTS,
            boot=str(self.boot),
            braked=self.braked,
            phases={name: unit.phase for name, unit in self.units.items()},
            runs={name: RunFacts(session=self.units[name].transcript) for name in heard_from},
            turns={
                name: Turn(activity="working" if unit.working else "idle", last_event=unit.last_event)
                for name, unit in up.items()
            },
        )

    def _save(self, state):
        if state != self.state:
            self.file.save(state)

    def tick(self, dies_after=None):
        """Returns whether it queued any job. `dies_after` is how many effects the controller lives to have."""
        plan = decide(self._facts([name for name, unit in self.units.items() if unit.phase is Phase.RUNNING]), self.now)
        jobs = [(name, Phase.STOPPING) for name in plan.to("stop")] + [(n, Phase.QUEUED) for n in plan.to("start")]
        if dies_after != 0:
            self._save(plan.state)
            for event in plan.events:
                if event.fields.get("HARNESS_CLOSE") == "cap":
                    self._on_cut(event.harness)
        for name, phase in jobs if dies_after is None else jobs[: max(0, dies_after - 1)]:
            self.queue(name, phase, Cause.CONTROLLER)
        self.next_change = next_change(plan, self.now)
        return bool(jobs)

    def would_decide_otherwise(self, moment):
        """Whether a tick then would do or show something new, with no fact changed."""
        facts = self._facts([name for name, unit in self.units.items() if unit.phase is Phase.RUNNING])
        now, then = decide(facts, self.now), decide(facts, moment)
        shown = [[(projection(each), each.action) for each in plan.decisions.values()] for plan in (now, then)]
        return bool(then.events) or shown[0] != shown[1]

    def apply(self, name, rule, *, hears=False):
        """As a command or a hook does."""
        facts = accounts.with_new_readings(self._facts([name] * hears), self.now)
        case = rule(intent.open_case(self.applied.find(name), facts, self.now))
        self._save(case.state)
        return case

    def queue(self, name, phase, cause):
        self.units[name].phase, self.units[name].cause = phase, cause

    def advance(self, name):
        """systemd takes the unit one step on. Returns whether there was one to take."""
        unit = self.units[name]
        match unit.phase:
            case Phase.QUEUED:
                self.apply(name, lambda case: self._gate(case, unit), hears=bool(self._awaits_answer(name)))
            case Phase.LAUNCHING:
                self.apply(name, lambda case: self._launch(case, unit))
            case Phase.STOPPING:
                unit.phase = Phase.CLEANING_UP
                self.apply(name, lambda case: hooks.after_stop(case, unit.cause), hears=True)
                unit.phase = Phase.QUEUED if unit.cause is Cause.RESTART else Phase.DOWN
            case _:
                return False
        return True

    def _awaits_answer(self, name):
        record = self.state.harnesses.get(name)
        return record and record.resume and record.resume.prompted_at

    def _gate(self, case, unit):
        case, admitted = hooks.admit(case, unit.cause)
        unit.phase = Phase.LAUNCHING if admitted else Phase.DOWN
        return case

    def _launch(self, case, unit):
        if hooks.may_launch(case):
            account = {"account": f"account-{case.name[-1]}", "permission_mode": "bypassPermissions"}
            case = pauses.review(case.change(**account))
        if not hooks.may_launch(case):
            unit.phase = Phase.DOWN
            return case
        unit.phase, unit.working, unit.last_event = Phase.RUNNING, case.record.turn_cut, None
        if not case.record.turn_cut:
            return case
        case = resumes.prompted(case.change(turn_cut=False), unit.transcript.last_answer)
        self._on_prompt(case.name)
        self.answer(case.name)
        return case

    def answer(self, name):
        unit = self.units[name]
        latest = unit.transcript.last_answer
        # No two answers share an instant.
        moment = self.now + timedelta(microseconds=1 + (latest.microsecond if latest else 0))
        unit.transcript, unit.last_event = Usage(last_answer=moment), self.now

    def reject(self, name, reading):
        unit = self.units[name]
        unit.transcript, unit.working = replace(unit.transcript, readings=(reading,)), False
        unit.last_event = self.now

    def exit(self, name, code):
        unit, exit = self.units[name], Exit(code, code == 0, timedelta(seconds=1))
        unit.phase = Phase.CLEANING_UP
        self.apply(name, lambda case: hooks.after_exit(case, exit), hears=True)
        self.queue(name, Phase.QUEUED, Cause.SYSTEMD)

    def reboot(self, *, clean):
        for name, unit in self.units.items():
            if clean and unit.phase is Phase.RUNNING:
                self.queue(name, Phase.STOPPING, Cause.SYSTEMD)
                self.advance(name)
            unit.phase = Phase.DOWN
        self.boot += 1
