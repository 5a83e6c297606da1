"""Which sandbox Codex will run its commands in, and the folders that it may write there.

On a terminal it exits if `--add-dir` meets a read-only sandbox, so any doubt counts as not workspace-write.
"""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from ...model.program_config import Place
from ..shared.arguments import option_value, options_of
from ..shared.records import Record, items, text
from . import arguments, settings

WORKSPACE_WRITE = "workspace-write"
FULL_ACCESS = "danger-full-access"
READ, WRITE = "read", "write"
NO_SANDBOX = ("--dangerously-bypass-approvals-and-sandbox", "--yolo")
_PROFILE = "harnessgen"
_IN_OUR_PROFILE = f"--config=default_permissions={_PROFILE}"
_WORKSPACE_TABLE = "sandbox_workspace_write"
_TEMPORARY = {"exclude_slash_tmp": ":slash_tmp", "exclude_tmpdir_env_var": ":tmpdir"}
_DECIDING_KEYS = ("sandbox_mode", "default_permissions", "profile", "projects")


def with_writable(args: Sequence[str], folders: Iterable[Path], place: Place) -> list[str]:
    if not writes_in_its_workspace(args, place):
        return list(args)
    return arguments.with_options(args, *(f"--add-dir={folder}" for folder in folders))


def writes_in_its_workspace(args: Sequence[str], place: Place) -> bool:
    return arguments.runs_turns_here(args) and _mode(args, place) == WORKSPACE_WRITE


def with_access(args: Sequence[str], access: Mapping[Path, str], place: Place) -> list[str]:
    """Replaces workspace-write, which cannot shut part of a folder that it opens, with a permission profile."""
    theirs = _workspace_settings(args, place)
    roots = (root for root in items(theirs, "writable_roots") if isinstance(root, str))
    filesystem = {str(settings.path_of(root, settings.config_folder(place), place)): WRITE for root in roots}
    filesystem |= {folder: READ for key, folder in _TEMPORARY.items() if theirs.get(key) is True}
    filesystem |= {str(path): allowed for path, allowed in access.items()}
    network = {"enabled": theirs.get("network_access") is True}
    profile = settings.toml({"extends": ":workspace", "filesystem": filesystem, "network": network})
    args = arguments.without(args, arguments.options(args, "-s", "--sandbox"))
    return arguments.with_options(args, f"--config=permissions.{_PROFILE}={profile}", _IN_OUR_PROFILE)


def _workspace_settings(args: Sequence[str], place: Place) -> Record:
    layers = [settings.overridden(args, _WORKSPACE_TABLE)]
    with suppress(*settings.UNREADABLE):
        layers += [layer.get(_WORKSPACE_TABLE) for layer in settings.read_files(args, place).in_force()]
    return {key: value for layer in reversed(layers) if isinstance(layer, dict) for key, value in layer.items()}


def with_users_wider_mode(args: Sequence[str], place: Place) -> list[str]:
    """Drops `--sandbox` if the user's own settings allow more than it does."""
    bare = arguments.without(args, arguments.options(args, "--sandbox"))
    return bare if _configured_mode(bare, place) == FULL_ACCESS else list(args)


def _mode(args: Sequence[str], place: Place) -> str | None:
    # An administrator's rules outrank even the command line.
    if any((settings.SYSTEM_FOLDER / name).exists() for name in ("requirements.toml", "managed_config.toml")):
        return None
    if any(option in options_of(args) for option in NO_SANDBOX):
        return FULL_ACCESS
    if mode := option_value(args, "-s", "--sandbox"):
        return mode
    if "--approve-for-me" in options_of(args) or _IN_OUR_PROFILE in args:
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
