"""How the projects that are up share one config with the main file."""

from collections.abc import Mapping

from ..base.errors import Refusal
from ..base.values import replace
from ..model.config import Config, Harness
from ..model.facts import Applied


def project_of(name: str) -> str | None:
    return name.partition("/")[0] if "/" in name else None


def members(applied: Applied, project: str) -> list[str]:
    return [name for name in (*applied.config.harnesses, *applied.retired) if project_of(name) == project]


def with_main(applied: Applied, main: Config) -> Applied:
    kept = {name: harness for name, harness in applied.config.harnesses.items() if project_of(name)}
    return replace(applied, config=replace(main, harnesses=main.harnesses | kept))


def with_project(applied: Applied, project: str, file: str, harnesses: Mapping[str, Harness]) -> Applied:
    if (other := applied.projects.get(project, file)) != file:
        hint = "set another name under [project], or take that one down first"
        raise Refusal(f"a project named {project} is already up, from {other}", hint=hint)
    for former_name in [name for name, source in applied.projects.items() if source == file]:
        applied = without_project(applied, former_name)
    config = replace(applied.config, harnesses=applied.config.harnesses | dict(harnesses))
    return replace(applied, config=config, projects={**applied.projects, project: file})


def without_project(applied: Applied, project: str) -> Applied:
    harnesses = {name: harness for name, harness in applied.config.harnesses.items() if project_of(name) != project}
    projects = {name: file for name, file in applied.projects.items() if name != project}
    return replace(applied, config=replace(applied.config, harnesses=harnesses), projects=projects)


def check_units_differ(applied: Applied) -> None:
    """Refuses two names that would share a unit, or a checkout, whose names have no `/`."""
    seen: dict[str, str] = {}
    for name in (*applied.config.harnesses, *applied.retired):
        if (other := seen.setdefault(name.replace("/", "-"), name)) != name:
            raise Refusal(f"the harnesses {other} and {name} would share one unit", hint="rename one of them")
    checkouts: dict[str, str] = {}
    for name, harness in applied.config.harnesses.items():
        if harness.worktree and (other := checkouts.setdefault(harness.checkout_name.replace("/", "-"), name)) != name:
            raise Refusal(f"the harnesses {other} and {name} would share one checkout", hint="rename one of them")
