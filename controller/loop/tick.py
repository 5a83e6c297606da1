"""One tick: gather, decide, save, and only then act. The controller and every command run this same code."""

import asyncio
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack, suppress

from ..agents.interface import Observation
from ..base import machine
from ..base.errors import Refusal
from ..base.moments import rfc3339
from ..base.paths import Paths
from ..base.text import some_of
from ..base.values import frozen, replace
from ..facts import observing
from ..facts.agent_facts import SUBJECT, Resting
from ..facts.gathering import MOST_LOOKS, Gathered, Gatherer
from ..model.awake_reasons import AwakeReason
from ..model.facts import Facts
from ..model.notices import HOURS_CHANGED, Notice, Priority
from ..model.phases import Phase
from ..rules import daily_report, silence
from ..rules.closing import wind_down
from ..rules.decision import Action, Plan
from ..rules.life.keep_awake import awake_reasons
from ..rules.step import decide
from ..rules.turns import restarts
from ..store import (
    awake_file,
    backstop,
    claims,
    faults,
    passes,
    past_runs,
    phone_files,
    reported,
    samples,
    stop_warnings,
)
from ..store.announcing import announce
from ..systemd.bus import CallFailed, Manager
from ..systemd.services import AWAKE, REPORT
from ..systemd.units import unit_of, watchers_of
from . import passing, unstarted, work_effects
from .ask_settling import AskSettler

LOCK_TIMEOUT = 1.0
# Each job runs Python hooks that want the lock. Hundreds at once would starve them past their timeouts.
MAX_JOBS = 16
# After a start that never got through the start check, as when a drop-in's Condition= says no.
START_AGAIN_AFTER = 10.0


@frozen()
class Outcome:
    facts: Facts
    plan: Plan
    agents: observing.Agents
    observations: dict[str, Observation]
    resting: Resting
    blocked: str  # why nothing may start, if so


