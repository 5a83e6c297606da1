"""One tick: gather, decide, save, and only then act. The controller and every command run this same code."""

import asyncio
from collections import Counter
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace

from harnessgen.controller import claims, machine, observing
from harnessgen.controller.errors import Refusal
from harnessgen.controller.gathering import Gatherer
from harnessgen.controller.paths import Paths
from harnessgen.controller.rules import restarts
from harnessgen.controller.rules.decide import Plan, decide
from harnessgen.controller.rules.events import HOURS_CHANGED, Event, Priority
from harnessgen.controller.rules.facts import Facts, Phase
from harnessgen.controller.rules.moments import rfc3339
from harnessgen.controller.systemd import journal
from harnessgen.controller.systemd.bus import CallFailed, Manager
from harnessgen.controller.systemd.units import unit_of
from harnessgen.controller.trouble import report_trouble

LOCK_PATIENCE = 1.0
# Each job runs Python hooks that want the lock. Hundreds at once would starve them past their timeouts.
MAX_JOBS = 16
# After a start that never got through the gate, as when a drop-in's Condition= says no.
START_AGAIN_AFTER = 10.0


@dataclass(frozen=True)
class Outcome:
    facts: Facts
    plan: Plan
    agents: observing.Agents
    blocked: str  # why nothing may start, if so


class Ticker:
    def __init__(self, paths: Paths, manager: Manager) -> None:
        self.paths, self.manager = paths, manager
        self.gatherer = Gatherer(paths)

    async def tick(self) -> Outcome:
        gathered = self.gatherer.gather(await self.manager.phases())
        agents = observing.running_agents(self.paths, gathered.facts)
        facts = self._with_agents(gathered.facts, agents)
        plan = decide(facts, machine.now())
        events, blocked = plan.events, ""
        reading, file = gathered.reading, self.gatherer.state_file
        try:
            if gathered.unreadable:
                raise gathered.unreadable
            if plan.state != reading.state or reading.damage or reading.unsaved or plan.to("start"):
                with file.changing(LOCK_PATIENCE) as reading:
                    facts = replace(facts, state=reading.state)
                    plan = decide(facts, machine.now())
                    events = plan.events
                    if (plan.state != reading.state or reading.unsaved) and not file.save_or_keep(plan.state):
                        blocked = f"{file.path} cannot be saved"
            report_trouble(self.paths, "state-unreadable", "")
        except Refusal as error:
            blocked = str(error)
            report_trouble(self.paths, "state-unreadable", f"Nothing starts, and hours still stop agents: {error}.")
            # Nothing was recorded, so any other event would be told again each second.
            events = [event for event in events if "HARNESS_CLOSE" in event.fields]
        if not self.gatherer.has_last_good():
            blocked = blocked or "the config has not been applied; run `harnessgen reload`"

        journal.send(*events)
        await self._act(plan, may_start=not blocked)
        for event in events:
            if event.kind == HOURS_CHANGED:
                await self._announce(event)
        return Outcome(facts, plan, agents, blocked)

    def _with_agents(self, facts: Facts, agents: observing.Agents) -> Facts:
        """Transcripts are read here, outside the lock, and only for agents that a hold is waiting on."""
        decisions = decide(facts, machine.now()).decisions
        held = [name for name, decision in decisions.items() if decision.holds]
        turns = {name: seen.turn for name, seen in observing.observe(agents, facts, held).items()}
        return replace(facts, turns=turns, conversations=observing.conversations(agents))

    async def _act(self, plan: Plan, *, may_start: bool) -> None:
        cases = [decision.case for decision in plan.decisions.values()]
        busy = Counter(case.phase for case in cases if not restarts.retry_at(case) or case.phase is not Phase.LAUNCHING)
        stops = plan.to("stop")[: max(1, MAX_JOBS - busy[Phase.CLEANING_UP])]
        starts = [name for name in plan.to("start") if may_start and not self._just_tried(name)]
        starts = starts[: max(1, MAX_JOBS - busy[Phase.QUEUED] - busy[Phase.LAUNCHING] - len(stops))]
        await asyncio.gather(*map(self.stop, stops), *map(self._start, starts))

    def _just_tried(self, name: str) -> bool:
        claim = claims.read(self.paths, "start", name)
        return claim is not None and claim.job is not None and claim.age < START_AGAIN_AFTER

    async def _start(self, name: str) -> None:
        # Unclaimed, a start would pass for the operator's, and could make a lease.
        with suppress(OSError), claims.claiming(self.paths, "start", name) as record_job:
            # "fail": never cancel a stop that the operator has queued.
            record_job(await self._queue("StartUnit", name, "fail"))

    async def stop(self, name: str) -> None:
        with suppress(OSError), ExitStack() as stack:
            record_job = None
            with suppress(OSError):
                record_job = stack.enter_context(claims.claiming(self.paths, "stop", name))
            job = await self._queue("StopUnit", name, "replace")
            if record_job:
                record_job(job)

    async def _queue(self, member: str, name: str, mode: str) -> int | None:
        try:
            return await self.manager.queue(member, unit_of(name), mode)
        except CallFailed as error:
            if error.name in ("NoReply", "ServiceUnknown"):
                return None  # the job may exist all the same
            if error.name not in ("TransactionIsDestructive", "ShuttingDown"):
                journal.send(Event("job-failed", name, f"{error}.", error.problem, priority=Priority.ERROR))
            return claims.NO_JOB

    async def _announce(self, event: Event) -> None:
        hours_next = rfc3339(event.next) if event.next else ""
        await self.manager.announce_hours(event.harness or "", event.fields["HARNESS_IN_HOURS"] == "true", hours_next)
