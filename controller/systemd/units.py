"""Unit names, and what systemd's words for a unit's state mean to us."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from harnessgen.controller.config.names import escape_name
from harnessgen.controller.errors import NotInstalled, NoUserManager
from harnessgen.controller.paths import Paths, short_key
from harnessgen.controller.rules.facts import Phase

CONTROLLER = "harnessgen.service"
CONTROLLER_DROP_IN = f"{CONTROLLER}.d/installation.conf"
TIMER = "harnessgen.timer"
HARNESSES = "harness@*.service"

# How the launcher leaves without starting the agent. Neither is restarted.
EXIT_HELD = 249
EXIT_FAILED = 250


def unit_of(name: str) -> str:
    return f"harness@{escape_name(name)}.service"


def terminal_unit_of(name: str) -> str:
    return f"harnessgen-terminal@{short_key(name)}.service"


def name_of(unit: str) -> str:
    instance = unit.removeprefix("harness@").removesuffix(".service").encode()
    return re.sub(rb"\\x([0-9a-f]{2})", lambda match: bytes.fromhex(match[1].decode()), instance).decode(
        errors="replace"
    )


def phase_of(active: str, sub: str, job: str) -> Phase:
    if active == "deactivating":
        return Phase.CLEANING_UP if sub == "stop-post" else Phase.STOPPING
    if active in ("inactive", "failed"):
        return Phase.QUEUED if job in ("start", "restart") else Phase.DOWN
    if job in ("stop", "restart"):
        return Phase.STOPPING
    if active == "activating":
        return Phase.QUEUED if sub == "condition" or sub.startswith("auto-restart") else Phase.LAUNCHING
    return Phase.RUNNING


def phases_of(rows: Iterable[tuple[str, str, str, str]]) -> dict[str, Phase]:
    """From rows of unit, active state, sub-state and job type."""
    return {name_of(unit): phase_of(active, sub, job) for unit, active, sub, job in rows}


def masks(paths: Paths) -> dict[str, Path]:
    """The file that masks each masked harness. systemd lists only loaded units, and unloads a masked one."""
    config_home = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    folders = (Path("/run"), Path("/etc"), paths.runtime.parent, config_home)
    files = (file for folder in folders for file in (folder / "systemd/user").glob(HARNESSES))
    return {name_of(file.name): file for file in files if file.exists() and file.stat().st_size == 0}


def require_installed(paths: Paths) -> None:
    if not (paths.runtime.parent / "systemd").is_dir():
        raise NoUserManager
    if not (paths.units / CONTROLLER_DROP_IN).exists():
        raise NotInstalled
