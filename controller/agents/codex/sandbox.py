"""Which sandbox Codex will run its commands in, and the folders that it may write there.

On a terminal it exits if `--add-dir` meets a read-only sandbox, so any doubt counts as not workspace-write.
"""

from collections.abc import Iterable, Sequence
from pathlib import Path

from ...model.places import Place
from ..shared.arguments import option_value, options_of
from ..shared.records import text
from . import arguments, settings

WORKSPACE_WRITE = "workspace-write"
FULL_ACCESS = "danger-full-access"
_DECIDING_KEYS = ("sandbox_mode", "default_permissions", "profile", "projects")


def with_writable(args: Sequence[str], folders: Iterable[Path], place: Place) -> list[str]:
    if not (arguments.runs_turns_here(args) and _mode(args, place) == WORKSPACE_WRITE):
        return list(args)
    return arguments.with_options(args, *(f"--add-dir={folder}" for folder in folders))


def with_users_wider_mode(args: Sequence[str], place: Place) -> list[str]:
    """Without `--sandbox`, if the user's own settings allow more than it does."""
    bare = arguments.without(args, arguments.options(args, "--sandbox"))
    return bare if _configured_mode(bare, place) == FULL_ACCESS else list(args)


def _mode(args: Sequence[str], place: Place) -> str | None:
    # An administrator's rules outrank even the command line.
    if any((settings.SYSTEM_FOLDER / name).exists() for name in ("requirements.toml", "managed_config.toml")):
        return None
    if mode := option_value(args, "-s", "--sandbox"):
        return mode
    if "--approve-for-me" in options_of(args):
        return WORKSPACE_WRITE
    if any(settings.override_options(args, key) for key in _DECIDING_KEYS):
        return None
    return _configured_mode(args, place)


def _configured_mode(args: Sequence[str], place: Place) -> str | None:
    try:
        files = settings.read_files(args, place)
    except settings.UNREADABLE:
        return None
    layers = [*files.project, *files.user]
    if any("default_permissions" in layer or "profile" in layer for layer in layers):
        return None
    if not files.trusted and any("sandbox_mode" in layer for layer in files.project):
        return None  # the project's own settings count from the moment that it is trusted
    modes = (text(layer, "sandbox_mode") for layer in layers)
    return next(filter(None, modes), WORKSPACE_WRITE if files.trusted else None)
