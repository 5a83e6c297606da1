"""Follow a recipe as far as every launch does: the folder, the environment and the program's file."""

import os
from collections.abc import Mapping
from pathlib import Path

from ..agents import finding
from ..base.files import stamps_of
from ..base.paths import Paths
from ..base.values import field, frozen, replace
from ..model.events import Event, Priority
from ..model.recipes import Recipe
from ..store.announcing import announce
from ..store.runs import RunNote
from ..systemd import terminal_settings
from ..systemd.datagrams import environment_for_children

MOST_WARNINGS = 10


@frozen(kw_only=True)
class Program:
    file: str
    args: list[str]
    environment: dict[str, str] = field(repr=False)
    secrets: list[str] = field(repr=False)  # the values from its env files
    note: RunNote


def environment_of(name: str, recipe: Recipe, env_file: Mapping[str, str], search_path: str) -> dict[str, str]:
    environment = environment_for_children()
    environment |= terminal_settings.ENVIRONMENT if recipe.has_terminal else {}
    return {**environment, **env_file, "PATH": search_path, "PWD": recipe.workdir, "HARNESSGEN_HARNESS": name}


def follow(paths: Paths, name: str, recipe: Recipe, note: RunNote) -> Program:
    os.chdir(workdir := finding.existing(Path(recipe.workdir)))
    files = [*map(Path, recipe.env_files)]
    stamps, values = stamps_of(files), _read_env_files(paths, name, files) if files else {}
    file, search_path = finding.find(paths, recipe.program, workdir, values, os.environ.get("PATH", ""))
    return Program(
        file=file,
        args=[*recipe.args],
        environment=environment_of(name, recipe, values, search_path),
        secrets=[*values.values()],
        note=replace(
            note,
            fingerprint=recipe.fingerprint,
            command_fingerprint=recipe.command_fingerprint,
            adapter=recipe.adapter,
            env_files=stamps,
        ),
    )


def _read_env_files(paths: Paths, name: str, files: list[Path]) -> dict[str, str]:
    from ..config.env_file import read_env_files

    env_file = read_env_files(files)
    for missing in env_file.missing:
        message = f"The env_file {missing} does not exist; starting without it."
        announce(paths, Event("env-file-missing", name, message, priority=Priority.WARNING))
    for suspect in env_file.suspect[:MOST_WARNINGS]:
        announce(paths, Event("env-file-suspect", name, f"In {suspect}.", priority=Priority.WARNING))
    return env_file.values
