"""What systemd says of the socket for webhooks."""

from typing import NamedTuple

from . import systemctl
from .services import WEBHOOKS_SOCKET


class Socket(NamedTuple):
    state: str  # its ActiveState
    address: str
    service_fails: bool  # systemd closed it because the service does not stay up


def look() -> Socket:
    shown = systemctl.properties([WEBHOOKS_SOCKET], "ActiveState", "Listen", "Result")[0]
    address = shown.get("Listen", "").partition(" ")[0]
    return Socket(shown.get("ActiveState", ""), address, shown.get("Result", "").endswith("limit-hit"))
