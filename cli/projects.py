"""Commands for a project's own harness.toml."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from ..controller.agents.registry import AGENTS
from ..controller.base.errors import Refusal
from ..controller.base.names import known
from ..controller.base.paths import Paths
from ..controller.config.project import find_project_file, load_project
from ..controller.model.facts import Applied
from ..controller.rules import projects
from .configs import accept
from .control import report, run_as_operator
from .listing import print_lines
from .output import json_option, say, wants_json
from .showing import warned_survey

if TYPE_CHECKING:
    from ..controller.commands.operating import Operator

project_argument = click.argument("project", required=False)


def _nearest_file() -> Path:
    return find_project_file(Path.cwd(), Paths.from_environment().config)


def _project_here(applied: Applied) -> str | None:
    """The project that is up from here, by the file that it came from, which may since be edited or deleted."""
    here, by_folder = Path.cwd().resolve(), {Path(file).parent: name for name, file in applied.projects.items()}
    for folder in (here, *here.parents):
        if folder in by_folder or (folder / "harness.toml").is_file():
            return by_folder.get(folder)
    return None


@click.command(epilog="Example: cd ~/src/app && harnessgen up")
@json_option
def up() -> None:
    """Run the harnesses of the nearest harness.toml, as PROJECT/NAME."""
    from ..controller.loop.reload.applying import change_projects

    file = _nearest_file()

    async def command(operator: "Operator") -> None:
        before = (await operator.facts()).applied.config
        project, loaded = load_project(file, AGENTS, before)
        harnesses, ticker = accept(loaded).harnesses, operator.ticker
        await change_projects(
            ticker.paths, ticker.manager, lambda applied: projects.with_project(applied, project, str(file), harnesses)
        )
        # `up` is also how an edit is applied, which must not pay for every task again.
        done = {name for name, harness in harnesses.items() if harness.one_shot and name in before.harnesses}
        await operator.bring_up([name for name, harness in harnesses.items() if harness.enabled and name not in done])
        report(operator, list(harnesses), await ticker.tick())

    run_as_operator(command)


@click.command(epilog="Example: harnessgen down")
@project_argument
@json_option
def down(project: str | None) -> None:
    """Close a project's harnesses and remove their units; conversations are kept."""
    from ..controller.loop.reload.applying import apply_config, change_projects

    async def command(operator: "Operator") -> None:
        applied, ticker = (await operator.facts()).applied, operator.ticker
        name = known(project, applied.projects, "project") if project else _project_here(applied)
        if name is None:
            raise Refusal("no project is up from this folder", hint="`harnessgen ps` shows those that are")
        members = projects.members(applied, name)
        await change_projects(ticker.paths, ticker.manager, lambda applied: projects.without_project(applied, name))
        await operator.wait_until_settled(members)
        await apply_config(ticker.paths, ticker.manager, reread=False)  # for the units of those that are down now
        outcome = await ticker.tick()
        if not wants_json():
            closing = outcome.plan.decisions.keys() & members
            say(f"Project {name} is {'going down' if closing else 'down'}.")
        report(operator, members, outcome)

    run_as_operator(command)


@click.command(epilog="Example: harnessgen ps")
@project_argument
@json_option
def ps(project: str | None) -> None:
    """List this project's harnesses; outside any, every project's."""
    seen = warned_survey()
    applied = seen.facts.applied
    wanted = known(project, applied.projects, "project") if project else _project_here(applied)
    rows = [row for name, row in seen.rows.items() if (owner := projects.project_of(name)) and wanted in (None, owner)]
    print_lines([row.line() for row in rows], "No project is up. `harnessgen up` runs the nearest harness.toml.")
