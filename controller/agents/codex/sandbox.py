"""Whether Codex will run its commands in the workspace-write sandbox, going by its arguments and its config files.

On a terminal it exits if `--add-dir` meets a read-only sandbox, so any doubt counts as no.
"""

import re
from collections.abc import Sequence
from pathlib import Path

from ...model.places import Place
from ..shared.arguments import option_value, options_of
from ..shared.records import Record, text
from .sessions import config_folder

WORKSPACE_WRITE = "workspace-write"
SYSTEM_FOLDER = Path("/etc/codex")
_OVERRIDE = re.compile(r"(?:-c=?|--config=)?\s*(?:sandbox_mode|default_permissions|profile|projects)\b[^=]*=")


def writes_workspace(args: Sequence[str], place: Place) -> bool:
    # An administrator's rules outrank even the command line.
    if any((SYSTEM_FOLDER / name).exists() for name in ("requirements.toml", "managed_config.toml")):
        return False
    if mode := option_value(args, "-s", "--sandbox"):
        return mode == WORKSPACE_WRITE
    if "--approve-for-me" in options_of(args):
        return True
    if any(map(_OVERRIDE.match, options_of(args))):
        return False
    try:
        return _configured_mode(args, place) == WORKSPACE_WRITE
    except (OSError, ValueError, RecursionError):
        return False


def _configured_mode(args: Sequence[str], place: Place) -> str | None:
    home, profile = config_folder(place), option_value(args, "-p", "--profile")
    workdir = (place.workdir / (option_value(args, "-C", "--cd") or "")).resolve()
    folders = [workdir, *workdir.parents]
    root = next((folder for folder in folders if (folder / ".git").exists()), workdir)
    files = ([home / f"{profile}.config.toml"] if profile else []) + [
        home / "config.toml",
        SYSTEM_FOLDER / "config.toml",
    ]
    layers = list(map(_read, files))  # the first outranks the rest
    levels = (text(layer, "projects", str(folder), "trust_level") for folder in (workdir, root) for layer in layers)
    trusted = next(filter(None, levels), "") == "trusted"
    project = [_read(folder / ".codex/config.toml") for folder in folders[: folders.index(root) + 1]]
    if any("default_permissions" in layer or "profile" in layer for layer in (*project, *layers)):
        return None
    if not trusted and any("sandbox_mode" in layer for layer in project):
        return None  # the project's own settings count from the moment that it is trusted
    modes = (text(layer, "sandbox_mode") for layer in (*project, *layers))
    return next(filter(None, modes), WORKSPACE_WRITE if trusted else None)


def _read(file: Path) -> Record:
    import tomli

    return tomli.loads(file.read_text()) if file.is_file() else {}
