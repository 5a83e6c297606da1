"""D-Bus: the user manager, and a way to call anyone else. No other module knows the D-Bus library."""

import asyncio
import os
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager, suppress
from typing import Any, NamedTuple

from dbus_next.aio.message_bus import MessageBus
from dbus_next.constants import BusType, MessageType
from dbus_next.errors import AuthError, DBusError, InvalidAddressError
from dbus_next.message import Message
from dbus_next.signature import Variant

from ..base.errors import NoUserManager, Refusal
from ..base.paths import Paths
from ..base.slowness import stretched
from ..model.notices import HOURS_CHANGED
from .units import HARNESS_UNITS, Listing, listing_of

JOBS_END_WITHIN = 30.0  # seconds


class Peer(NamedTuple):
    title: str  # for messages
    name: str
    path: str
    interface: str


SYSTEMD = Peer("systemd", "org.freedesktop.systemd1", "/org/freedesktop/systemd1", "org.freedesktop.systemd1.Manager")
DAEMON = Peer("the bus", "org.freedesktop.DBus", "/org/freedesktop/DBus", "org.freedesktop.DBus")
OURS = ("/org/harnessgen/Controller", "org.harnessgen.Controller1")
TIMEOUT = 20.0
# dbus-next drops the connection when a burst of calls fills its socket.
MAX_IN_FLIGHT = 32


class CallFailed(Refusal):
    def __init__(self, member: str, name: str, detail: str, peer: Peer = SYSTEMD) -> None:
        super().__init__(f"{peer.title} did not take {member}: {detail}")
        self.name = name.rpartition(".")[2]


class Connection:
    """A connection to one peer. No call allows interactive authorization, so none can raise a password prompt."""

    def __init__(self, bus: MessageBus, peer: Peer, timeout: float) -> None:
        self._bus, self._peer, self._timeout = bus, peer, timeout
        self._in_flight = asyncio.Semaphore(MAX_IN_FLIGHT)

    @property
    def connected(self) -> bool:
        return bool(self._bus.connected)

    async def call(self, member: str, signature: str = "", *body: object) -> list[Any]:
        return list((await self._ask(self._peer, member, signature, *body)).body)

    async def call_for_descriptor(self, member: str, signature: str, *body: object) -> int:
        reply = await self._ask(self._peer, member, signature, *body)
        descriptor: int = reply.unix_fds[reply.body[0]]
        os.set_inheritable(descriptor, False)
        return descriptor

    async def follow(self, member: str, on_signal: Callable[..., None]) -> None:
        """Call back with the arguments of each such signal. Returns when the bus goes away."""

        def on_message(message: Message) -> None:
            # A signal with a destination has passed no match rule, so anyone may have sent it.
            if message.message_type is MessageType.SIGNAL and message.member == member and not message.destination:
                on_signal(*message.body)

        self._bus.add_message_handler(on_message)
        await self._match(member)
        with suppress(OSError, EOFError):
            await self._bus.wait_for_disconnect()  # type: ignore[no-untyped-call]

    async def _match(self, member: str) -> None:
        rule = f"type='signal',sender='{self._peer.name}',interface='{self._peer.interface}',member='{member}'"
        await self._ask(DAEMON, "AddMatch", "s", rule)

    async def _ask(self, peer: Peer, member: str, signature: str, *body: object) -> Message:
        message = Message(peer.name, peer.path, peer.interface, member, signature=signature, body=list(body))
        try:
            async with self._in_flight, asyncio.timeout(stretched(self._timeout)):
                reply = await self._bus.call(message)
        except (TimeoutError, OSError, EOFError) as error:
            raise CallFailed(member, "NoReply", "no reply", peer) from error
        if reply is None:
            raise CallFailed(member, "NoReply", "the bus went away", peer)
        if reply.message_type is MessageType.ERROR:
            raise CallFailed(member, reply.error_name, reply.body[0] if reply.body else reply.error_name, peer)
        return reply


