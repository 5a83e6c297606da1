"""The user manager over D-Bus. No other module knows the D-Bus library."""

import asyncio
import os
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Any

from dbus_next.aio.message_bus import MessageBus
from dbus_next.constants import MessageType
from dbus_next.errors import AuthError, DBusError, InvalidAddressError
from dbus_next.message import Message

from harnessgen.controller.errors import NoUserManager, Refusal
from harnessgen.controller.paths import Paths
from harnessgen.controller.rules.events import HOURS_CHANGED
from harnessgen.controller.rules.facts import Phase
from harnessgen.controller.systemd.units import HARNESSES, phases_of

SYSTEMD = "org.freedesktop.systemd1"
MANAGER = ("/org/freedesktop/systemd1", f"{SYSTEMD}.Manager")
OURS = ("/org/harnessgen/Controller", "org.harnessgen.Controller1")
PATIENCE = 20.0
# dbus-next drops the connection when a burst of calls fills its socket.
MAX_IN_FLIGHT = 32


class CallFailed(Refusal):
    def __init__(self, member: str, name: str, detail: str) -> None:
        super().__init__(f"systemd did not take {member}: {detail}")
        self.name = name.rpartition(".")[2]


class Manager:
    def __init__(self, bus: MessageBus) -> None:
        self._bus = bus
        self._in_flight = asyncio.Semaphore(MAX_IN_FLIGHT)

    @property
    def connected(self) -> bool:
        return bool(self._bus.connected)

    async def phases(self) -> dict[str, Phase]:
        (rows,) = await self.call("ListUnitsByPatterns", "asas", [], [HARNESSES])
        return phases_of((row[0], row[3], row[4], row[8]) for row in rows)

    async def queue(self, member: str, unit: str, mode: str = "replace") -> int:
        """Queue a job, such as StartUnit, and return its id without waiting for it."""
        (job,) = await self.call(member, "ss", unit, mode)
        return int(job.rpartition("/")[2])

    async def unit_path(self) -> list[str]:
        properties = "org.freedesktop.DBus.Properties"
        (variant,) = await self._send(
            Message(SYSTEMD, MANAGER[0], properties, "Get", **_body("ss", MANAGER[1], "UnitPath"))
        )
        return list(variant.value)

    async def watch(self, look_again: Callable[[], None]) -> None:
        """Call back when a harness's unit may have changed. An idle manager sends nothing."""

        def on_message(message: Message) -> None:
            about_a_harness = any(isinstance(item, str) and item.startswith("harness@") for item in message.body)
            if message.message_type is MessageType.SIGNAL and (about_a_harness or message.member == "Reloading"):
                look_again()

        self._bus.add_message_handler(on_message)
        daemon = ("org.freedesktop.DBus", "/org/freedesktop/DBus", "org.freedesktop.DBus")
        for member in ("JobRemoved", "Reloading"):
            rule = f"type='signal',sender='{SYSTEMD}',interface='{MANAGER[1]}',member='{member}'"
            await self._send(Message(*daemon, "AddMatch", **_body("s", rule)))
        await self.call("Subscribe")

    async def announce_hours(self, name: str, in_hours: bool, hours_next: str) -> None:
        await self._bus.send(Message.new_signal(*OURS, HOURS_CHANGED, "sbs", [name, in_hours, hours_next]))

    async def call(self, member: str, signature: str = "", *body: object) -> list[Any]:
        return await self._send(Message(SYSTEMD, *MANAGER, member, **_body(signature, *body)))

    async def _send(self, message: Message) -> list[Any]:
        try:
            async with self._in_flight, asyncio.timeout(PATIENCE):
                reply = await self._bus.call(message)
        except (TimeoutError, OSError, EOFError) as error:
            raise CallFailed(message.member, "NoReply", "no reply") from error
        if reply is None:
            raise CallFailed(message.member, "NoReply", "the bus went away")
        if reply.message_type is MessageType.ERROR:
            raise CallFailed(message.member, reply.error_name, reply.body[0] if reply.body else reply.error_name)
        return list(reply.body)


def _body(signature: str, *body: object) -> dict[str, Any]:
    return {"signature": signature, "body": list(body)}


@asynccontextmanager
async def connect(paths: Paths) -> AsyncIterator[Manager]:
    # systemd is on this bus, even where a desktop or dbus-run-session has put another in the environment.
    socket = paths.runtime.parent / "bus"
    address = f"unix:path={socket}" if socket.exists() else os.environ.get("DBUS_SESSION_BUS_ADDRESS")
    if not address or not (paths.runtime.parent / "systemd").is_dir():
        raise NoUserManager
    try:
        async with asyncio.timeout(PATIENCE):
            bus = await MessageBus(address).connect()
    except (TimeoutError, OSError, EOFError, AuthError, DBusError, InvalidAddressError) as error:
        raise NoUserManager from error
    try:
        yield Manager(bus)
    finally:
        bus.disconnect()  # type: ignore[no-untyped-call]
