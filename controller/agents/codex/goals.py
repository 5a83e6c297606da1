"""A thread's /goal. Codex starts turn after turn while one is active, and suspends it at a limit or an error."""

import json
import os
import signal
import time
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from ...model.places import Place
from ..interface import Invocation
from ..shared import databases, records
from ..shared.activity import CLOCK_SLACK
from . import rollout_files
from .failures import last_failure
from .settings import config_folder

TIMEOUT = 15.0
LOOK_EVERY = 0.05


@dataclass(frozen=True)
class Goal:
    status: str = ""  # empty if there is none
    updated: datetime | None = None


def read_goal(place: Place, thread: str) -> Goal:
    for database in records.search(_folder(place), "goals_*.sqlite")[:1]:
        with suppress(*databases.UNREADABLE), databases.reading(database) as connection:
            query = "SELECT status, updated_at_ms / 1000.0 FROM thread_goals WHERE thread_id = ?"
            for status, updated in connection.execute(query, [thread]):
                return Goal(records.text(status), records.from_epoch(records.number(updated)))
    return Goal()


def awaited(place: Place, thread: str, last_event: datetime | None) -> str:
    """What an idle thread's goal needs a person for. Nothing, once someone has gone on without the goal."""
    goal = read_goal(place, thread)
    if goal.status == "usage_limited" and not (last_event and goal.updated and last_event > goal.updated + CLOCK_SLACK):
        return "/goal resume, as its goal stopped at the usage limit"
    return ""


def reactivate(thread: str, invocation: Invocation) -> None:
    """Has Codex take up a goal that a limit or a failed turn suspended. One that a person paused stays so."""
    place = invocation.place
    status = read_goal(place, thread).status
    failed = any(map(last_failure, rollout_files.of_thread(place, thread)[:1]))
    if status == "usage_limited" or (status == "blocked" and failed):
        with suppress(OSError):  # `awaited` then tells the user
            _ask_app_server(thread, invocation)


def _ask_app_server(thread: str, invocation: Invocation) -> None:
    """It opens no thread, so no turn starts in it."""
    import subprocess

    requests = (
        {"id": 1, "method": "initialize", "params": {"clientInfo": {"name": "harnessgen", "version": "1"}}},
        {"method": "initialized"},
        {"id": 2, "method": "thread/goal/set", "params": {"threadId": thread, "status": "active"}},
    )
    command, quiet = [invocation.program, "app-server"], subprocess.DEVNULL
    with subprocess.Popen(
        command, env=invocation.environment, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, start_new_session=True
    ) as server:
        assert server.stdin
        try:
            server.stdin.write("".join(json.dumps(request) + "\n" for request in requests).encode())
            server.stdin.flush()  # and left open: at the end of its input, it drops what it has not answered
            give_up = time.monotonic() + TIMEOUT
            while server.poll() is None and time.monotonic() < give_up:
                if read_goal(invocation.place, thread).status == "active":
                    break
                time.sleep(LOOK_EVERY)
            server.stdin.close()
            server.wait(2)
        except subprocess.TimeoutExpired:
            os.killpg(server.pid, signal.SIGKILL)


def _folder(place: Place) -> Path:
    return place.workdir / (place.env.get("CODEX_SQLITE_HOME") or config_folder(place))
