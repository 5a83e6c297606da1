"""What every launch makes of a program config: the folder, the environment and the program's file."""

import os
from pathlib import Path

from ..agents import finding
from ..base.files import stamps_of
from ..base.paths import Paths
from ..base.values import frozen, replace
from ..model.notices import Notice, Priority
from ..model.program_config import ProgramConfig
from ..store.announcing import announce
from ..store.launch_notes import LaunchNote
from .spawning import Spawner, prepare

MOST_WARNINGS = 10


@frozen(kw_only=True)
class Program:
    file: str
    args: list[str]
    spawner: Spawner
    note: LaunchNote


def from_config(paths: Paths, name: str, program_config: ProgramConfig, note: LaunchNote) -> Program:
    os.chdir(finding.existing(Path(program_config.workdir)))
    files = [*map(Path, program_config.env_files)]
    stamps, values = stamps_of(files), _read_env_files(paths, name, files) if files else {}
    file, spawner = prepare(
        paths,
        name,
        program_config.program,
        program_config.workdir,
        values,
        confinement=program_config.confinement,
        args=program_config.args,
        has_terminal=program_config.has_terminal,
    )
    if spawner.view:
        from . import answering, own_git_config

        own_git_config.write(spawner)
        answering.start(paths, name)
    if spawner.secrets and program_config.adapter in ("generic", "command") and not program_config.has_terminal:
        from . import relay  # an agent's is started later, and also words its output

        relay.start(paths, name, None, spawner.secrets)
    note = replace(
        note,
        fingerprint=program_config.fingerprint,
        adapter=program_config.adapter,
        workdir=program_config.workdir,
        env_files=stamps,
        is_confined=spawner.view is not None,
    )
    return Program(file=file, args=[*program_config.args], spawner=spawner, note=note)


def _read_env_files(paths: Paths, name: str, files: list[Path]) -> dict[str, str]:
    from ..config.env_file import read_env_files

    env_file = read_env_files(files)
    for suspect in env_file.suspect[:MOST_WARNINGS]:
        announce(paths, Notice("env-file-suspect", name, f"In {suspect}.", priority=Priority.WARNING))
    return env_file.values
