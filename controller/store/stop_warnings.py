"""Stop warnings, which wake the wind-down: a runtime file for each harness that is past a threshold."""

import shlex
from collections.abc import Mapping
from pathlib import Path

from ..base.files import remove
from ..base.paths import Paths
from ..model.readings import StopWarning
from . import catalog, documents


def marker(paths: Paths, name: str) -> Path:
    return catalog.STOP_WARNING.path(paths, name)


def shell_test_for_marker(paths: Paths, name: str) -> str:
    """A shell command that succeeds if there is one."""
    return f"[ -e {shlex.quote(str(marker(paths, name)))} ]"


def publish(paths: Paths, found: Mapping[str, StopWarning]) -> None:
    """Makes the files match exactly, and writes nothing if they already do."""
    for stale in set(catalog.STOP_WARNING.find_all(paths)) - {marker(paths, name) for name in found}:
        remove(stale)
    for name, warning in found.items():
        if read(paths, name) != warning:
            paths.mend_runtime_folder()
            marker(paths, name).parent.mkdir(
                mode=0o700, parents=True, exist_ok=True
            )  # which stays, as it may be mounted
            documents.write(catalog.STOP_WARNING, paths, warning, name)


def read(paths: Paths, name: str) -> StopWarning | None:
    return documents.read(catalog.STOP_WARNING, paths, StopWarning, name)
