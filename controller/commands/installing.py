"""Set harnessgen up for one user, and take it away again."""

import asyncio
import os
import time
from contextlib import suppress
from importlib.resources import files

from ..base.errors import Refusal
from ..base.files import locked
from ..base.paths import Paths
from ..base.slowness import stretched
from ..config.load import Loaded
from ..loop.reload import unit_files
from ..loop.reload.applying import TIMEOUT, apply_config
from ..loop.tick import MAX_JOBS, Ticker
from ..model.phases import Phase
from ..store import awake_file, backstop, catalog, copies, phone_files, spool
from ..store.installation import Installation, own_executable, write_installation
from ..store.state_file import StateFile
from ..systemd.bus import CallFailed, connect
from ..systemd.services import PHONE, STOP_ORDER
from ..systemd.units import CONTROLLER, TIMER, unit_of

POLL = 0.1


async def install(paths: Paths) -> Loaded | None:
    """Writes the units and starts the controller. Safe to repeat: it restarts no agent."""
    async with connect(paths) as manager:
        if os.path.realpath(paths.units) not in map(os.path.realpath, await manager.unit_path()):
            hint = "this shell's HOME or XDG_DATA_HOME differs from that of `systemctl --user show-environment`"
            raise Refusal(f"systemd does not look for units in {paths.units}", hint=hint)
        paths.make_private_folders()
        StateFile(paths).create()
        StateFile(paths).read()  # a newer version's state is refused before anything is changed
        if not os.path.lexists(paths.config):
            paths.config.parent.mkdir(parents=True, exist_ok=True)
            paths.config.write_text(files("harnessgen.templates").joinpath("starter.toml").read_text())
        write_installation(paths, Installation(executable=own_executable(), path=os.environ.get("PATH", "")))
        loaded = await apply_config(paths, manager, asked=True)
        await manager.call("EnableUnitFiles", "asbb", [TIMER], False, True)
        await manager.call("Reload")
        os.sync()  # systemd does not sync the link that enables the timer
        await manager.finish(await manager.queue("StartUnit", TIMER))
        await manager.finish(await manager.queue("RestartUnit", CONTROLLER))
        if phone_files.is_set(paths):
            with suppress(CallFailed):  # masked
                await manager.queue("RestartUnit", PHONE)
        return loaded


async def uninstall(paths: Paths) -> list[str]:
    """Removes the units, and returns the harnesses that it stopped. Their intent, the config and the state stay."""
    async with connect(paths) as manager:
        paths.mend_runtime_folder()
        for unit in STOP_ORDER:
            with suppress(CallFailed):  # not installed
                await manager.finish(await manager.queue("StopUnit", unit))
                await manager.call("ResetFailedUnit", "s", unit)
        with locked(catalog.RELOAD_LOCK.path(paths), TIMEOUT):
            stopped = await _stop_harnesses(Ticker(paths, manager))
            with suppress(CallFailed):
                await manager.call("DisableUnitFiles", "asb", [TIMER], False)
            await unit_files.remove_all(paths, manager)
        awake_file.forget(paths)
        for file in (catalog.STATE, catalog.LAST_GOOD):
            copies.forget(file, paths)  # so that a backup can be put back now
        backstop.withdraw(paths)
        spool.clear(paths)
        return stopped


async def _stop_harnesses(ticker: Ticker) -> list[str]:
    stopped: dict[str, None] = {}
    give_up = time.monotonic() + stretched(TIMEOUT)
    while True:
        phases = (await ticker.read_files()).facts.phases
        up = [
            name for name in phases if phases[name] is not Phase.DOWN and (ticker.paths.units / unit_of(name)).exists()
        ]
        if not up:
            return list(stopped)
        if time.monotonic() > give_up:
            raise Refusal(f"{up[0]} does not stop", hint="see `systemctl --user list-jobs`, then try again")
        for name in up[:MAX_JOBS]:
            if phases[name] not in (Phase.STOPPING, Phase.CLEANING_UP):
                if name not in stopped:
                    give_up = time.monotonic() + stretched(TIMEOUT)
                stopped[name] = None
                await ticker.stop(name)
        await asyncio.sleep(POLL)
