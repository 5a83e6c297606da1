"""The controller that stays up.

Each second it compares the wall clock with the span for which the last plan stands. Signals and file events only
say "look again". What to do always comes from a tick, as in the other mode.
"""

import asyncio
import gc
import sys
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from datetime import datetime, timedelta
from itertools import count
from pathlib import Path
from threading import Thread

from ..base import code, machine
from ..base.files import Stamp, stamps_of
from ..base.slowness import stretched
from ..facts import agent_facts
from ..model.facts import Facts
from ..rules import daily_report
from ..rules.next_change import next_change
from ..rules.work import handing_over
from ..store import catalog, documents, last_listing, reloads
from ..store.zone import share_zone
from ..systemd.bus import CallFailed
from ..systemd.datagrams import to_manager
from ..views.rows import row_of
from .reload.folder_watch import FolderWatch
from .reload.following import ReloadKind, reload_due
from .tick import Outcome, Ticker
from .upgrading import is_upgraded

# However steady things look, in case a signal was missed.
DECIDE_AT_LEAST_EVERY = timedelta(minutes=5)
WITH_AGENTS_EVERY = timedelta(seconds=10)  # one may have begun to wait for a person
CATCH_UP_FOR = 5  # seconds; after that, hours matter more
PING_EVERY = 3  # seconds; each one wakes systemd too
LOOK_AT_TASKS_EVERY = 0.25
LOOK_AT_QUIET_ACCOUNTS_EVERY = 60  # with no agent at work. The tick that gives one any reads them first
LOOK_AT_FILES_EVERY = 60  # for what inotify cannot see, as on a network file system


