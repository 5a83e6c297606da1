"""Unit names, and what systemd's words for a unit's state mean to us."""

import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from ..base.errors import NotInstalled, NoUserManager
from ..base.names import escape_name
from ..base.paths import Paths, short_key
from ..model.phases import Phase

if TYPE_CHECKING:
    from ..model.config import Harness

T = TypeVar("T")

CONTROLLER = "harnessgen.service"
CONTROLLER_DROP_IN = f"{CONTROLLER}.d/installation.conf"
TIMER = "harnessgen.timer"
WATCHERS_DROP_IN = f"{TIMER}.d/watchers.conf"
TICK = "harnessgen-tick.service"
HARNESSES = "harness@*.service"
HARNESS_UNITS = "harness@*"  # with their timers and path units
FIRE_UNITS = "harnessgen-fire@*.service"

# How the launcher leaves without starting the agent. Neither is restarted.
EXIT_HELD = 249
EXIT_FAILED = 250


def unit_of(name: str) -> str:
    return f"harness@{escape_name(name)}.service"


def terminal_unit_of(name: str) -> str:
    return f"harnessgen-terminal@{short_key(name)}.service"


def fire_unit_of(name: str) -> str:
    return f"harnessgen-fire@{escape_name(name)}.service"


def rehearsal_unit_of(name: str) -> str:
    return f"harnessgen-rehearsal@{escape_name(name)}.service"


def timer_of(name: str) -> str:
    return f"harness@{escape_name(name)}.timer"


def path_unit_of(name: str) -> str:
    return f"harness@{escape_name(name)}.path"


def watchers_of(harness: "Harness") -> list[str]:
    watchers = {timer_of(harness.name): harness.schedule, path_unit_of(harness.name): harness.watches}
    return [unit for unit, wanted in watchers.items() if wanted]


def name_of(unit: str) -> str:
    """The harness of a unit. A project's `p/n` comes back as `p-n`; `respell` knows which is meant."""
    instance = unit.partition("@")[2].rpartition(".")[0].encode()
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


def respell(by_name: Mapping[str, T], known: Iterable[str]) -> dict[str, T]:
    """Gives names from units their known spelling. Of two that share a unit, the later one counts."""
    spellings = {name.replace("/", "-"): name for name in known}
    return {spellings.get(name, name): value for name, value in by_name.items()}


class Listing(NamedTuple):
    phases: Mapping[str, Phase]
    watchers: frozenset[str]  # the timers and path units that are active, or about to be


def listing_of(rows: Iterable[tuple[str, str, str, str]]) -> Listing:
    """The listing, from rows of unit, active state, sub-state and job type."""
    phases, watchers = {}, set()
    for unit, active, sub, job in rows:
        if unit.endswith(".service"):
            phases[name_of(unit)] = phase_of(active, sub, job)
        elif active == "active" or job in ("start", "restart"):
            watchers.add(unit)
    return Listing(phases, frozenset(watchers))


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
