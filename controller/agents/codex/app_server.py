"""Codex's own databases: read directly, and changed through a short-lived `codex app-server`."""

import json
import os
import signal
import time
from collections.abc import Callable, Iterable
from typing import Any

from ...base.pace import stretched
from ...model.places import Place
from ..interface import Invocation
from ..shared import databases, records
from ..shared.records import Record
from .settings import config_folder

TIMEOUT = 15.0
LOOK_EVERY = 0.05


def rows(place: Place, kind: str, query: str, *values: object) -> list[Any]:
    """From the database of this kind that is in use. Empty if there is none, or it cannot be read."""
    folder = place.workdir / (place.env.get("CODEX_SQLITE_HOME") or config_folder(place))
    newest = records.search(folder, f"{kind}_*.sqlite")[:1]
    return [row for database in newest for row in databases.rows(database, query, *values) or ()]


def ask(invocation: Invocation, calls: Iterable[tuple[str, Record]], *, until: Callable[[], bool]) -> None:
    """The server opens no thread, so no turn starts in it."""
    import subprocess

    hello = {"clientInfo": {"name": "harnessgen", "version": "1"}, "capabilities": {"experimentalApi": True}}
    requests = (
        {"id": 1, "method": "initialize", "params": hello},
        {"method": "initialized"},
        *({"id": id, "method": method, "params": params} for id, (method, params) in enumerate(calls, 2)),
    )
    command, quiet = [invocation.program, "app-server"], subprocess.DEVNULL
    with subprocess.Popen(
        command, env=invocation.environment, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, start_new_session=True
    ) as server:
        assert server.stdin
        try:
            server.stdin.write("".join(json.dumps(request) + "\n" for request in requests).encode())
            server.stdin.flush()  # and left open: at the end of its input, it drops what it has not answered
            give_up = time.monotonic() + stretched(TIMEOUT)
            while server.poll() is None and time.monotonic() < give_up and not until():
                time.sleep(LOOK_EVERY)
            server.stdin.close()
            server.wait(2)
        except subprocess.TimeoutExpired:
            os.killpg(server.pid, signal.SIGKILL)
