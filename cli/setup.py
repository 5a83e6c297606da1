"""Commands that install, remove and prod the controller."""

from typing import TYPE_CHECKING

import click

from ..controller.base import machine
from ..controller.base.errors import Refusal
from ..controller.base.paths import Paths
from ..controller.systemd.health import controller_health
from ..controller.systemd.units import CONTROLLER, TIMER
from .configs import accept, verdict
from .control import run_as_operator
from .output import json_option, print_json, say, wants_json, warn

if TYPE_CHECKING:
    from ..controller.commands.operating import Operator


@click.command(epilog="Example: harnessgen install")
def install() -> None:
    """Set up the units for this user, and start the timer."""
    import asyncio

    from ..controller.commands import installing
    from ..controller.systemd import logind
    from ..controller.systemd.bus import CallFailed
    from ..controller.views.doctor.installation import lingering

    paths = Paths.from_environment()
    loaded = asyncio.run(installing.install(paths))
    if not all(controller_health()):
        raise Refusal("the controller did not start", hint=f"see `journalctl --user -u {CONTROLLER}`")
    say(f"{TIMER} is running.")
    for finding in lingering():  # a logout would end the night, and leave nothing running that could say so
        try:
            asyncio.run(logind.enable_lingering())
            say("Lingering is now on, so harnesses outlast a logout. `loginctl disable-linger` undoes that.")
        except CallFailed:
            warn(f"{finding.detail}; {finding.hint}")
    if loaded and accept(loaded).harnesses:
        say("Next: `harnessgen list` shows your harnesses, and `harnessgen doctor` checks them.")
    else:
        say(f"Next: `harnessgen add NAME`, in a project's folder, adds an agent to {paths.config}.")


@click.command(epilog="Example: harnessgen uninstall")
def uninstall() -> None:
    """Stop every harness and remove the units; config, state and worktrees stay."""
    import asyncio

    from ..controller.commands import installing
    from ..controller.services.phone import alarm
    from ..controller.store import catalog

    machine.require_operator("uninstall harnessgen")
    paths = Paths.from_environment()
    for name in asyncio.run(installing.uninstall(paths)):
        say(f"Stopped {name}.")
    if warning := alarm.cancel(paths):
        warn(warning)
    say("The units are removed. `harnessgen install` brings every harness back as it was.")
    for file in (catalog.WORKTREE, catalog.EARLIER_WORKTREE):
        if file.find_all(paths):
            say(f"The worktrees in {file.parent(paths)} stay, and may hold work that is not committed.")


@click.command(epilog="Example: harnessgen reload")
@json_option
def reload() -> None:
    """Apply the config now. No running harness is restarted."""
    from ..controller.loop.reload.applying import apply_config

    async def apply(operator: "Operator") -> None:
        operator.ticker.gatherer.state_file.read()  # a newer version's state is refused before anything is changed
        loaded = await apply_config(operator.ticker.paths, operator.ticker.manager, asked=True)
        await operator.ticker.tick()
        if loaded:
            verdict(loaded, "is in force")

    run_as_operator(apply)


@click.command(epilog="Example: harnessgen tick")
@json_option
def tick() -> None:
    """Check every harness now, as the controller does at each change."""

    async def once(operator: "Operator") -> None:
        await operator.facts()
        outcome = await operator.ticker.tick()
        starts, stops = [] if outcome.blocked else outcome.plan.to("start"), outcome.plan.to("stop")
        if wants_json():
            print_json({"start": starts, "stop": stops})
        else:
            for verb, names in (("Starting", starts), ("Stopping", stops)):
                for name in names:
                    say(f"{verb} {name}.")
        if outcome.blocked:
            raise Refusal(outcome.blocked)

    run_as_operator(once)
