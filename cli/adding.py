"""`harnessgen add`."""

import os
import signal
import subprocess
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ..controller.agents.registry import AGENTS
from ..controller.base import machine
from ..controller.base.errors import Refusal
from ..controller.base.paths import Paths
from ..controller.commands import adding
from ..controller.commands.entering import spawner_inside
from ..controller.model.config import Harness
from ..controller.model.phases import Phase
from ..controller.systemd.units import require_installed
from ..controller.views.doctor.tonight import for_its_dialogs, invocation_of, way_to_open, way_to_work
from .control import report, run_as_operator
from .output import say, warn

if TYPE_CHECKING:
    from ..controller.commands.operating import Operator


@click.command(epilog="Example: harnessgen add app --hours 'Mon-Fri 22:00-07:00'")
@click.argument("name")
@click.option("--agent", "adapter", type=click.Choice(list(AGENTS)), help="[default: the first that is installed]")
@click.option("--hours", help="When it may run, like 'Mon-Fri 22:00-07:00'.  [default: any time]")
@click.option("--workdir", type=click.Path(path_type=Path), default=".", help="[default: this folder]")
@click.option("--no-worktree", is_flag=True, help="Work in the folder itself, not in a checkout of its own.")
@click.option("--no-confine", is_flag=True, help="Let it reach all that you can, such as your home folder.")
def add(name: str, adapter: str | None, hours: str | None, workdir: Path, no_worktree: bool, no_confine: bool) -> None:
    """Add an agent to the config, set up for a night alone."""
    machine.require_operator("add a harness")
    require_installed(paths := Paths.from_environment())
    installed = adding.installed_agents(paths)
    if not installed or (adapter and adapter not in installed):
        wanted = [AGENTS[each].program for each in ([adapter] if adapter else AGENTS)]
        raise Refusal(f"no {' or '.join(wanted)} was found", hint="install it, or put its folder on your PATH")
    folder = Path(os.path.abspath(os.path.expanduser(workdir)))  # noqa: PTH100, PTH111 (a link stays, and ~x is a name)
    table, harness, notes = adding.add(
        paths, name, adapter or installed[0], hours, folder, worktree=not no_worktree, confine=not no_confine
    )
    say(f"Added to {paths.config}:")
    for line in ("", *(f"    {line}" for line in table.splitlines()), "", *notes):
        say(line)
    if installed[1:] and not adapter:
        say(f"Also installed, for --agent: {', '.join(installed[1:])}.")
    opened = _open_for_its_dialogs(paths, harness)

    async def command(operator: "Operator") -> None:
        facts = await operator.facts()
        if opened and facts.phase(name) is Phase.RUNNING:  # it has been at the same dialogs meanwhile
            report(operator, [name], await operator.restart([name]))
        else:
            report(operator, [name], await operator.wait_until_settled([name]))

    run_as_operator(command)
    say(f"Next: {way_to_work(harness)}. `harnessgen doctor --tonight` checks it.")


def _open_for_its_dialogs(paths: Paths, harness: Harness) -> bool:
    inside = spawner_inside(paths, harness) if harness.confine else None
    invocation = invocation_of(paths, harness) if inside else for_its_dialogs(paths, harness)
    by_hand = way_to_open(invocation)
    agent, readiness = AGENTS[harness.adapter], AGENTS[harness.adapter].readiness(invocation)
    own = (*agent.location_variables, *agent.key_variables)
    if unseen := [name for name in own if os.environ.get(name) and name not in invocation.environment]:
        warn(f"it will not see this shell's {' or '.join(unseen)}; put that in an env_file if it needs it")
    if readiness.is_trusted and readiness.is_signed_in:
        return False
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        say(f"Before tonight, run `{by_hand}` once, for its trust and login dialogs.")
        return False
    say(f"Opening {agent.program} for its trust and login dialogs. Answer them, then quit it. It is sent no prompt.")
    if inside and not readiness.is_signed_in:
        say("It is confined, so it has a login of its own and cannot open a browser. A token in an env_file does too.")
    # A browser for the login needs this session's variables, but the account must be the one that the unit will have.
    environment = {name: value for name, value in os.environ.items() if name not in own} | dict(invocation.environment)
    args = agent.terminal_args(invocation.place.args, session=None)
    before = signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl-C is one way to quit it
    environment, enter = (inside.given_environment, inside.entrance()) if inside else (environment, None)
    subprocess.run([invocation.program, *args], cwd=invocation.place.workdir, env=environment, preexec_fn=enter)
    signal.signal(signal.SIGINT, before)
    if False in ((after := agent.readiness(invocation)).is_trusted, after.is_signed_in):
        warn(f"a dialog is still unanswered, so it cannot work yet; run `{by_hand}` again")
    return True
