"""Our files in the user's unit folder."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path

from harnessgen.controller.files import replace_file
from harnessgen.controller.paths import Paths
from harnessgen.controller.systemd.bus import CallFailed, Manager
from harnessgen.controller.systemd.render import HEADER, static_units
from harnessgen.controller.systemd.services import DROP_INS
from harnessgen.controller.systemd.units import HARNESSES, name_of

PACKAGED = Path("/usr/lib/systemd/user")


async def replace_all(paths: Paths, manager: Manager, generated: Mapping[str, str], *, keep: Collection[str]) -> None:
    """Leave exactly these and the static units, and the units of the harnesses in `keep`."""
    wanted = {name: text for name, text in static_units().items() if not (PACKAGED / name).exists()} | dict(generated)
    outdated = {name: text for name, text in wanted.items() if _text(paths.units / name) != text}
    surplus = [file for name, file in _ours(paths).items() if name not in wanted and name_of(name) not in keep]
    # Set first, so that the next attempt still reloads systemd if we are killed half-way.
    unloaded = paths.runtime / "units-changed"
    if outdated or surplus:
        unloaded.touch()
    for name, text in outdated.items():
        file = paths.units / name
        file.parent.mkdir(parents=True, exist_ok=True)
        # A harness's unit that a power cut loses is written again by the controller, which needs the others.
        replace_file(file, text, durable=not file.match(HARNESSES), mode=0o644)
    await _remove(manager, surplus)
    if unloaded.exists():
        await manager.call("Reload")
        unloaded.unlink()


async def remove_all(paths: Paths, manager: Manager) -> None:
    await _remove(manager, list(_ours(paths).values()))
    for drop_in in DROP_INS.values():
        with suppress(OSError):
            (paths.units / drop_in).parent.rmdir()
    await manager.call("Reload")


async def _remove(manager: Manager, files: list[Path]) -> None:
    for file in files:
        file.unlink()
        with suppress(CallFailed):
            await manager.call("ResetFailedUnit", "s", file.name)


def _ours(paths: Paths) -> dict[str, Path]:
    names = [*static_units(), *DROP_INS.values(), *(file.name for file in paths.units.glob(HARNESSES))]
    return {name: paths.units / name for name in names if _text(paths.units / name).startswith(HEADER)}


def _text(file: Path) -> str:
    try:
        return file.read_text(encoding="utf-8", errors="replace")
    except FileNotFoundError:
        return ""
