"""Our files in the user's unit folder."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path

from ...base.files import remove, replace_file
from ...base.paths import Paths
from ...store import catalog, documents, webhook_troubles
from ...systemd.bus import CallFailed, Manager
from ...systemd.services import (
    BACKSTOP,
    BACKSTOP_TIMER,
    DROP_INS,
    NOTIFY_DROP_IN,
    PACKAGED,
    PHONE,
    WEBHOOKS,
    WEBHOOKS_MEND,
    WEBHOOKS_SOCKET,
)
from ...systemd.units import FIRE_UNITS, HARNESS_UNITS, TIMER, WATCHERS_DROP_IN
from .render import BACKSTOP_TEMPLATES, HEADER, static_units

_ALL_DROP_INS = (*DROP_INS.values(), NOTIFY_DROP_IN, WATCHERS_DROP_IN)


async def replace_all(paths: Paths, manager: Manager, generated: Mapping[str, str], *, keep: Collection[str]) -> None:
    """Leave exactly these and the static units, and the units named in `keep`."""
    wanted = {name: text for name, text in static_units().items() if not (PACKAGED / name).exists()} | dict(generated)
    outdated = {name: text for name, text in wanted.items() if _text(paths.units / name) != text}
    surplus = [file for name, file in _ours(paths).items() if name not in wanted and name not in keep]
    # Set first, so that the next attempt still reloads systemd if we are killed half-way.
    unloaded = catalog.UNITS_CHANGED.path(paths)
    was_cut_short = unloaded.exists()
    if outdated or surplus:
        documents.write_text(catalog.UNITS_CHANGED, paths, "")
    for name, text in outdated.items():
        file = paths.units / name
        file.parent.mkdir(parents=True, exist_ok=True)
        # A harness's unit that a power cut loses is written again by the controller, which needs the others.
        replace_file(file, text, durable=not file.match(HARNESS_UNITS), mode=0o644)
    await _remove(paths, manager, surplus)
    if unloaded.exists():
        await manager.call("Reload")
    if WEBHOOKS_SOCKET in wanted:
        await open_socket(manager, afresh=WEBHOOKS_SOCKET in outdated or was_cut_short)
    remove(unloaded)
    for watcher in filter(_is_watcher, outdated):
        with suppress(CallFailed):  # masked
            await manager.queue("TryRestartUnit", watcher)  # a timer that has run out would not look again
    if BACKSTOP in outdated:
        with suppress(CallFailed):  # masked
            await manager.queue("TryRestartUnit", BACKSTOP)
            await manager.queue("StartUnit", BACKSTOP_TIMER)  # for agents that were up before it existed


async def remove_all(paths: Paths, manager: Manager) -> None:
    await _remove(paths, manager, list(_ours(paths).values()))
    for drop_in in _ALL_DROP_INS:
        with suppress(OSError):
            (paths.units / drop_in).parent.rmdir()
    await manager.call("Reload")


async def _remove(paths: Paths, manager: Manager, files: list[Path]) -> None:
    for file in files:
        if file.name == WEBHOOKS_SOCKET:
            await close_socket(manager)
            webhook_troubles.forget(paths)
        if _is_watcher(file.name) or file.name == PHONE:
            with suppress(CallFailed):  # not loaded
                await manager.queue("StopUnit", file.name)
        file.unlink()
        with suppress(CallFailed):
            await manager.call("ResetFailedUnit", "s", file.name)


def _ours(paths: Paths) -> dict[str, Path]:
    generated = [
        file.name for pattern in (HARNESS_UNITS, FIRE_UNITS) for file in paths.units.glob(pattern) if file.is_file()
    ]
    names = [*static_units(), *_ALL_DROP_INS, WEBHOOKS_SOCKET, PHONE, *BACKSTOP_TEMPLATES, *generated]
    return {name: paths.units / name for name in names if _text(paths.units / name).startswith(HEADER)}


def _is_watcher(unit: str) -> bool:
    return unit.startswith("harness@") and not unit.endswith(".service")


def _text(file: Path) -> str:
    try:
        return file.read_text(encoding="utf-8", errors="replace")
    except FileNotFoundError:
        return ""


async def open_socket(manager: Manager, *, afresh: bool) -> None:
    """Starts it while the timer is up. A daemon-reload closes a socket whose address changed, and leaves it active."""
    with suppress(CallFailed):  # masked
        if await manager.is_active(TIMER):
            await manager.queue("RestartUnit" if afresh else "StartUnit", WEBHOOKS_SOCKET)


async def close_socket(manager: Manager) -> None:
    for unit in (WEBHOOKS_MEND, WEBHOOKS_SOCKET, WEBHOOKS):
        with suppress(CallFailed):  # not loaded
            await manager.queue("StopUnit", unit)
            await manager.call("ResetFailedUnit", "s", unit)
