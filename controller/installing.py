"""Set harnessgen up for one user, and take it away again."""

import asyncio
import os
import shutil
import time
from contextlib import suppress
from importlib.resources import files

from harnessgen.controller import awake, spool
from harnessgen.controller.applying import PATIENCE, apply_config
from harnessgen.controller.config.load import Loaded
from harnessgen.controller.errors import Refusal
from harnessgen.controller.files import locked
from harnessgen.controller.paths import Paths
from harnessgen.controller.programs import Installation, own_executable, write_installation
from harnessgen.controller.rules.phases import Phase
from harnessgen.controller.state_file import StateFile
from harnessgen.controller.systemd import unit_files
from harnessgen.controller.systemd.bus import CallFailed, Manager, connect
from harnessgen.controller.systemd.services import STOP_ORDER
from harnessgen.controller.systemd.units import CONTROLLER, TIMER, unit_of
from harnessgen.controller.tick import MAX_JOBS, Ticker

POLL = 0.1


async def install(paths: Paths) -> Loaded | None:
    """Safe to repeat: it restarts the controller, and no agent."""
    async with connect(paths) as manager:
        if os.path.realpath(paths.units) not in map(os.path.realpath, await manager.unit_path()):
            hint = "this shell's HOME or XDG_DATA_HOME differs from that of `systemctl --user show-environment`"
            raise Refusal(f"systemd does not look for units in {paths.units}", hint=hint)
        paths.make_private_folders()
        StateFile(paths).read()  # a newer version's state is refused before anything is changed
        if not os.path.lexists(paths.config):
            paths.config.parent.mkdir(parents=True, exist_ok=True)
            paths.config.write_text(files("harnessgen.templates").joinpath("starter.toml").read_text())
        write_installation(paths, Installation(executable=own_executable(), path=os.environ.get("PATH", "")))
        loaded = await apply_config(paths, manager, asked=True)
        await manager.call("EnableUnitFiles", "asbb", [TIMER], False, True)
        await manager.call("Reload")
        os.sync()  # systemd does not sync the link that enables the timer
        await _finish(manager, await manager.queue("StartUnit", TIMER))
        await _finish(manager, await manager.queue("RestartUnit", CONTROLLER))
        return loaded


async def uninstall(paths: Paths) -> list[str]:
    """The harnesses that were stopped. Their intent stays, as do the config and the state."""
    async with connect(paths) as manager:
        paths.runtime.mkdir(mode=0o700, exist_ok=True)
        for unit in STOP_ORDER:
            with suppress(CallFailed):  # not installed
                await _finish(manager, await manager.queue("StopUnit", unit))
                await manager.call("ResetFailedUnit", "s", unit)
        with locked(paths.runtime / "reload-lock", PATIENCE):
            stopped = await _stop_harnesses(Ticker(paths, manager))
            with suppress(CallFailed):
                await manager.call("DisableUnitFiles", "asb", [TIMER], False)
            await unit_files.remove_all(paths, manager)
        awake.forget(paths)
        shutil.rmtree(spool.folder(paths), ignore_errors=True)
        return stopped


async def _stop_harnesses(ticker: Ticker) -> list[str]:
    stopped: dict[str, None] = {}
    give_up = time.monotonic() + PATIENCE
    while True:
        phases = (await ticker.gather()).facts.phases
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
                    give_up = time.monotonic() + PATIENCE
                stopped[name] = None
                await ticker.stop(name)
        await asyncio.sleep(POLL)


async def _finish(manager: Manager, job: int) -> None:
    give_up = time.monotonic() + PATIENCE
    with suppress(CallFailed):  # there is no such job any more
        while time.monotonic() < give_up:
            await manager.call("GetJob", "u", job)
            await asyncio.sleep(POLL / 2)
