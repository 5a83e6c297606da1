"""What a harness runs, and where."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from ..base.paths import Paths
from ..base.values import replace
from ..config.stored import launch_fingerprint
from ..model import templates
from ..model.config import Harness
from ..model.program_config import OUTSIDE, Confinement, Place, ProgramConfig
from ..store import own_folders, run_files, worktrees
from .finding import find
from .registry import AGENTS

if TYPE_CHECKING:
    from .interface import Invocation


def has_terminal(harness: Harness) -> bool:
    return harness.backend == "tmux" or (harness.adapter in AGENTS and not harness.one_shot)


def needs_run_setup(harness: Harness) -> bool:
    return harness.is_job or any("{{" in word for word in harness.argv)


def is_plain(harness: Harness) -> bool:
    """Whether its program config is all that a launch takes."""
    return not (harness.adapter in AGENTS or harness.worktree or has_terminal(harness) or needs_run_setup(harness))


def config_of(harness: Harness) -> ProgramConfig:
    return ProgramConfig(
        program=program_name(harness),
        args=tuple(expand(harness, harness.argv[1:] if harness.argv else harness.args)),
        workdir=str(workdir_of(harness)),
        env_files=tuple(map(str, harness.env_file)),
        has_terminal=has_terminal(harness),
        adapter=harness.adapter,
        fingerprint=launch_fingerprint(harness),
        confinement=confinement_of(harness),
    )


def confinement_of(harness: Harness) -> Confinement | None:
    if not harness.confine:
        return None
    tree = worktrees.of(Paths.from_environment(), harness)
    return Confinement(
        adapter=harness.adapter,
        workdir=str(tree.folder if tree else workdir_of(harness)),
        has_clone=tree is not None,
        borrowed=tree.borrowed() if tree else (),
        read=tuple(map(str, harness.confine_read)),
        write=tuple(map(str, harness.confine_write)),
    )


def workdir_of(harness: Harness) -> Path:
    """The folder that it really works in. One in a worktree, or made for a run, is there only from its first launch."""
    if harness.workdir and "{{" in str(harness.workdir) and templates.has_own_folders(harness):
        last = run_files.read_setup(Paths.from_environment(), harness.name)
        return Path(last.workdir) if last else harness.workdir
    tree = worktrees.of(Paths.from_environment(), harness) if harness.worktree else None
    return tree.workdir if tree else harness.workdir or Path.home()


def expand(harness: Harness, words: Iterable[str]) -> list[str]:
    return [word.replace("{workdir}", str(workdir_of(harness))) for word in words]


def program_name(harness: Harness) -> str:
    if harness.argv:
        return expand(harness, harness.argv)[0]
    return harness.cmd or (AGENTS[harness.adapter].program if harness.adapter in AGENTS else "sh")


def invocation_of(
    paths: Paths, harness: Harness, program: str, environment: Mapping[str, str], args: Iterable[str]
) -> "Invocation":
    """Of an agent. One that is confined has files of its own, and its variables name them."""
    from .interface import Invocation

    agent, own = AGENTS[harness.adapter], own_folders.of(paths, harness.name).agent
    owners = Place(workdir=workdir_of(harness), home=Path.home(), env=environment, args=tuple(args))
    ours = agent.own_files(owners, own).variables if harness.confine else {}
    environment, names = {**environment, **ours}, agent.location_variables
    locations = {name: environment[name] for name in names if name in environment}
    locations |= {OUTSIDE + name: owners.env.get(name, "") for name in names if name in ours}
    place = replace(owners, env=locations)
    return Invocation(paths=paths, harness=harness, place=place, program=program, environment=environment)


def furnish(invocation: "Invocation", *, guard: bool = False) -> None:
    """Brings a confined agent's own files up to date. With `guard`, its owner's folder is made ready too."""
    paths, harness, place = invocation.paths, invocation.harness, invocation.place
    if not harness.confine:
        return
    (own := own_folders.of(paths, harness.name)).make()
    own.agent.mkdir(mode=0o700, exist_ok=True)
    tree = worktrees.of(paths, harness)
    owners = replace(place.unconfined(), workdir=tree.repository if tree else place.workdir)
    AGENTS[harness.adapter].furnish(invocation, owners)
    for agent in AGENTS.values() if guard and not tree else ():
        agent.guard_project(place.workdir)


def locate(paths: Paths, harness: Harness, env_file: Mapping[str, str], unit_path: str) -> tuple[str, str]:
    """The program's file, and the PATH to run it with."""
    return find(paths, program_name(harness), workdir_of(harness), env_file, unit_path)
