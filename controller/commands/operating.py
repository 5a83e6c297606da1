"""An operator's commands: change the intent, then tick until the units agree with it."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Collection, Sequence
from contextlib import asynccontextmanager
from datetime import datetime, timedelta
from functools import partial
from itertools import count
from typing import Any

from ..base import machine
from ..base.errors import KeepsChanging, Refusal
from ..base.paths import Paths
from ..base.slowness import stretched
from ..base.values import replace
from ..facts.gathering import MOST_TRIES, Gathered
from ..loop.service import catch_up
from ..loop.tick import MAX_JOBS, Outcome, Ticker
from ..model.config import Harness
from ..model.facts import Facts
from ..model.inputs import Command, Enable, Restart, Start, Stop
from ..model.phases import Phase
from ..model.records import Run
from ..model.tasks import Stage, Task
from ..rules import asks
from ..rules.decision import Decision
from ..rules.step import step
from ..rules.tasks import queue
from ..rules.tasks.arranging import Arranged
from ..rules.turns import restarts
from ..store import asks_file, backstop, catalog, claims, task_files
from ..store.announcing import announce
from ..systemd.bus import connect
from ..systemd.units import require_installed, unit_of

POLL = 0.1
CROWDED_POLL = 0.4  # each tick takes CPU from the launchers that it waits for
# With no harness getting anywhere: a stop's grace and its hook, and more.
TIMEOUT = 30.0
STARTS_WITHIN = timedelta(seconds=0.5)  # of its launch being noted
FILES_AT_ONCE = 5  # of tasks, as each takes several syncs
STILL_BUSY = "systemd is still busy with {}; see `harnessgen logs`"

CommandFor = Command | Callable[[Harness, Facts], Command]
OnWait = Callable[[Collection[str]], None]  # is given the harnesses still waited for, and at last none


@asynccontextmanager
async def operator(paths: Paths, on_wait: OnWait) -> AsyncIterator["Operator"]:
    require_installed(paths)
    paths.mend_runtime_folder()
    async with connect(paths) as manager:
        yield Operator(Ticker(paths, manager), on_wait)


class Operator:
    def __init__(self, ticker: Ticker, on_wait: OnWait) -> None:
        self.ticker, self._paths, self._on_wait = ticker, ticker.paths, on_wait
        self.problems: dict[str, str] = {}  # by harness: why it is not as the operator asked
        self._restart_counts: dict[str, int] = {}  # as of the last change

    async def facts(self) -> Facts:
        """The facts, with any edit that was saved just before this command applied."""
        await catch_up(self.ticker)
        return (await self.ticker.read_files()).facts

    async def start(
        self,
        names: Collection[str],
        length: timedelta | None = None,
        *,
        until: Callable[[Harness, Facts], datetime | None] = lambda *_: None,
        over_budget: bool = False,
    ) -> Outcome:
        may_loosen = not machine.inside_a_harness()
        await self.change(names, lambda harness, facts: Start(length, may_loosen, over_budget, until(harness, facts)))
        return await self._settle(names, up=True)

    async def restart(self, names: Collection[str], *, fresh: bool = False) -> Outcome:
        # Also shows that the state can be saved: the start check would otherwise leave the agent down.
        for decision in await self.change(names, Restart(fresh, may_loosen=not machine.inside_a_harness())):
            if decision.case.phase in (Phase.LAUNCHING, Phase.RUNNING):
                await self.ticker.manager.queue("TryRestartUnit", unit_of(decision.case.name))
        return await self._settle(names, up=True)

    async def stop(self, names: Collection[str]) -> Outcome:
        unsaved = await self.order_stop(names, Stop())
        outcome = await self._settle(names, up=False)
        self.problems |= {name: f"the stop of {name} is not saved yet: {unsaved}" for name in names if unsaved}
        return outcome

    async def order_stop(self, names: Collection[str], stop: Stop) -> str:
        """Returns why it is not saved, if so. They stop all the same."""
        try:
            await self.change(names, stop)
        except Refusal as refusal:
            for name in names:
                self.ticker.gatherer.state_file.note_stop(name)
                await self.ticker.stop(name)
            return str(refusal)
        return ""

    async def use_profile(self, profile: str, members: Collection[str]) -> Outcome:
        await self.change(members, Enable(f"profile {profile}"), profile=profile)
        return await self._settle(members, up=True, may_stay_down=True)

    async def bring_up(self, names: Collection[str]) -> Outcome:
        """Enables a project's harnesses and, like a profile, leaves the rest to the holds."""
        await self.change(names, Enable("its project", forgives=True))
        return await self._settle(names, up=True)

    async def change(self, names: Collection[str], command: CommandFor, **changes: Any) -> list[Decision]:
        """Saves each one's step durably, before anything is started. One that the rules refuse goes into `problems`."""
        decisions, waiting = list[Decision](), list(names)
        for _ in range(MOST_TRIES):
            taken, waiting = self._take(await self.ticker.gather(), waiting, command, changes)
            decisions += taken
            if not waiting:
                self._restart_counts = {each.case.name: each.case.record.exits.restart_count for each in decisions}
                return decisions
        raise KeepsChanging(waiting[0])

    def _take(
        self, gathered: Gathered, names: list[str], command: CommandFor, changes: dict[str, Any]
    ) -> tuple[list[Decision], list[str]]:
        """Takes and saves the steps. Returns their decisions, and the harnesses that were stale."""
        file, decisions = self.ticker.gatherer.state_file, {}
        with file.changing() as contents:
            facts, now = self.ticker.gatherer.read_again(gathered, contents).facts, machine.now()
            for harness in filter(None, (facts.applied.find(name) for name in names if name not in facts.stale)):
                input = command(harness, facts) if callable(command) else command
                try:
                    decision = decisions[harness.name] = step(facts, harness.name, input, now)
                except Refusal as refusal:
                    self.problems[harness.name] = str(refusal)
                    continue
                facts = replace(facts, state=decision.case.state)
                if isinstance(input, Start | Restart) and decision.case.phase is Phase.DOWN:
                    # An operator need not wait for the next try at a start that was skipped.
                    claims.drop_if_queued(self._paths, "start", harness.name)
            if decisions or changes:
                file.commit(replace(contents, unsaved=True), replace(facts.state, **changes), decisions, or_keep=False)
        backstop.publish(self._paths, decisions.values())
        announce(self._paths, *(notice for each in decisions.values() for notice in each.case.notices))
        return list(decisions.values()), [name for name in names if name in facts.stale]

    async def arrange(self, rule: Callable[[Facts], Arranged]) -> Sequence[Task]:
        """Changes the queues under the lock, all or nothing. Returns the tasks that the rule changed."""
        gatherer, listing = self.ticker.gatherer, await self.ticker.manager.listing()
        with gatherer.state_file.changing() as contents:
            arranged = rule(queue.take_in(gatherer.with_units(gatherer.read_files(contents), listing).facts))
            if arranged.tasks:
                gatherer.state_file.commit(contents, arranged.state, (), or_keep=False)
            try:
                for task in (task for task in arranged.tasks if task.text):
                    self._save_file(task)
            except OSError as error:
                gatherer.state_file.save(contents.state)
                raise Refusal(f"cannot save task {task.id}: {error.strerror}") from error
        announce(self._paths, *arranged.notices)
        if arranged.asks_to_close:
            asks_file.change(self._paths, partial(asks.close, ids=arranged.asks_to_close, now=machine.now()))
        await self._bring_files_in_step([task for task in arranged.tasks if not task.is_over])
        return arranged.tasks

    async def _bring_files_in_step(self, tasks: Sequence[Task]) -> None:
        """A lost state is made good from them. It does a few at a time, so that ticks and hooks get the lock."""
        behind = [task.id for task in tasks if self._newer_file(task)]
        try:
            for start in range(0, len(behind), FILES_AT_ONCE):
                await asyncio.sleep(POLL if start else 0)
                with self.ticker.gatherer.state_file.changing() as contents:
                    for task in filter(
                        None, map(contents.state.tasks_by_id.get, behind[start : start + FILES_AT_ONCE])
                    ):
                        self._save_file(task)
        except (OSError, Refusal) as error:
            why = error.strerror if isinstance(error, OSError) else error
            self.problems[""] = f"the change is made, but the tasks' own files lack it: {why}"

    def _save_file(self, task: Task) -> None:
        if newer := self._newer_file(task):
            task_files.save_open(self._paths, newer)

    def _newer_file(self, task: Task) -> Task | None:
        """What its file has to hold, if it does not."""
        was = task_files.read_any(catalog.OPEN_TASK, self._paths, task.id)
        now = replace(task, text=task.text or (was.text if was else ""), stage=Stage.QUEUED, detail="")
        return now if now.text and now != was and not task.is_over else None

    async def wait_until_settled(self, names: Collection[str]) -> Outcome:
        """Tick until none of them is on its way up or down. One that is closing may go on."""
        give_up, moving_before = time.monotonic() + stretched(TIMEOUT), len(names)
        while True:
            outcome = await self.ticker.tick()
            decisions = [decision for name in names if (decision := outcome.plan.decisions.get(name))]
            moving = [each.case.name for each in decisions if _is_moving(each, may_start=not outcome.blocked)]
            if len(moving) < moving_before:
                give_up, moving_before = time.monotonic() + stretched(TIMEOUT), len(moving)
            if not moving or time.monotonic() > give_up:
                self.problems |= {name: STILL_BUSY.format(name) for name in moving}
                self._on_wait(())
                return outcome
            self._on_wait(moving)
            await asyncio.sleep(POLL)

    async def wait_for_run(self, name: str, after: int) -> Run | None:
        """Waits until the first run numbered above `after` is over. None if it is stopped or removed before it runs."""
        for turn in count():
            # The controller does the work; these ticks only stand in for it, should it be down.
            facts = (await self.ticker.tick()).facts if turn % 20 == 0 else self.ticker.gatherer.read_files().facts
            record = facts.state.record(name)
            pending = {firing.id for firing in (record.runs.current, record.runs.queued) if firing}
            run = min((each for each in record.runs.history if each.id > after), key=lambda each: each.id, default=None)
            gave_up = (
                not pending
                and not record.enabled
                and facts.applied.find(name)
                and turn % 20 == 0
                and facts.phase(name) is Phase.DOWN
            )
            if (run and after + 1 not in pending) or gave_up or facts.applied.find(name) is None:
                break
            self._on_wait([name])
            await asyncio.sleep(POLL)
        self._on_wait(())
        return run

    async def _settle(self, names: Collection[str], *, up: bool, may_stay_down: bool = False) -> Outcome:
        waiting = {name for name in names if name not in self.problems}
        seen: dict[str, tuple[Phase, int | None]] = {}
        retried: set[str] = set()
        give_up = time.monotonic() + stretched(TIMEOUT)
        while True:
            outcome = await self.ticker.tick()
            for name in list(waiting):
                decision = outcome.plan.decisions.get(name)
                if decision is None:
                    problem: str | None = ""
                elif decision.case.is_stale:
                    problem = None
                elif up:
                    claim = claims.read(self._paths, "start", name)
                    phase, job = decision.case.phase, claim.job if claim else None
                    again, seen[name] = seen.get(name) == (phase, job), (phase, job)
                    problem = self._verdict(decision, outcome, again=again)
                    unanswered = decision.action == "start" and phase is Phase.DOWN and job is not None
                    # Not sooner: without its claim, the start check would take a pending start for an operator's.
                    if problem is None and unanswered and again:
                        problem = self._retry_skipped_start(name, retried)
                else:
                    problem = "" if decision.case.phase is Phase.DOWN or decision.case.record.enabled else None
                if problem is None and time.monotonic() > give_up:
                    problem = STILL_BUSY.format(name)
                elif problem is not None:
                    give_up = time.monotonic() + stretched(TIMEOUT)
                if problem is not None:
                    waiting.remove(name)
                    if problem and not may_stay_down:
                        self.problems[name] = problem
            self._on_wait(waiting)
            if not waiting:
                return outcome
            await asyncio.sleep(CROWDED_POLL if up and len(waiting) > 2 * MAX_JOBS else POLL)

    def _retry_skipped_start(self, name: str, retried: set[str]) -> str | None:
        """Has it tried once more, as the start check may have read an intent that a command has changed since."""
        if name in retried:
            return f"systemd did not start {name}; see `harnessgen logs`"
        retried.add(name)
        claims.drop(self._paths, "start", name)
        return None

    def _verdict(self, decision: Decision, outcome: Outcome, *, again: bool) -> str | None:
        """None while a start is under way; then what went wrong, if anything."""
        case, record, phase = decision.case, decision.case.record, decision.case.phase
        if case.harness.fired and not record.runs.current:
            return "" if case.name in case.facts.watched or not record.enabled else None
        if record.problem and phase is not Phase.RUNNING:
            return f"{case.name} could not start: {record.problem}"
        if record.failed or record.exits.restart_count > self._restart_counts.get(
            case.name, record.exits.restart_count
        ):
            is_trouble = record.exits.last_code or (case.agent and not case.harness.one_shot)
            problem = f"{case.name} exited at once with status {record.exits.last_code}; see `harnessgen logs`"
            return problem if is_trouble else ""
        if phase is Phase.RUNNING:
            began = record.launch.at if record.launch and case.agent else None
            if began and abs(case.now - began) < restarts.PROVEN_AFTER + STARTS_WITHIN:
                return None
            return "" if again else None  # a second look catches a program that cannot run at all
        if phase is Phase.DOWN and decision.action != "start":
            return ""
        if phase is Phase.DOWN and outcome.blocked:
            return f"{case.name} cannot start: {outcome.blocked}"
        return None


def _is_moving(decision: Decision, *, may_start: bool) -> bool:
    case = decision.case
    if case.is_stale:
        return True
    if case.phase is Phase.LAUNCHING:
        return decision.action == "stop" or not case.record.exits.recent  # a restart delay may be long
    return (
        decision.action == "stop"
        or (decision.action == "start" and may_start)
        or case.phase not in (Phase.DOWN, Phase.RUNNING)
    )
