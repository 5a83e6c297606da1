"""Our locks on sleep, as logind lists them."""

import asyncio
import os
from concurrent.futures import ThreadPoolExecutor

from ..base.values import frozen
from . import logind
from .bus import CallFailed

WHO = "harnessgen"
# Asked for one by one: a user with no session is usually allowed the first and refused the second.
LOCKS = ("idle", "sleep")
FIX = (
    "put the polkit rule 50-harnessgen.rules in /etc/polkit-1/rules.d unless a package installed it, "
    "run `sudo groupadd -f harnessgen && sudo usermod -aG harnessgen $USER`, and reboot"
)


@frozen()
class LockStatus:
    held: tuple[str, ...] = ()  # those of LOCKS that logind lists as this user's harnessgen's
    why: str = ""  # what they say
    others: tuple[logind.Inhibitor, ...] = ()  # whoever else blocks sleep
    problem: str = ""  # why logind could not be asked

    @property
    def blocks_sleep(self) -> bool:
        return "sleep" in self.held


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
