"""The controller that stays up."""

import asyncio
import sys
import time
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path

from harnessgen.controller import edits, last_listing, listening, machine
from harnessgen.controller.files import Stamp
from harnessgen.controller.folder_watch import FolderWatch
from harnessgen.controller.following import Chore, chore_due
from harnessgen.controller.inside import reports
from harnessgen.controller.rows import row_of
from harnessgen.controller.rules.steadiness import steady_until
from harnessgen.controller.systemd.bus import CallFailed
from harnessgen.controller.systemd.datagrams import to_manager
from harnessgen.controller.tick import Outcome, Ticker

# However steady things look, in case a signal was missed.
DECIDE_AT_LEAST_EVERY = timedelta(minutes=5)
WITH_AGENTS_EVERY = timedelta(seconds=10)  # one may have begun to wait for a person
LOOK_AROUND_EVERY = 3.0


class Resident:
    """Signals and file events only say "look again". What to do comes from a tick, as in the other mode."""

    def __init__(self, ticker: Ticker) -> None:
        self._ticker, self._paths = ticker, ticker.paths
        self._units_changed = asyncio.Event()
        self._files_changed = asyncio.Event()
        self._reload_asked = False

    def hang_up(self) -> None:
        self._reload_asked = True
        self._files_changed.set()

    async def run(self, first: Outcome) -> None:
        self._outcome = first
        await self._ticker.manager.watch(self._units_changed.set)
        for folder in (reports.folder(self._paths), last_listing.file_of(self._paths).parent):
            folder.mkdir(mode=0o700, exist_ok=True)
        # Each second between a reading and the gate is another tool call.
        FolderWatch(self._units_changed.set, ".json").follow([reports.folder(self._paths)])
        tasks = [asyncio.create_task(job()) for job in (self._keep_ticking, self._follow_config, self._look_around)]
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        done.pop().result()

    async def _keep_ticking(self) -> None:
        """Returns when the timer should start another process in place of this one."""
        stamps, took = None, 0.0
        decided = steady = machine.now()
        while self._ticker.manager.connected and self._outcome.facts.applied.config.resident:
            now, current = machine.now(), self._ticker.gatherer.stamps()
            # With the same facts and no boundary passed, in either direction, the last plan still stands.
            with suppress(CallFailed):  # as during daemon-reexec; if it lasts, the watchdog ends us
                if self._units_changed.is_set() or current != stamps or not decided <= now < steady:
                    self._units_changed.clear()
                    stamps, began = None, time.process_time()
                    self._outcome = await self._ticker.tick()
                    stamps, decided, steady = current, now, self._rest(now, current)
                    took = time.process_time() - began
                to_manager("WATCHDOG=1")
            # Ticks fall on whole seconds, as boundaries do.
            if await _set_within(self._units_changed, 1.001 - time.time() % 1):
                # A burst of signals becomes one tick, and long ticks leave the CPU to the jobs that they queued.
                await asyncio.sleep(min(0.5, 0.03 + 8 * took))

    def _rest(self, now: datetime, stamps: Mapping[str, Stamp]) -> datetime:
        """Saves the listing, and returns when to decide again."""
        outcome = self._outcome
        until = now if outcome.blocked else steady_until(outcome.plan, now)
        # With trouble to warn of, `list` has to look for itself.
        if until == now or edits.last_attempt(self._paths).errors or self._ticker.gatherer.state_file.damaged_copies():
            last_listing.drop(self._paths)
        else:
            decisions = outcome.plan.decisions.items()
            lines = [
                row_of(self._paths, decision, outcome.observations.get(name)).line() for name, decision in decisions
            ]
            last_listing.save(self._paths, lines, stamps, now, until)
        latest = now + (WITH_AGENTS_EVERY if outcome.agents else DECIDE_AT_LEAST_EVERY)
        return min(latest, until or latest)

    async def _follow_config(self) -> None:
        watch = FolderWatch(self._files_changed.set, ".toml")
        while True:
            self._files_changed.clear()
            asked, self._reload_asked = self._reload_asked, False
            watch.follow([Path(source) for source in edits.last_attempt(self._paths).sources])
            has_last_good = self._ticker.gatherer.has_last_good()
            if asked:
                await self._in_child("asked")
            elif chore := await chore_due(self._paths, self._outcome.facts, has_last_good=has_last_good):
                await self._in_child(chore)
                watch.follow([Path(source) for source in edits.last_attempt(self._paths).sources])
            await _set_within(self._files_changed, 1 if self._outcome.facts.applied.retired else LOOK_AROUND_EVERY)

    async def _in_child(self, chore: Chore) -> None:
        """Parsing, Jinja and daemon-reload neither delay a tick nor stay in this process's memory."""
        with suppress(OSError):  # in the middle of an upgrade
            child = await asyncio.create_subprocess_exec(sys.argv[0], "controller", chore)
            await child.wait()
        self._units_changed.set()

    async def _look_around(self) -> None:
        """Notices what agents have written down. Returns once an upgrade has replaced our code."""
        started_as = previous = edits.code_stamp()
        while True:
            await asyncio.sleep(LOOK_AROUND_EVERY)
            facts = self._outcome.facts
            if facts.attached or listening.listen(self._paths, facts, self._outcome.agents, machine.now()) != facts:
                self._units_changed.set()
            code = edits.code_stamp()
            if code != started_as and code == previous:
                return
            previous = code


async def _set_within(event: asyncio.Event, seconds: float) -> bool:
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
    return event.is_set()
