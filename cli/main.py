"""The command group. Each command imports what only it needs, which keeps `list` quick."""

import errno
from typing import Any

import click

from harnessgen.cli import control, logs, offline, reports, setup
from harnessgen.cli.output import complain, json_option
from harnessgen.controller.errors import Refusal


class Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except Refusal as refusal:
            complain(str(refusal))
        except OSError as error:
            if error.errno == errno.EPIPE:
                raise  # click ends quietly when the reader has gone
            complain(f"{error.filename}: {error.strerror}" if error.filename else str(error.strerror or error))
        raise click.exceptions.Exit(1)


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="harnessgen")
@json_option
def harnessgen() -> None:
    """Run coding agents as systemd user units, only inside their operating hours or under a lease."""


for module in (setup, offline, control, reports, logs):
    for command in vars(module).values():
        if isinstance(command, click.Command):
            harnessgen.add_command(command)
