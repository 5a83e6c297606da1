"""What the commands that load a config share."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ..controller.agents.registry import AGENTS
from ..controller.base.paths import Paths
from ..controller.model.config import Config
from .output import complain, print_json, say, wants_json, warn

if TYPE_CHECKING:
    from ..controller.config.load import Loaded


config_option = click.option(
    "--config", "config_file", type=click.Path(path_type=Path, readable=False), help="Read this file instead."
)


def load(config_file: Path | None) -> "Loaded":
    from ..controller.config.load import load_config

    return load_config(config_file.absolute() if config_file else Paths.from_environment().config, AGENTS)


def accept(loaded: "Loaded") -> Config:
    """Print what is wrong with a config, and end the command if it is refused."""
    for warning in loaded.warnings:
        warn(str(warning))
    for error in loaded.errors:
        complain(str(error))
    if loaded.config is None:
        raise click.exceptions.Exit(1)
    return loaded.config


def verdict(loaded: "Loaded", verb: str) -> None:
    if wants_json():
        problems = {
            kind: [vars(problem) | {"file": str(problem.file)} for problem in found]
            for kind, found in (("errors", loaded.errors), ("warnings", loaded.warnings))
        }
        names = list(loaded.config.harnesses) if loaded.config else []
        print_json({"ok": loaded.config is not None, "harnesses": names, **problems})
        raise click.exceptions.Exit(0 if loaded.config else 1)
    count = len(accept(loaded).harnesses)
    others = f", and {len(loaded.elsewhere)} for hosts other than {os.uname().nodename}" if loaded.elsewhere else ""
    say(f"{loaded.sources[0]} {verb}: {count} harness{'es' if count != 1 else ''}{others}.")
