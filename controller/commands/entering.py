"""Running a program of the owner's where a harness works, and as confined as it is."""

import os

from ..agents import confinement, programs
from ..agents.registry import AGENTS
from ..base.errors import Refusal
from ..base.paths import Paths
from ..base.values import replace
from ..model.config import Harness
from ..store import launch_notes, own_folders, worktrees
from ..unit import own_git_config, worktree
from ..unit.spawning import Spawner
from ..unit.workplace import spawner_for
from ..views.confinement import refusal, surroundings_of

_OF_THE_TERMINAL = (
    "TERM",
    "COLORTERM",
    "TERM_PROGRAM",
    "LANG",
    "LC_ALL",
    "LC_CTYPE",
    "DISPLAY",
    "WAYLAND_DISPLAY",
    "BROWSER",
)


def spawner_inside(paths: Paths, harness: Harness, also: str = "") -> Spawner:
    """Makes its checkout if it has none yet. `also` is one more program for it to see. Raises Refusal."""
    if harness.confine and (refused := refusal(paths)):
        raise refused
    if harness.confine:
        own_folders.of(paths, harness.name).make()
    if harness.worktree:
        _make_checkout(paths, harness)
    program, environment, view = surroundings_of(paths, harness)
    if harness.adapter in AGENTS:
        invocation = programs.invocation_of(paths, harness, program, environment, programs.config_of(harness).args)
        programs.furnish(invocation, guard=True)
        environment = dict(invocation.environment)
    if not (workdir := programs.workdir_of(harness)).is_dir():
        raise Refusal(f"the workdir {workdir} is not a folder", hint="create it, or correct `workdir` in the config")
    environment |= {name: os.environ[name] for name in _OF_THE_TERMINAL if name in os.environ}
    environment |= {"PWD": str(workdir), "HARNESSGEN_HARNESS": harness.name}
    spawner = Spawner(paths=paths, name=harness.name, workdir=str(workdir), environment=environment, view=view)
    if view is None:
        return spawner
    own_git_config.write(spawner)
    return replace(spawner, view=confinement.with_paths(view, read=[also] if also else []))


def _make_checkout(paths: Paths, harness: Harness) -> None:
    if (tree := worktrees.of(paths, harness)) is None:
        raise worktrees.no_repository(harness)
    note = launch_notes.read(paths, harness.name)
    if not (note and note.fingerprint):
        worktree.make_ready(tree, spawner_for(paths, harness, "/"))
    elif harness.confine and not tree.is_a_clone:
        raise Refusal(f"{harness.name} is still running unconfined", hint=f"run `harnessgen stop {harness.name}` first")
