"""The lock files that git leaves when it is killed, or the power is cut. It never removes one itself."""

import time
from collections.abc import Iterable
from pathlib import Path

from ..base.files import stamp, try_remove
from ..base.slowness import stretched

STALE_AFTER = 2.0  # seconds. Git holds a ref's for milliseconds, and an agent that is idle runs none


def remove(locked: Iterable[Path]) -> bool:
    """Removes the lock of each of those files, unless its holder lets go of it soon. Returns whether it removed any."""
    locks = (file.with_name(f"{file.name}.lock") for file in locked)
    found, give_up = {lock: stamp(lock) for lock in locks if lock.exists()}, time.monotonic() + stretched(STALE_AFTER)
    while found and time.monotonic() < give_up:
        time.sleep(0.02)
        found = {lock: seen for lock, seen in found.items() if stamp(lock) == seen}
    drafts = (lock.with_suffix(".new") for lock in found if lock.stem == "packed-refs")  # which blocks as a lock does
    try_remove(*drafts, *found)
    return bool(found)
