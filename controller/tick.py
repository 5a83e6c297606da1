"""One tick: gather, decide, save, and only then act. The controller and every command run this same code."""

import asyncio
import time
from collections import Counter
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace

from harnessgen.controller import awake, claims, listening, machine, observing
from harnessgen.controller.agents.base import Observation
from harnessgen.controller.asks.sweeping import Sweeper
from harnessgen.controller.errors import Refusal
from harnessgen.controller.gathering import Gathered, Gatherer
from harnessgen.controller.inside import trips
from harnessgen.controller.paths import Paths
from harnessgen.controller.rules import pauses, restarts, vigils
from harnessgen.controller.rules.decide import Action, Plan, decide
from harnessgen.controller.rules.events import HOURS_CHANGED, Event, Priority
from harnessgen.controller.rules.facts import Facts
from harnessgen.controller.rules.moments import rfc3339
from harnessgen.controller.rules.phases import Phase
from harnessgen.controller.systemd import journal
from harnessgen.controller.systemd.bus import CallFailed, Manager
from harnessgen.controller.systemd.units import unit_of, watchers_of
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
    observations: dict[str, Observation]
    blocked: str  # why nothing may start, if so


class Ticker:
    def __init__(self, paths: Paths, manager: Manager) -> None:
        self.paths, self.manager = paths, manager
        self.gatherer = Gatherer(paths)
        self._sweeper = Sweeper(paths)
        self._watchers_tried: dict[tuple[str, str], float] = {}

    async def gather(self) -> Gathered:
        return self.gatherer.gather(await self.manager.listing())

    async def tick(self) -> Outcome:
        gathered = await self.gather()
        agents = observing.running_agents(self.paths, gathered.facts.running)
        observations = observing.observe(agents)
        facts, plan = listening.listen_and_decide(self.paths, gathered.facts, agents, observations, machine.now())
        events, blocked = plan.events, ""
        contents, file = gathered.contents, self.gatherer.state_file
        try:
            if gathered.unreadable:
                raise gathered.unreadable
            if plan.state != contents.state or contents.damage or contents.unsaved or plan.to("start"):
                with file.changing(LOCK_PATIENCE) as contents:
                    facts = replace(facts, state=contents.state)
                    plan = decide(facts, machine.now())
                    events = plan.events
                    if (plan.state != contents.state or contents.unsaved) and not file.save_or_keep(plan.state):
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
        self._arm_gates(plan)
        await self._act(plan, may_start=not blocked)
        await self._turn_watchers(plan)
        await awake.reconcile(self.paths, self.manager, vigils.waits_of(plan))
        for event in events:
            if event.kind == HOURS_CHANGED:
                await self._announce(event)
        self._sweeper.sweep(facts)
        return Outcome(facts, plan, agents, observations, blocked)

    async def _act(self, plan: Plan, *, may_start: bool) -> None:
        cases = [decision.case for decision in plan.decisions.values()]
        busy = Counter(case.phase for case in cases if not restarts.retry_at(case) or case.phase is not Phase.LAUNCHING)
        stops = plan.to("stop")[: max(1, MAX_JOBS - busy[Phase.CLEANING_UP])]
        starts = [name for name in plan.to("start") if may_start and not self._just_tried(name)]
        starts = starts[: max(1, MAX_JOBS - busy[Phase.QUEUED] - busy[Phase.LAUNCHING] - len(stops))]
        await asyncio.gather(*map(self.stop, stops), *map(self._start, starts))

    def _arm_gates(self, plan: Plan) -> None:
        found = {name: trip for name, each in plan.decisions.items() if (trip := pauses.trip_for_gate(each.case))}
        with suppress(OSError):  # the pause still closes the agent
            trips.publish(self.paths, found)

    async def _turn_watchers(self, plan: Plan) -> None:
        members: dict[Action, str] = {"start": "StartUnit", "stop": "StopUnit"}
        for action, member in members.items():
            for name in plan.watchers_to(action):
                # One that cannot start sends a signal each time, which would bring on the next tick.
                if time.monotonic() >= self._watchers_tried.get((action, name), 0):
                    self._watchers_tried[action, name] = time.monotonic() + START_AGAIN_AFTER
                    for unit in watchers_of(plan.decisions[name].case.harness):
                        with suppress(CallFailed):  # masked
                            await self.manager.queue(member, unit)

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
