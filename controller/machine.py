"""Facts about this machine and this process."""

import os
from contextlib import suppress
from datetime import UTC, datetime, tzinfo
from functools import lru_cache
from pathlib import Path
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from harnessgen.controller.errors import Refusal
from harnessgen.controller.files import Stamp, replace_file, stamp
from harnessgen.controller.paths import Paths

LOCALTIME = Path("/etc/localtime")


def now() -> datetime:
    return datetime.now(UTC)


def boot_id() -> str:
    return Path("/proc/sys/kernel/random/boot_id").read_text().strip()


def inside_a_harness() -> bool:
    return any(line.startswith("0::") and "/harness@" in line for line in Path("/proc/self/cgroup").read_text().split())


def require_operator(deed: str) -> None:
    """Prevents accidents; it is no sandbox."""
    if inside_a_harness():
        raise Refusal(f"a harness may not {deed}", hint="ask the operator")


def share_zone(paths: Paths) -> None:
    """Make this process's TZ the local zone of every command, so that a shell's own TZ cannot move the hours."""
    name = os.environ.get("TZ", "")
    if _shared_zone(paths) != name:
        with suppress(OSError):
            replace_file(paths.runtime / "zone", name, durable=False)


def local_zone(paths: Paths) -> tzinfo:
    shared = _shared_zone(paths)
    name = (os.environ.get("TZ", "") if shared is None else shared).removeprefix(":")
    if name:
        with suppress(ZoneInfoNotFoundError, ValueError, OSError):
            return ZoneInfo(name)
    return _machine_zone(stamp(LOCALTIME))


def zone_stamp(paths: Paths) -> str:
    """Changes when the local zone may have."""
    return f"{_shared_zone(paths)} {stamp(LOCALTIME)}"


def _shared_zone(paths: Paths) -> str | None:
    try:
        return (paths.runtime / "zone").read_text()
    except OSError:
        return None


@lru_cache(maxsize=1)
def _machine_zone(version: Stamp) -> tzinfo:
    if version is None:
        return UTC
    with LOCALTIME.open("rb") as file:
        return ZoneInfo.from_file(file)
