"""The markers that wake the wind-down: a runtime file for each harness that is past a threshold."""

import shlex
from collections.abc import Mapping
from pathlib import Path

from ..base.files import remove
from ..base.paths import Paths
from ..model.readings import Crossing
from . import catalog, documents


def marker(paths: Paths, name: str) -> Path:
    return catalog.CROSSING.path(paths, name)


def shell_test_for_marker(paths: Paths, name: str) -> str:
    """A shell command that succeeds if there is one."""
    return f"[ -e {shlex.quote(str(marker(paths, name)))} ]"


def publish(paths: Paths, found: Mapping[str, Crossing]) -> None:
    """Makes the markers match exactly, and writes nothing if they already do."""
    for stale in set(catalog.CROSSING.find_all(paths)) - {marker(paths, name) for name in found}:
        remove(stale)
    for name, crossing in found.items():
        if read(paths, name) != crossing:
            documents.write(catalog.CROSSING, paths, crossing, name)


def read(paths: Paths, name: str) -> Crossing | None:
    return documents.read(catalog.CROSSING, paths, Crossing, name)
