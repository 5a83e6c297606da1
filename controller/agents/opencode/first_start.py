"""Has OpenCode make its database before a launch: of several that make one at once, all but one may exit."""

import subprocess
from contextlib import suppress

from ...base.errors import Refusal
from ...base.files import locked
from ..interface import Invocation
from ..shared import probes
from .locations import database_of

MADE_WITHIN = 20.0  # seconds


def make_database(invocation: Invocation) -> None:
    """If that fails, the launch makes it."""
    database = database_of(invocation.place)
    with suppress(OSError, Refusal, subprocess.SubprocessError):
        database.parent.mkdir(parents=True, exist_ok=True)
        with locked(database.parent.resolve(), MADE_WITHIN, folder=True):
            if not database.exists():
                probes.run(invocation, "--pure", "db", "path", seconds=MADE_WITHIN)
