"""Keep-awake as ticks and commands see it: a file of waits, and what logind says is held."""

import asyncio
import json
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from harnessgen.controller import codec
from harnessgen.controller.files import replace_file
from harnessgen.controller.paths import Paths
from harnessgen.controller.rules.waits import Wait
from harnessgen.controller.systemd import logind
from harnessgen.controller.systemd.bus import CallFailed, Manager
from harnessgen.controller.systemd.services import AWAKE

WHO = "harnessgen"
# Asked for one by one: a user with no session is usually allowed the first and refused the second.
LOCKS = ("idle", "sleep")
FIX = (
    "put the polkit rule 50-harnessgen.rules in /etc/polkit-1/rules.d unless a package installed it, "
    "run `sudo groupadd -f harnessgen && sudo usermod -aG harnessgen $USER`, and reboot"
)


@dataclass(frozen=True)
class LockStatus:
    held: tuple[str, ...] = ()  # those of LOCKS that logind lists as this user's harnessgen's
    why: str = ""  # what they say
    others: tuple[logind.Inhibitor, ...] = ()  # whoever else blocks sleep
    problem: str = ""  # why logind could not be asked

    @property
    def blocks_sleep(self) -> bool:
        return "sleep" in self.held


def waits_file(paths: Paths) -> Path:
    """harnessgen-awake.path keeps the holder running while this exists."""
    return paths.runtime / "waits.json"


def warned_file(paths: Paths) -> Path:
    return paths.runtime / "awake-warned"


async def reconcile(paths: Paths, manager: Manager, waits: Sequence[Wait]) -> None:
    """Never raises: staying awake helps a resume, and is no condition for it."""
    file = waits_file(paths)
    with suppress(OSError, CallFailed):
        if waits and set(waits) != set(read_waits(paths)):
            replace_file(file, json.dumps(codec.encode(tuple(waits))), durable=False)
        elif not waits and file.exists():
            forget(paths)
            # The holder would leave by itself, unless it is stuck.
            await manager.queue("StopUnit", AWAKE)


def read_waits(paths: Paths) -> tuple[Wait, ...]:
    try:
        return tuple(codec.decode(Wait, each) for each in json.loads(waits_file(paths).read_bytes()))
    except (OSError, ValueError, TypeError):
        return ()


def forget(paths: Paths) -> None:
    for file in (waits_file(paths), warned_file(paths)):
        file.unlink(missing_ok=True)


def lock_status() -> LockStatus:
    try:
        # In a thread, because the caller's may be running an event loop already.
        with ThreadPoolExecutor(1) as pool:
            inhibitors = pool.submit(asyncio.run, logind.inhibitors()).result()
    except CallFailed as error:
        return LockStatus(problem=str(error))
    blocking = [each for each in inhibitors if each.mode.startswith("block")]
    ours = [each for each in blocking if each.who == WHO and each.uid == os.getuid()]
    return LockStatus(
        held=tuple(lock for lock in LOCKS if any(lock in each.what for each in ours)),
        why=ours[0].why if ours else "",
        others=tuple(each for each in blocking if "sleep" in each.what and each not in ours),
    )