class Resident:
    def __init__(self, ticker: Ticker) -> None:
        self._ticker, self._paths = ticker, ticker.paths
        self._loop = asyncio.get_running_loop()
        self._tick_due, self._config_due, self._agents_due, self._over = (asyncio.Event() for _ in range(4))
        self._has_ticked = asyncio.Event()
        self._reload_asked = self._ticking = False
        self._stamps: dict[str, Stamp] = {}
        self._stands_from = self._stands_until = self._accounts_read_at = 0.0

    def hang_up(self) -> None:
        self._reload_asked = True
        self._config_due.set()

    async def catch_up(self, facts: Facts) -> None:
        """Applies an edit before the first tick, so that a boot starts nothing from a config that is out of date."""
        attempt = reloads.last_attempt(self._paths)
        if kind := await reload_due(self._paths, attempt, facts, self._ticker.gatherer):
            self._catching_up = asyncio.create_task(self._in_child(kind))
            await asyncio.wait([self._catching_up], timeout=stretched(CATCH_UP_FOR))

    async def run(self, first: Outcome) -> None:
        """Returns when the timer should start another process in place of this one."""
        gc.collect()
        gc.freeze()  # what is imported stays for good
        self._outcome = first
        await self._ticker.manager.watch(self._tick_due.set)
        self._facts_watch = FolderWatch(self._compare_stamps, "")
        self._config_watch = FolderWatch(self._config_due.set, ".toml")
        self._tick_due.set()
        Thread(target=self._beat, daemon=True).start()
        jobs = (self._keep_ticking, self._follow_config, self._follow_agents, self._follow_tasks, self._over.wait)
        done, _ = await asyncio.wait([asyncio.create_task(job()) for job in jobs], return_when=asyncio.FIRST_COMPLETED)
        done.pop().result()

    def _beat(self) -> None:
        """Looks at the clock each second, in a thread: waking is all that idling costs, and thrice that in the loop."""
        for second in count(1):
            time.sleep(1.001 - time.time() % 1)  # to a whole second, as boundaries are
            if self._ticking:
                continue  # with no ping, so that the watchdog ends a tick that hangs
            if not self._ticker.manager.connected:
                self._soon(self._over.set)
            elif not self._stands_from <= time.time() < self._stands_until:
                self._soon(self._tick_due.set)
            elif second % PING_EVERY == 0:
                to_manager("WATCHDOG=1")
                if self._outcome.agents or self._are_accounts_due():
                    self._soon(self._agents_due.set)
            if second % LOOK_AT_FILES_EVERY == 0 or not (self._facts_watch.sees_all and self._config_watch.sees_all):
                self._soon(self._compare_stamps)
                self._soon(self._config_due.set)

    def _is_any_at_work(self) -> bool:
        return not self._outcome.agents.keys() <= self._outcome.resting.keys()

    def _are_accounts_due(self) -> bool:
        is_old = time.monotonic() - self._accounts_read_at >= LOOK_AT_QUIET_ACCOUNTS_EVERY
        return bool(self._outcome.facts.accounts and (self._is_any_at_work() or is_old))

    def _soon(self, callback: Callable[[], object]) -> None:
        with suppress(RuntimeError):  # the loop has closed, and the process is on its way out
            self._loop.call_soon_threadsafe(callback)

    def _compare_stamps(self) -> None:
        if self._outcome.agents:
            agent_facts.collect(self._paths, self._outcome.agents)
        if not self._tick_due.is_set() and self._ticker.gatherer.stamps() != self._stamps:
            self._tick_due.set()

    async def _keep_ticking(self) -> None:
        while self._outcome.facts.applied.config.resident:
            await self._tick_due.wait()
            self._tick_due.clear()
            self._mend_runtime_files()
            self._facts_watch.follow(self._ticker.gatherer.sources())
            self._ticking, self._stands_until, self._stamps = True, 0, self._ticker.gatherer.stamps()
            now, began = machine.now(), time.process_time()
            with suppress(CallFailed):  # as during daemon-reexec; if it lasts, the watchdog ends us
                self._outcome = await self._ticker.tick()
                self._stands_from, self._stands_until = now.timestamp(), self._save_listing(now).timestamp()
                to_manager("WATCHDOG=1")
            self._ticking, self._accounts_read_at = False, time.monotonic()
            self._config_due.set()
            self._has_ticked.set()
            # A burst of signals becomes one tick, and long ticks leave the CPU to the jobs that they queued.
            # Less so between two tasks, where each step waits for a tick.
            is_between_tasks = any(
                handing_over.is_between_tasks(each.case) for each in self._outcome.plan.decisions.values()
            )
            await asyncio.sleep(min(0.5, 0.03 + (1 if is_between_tasks else 8) * (time.process_time() - began)))

    def _mend_runtime_files(self) -> None:
        with suppress(OSError):
            for file in (catalog.HARNESS_FOLDER, catalog.LAST_LISTING):
                if not file.parent(self._paths).is_dir():
                    documents.make_parent(file, self._paths)
        share_zone(self._paths)

    def _save_listing(self, now: datetime) -> datetime:
        """Saves the listing, and returns when to decide again."""
        paths, outcome = self._paths, self._outcome
        until = now if outcome.blocked else next_change(outcome.plan, now)
        # With trouble to warn of, `list` has to look for itself.
        if until == now or reloads.last_attempt(paths).failed or self._ticker.gatherer.state_file.damaged_copies():
            last_listing.drop(paths)
        else:
            rows = (
                row_of(paths, each, outcome.observations.get(name)) for name, each in outcome.plan.decisions.items()
            )
            lines = [row.line()._replace(rests_on=outcome.resting.get(row.case.name)) for row in rows]
            last_listing.save(paths, lines, self._stamps, now, until)
        latest = now + (WITH_AGENTS_EVERY if self._is_any_at_work() else DECIDE_AT_LEAST_EVERY)
        return min(latest, until or latest, daily_report.next_due(outcome.facts, now) or latest)

    async def _follow_agents(self) -> None:
        while await self._agents_due.wait():
            self._agents_due.clear()
            outcome, names = self._outcome, self._ticker.gatherer.names(self._outcome.facts)
            self._look_at(names)
            if self._are_accounts_due() and not self._tick_due.is_set():
                self._accounts_read_at = time.monotonic()
                if agent_facts.have_accounts_changed(outcome.facts, names, answers_count=not self._is_any_at_work()):
                    self._tick_due.set()

    def _look_at(self, names: Collection[str]) -> None:
        facts, agents, resting = self._outcome.facts, self._outcome.agents, self._outcome.resting
        if agent_facts.have_records_changed(self._paths, facts, names, agents, resting, machine.now()):
            self._tick_due.set()

    async def _follow_tasks(self) -> None:
        """Looks more often at an agent that is on a task, as the next one waits for the end of its turn."""
        seen: dict[str, dict[str, str]] = {}
        while await self._has_ticked.wait():
            self._has_ticked.clear()
            cases = [each.case for each in self._outcome.plan.decisions.values() if each.case.tasks.in_hand]
            names = {case.name for case in cases if not case.harness.one_shot} & self._outcome.observations.keys()
            observations = self._outcome.observations
            files = {name: observations[name].ends_in or observations[name].sources for name in names}
            ends = min(filter(None, map(handing_over.turn_ends_at, cases)), default=None)
            while files and not self._has_ticked.is_set():
                if ends and machine.now() >= ends:
                    ends = None
                    self._tick_due.set()
                elif (stamps := {name: stamps_of(own) for name, own in files.items()}) != seen:
                    self._look_at([name for name in stamps if stamps[name] != seen.get(name)])
                    seen = stamps
                left = (ends - machine.now()).total_seconds() if ends else LOOK_AT_TASKS_EVERY
                await asyncio.sleep(min(left, LOOK_AT_TASKS_EVERY))

    async def _follow_config(self) -> None:
        followed = None
        while await self._config_due.wait():
            self._config_due.clear()
            if await is_upgraded(self._paths, code.RUNNING):
                return
            attempt = reloads.last_attempt(self._paths)
            if attempt != followed or not self._config_watch.sees_all:
                self._config_watch.follow([*map(Path, attempt.sources), code.WATCHED])
                followed = attempt
            asked, self._reload_asked = self._reload_asked, False
            if asked:
                await self._in_child("asked")
            elif kind := await reload_due(self._paths, attempt, self._outcome.facts, self._ticker.gatherer):
                await self._in_child(kind)

    async def _in_child(self, kind: ReloadKind) -> None:
        """Reloads in a child, so that parsing, Jinja and daemon-reload neither delay a tick nor stay in our memory."""
        status = 1
        with suppress(OSError):  # in the middle of an upgrade
            status = await (await asyncio.create_subprocess_exec(sys.argv[0], "controller", kind)).wait()
        self._tick_due.set()
        if status:
            await asyncio.sleep(PING_EVERY)  # or a child that cannot even note its failure would be started without end
