"""Where an agent runs."""

from collections.abc import Mapping
from pathlib import Path

from ..base.values import field, frozen


@frozen(kw_only=True)
class Place:
    """What decides where an agent keeps its records."""

    workdir: Path
    home: Path
    env: Mapping[str, str] = field(default_factory=dict)  # location variables and Agent.ask_program: this is saved
    args: tuple[str, ...] = ()
