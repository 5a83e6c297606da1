"""The zone of hours that name none: the controller's, whatever a shell's TZ says."""

import os
from contextlib import suppress
from datetime import UTC, tzinfo
from functools import lru_cache
from pathlib import Path
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from ..base.files import Stamp, stamp
from ..base.paths import Paths
from . import catalog, documents

LOCALTIME = Path("/etc/localtime")


def share_zone(paths: Paths) -> None:
    """Make this process's TZ the local zone of every command, so that a shell's own TZ cannot move the hours."""
    name = os.environ.get("TZ", "")
    if _shared_zone(paths) != name:
        with suppress(OSError):
            documents.write_text(catalog.ZONE, paths, name)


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
    return documents.read_text(catalog.ZONE.path(paths))


@lru_cache(maxsize=1)
def _machine_zone(version: Stamp) -> tzinfo:
    if version is None:
        return UTC
    with LOCALTIME.open("rb") as file:
        return ZoneInfo.from_file(file)