class Manager(Connection):
    async def listing(self) -> Listing:
        (rows,) = await self.call("ListUnitsByPatterns", "asas", [], [HARNESS_UNITS])
        return listing_of((row[0], row[3], row[4], row[8]) for row in rows)

    async def queue(self, member: str, unit: str, mode: str = "replace") -> int:
        """Queue a job, such as StartUnit, and return its id without waiting for it."""
        (job,) = await self.call(member, "ss", unit, mode)
        return int(job.rpartition("/")[2])

    async def finish(self, job: int) -> None:
        """Waits for a job, if not for ever."""
        with suppress(CallFailed, TimeoutError):  # the first, once there is no such job
            async with asyncio.timeout(stretched(JOBS_END_WITHIN)):
                while await self.call("GetJob", "u", job):
                    await asyncio.sleep(0.05)

    async def is_active(self, unit: str) -> bool:
        """Whether it is active or about to be, as the timer is early in a boot."""
        (rows,) = await self.call("ListUnitsByPatterns", "asas", [], [unit])
        return any(row[8] in ("start", "restart") or (row[3] == "active" and not row[8]) for row in rows)

    async def unit_path(self) -> list[str]:
        properties = SYSTEMD._replace(interface="org.freedesktop.DBus.Properties")
        (variant,) = (await self._ask(properties, "Get", "ss", SYSTEMD.interface, "UnitPath")).body
        return list(variant.value)

    async def watch(self, look_again: Callable[[], None]) -> None:
        """Call back when a harness's unit may have changed. An idle manager sends nothing."""

        def on_message(message: Message) -> None:
            about_a_harness = any(
                isinstance(item, str) and item.startswith(("harness@", "harnessgen-fire@")) for item in message.body
            )
            if message.message_type is MessageType.SIGNAL and (about_a_harness or message.member == "Reloading"):
                look_again()

        self._bus.add_message_handler(on_message)
        for member in ("JobNew", "JobRemoved", "Reloading"):
            await self._match(member)
        await self.call("Subscribe")

    async def announce_hours(self, name: str, in_hours: bool, hours_next: str) -> None:
        await self._bus.send(Message.new_signal(*OURS, HOURS_CHANGED, "sbs", [name, in_hours, hours_next]))


def byte_variant(value: int) -> object:
    return Variant("y", value)


@asynccontextmanager
async def connect(paths: Paths) -> AsyncIterator[Manager]:
    address = _user_bus_address(paths)
    if not address or not (paths.runtime.parent / "systemd").is_dir():
        raise NoUserManager
    async with AsyncExitStack() as stack:
        try:
            bus = await stack.enter_async_context(_open(SYSTEMD, TIMEOUT, bus_address=address))
        except CallFailed as error:
            raise NoUserManager from error
        yield Manager(bus, SYSTEMD, TIMEOUT)


def session_bus(paths: Paths, peer: Peer, timeout: float) -> AbstractAsyncContextManager[Connection]:
    return _connection(peer, timeout, bus_address=_user_bus_address(paths))


def system_bus(peer: Peer, timeout: float) -> AbstractAsyncContextManager[Connection]:
    return _connection(peer, timeout, bus_type=BusType.SYSTEM, negotiate_unix_fd=True)


def _user_bus_address(paths: Paths) -> str | None:
    # systemd is on this bus, even where a desktop or dbus-run-session has put another in the environment.
    socket = paths.runtime.parent / "bus"
    return f"unix:path={socket}" if socket.exists() else os.environ.get("DBUS_SESSION_BUS_ADDRESS")


@asynccontextmanager
async def _connection(peer: Peer, timeout: float, **options: Any) -> AsyncIterator[Connection]:
    async with _open(peer, timeout, **options) as bus:
        yield Connection(bus, peer, timeout)


@asynccontextmanager
async def _open(peer: Peer, timeout: float, **options: Any) -> AsyncIterator[MessageBus]:
    try:
        async with asyncio.timeout(stretched(timeout)):
            bus = await MessageBus(**options).connect()
    except (TimeoutError, OSError, EOFError, AuthError, DBusError, InvalidAddressError) as error:
        raise CallFailed("a connection", "NoBus", "its bus does not answer", peer) from error
    try:
        yield bus
    finally:
        bus.disconnect()  # type: ignore[no-untyped-call]
        # Left uncollected, the error of a bus that went away would be logged as a traceback.
        with suppress(OSError, EOFError):
            await asyncio.wait_for(bus.wait_for_disconnect(), timeout)  # type: ignore[no-untyped-call]
