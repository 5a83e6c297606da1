"""Keeps the socket for webhooks as its unit file says."""

from contextlib import suppress

from ...systemd.bus import CallFailed, Manager
from ...systemd.services import WEBHOOKS, WEBHOOKS_MEND, WEBHOOKS_SOCKET
from ...systemd.units import TIMER


async def open_socket(manager: Manager, *, afresh: bool) -> None:
    """A daemon-reload closes a socket whose address has changed, and leaves it active. It stops with the timer."""
    with suppress(CallFailed):  # masked
        if await manager.is_active(TIMER):
            await manager.queue("RestartUnit" if afresh else "StartUnit", WEBHOOKS_SOCKET)


async def close_socket(manager: Manager) -> None:
    for unit in (WEBHOOKS_MEND, WEBHOOKS_SOCKET, WEBHOOKS):
        with suppress(CallFailed):  # not loaded
            await manager.queue("StopUnit", unit)
            await manager.call("ResetFailedUnit", "s", unit)
