"""The one folder that an agent may write to while it winds down."""

from pathlib import Path

from ..base.paths import Paths
from . import catalog


def handoff_folder(paths: Paths, name: str) -> Path:
    # As in a unit's name, so that no harness's folder lies inside another's.
    return catalog.HANDOFF.parent(paths) / name.replace("/", "-")
