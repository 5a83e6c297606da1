"""Tab completion of harness and profile names. It reads one file, and asks systemd nothing."""

import os
import shlex
from contextlib import suppress
from typing import TYPE_CHECKING

import click

from harnessgen.controller.errors import Refusal
from harnessgen.controller.paths import Paths

if TYPE_CHECKING:
    from harnessgen.controller.config.model import Config

NAMED_ARGUMENTS = ("name", "names", "name_or_expression", "profile")


def with_completion(command: click.Command) -> click.Command:
    """Make the arguments of this command, and of any under it, complete the names that they take."""
    for parameter in command.params:
        if isinstance(parameter, click.Argument) and parameter.name in NAMED_ARGUMENTS:
            # What click's own `shell_complete=` keyword sets.
            parameter._custom_shell_complete = _complete
    for child in getattr(command, "commands", {}).values():
        with_completion(child)
    return command


def _complete(context: click.Context, parameter: click.Parameter, incomplete: str) -> list[str]:
    config = _config(context)
    if config is None:
        return []
    names = config.profiles if parameter.name == "profile" else config.harnesses
    given = context.params.get("names") or ()
    matches = [name for name in names if name.startswith(incomplete) and name not in given]
    # zsh and fish quote what they insert; bash would put a name's `$(...)` on the command line as it is.
    return list(map(shlex.quote, matches)) if os.environ.get("_HARNESSGEN_COMPLETE") == "bash_complete" else matches


def _config(context: click.Context) -> "Config | None":
    """The one that the command will act on: the file if it takes --config, and else the config in force."""
    paths = Paths.from_environment()
    # A complaint would land in the middle of the line being typed.
    with suppress(Refusal, OSError):
        if "config_file" not in context.params:
            from harnessgen.controller import last_good

            if applied := last_good.read(paths):
                return applied.config
        from harnessgen.controller.config.load import load_config

        return load_config((context.params.get("config_file") or paths.config).expanduser().absolute()).config
    return None
