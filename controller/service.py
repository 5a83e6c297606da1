"""harnessgen.service: stay up and tick each second, or with `resident = false` tick once."""

import asyncio
import signal
import sys
import time
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path

from harnessgen.controller import edits, listening, machine
from harnessgen.controller.errors import Refusal
from harnessgen.controller.folder_watch import FolderWatch
from harnessgen.controller.following import Chore, chore_due
from harnessgen.controller.inside import reports
from harnessgen.controller.paths import Paths
from harnessgen.controller.rules.decide import steady_until
from harnessgen.controller.systemd.bus import CallFailed, Manager, connect
from harnessgen.controller.systemd.datagrams import to_manager
from harnessgen.controller.tick import Outcome, Ticker
from harnessgen.controller.trouble import report_trouble

# However steady things look, in case a signal was missed.
DECIDE_AT_LEAST_EVERY = timedelta(seconds=30)
WITH_AGENTS_EVERY = timedelta(seconds=10)  # one may have begun to wait for a person
LOOK_AROUND_EVERY = 3.0
# Lets a burst of signals become one tick.
GATHER_SIGNALS = 0.05


def main(paths: Paths, chore: str | None) -> int:
    paths.runtime.mkdir(mode=0o700, exist_ok=True)
    try:
        asyncio.run(_do_chore(paths, chore) if chore else _serve(paths))
    except Refusal as refusal:
        if not chore:  # a chore has logged its own
            report_trouble(paths, "controller-failed", f"The controller cannot tick: {refusal}.")
        return 1
    return 0


async def catch_up(ticker: Ticker) -> None:
    """Apply an edit that nobody has applied yet, in this process."""
    gathered = await ticker.gather()
    if chore := await chore_due(ticker.paths, gathered.facts, has_last_good=ticker.gatherer.has_last_good()):
        with suppress(Refusal):  # it is in the journal, and the tick matters more
            await _apply(ticker.paths, ticker.manager, chore)


async def _do_chore(paths: Paths, chore: str) -> None:
    async with connect(paths) as manager:
        await _apply(paths, manager, chore)


async def _apply(paths: Paths, manager: Manager, chore: str) -> None:
    from harnessgen.controller.applying import apply_config

    await apply_config(paths, manager, reread=chore != "refresh", asked=chore == "asked")


async def _serve(paths: Paths) -> None:
    machine.share_zone(paths)
    async with connect(paths) as manager:
        ticker = Ticker(paths, manager)
        resident = Resident(ticker)
        asyncio.get_running_loop().add_signal_handler(signal.SIGHUP, resident.hang_up)
        if not ticker.gatherer.gather().facts.applied.config.resident:
            await catch_up(ticker)
        outcome = await ticker.tick()
        report_trouble(paths, "controller-failed", "")
        to_manager("READY=1")
        if outcome.facts.applied.config.resident:
            await resident.run(outcome)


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
        # Each second between a reading and the gate is another tool call.
        reports.folder(self._paths).mkdir(mode=0o700, exist_ok=True)
        FolderWatch(self._units_changed.set, ".json").follow([reports.folder(self._paths)])
        tasks = [asyncio.create_task(job()) for job in (self._keep_ticking, self._follow_config, self._look_around)]
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        done.pop().result()

    async def _keep_ticking(self) -> None:
        """Returns when the timer should start another process in place of this one."""
        stamps = None
        decided = steady = machine.now()
        while self._ticker.manager.connected and self._outcome.facts.applied.config.resident:
            now, current = machine.now(), self._ticker.gatherer.stamps()
            # With the same facts and no boundary passed, in either direction, the last plan still stands.
            with suppress(CallFailed):  # as during daemon-reexec; if it lasts, the watchdog ends us
                if self._units_changed.is_set() or current != stamps or not decided <= now < steady:
                    self._units_changed.clear()
                    stamps = None
                    self._outcome = await self._ticker.tick()
                    stamps, decided, steady = current, now, self._steady_until(now)
                to_manager("WATCHDOG=1")
            # Ticks fall on whole seconds, as boundaries do.
            if await _set_within(self._units_changed, 1.001 - time.time() % 1):
                await asyncio.sleep(GATHER_SIGNALS)

    def _steady_until(self, now: datetime) -> datetime:
        if self._outcome.blocked:
            return now
        latest = now + (WITH_AGENTS_EVERY if self._outcome.agents else DECIDE_AT_LEAST_EVERY)
        return min(latest, steady_until(self._outcome.plan, now) or latest)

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
