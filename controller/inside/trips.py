"""The markers that wake the gate: a runtime file for each harness that is past a threshold."""

import json
from collections.abc import Mapping
from pathlib import Path

from harnessgen.controller import codec
from harnessgen.controller.files import replace_file
from harnessgen.controller.paths import Paths
from harnessgen.controller.rules.readings import Trip


def marker(paths: Paths, name: str) -> Path:
    return paths.of_harness("trip", name)


def publish(paths: Paths, trips: Mapping[str, Trip]) -> None:
    """Makes the markers match exactly, and writes nothing if they already do."""
    for stale in set(paths.runtime.glob("trip-*")) - {marker(paths, name) for name in trips}:
        stale.unlink(missing_ok=True)
    for name, trip in trips.items():
        if read(paths, name) != trip:
            replace_file(marker(paths, name), json.dumps(codec.encode(trip)), durable=False)


def read(paths: Paths, name: str) -> Trip | None:
    try:
        return codec.decode(Trip, json.loads(marker(paths, name).read_bytes()))
    except (OSError, ValueError):
        return None
