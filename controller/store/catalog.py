"""Every file that harnessgen writes. docs/architecture.md says who writes and who reads each.

Installed units and running agents hold these names through an upgrade, so none may change.
"""

from enum import Enum, auto
from pathlib import Path
from typing import Literal, NamedTuple

from ..base.paths import Paths, short_key


class Damage(Enum):
    """What becomes of a file that cannot be made sense of."""

    SET_ASIDE = auto()  # it is kept under another name, and the user is told
    IGNORED = auto()  # it counts as missing, and is written afresh
    IMPOSSIBLE = auto()  # only its presence counts, or its contents are not ours to judge


class File(NamedTuple):
    folder: Literal["state", "runtime", "units"]  # a file in the state folder is written to survive a power cut
    pattern: str  # * stands for a harness, or for another key
    damage: Damage = Damage.IGNORED
    version: int | None = None  # stored in the file, and raised with each new field: readers are strict

    def path(self, paths: Paths, key: str = "") -> Path:
        return self._root(paths) / (self.pattern.replace("*", short_key(key)) if key else self.pattern)

    def parent(self, paths: Paths) -> Path:
        return self.path(paths).parent

    def find_all(self, paths: Paths) -> list[Path]:
        return list(self._root(paths).glob(self.pattern))

    def _root(self, paths: Paths) -> Path:
        root: Path = getattr(paths, self.folder)
        return root


STATE = File("state", "state.json", Damage.SET_ASIDE, version=2)
LAST_GOOD = File("state", "config.json", version=2)
INSTALLATION = File("state", "installation.json")
BRAKE = File("state", "STOP", Damage.IMPOSSIBLE)
ASKS = File("state", "asks/asks.json", Damage.SET_ASIDE, version=1)
# Beside the asks: an agent's own environment may name another runtime folder.
ASKS_LOCK = File("state", "asks/asks.lock", Damage.IMPOSSIBLE)
MOUNT_POINTS = File("state", "asks/.*", Damage.IMPOSSIBLE)
HANDOFF = File("state", "handoff/*", Damage.IMPOSSIBLE)

STATE_LOCK = File("runtime", "lock", Damage.IMPOSSIBLE)
UNSAVED_STATE = File("runtime", "unsaved-state.json", version=STATE.version)
NOTED_STOP = File("runtime", "noted-stops/stop-*")
RELOAD_LOCK = File("runtime", "reload-lock", Damage.IMPOSSIBLE)
LAST_RELOAD = File("runtime", "last-reload")
UNITS_CHANGED = File("runtime", "units-changed", Damage.IMPOSSIBLE)
ZONE = File("runtime", "zone")
START_CLAIM = File("runtime", "claim-start-*")
STOP_CLAIM = File("runtime", "claim-stop-*")
RESTART_CLAIM = File("runtime", "claim-restart-*")
RUN_NOTE = File("runtime", "run-*")
REPORT = File("runtime", "reports/*.json")
REPORT_LOCK = File("runtime", "reporting-*", Damage.IMPOSSIBLE)
CROSSING = File("runtime", "trip-*")
AGENT_FILES = File("runtime", "agents/*", Damage.IMPOSSIBLE)
TERMINAL_SOCKET = File("runtime", "tmux-*", Damage.IMPOSSIBLE)
# In a folder of its own, as the runtime folder's stamp is one of those that it depends on.
LAST_LISTING = File("runtime", "listing/lines.json")
NOTIFICATION = File("runtime", "notifications/*.json")
AWAKE_REASONS = File("runtime", "waits.json")
AWAKE_WARNED = File("runtime", "awake-warned")
ASKS_BUSY = File("runtime", "asks-busy", Damage.IMPOSSIBLE)
TROUBLE = File("runtime", "trouble-*")

UNITS = File("units", "harness*")

FILES = tuple(each for each in globals().values() if isinstance(each, File))
