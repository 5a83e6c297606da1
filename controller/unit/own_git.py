"""Git as a harness's unit runs it for us: with the agent's environment, which the repository's filters may need."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from ..base.text import masked
from ..base.values import replace
from ..git.program import LOCATIONS, Answer, Git, GitFailed
from ..model.program_config import Confinement
from ..store import worktrees
from ..systemd.datagrams import ask_for_a_minute
from . import clone_records
from .spawning import Spawner

MOST_SECONDS = 1800


def git_for(spawner: Spawner, folder: Path) -> Git:
    """Whichever folder it is later given, it is confined in a clone and in no other."""

    def start(command: Sequence[str], variables: Mapping[str, str], input: bytes) -> Answer:
        own = spawner_in(spawner, Path(command[command.index("-C") + 1] if "-C" in command else "/"))
        own = replace(own, environment=own.environment | dict(variables))
        result = own.run(command, MOST_SECONDS, is_wanted=wait_on, input=input)
        if result.was_killed:
            raise GitFailed(f"git took over {MOST_SECONDS // 60} minutes")
        return Answer(result.status, result.output, masked(result.errors.decode(errors="replace"), spawner.secrets))

    return Git(folder, start)


def spawner_in(spawner: Spawner, folder: Path) -> Spawner:
    """In a clone it has the config that we made, in place of one that the agent could change."""
    paths, tree = spawner.paths, worktrees.clone_around(spawner.paths, str(folder))
    spawner = replace(spawner, workdir="/", environment=environment_of(spawner))
    if tree is None or not (tree.clone_records / clone_records.CONFINED).exists():
        return replace(spawner, view=None)
    from ..agents import confinement
    from ..base.namespaces import Access, Mount

    view, real = spawner.view, os.path.realpath(tree.folder)
    if view is None or real not in view.mounts:  # it is another harness's
        wanted = Confinement(workdir=str(tree.folder), has_clone=True)
        view = confinement.view_of(paths, spawner.name, wanted, spawner.environment)
    view = confinement.with_paths(view, read=tree.borrowed())
    ours = Mount(Access.READ, os.path.realpath(tree.clone_records / clone_records.CONFIG))
    view = view._replace(mounts={**view.mounts, f"{real}/.git/config": ours})
    return replace(spawner, view=view)


def environment_of(spawner: Spawner) -> dict[str, str]:
    unset = (*LOCATIONS, "HARNESSGEN_HARNESS")
    return {name: value for name, value in spawner.environment.items() if name not in unset}


def wait_on() -> bool:
    ask_for_a_minute()
    return True
