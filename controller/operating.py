"""An operator's commands: change the intent, then tick until the units agree with it."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Collection
from contextlib import asynccontextmanager
from dataclasses import replace
from datetime import timedelta

from harnessgen.controller import claims, machine
from harnessgen.controller.errors import Refusal
from harnessgen.controller.paths import Paths
from harnessgen.controller.rules import intent
from harnessgen.controller.rules.case import Case
from harnessgen.controller.rules.decide import Decision
from harnessgen.controller.rules.facts import Facts, Phase
from harnessgen.controller.service import catch_up
from harnessgen.controller.systemd import journal
from harnessgen.controller.systemd.bus import connect
from harnessgen.controller.systemd.units import require_installed, unit_of
from harnessgen.controller.tick import Outcome, Ticker

POLL = 0.1
# With no harness getting anywhere: a stop's grace and its hook's timeout, and more.
PATIENCE = 30.0


@asynccontextmanager
async def operator(paths: Paths) -> AsyncIterator["Operator"]:
    require_installed(paths)
    paths.runtime.mkdir(mode=0o700, exist_ok=True)
    async with connect(paths) as manager:
        yield Operator(Ticker(paths, manager))


class Operator:
    def __init__(self, ticker: Ticker) -> None:
        self.ticker, self._paths = ticker, ticker.paths
        self.problems: dict[str, str] = {}  # by harness: why it is not as the operator asked

    async def facts(self) -> Facts:
        """As of any edit that was saved just before this command."""
        await catch_up(self.ticker)
        return await self._facts()

    async def start(self, names: Collection[str], length: timedelta | None = None) -> Outcome:
        await self._change(names, lambda case: self._start(case, length))
        return await self._settle(names, up=True)

    async def restart(self, names: Collection[str]) -> Outcome:
        facts = await self._facts()
        running = {name for name in names if facts.phase(name) in (Phase.LAUNCHING, Phase.RUNNING)}
        # Also shows that the state can be saved: the gate would otherwise leave the agent down.
        await self._change(names, lambda case: case if case.name in running else self._start(case, None))
        for name in running:
            if name in facts.masked:
                self.problems[name] = f"the unit of {name} is masked; `harnessgen doctor` prints how to unmask it"
            else:
                await self.ticker.manager.queue("TryRestartUnit", unit_of(name))
        return await self._settle(names, up=True)

    async def stop(self, names: Collection[str]) -> Outcome:
        try:
            await self._change(names, intent.stop)
        except Refusal as refusal:
            for name in names:
                self.ticker.gatherer.state_file.note_stop(name)
                await self.ticker.stop(name)
            outcome = await self._settle(names, up=False)
            self.problems |= {name: f"the stop of {name} is not saved yet: {refusal}" for name in names}
            return outcome
        return await self._settle(names, up=False)

    async def use_profile(self, profile: str, members: Collection[str]) -> Outcome:
        await self._change(members, lambda case: intent.enable(case, profile), profile=profile)
        return await self._settle(members, up=True, may_stay_down=True)

    async def _facts(self) -> Facts:
        return self.ticker.gatherer.gather(await self.ticker.manager.phases()).facts

    def _start(self, case: Case, length: timedelta | None) -> Case:
        case = intent.start(case, length, may_lease=not machine.inside_a_harness())
        claim = claims.read(self._paths, "start", case.name)
        if claim and claim.job is not None and case.phase is Phase.DOWN:
            claims.drop(self._paths, "start", case.name)  # an operator need not wait for the next try
        return case

    async def _change(self, names: Collection[str], rule: Callable[[Case], Case], **changes: str) -> None:
        """Saved durably before anything is started."""
        facts, file, cases = await self._facts(), self.ticker.gatherer.state_file, []
        with file.changing() as reading:
            facts, now = replace(facts, state=reading.state), machine.now()
            for name in names:
                if harness := facts.applied.find(name):
                    try:
                        cases.append(rule(intent.open_case(harness, facts, now)))
                    except Refusal as refusal:
                        self.problems[name] = str(refusal)
            records = reading.state.harnesses | {case.name: case.record for case in cases}
            if cases or changes:
                file.save(
                    replace(reading.state, harnesses=records, profile=changes.get("profile", facts.state.profile))
                )
        journal.send(*(event for case in cases for event in case.events))
        self._restart_counts = {case.name: case.record.restart_count for case in cases}

    async def _settle(self, names: Collection[str], *, up: bool, may_stay_down: bool = False) -> Outcome:
        waiting = {name for name in names if name not in self.problems}
        seen: dict[str, tuple[Phase, int | None]] = {}
        give_up = time.monotonic() + PATIENCE
        while True:
            outcome = await self.ticker.tick()
            for name in list(waiting):
                decision = outcome.plan.decisions.get(name)
                if decision is None:
                    problem: str | None = ""
                elif up:
                    claim = claims.read(self._paths, "start", name)
                    sighting = (decision.case.phase, claim.job if claim else None)
                    problem = self._verdict(decision, outcome, sighting, again=seen.get(name) == sighting)
                    seen[name] = sighting
                else:
                    problem = "" if decision.case.phase is Phase.DOWN or decision.case.record.enabled else None
                if problem is None and time.monotonic() > give_up:
                    problem = f"systemd is still busy with {name}; see `harnessgen logs`"
                elif problem is not None:
                    give_up = time.monotonic() + PATIENCE
                if problem is not None:
                    waiting.remove(name)
                    if problem and not may_stay_down:
                        self.problems[name] = problem
            if not waiting:
                return outcome
            await asyncio.sleep(POLL)

    def _verdict(
        self, decision: Decision, outcome: Outcome, sighting: tuple[Phase, int | None], *, again: bool
    ) -> str | None:
        """None while a start is under way; then what went wrong, if anything."""
        case, record = decision.case, decision.case.record
        phase, unanswered_job = sighting
        if record.problem and phase is not Phase.RUNNING:
            return f"{case.name} could not start: {record.problem}"
        if record.failed or record.restart_count > self._restart_counts.get(case.name, record.restart_count):
            return f"{case.name} exited at once with status {record.last_exit_code}" if record.last_exit_code else ""
        if phase is Phase.RUNNING:
            return "" if again else None  # a second look catches a program that cannot run at all
        if phase is Phase.DOWN and decision.action != "start":
            return ""
        if phase is Phase.DOWN and outcome.blocked:
            return f"{case.name} cannot start: {outcome.blocked}"
        if phase is Phase.DOWN and unanswered_job is not None and again:
            return f"systemd did not start {case.name}; see `harnessgen logs`"
        return None
