"""Tab completion of harness, profile and project names. It reads one file, and asks systemd nothing."""

import os
import shlex
from contextlib import suppress
from typing import TYPE_CHECKING

import click

from ..controller.agents.registry import AGENTS
from ..controller.base.errors import Refusal
from ..controller.base.paths import Paths

if TYPE_CHECKING:
    from ..controller.model.facts import Applied

NAMED_ARGUMENTS = ("name", "names", "name_or_expression", "profile", "project")


def with_completion(command: click.Command) -> click.Command:
    """Make the arguments of this command, and of any under it, complete the names that they take."""
    for parameter in command.params:
        is_named = isinstance(parameter, click.Argument) and parameter.name in NAMED_ARGUMENTS
        if is_named and not isinstance(parameter.type, click.Path):
            # What click's own `shell_complete=` keyword sets.
            parameter._custom_shell_complete = _complete
    for child in getattr(command, "commands", {}).values():
        with_completion(child)
    return command


def _complete(context: click.Context, parameter: click.Parameter, incomplete: str) -> list[str]:
    known = _known(context)
    if known is None:
        return []
    others = {"profile": known.config.profiles, "project": known.projects}
    names = others.get(parameter.name or "", known.config.harnesses)
    given = context.params.get("names") or ()
    matches = [name for name in names if name.startswith(incomplete) and name not in given]
    # zsh and fish quote what they insert; bash would put a name's `$(...)` on the command line as it is.
    return list(map(shlex.quote, matches)) if os.environ.get("_HARNESSGEN_COMPLETE") == "bash_complete" else matches


def _known(context: click.Context) -> "Applied | None":
    """What the command will act on: the file if it takes --config, and else the config in force."""
    from ..controller.model.facts import Applied
    from ..controller.store import last_good

    paths = Paths.from_environment()
    # A complaint would land in the middle of the line being typed.
    with suppress(Refusal, OSError, RuntimeError):  # the last: ~USER names no user
        if "config_file" not in context.params and (applied := last_good.read(paths)):
            return applied
        from ..controller.config.load import load_config

        file = context.params.get("config_file") or paths.config
        if config := load_config(file.expanduser().absolute(), AGENTS).config:
            return Applied(config=config)
    return None