class Ticker:
    def __init__(self, paths: Paths, manager: Manager) -> None:
        self.paths, self.manager = paths, manager
        self.gatherer = Gatherer(paths)
        self._ask_settler = AskSettler(paths)
        self._watchers_tried: dict[tuple[str, str], float] = {}

    async def gather(self) -> Gathered:
        files = self.gatherer.read_files()
        return self.gatherer.gather(files, await self.manager.listing())

    async def read_files(self) -> Gathered:
        """The facts from our files and systemd's units, which are too few to decide on."""
        listing = await self.manager.listing()
        return self.gatherer.with_units(self.gatherer.read_files(), listing)

    async def tick(self) -> Outcome:
        """Ticks, again if a harness was stale. One that still is after MOST_LOOKS is left to the next tick."""
        for _ in range(MOST_LOOKS):
            outcome = await self._look_and_act()
            if not outcome.facts.stale:
                break
        return outcome

    async def _look_and_act(self) -> Outcome:
        stamps = passes.stamps(self.paths)
        gathered = await self.gather()
        facts, plan = gathered.facts, decide(gathered.facts, machine.now())
        notices, blocked = plan.notices, ""
        contents, file = gathered.contents, self.gatherer.state_file
        try:
            if gathered.unreadable:
                raise gathered.unreadable
            if (
                plan.state != contents.state
                or contents.damage
                or contents.unsaved
                or contents.stops
                or plan.to("start")
                or past_runs.overfull(plan.state)
            ):
                with file.changing(LOCK_TIMEOUT) as contents:
                    facts = self.gatherer.read_again(gathered, contents).facts
                    plan = decide(facts, machine.now())
                    notices = plan.notices
                    state = past_runs.move_out(self.paths, plan.state, facts.applied.config)
                    if not file.commit(contents, state, contents.stops - facts.stale, or_keep=True):
                        blocked = f"{file.path} cannot be saved"
            unstarted.report_state(self.paths, None)
        except Refusal as error:
            blocked = str(error)
            unstarted.report_state(self.paths, error)
            # Nothing was recorded, so any other notice would be told again at each tick.
            notices = [notice for notice in notices if "HARNESS_CLOSE" in notice.fields]
        if not self.gatherer.has_last_good():
            blocked = blocked or "the config has not been applied; run `harnessgen reload`"

        announce(self.paths, *notices)
        self._report_faults(gathered)
        self._publish_warnings(plan)
        samples.publish(self.paths, facts)
        backstop.publish(self.paths, [each for each in plan.decisions.values() if not each.case.is_stale])
        if self.gatherer.has_last_good():
            backstop.publish_hooks(self.paths, facts.applied.config)
        if not blocked and not facts.stale:
            unstarted.review(self.paths, plan)
        await self._act(plan, replace(facts, state=plan.state), stamps, may_start=not blocked)
        await self._turn_watchers(plan)
        await self.keep_awake(awake_reasons(plan))
        if phone_files.is_set(self.paths) and not facts.stale:
            phone_files.note_at_work(self.paths, some_of(silence.at_work(plan)))
        for notice in notices:
            if notice.kind == HOURS_CHANGED:
                in_hours, hours_next = notice.fields["HARNESS_IN_HOURS"] == "true", notice.next and rfc3339(notice.next)
                await self.manager.announce_hours(notice.harness or "", in_hours, hours_next or "")
        if not blocked:
            work_effects.carry_out(self.paths, plan)
        self._ask_settler.settle_routine(facts)
        await self._start_report(facts)
        return Outcome(facts, plan, gathered.agents, gathered.observations, gathered.resting, blocked)

    def _report_faults(self, gathered: Gathered) -> None:
        for fault, details in gathered.faults.items():
            faults.report(self.paths, fault, details)
        for fault in faults.read_all(self.paths):
            if fault.subject.startswith(SUBJECT) and fault not in gathered.faults:
                faults.clear(self.paths, fault.subject)

    async def _act(self, plan: Plan, saved: Facts, stamps: dict[str, str], *, may_start: bool) -> None:
        cases = {name: decision.case for name, decision in plan.decisions.items()}
        busy = Counter(
            case.phase for case in cases.values() if not restarts.retry_at(case) or case.phase is not Phase.LAUNCHING
        )
        passed = [name for name in plan.to("stop") if passing.may_pass_stop(self.paths, cases[name])]
        stops = [name for name in plan.to("stop") if name not in passed][: max(1, MAX_JOBS - busy[Phase.CLEANING_UP])]
        starts = [name for name in plan.to("start") if may_start and not self._just_tried(name)]
        starts = starts[: max(1, MAX_JOBS - busy[Phase.QUEUED] - busy[Phase.LAUNCHING] - len(stops))]
        passes.withdraw_stops(self.paths, [name for name, case in cases.items() if case.phase is Phase.RUNNING])
        for name in passed:
            passing.pass_stop(self.paths, name)
        for name in starts:
            passing.pass_start(self.paths, cases[name], saved, stamps)
        await asyncio.gather(*map(self.stop, stops + passed), *map(self._start, starts))

    def _publish_warnings(self, plan: Plan) -> None:
        found = {name: warning for name, each in plan.decisions.items() if (warning := wind_down.marker(each.case))}
        with suppress(OSError):  # the pause still closes the agent
            stop_warnings.publish(self.paths, found)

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

    async def keep_awake(self, reasons: Sequence[AwakeReason]) -> None:
        """Saves the reasons to stay awake. Never raises: that helps a resume, and is no condition for it."""
        with suppress(OSError, CallFailed):
            if reasons:
                awake_file.write(self.paths, reasons)
            elif awake_file.exists(self.paths):
                awake_file.forget(self.paths)
                await self.manager.queue("StopUnit", AWAKE)  # the holder would leave by itself, unless it is stuck

    async def _start_report(self, facts: Facts) -> None:
        due = facts.applied.config.report_at and daily_report.owed(facts, reported.last_sent(self.paths), machine.now())
        if due and reported.take_try(self.paths, due):
            with suppress(CallFailed):  # masked
                await self.manager.queue("StartUnit", REPORT)

    def _just_tried(self, name: str) -> bool:
        claim = claims.read(self.paths, "start", name)
        return claim is not None and claim.job is not None and 0 <= claim.age < START_AGAIN_AFTER

    async def _start(self, name: str) -> None:
        # Unclaimed, a start would pass for the operator's, and could make a lease.
        try:
            with claims.claiming(self.paths, "start", name) as record_job:
                # "fail": never cancel a stop that the operator has queued.
                record_job(await self._queue("StartUnit", name, "fail"))
        except OSError as error:
            unstarted.report_runtime(self.paths, error)
        else:
            unstarted.report_runtime(self.paths, None)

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
                announce(self.paths, Notice("job-failed", name, f"{error}.", error.problem, priority=Priority.ERROR))
            return claims.NO_JOB
