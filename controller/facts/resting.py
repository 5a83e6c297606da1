"""Agents that are idle, and need no look until one of their files changes."""

from collections.abc import Mapping
from datetime import datetime, timedelta

from ..agents.interface import Observation
from ..agents.shared import records
from ..base.files import stamps_of
from .observing import activity_of

# The end of a turn is written to several files, one after another.
QUIET_FOR = timedelta(seconds=3)

Resting = dict[str, dict[str, str]]  # by harness, the stamps of those files


def resting(observations: Mapping[str, Observation], read_at: datetime) -> Resting:
    """Only those whose files were already quiet when the reads began, so that no read can have missed a write."""
    found = {}
    for name, seen in observations.items():
        if seen.sources and activity_of(seen) == "idle":
            stamps, written = stamps_of(seen.sources), records.latest(map(records.modified, seen.sources))
            if written and written + QUIET_FOR <= read_at:
                found[name] = stamps
    return found
