"""`harnessgen capture`: an agent's screen, for a script or a glance, without attaching."""

import shlex

import click

from ..controller.base.errors import Refusal
from ..controller.base.paths import Paths
from ..controller.facts import screens
from ..controller.facts.gathering import Gatherer
from ..controller.systemd.terminal import Terminal
from ..controller.systemd.units import require_installed
from .arguments import known
from .output import json_option, print_json, wants_json


@click.command(epilog="Example: harnessgen capture claude-src --lines 200")
@click.argument("name")
@click.option(
    "--lines", "-n", type=click.IntRange(1, 100_000), help="The last N, scrollback included.  [default: the screen]"
)
@json_option
def capture(name: str, lines: int | None) -> None:
    """Print what a harness's terminal shows now."""
    paths = Paths.from_environment()
    require_installed(paths)
    applied = Gatherer(paths).read_files().facts.applied
    known(name, {*applied.config.harnesses, *applied.retired})
    text = screens.capture(paths, name, lines or len(Terminal(paths, name).screen(history=0).split("\n")))
    if text == screens.WITHHELD:
        raise Refusal(f"the screen of {name} is {text.strip('()')}", hint="attach to it, or restart it")
    if not text:
        hint = f"`harnessgen logs {shlex.quote(name)}` has its output and its last screen"
        raise Refusal(f"{name} has no terminal that shows anything", hint=hint)
    if wants_json():
        print_json({"harness": name, "text": text})
    else:
        click.echo(text)
