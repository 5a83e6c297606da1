"""Runs a task's check and `done_when`."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path

from ..base.text import masked, plain
from ..store import brake, known_secrets
from ..systemd.datagrams import ask_for_a_minute
from . import workdir_files
from .spawning import SHELL, Spawner

CHECK_SECONDS = 3600
DONE_WHEN_SECONDS = 600
SENT_LINES, SENT_BYTES = 60, 4000


def run_check(spawner: Spawner, check: str) -> tuple[int, str]:
    """Its exit status, and the end of its output, masked."""

    def is_wanted() -> bool:
        ask_for_a_minute()  # in the stop hook, which no stop reaches
        return not ("SERVICE_RESULT" in os.environ and brake.is_on(spawner.paths))

    result = spawner.run([SHELL, "-c", check], CHECK_SECONDS, output="end", is_wanted=is_wanted, end_children=True)
    output = result.output.decode(errors="replace")
    output += f"\n(it was killed after {CHECK_SECONDS // 60} minutes)" if result.was_killed else ""
    output = masked(plain(output), spawner.secrets | known_secrets.around(Path(spawner.workdir)))
    lines = "\n".join(output.rstrip().split("\n")[-SENT_LINES:])
    return result.code, lines.encode()[-SENT_BYTES:].decode(errors="ignore")


def run_done_when(spawner: Spawner, command: Sequence[str], is_wanted: Callable[[], bool]) -> tuple[int, str]:
    """Its exit status, and the workdir's checksum unless the work is done. With no command, it never is."""
    status = 1
    if command:
        status = spawner.run(command, DONE_WHEN_SECONDS, output="end", is_wanted=is_wanted, end_children=True).code
    return status, workdir_files.survey(spawner).checksum if status else ""
