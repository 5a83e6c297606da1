"""All that the screen reads from the machine, and does to it."""

import subprocess
from dataclasses import dataclass
from datetime import datetime, tzinfo
from typing import NamedTuple

from ...controller.base import machine
from ...controller.base.errors import Refusal
from ...controller.base.paths import Paths
from ...controller.rules.asks import Ask
from ...controller.store import asks_file
from ...controller.store.installation import own_executable
from ...controller.systemd.journal import LAST_SCREEN
from ...controller.views import history
from ...controller.views.rows import Row
from ...controller.views.surveying import survey
from ...controller.views.timeline import Line
from ..showing import troubles

JOURNAL_LINES = 60


@dataclass(frozen=True, kw_only=True)
class Snapshot:
    now: datetime
    zone: tzinfo
    rows: dict[str, Row]
    asks: list[Ask]  # the open ones
    lines: list[Line]
    troubles: list[str]


class Result(NamedTuple):
    succeeded: bool
    output: str


class Source:
    """It acts by running the executable, so a key does exactly what the command does."""

    def __init__(self, paths: Paths) -> None:
        self._paths, self._executable = paths, own_executable()

    def look(self) -> Snapshot:
        seen = survey(self._paths)
        if seen.gathered.unreadable:
            raise seen.gathered.unreadable
        found, asks, lines = troubles(self._paths, seen), [], []
        try:
            asks = asks_file.read(self._paths).book.open
        except Refusal as refusal:
            found.append(refusal.problem)
        try:
            lines = [line for line in history.latest(JOURNAL_LINES) if line.kind != LAST_SCREEN]
        except Refusal as refusal:
            found.append(refusal.problem)
        zone = seen.gathered.facts.zone
        return Snapshot(now=machine.now(), zone=zone, rows=seen.rows, asks=asks, lines=lines, troubles=found)

    def run(self, *words: str, on_terminal: bool = False) -> Result:
        try:
            done = subprocess.run(
                [self._executable, *words],
                stdin=None if on_terminal else subprocess.DEVNULL,
                stdout=None if on_terminal else subprocess.PIPE,
                stderr=subprocess.PIPE,
                start_new_session=not on_terminal,  # closing our terminal must not cut a stop short
                encoding="utf-8",
                errors="replace",
            )
        except (OSError, ValueError) as error:
            return Result(False, f"cannot run {self._executable}: {error}")
        return Result(done.returncode == 0, ((done.stdout or "") + done.stderr).strip())
