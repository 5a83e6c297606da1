"""`harnessgen shell`."""

import os
import shutil
from collections.abc import Sequence

import click

from ..controller.base import machine
from ..controller.base.errors import Refusal
from ..controller.base.paths import Paths
from ..controller.commands.entering import spawner_inside
from .output import warn
from .showing import row_named

# A shell says what it cannot find or run, which from inside we could not.
_RUN = ("/bin/sh", "-c", 'exec "$@"', "harnessgen shell")


@click.command(epilog="Example: harnessgen shell app -- npm test")
@click.argument("name")
@click.argument("command", nargs=-1, metavar="[-- COMMAND...]")
def shell(name: str, command: Sequence[str]) -> None:
    """Open a shell where a harness works, as confined as it is."""
    machine.require_operator("open a harness's shell")
    harness = row_named(name).case.harness
    if "{{" in str(harness.workdir or "") and not harness.worktree:
        raise Refusal(f"{name} has a new workdir for each run", hint="try a command in its `pre_run`")
    if not (harness.confine or command):
        warn(f"{name} is not confined, so neither is this")
    own = "" if command else shutil.which(os.environ.get("SHELL", "")) or "/bin/sh"
    spawner_inside(Paths.from_environment(), harness, own).become([*_RUN, *(command or [os.path.realpath(own)])])
