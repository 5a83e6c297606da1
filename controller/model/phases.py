"""Where systemd has a unit."""

from enum import Enum, auto


class Phase(Enum):
    DOWN = auto()
    QUEUED = auto()  # a start that the unit's start check has yet to rule on
    LAUNCHING = auto()  # admitted; the launcher may be waiting out a restart delay
    RUNNING = auto()
    STOPPING = auto()
    CLEANING_UP = auto()  # the stop hook is running
