"""`harnessgen attach`."""

import os
import shlex
import sys

import click

from ..controller.agents.programs import has_terminal
from ..controller.base.errors import Refusal
from ..controller.base.names import known
from ..controller.base.paths import Paths
from ..controller.systemd import own_terminal
from ..controller.systemd.terminal import SESSION, Terminal
from ..controller.views.surveying import survey
from .showing import clause


@click.command(epilog="Example: harnessgen attach claude-src")
@click.argument("name")
@click.option("--ro", "read_only", is_flag=True, help="Watch without sending keys.")
def attach(name: str, read_only: bool) -> None:
    """Join a harness's terminal; Ctrl-b d leaves it running."""
    paths = Paths.from_environment()
    rows = survey(paths).rows
    row, terminal = rows[known(name, rows)], Terminal(paths, name)
    if not terminal.is_open():
        if has_terminal(row.case.harness) and not row.pid:
            holds = row.decision.holds if row.case.record.enabled else ()
            raise Refusal(clause(row), hint=holds[0].way_out if holds else "")
        hint = f'follow it with `harnessgen logs {shlex.quote(name)} -f`, or set backend = "tmux" and restart it'
        raise Refusal(f"{name} has no terminal", hint=hint)
    if not sys.stdin.isatty():
        raise Refusal("attach needs a terminal", hint=f"`harnessgen logs {shlex.quote(name)}` prints the screen")
    if os.getsid(0) == row.pid:
        raise Refusal(f"this is already the terminal of {name}")
    tty = os.ttyname(sys.stdin.fileno())
    terminal.welcome(tty, own_terminal.keys_to_leave(os.environ, tty))
    features = ",".join(own_terminal.features(os.environ))
    # -E: tmux would otherwise copy variables of this shell into the session.
    command = terminal.command("-T", features, "attach-session", "-E", *(["-r"] if read_only else []), "-t", SESSION)
    # With TMUX set, tmux refuses to nest, although this is another server.
    os.execve(command[0], command, {variable: value for variable, value in os.environ.items() if variable != "TMUX"})
