"""Where an agent runs."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True, kw_only=True)
class Place:
    """What decides where an agent keeps its records."""

    workdir: Path
    home: Path
    env: Mapping[str, str] = field(default_factory=dict)  # only Agent.location_variables: this is saved to disk
    args: tuple[str, ...] = ()
