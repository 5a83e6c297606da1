"""`harnessgen add`."""

import os
import signal
import subprocess
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ..controller.agents import programs
from ..controller.agents.registry import AGENTS
from ..controller.base import machine
from ..controller.base.errors import Refusal
from ..controller.base.paths import Paths
from ..controller.commands import adding
from ..controller.commands.entering import spawner_inside
from ..controller.model.config import Harness
from ..controller.model.phases import Phase
from ..controller.systemd.units import require_installed
from ..controller.views.confinement import surroundings_of
from ..controller.views.doctor.examining import examine
from ..controller.views.doctor.finding import Finding, worst_first
from ..controller.views.doctor.tonight import to_rehearse, way_to_work
from ..controller.views.surveying import survey
from .control import report, run_as_operator
from .doctor import print_findings, rehearse
from .output import say, warn

if TYPE_CHECKING:
    from ..controller.commands.operating import Operator

_AT_A_DIALOG = ("not-trusted", "not-signed-in")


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
    _warn_of_unseen_variables(paths, harness)
    _settle(name, restart=False)
    findings = _rehearse(paths, name)
    if any(each.id in _AT_A_DIALOG for each in findings) and sys.stdin.isatty() and sys.stdout.isatty():
        _open_for_its_dialogs(paths, harness, signs_in=any(each.id == "not-signed-in" for each in findings))
        _settle(name, restart=True)
        findings = _rehearse(paths, name)
    print_findings(worst_first(findings))
    if any(each.severity == "error" for each in findings):
        say(f"{name} will not work as things stand. `harnessgen doctor --tonight` tries it again.")
    elif not findings:
        say(f"{name} has passed a rehearsal.")
    say(f"Next: {way_to_work(harness)}. `harnessgen doctor --tonight` then rehearses the night.")


def _settle(name: str, *, restart: bool) -> None:
    async def command(operator: "Operator") -> None:
        facts = await operator.facts()  # which applies the edit
        if not restart:
            report(operator, [name], await operator.wait_until_settled([name]))
        elif facts.phase(name) is Phase.RUNNING:  # it has been at the same dialogs meanwhile
            report(operator, [name], await operator.restart([name]))

    run_as_operator(command)


def _rehearse(paths: Paths, name: str) -> list[Finding]:
    seen = survey(paths)
    findings = [each for each in examine(paths, seen) if each.harness in (None, name)]
    due = [each for each in to_rehearse(seen, findings) if each.name == name]
    return (
        rehearse(paths, due)
        if due
        else [each for each in findings if each.severity == "error" or each.id == "brake-on"]
    )


def _warn_of_unseen_variables(paths: Paths, harness: Harness) -> None:
    agent, given = AGENTS[harness.adapter], surroundings_of(paths, harness).environment
    own = (*agent.location_variables, *agent.key_variables)
    if unseen := [name for name in own if os.environ.get(name) and name not in given]:
        warn(f"it will not see this shell's {' or '.join(unseen)}; put that in an env_file if it needs it")


def _open_for_its_dialogs(paths: Paths, harness: Harness, *, signs_in: bool) -> None:
    agent, spawner = AGENTS[harness.adapter], spawner_inside(paths, harness)
    say(f"Opening {agent.program} for its trust and login dialogs. Answer them, then quit it. It is sent no prompt.")
    if signs_in and harness.confine:
        say("It is confined, so it has a login of its own and cannot open a browser. A token in an env_file does too.")
    args = agent.terminal_args(agent.for_its_dialogs(programs.expand(harness, harness.args)), session=None)
    command = [surroundings_of(paths, harness).program, *args]
    before = signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl-C is one way to quit it
    subprocess.run(command, cwd=spawner.workdir, env=spawner.given_environment, preexec_fn=spawner.entrance())
    signal.signal(signal.SIGINT, before)
