"""The user's own settings for Codex: its config files, and the overrides among its arguments."""

import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ...model.program_config import Place
from ..shared.arguments import option_value
from ..shared.records import Record, text
from ..shared.trust import main_checkout
from . import arguments

SYSTEM_FOLDER = Path("/etc/codex")
UNREADABLE = (OSError, ValueError, RecursionError)


class Files(NamedTuple):
    """Its config files. In each list, the first outranks the rest."""

    project: list[Record]  # these count only once the project is trusted
    user: list[Record]
    trusted: bool

    def in_force(self) -> list[Record]:
        return [*self.project, *self.user] if self.trusted else self.user


def config_folder(place: Place) -> Path:
    return place.folder("CODEX_HOME", ".codex")


def database_folder(place: Place) -> Path:
    """Where its databases are. The setting outranks the variable."""
    if given := text(overridden(place.args, "sqlite_home")):
        return path_of(given, working_folder(place.args, place), place)
    with suppress(*UNREADABLE):
        for layer in read_files(place.args, place).in_force():
            if written := text(layer, "sqlite_home"):
                return path_of(written, config_folder(place), place)
    return place.workdir / (place.env.get("CODEX_SQLITE_HOME", "").strip() or config_folder(place))


def path_of(written: str, base: Path, place: Place) -> Path:
    return place.home / written[2:] if written == "~" or written.startswith("~/") else base / written


def working_folder(args: Sequence[str], place: Place) -> Path:
    return place.workdir / (option_value(args, "-C", "--cd") or "")


def read_files(args: Sequence[str], place: Place) -> Files:
    """Reads every config file that bears on a command line. Raises one of UNREADABLE."""
    home, profile = config_folder(place), option_value(args, "-p", "--profile")
    workdir = working_folder(args, place).resolve()
    folders = [workdir, *workdir.parents]
    root = next((folder for folder in folders if (folder / ".git").exists()), workdir)
    files = [home / f"{profile}.config.toml"] if profile else []
    user = [read_file(file) for file in (*files, home / "config.toml", SYSTEM_FOLDER / "config.toml")]
    trustable = (workdir, root, main_checkout(root))
    levels = (text(layer, "projects", str(folder), "trust_level") for folder in trustable for layer in user)
    project = [read_file(folder / ".codex/config.toml") for folder in folders[: folders.index(root) + 1]]
    return Files(project, user, trusted=next(filter(None, levels), "") == "trusted")


def read_file(file: Path) -> Record:
    import tomli

    return tomli.loads(file.read_text()) if file.is_file() else {}


def override_options(args: Sequence[str], table: str) -> list[arguments.Option]:
    """Each `-c` that sets this top-level key, or something in it."""
    given = arguments.options(args, *arguments.CONFIG)
    return [option for option in given if _keys(option.value)[0] == table]


def overridden(args: Sequence[str], table: str) -> object:
    """What the `-c` options together make of a top-level key."""
    result: Record = {}
    for option in override_options(args, table):
        *parents, last = _keys(option.value)
        inner = result
        for key in parents:
            if not isinstance(inner.get(key), dict):
                inner[key] = {}
            inner = inner[key]
        inner[last] = _value(option.value.partition("=")[2])
    return result.get(table)


def _keys(override: str) -> list[str]:
    return override.partition("=")[0].strip().split(".")


def _value(written: str) -> object:
    import tomli

    try:
        return tomli.loads(f"value = {written}")["value"]
    except UNREADABLE:
        return written.strip().strip("\"'")  # as Codex takes it


def toml(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ",".join(f"{toml(key)}={toml(inner)}" for key, inner in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(toml, value)) + "]"
    return json.dumps(value, ensure_ascii=False, default=str).replace("\x7f", "\\u007f")
