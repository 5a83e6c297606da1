"""Has OpenCode make its database before a launch: of several that make one at once, all but one may exit."""

import subprocess
from contextlib import suppress

from ...base.errors import Refusal
from ...base.files import locked
from ...store import catalog
from ..interface import Invocation
from ..shared import probes
from .locations import database_of

MADE_WITHIN = 20.0  # seconds


def make_database(invocation: Invocation) -> None:
    """If that fails, the launch makes it."""
    lock = catalog.DATABASE_LOCK.path(invocation.paths)
    with suppress(OSError, Refusal, subprocess.SubprocessError), locked(lock, MADE_WITHIN):
        if not database_of(invocation.place).exists():
            probes.run(invocation, "--pure", "db", "path", seconds=MADE_WITHIN)
