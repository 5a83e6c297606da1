"""harnessgen.service: stay up and tick each second, or with `resident = false` tick once."""

import asyncio
import signal
from contextlib import suppress

from harnessgen.controller import edits, machine
from harnessgen.controller.errors import Refusal
from harnessgen.controller.following import chore_due
from harnessgen.controller.paths import Paths
from harnessgen.controller.resident import Resident
from harnessgen.controller.systemd.bus import Manager, connect
from harnessgen.controller.systemd.datagrams import to_manager
from harnessgen.controller.tick import Ticker
from harnessgen.controller.trouble import report_trouble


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
    attempt, has_last_good = edits.last_attempt(ticker.paths), ticker.gatherer.has_last_good()
    if chore := await chore_due(ticker.paths, attempt, gathered.facts, has_last_good=has_last_good):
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
        facts = (await ticker.gather()).facts
        await (resident.catch_up(facts) if facts.applied.config.resident else catch_up(ticker))
        outcome = await ticker.tick()
        report_trouble(paths, "controller-failed", "")
        to_manager("READY=1")
        if outcome.facts.applied.config.resident:
            await resident.run(outcome)
