"""Whether the controller is ticking. systemd already knows, so a tick need not write anything to say so."""

import time
from typing import NamedTuple

from . import systemctl
from .units import CONTROLLER, TIMER

STALE_AFTER = 4.5  # an idle controller pings every 3 s

_SIGNS_OF_LIFE = {
    "active": ("WatchdogTimestampMonotonic", "ActiveEnterTimestampMonotonic"),
    "reloading": ("WatchdogTimestampMonotonic",),
    "activating": ("InactiveExitTimestampMonotonic",),
    "deactivating": ("ActiveExitTimestampMonotonic",),
    "inactive": ("InactiveEnterTimestampMonotonic",),  # between two ticks, with resident = false
}


class Health(NamedTuple):
    timer_running: bool
    ticking: bool


def controller_health() -> Health:
    signs = {sign for some in _SIGNS_OF_LIFE.values() for sign in some}
    timer, service = systemctl.properties([TIMER, CONTROLLER], "ActiveState", *signs)
    state = service["ActiveState"]
    last = max((int(service.get(sign) or 0) for sign in _SIGNS_OF_LIFE.get(state, ())), default=0) / 1e6
    timer_running = timer["ActiveState"] == "active"
    return Health(timer_running, time.monotonic() - last < STALE_AFTER and (timer_running or state == "active"))
