"""Requests to a short-lived `codex app-server`. It opens no thread, so no turn starts in it."""

import json
import os
import signal
import time
from collections.abc import Callable, Iterable
from pathlib import Path

from ...base.pace import stretched
from ...model.places import Place
from ..interface import Invocation
from ..shared import records
from ..shared.records import Record
from .settings import config_folder

TIMEOUT = 15.0
LOOK_EVERY = 0.05


def databases_of(place: Place, kind: str) -> list[Path]:
    """The one in use, if any."""
    folder = place.workdir / (place.env.get("CODEX_SQLITE_HOME") or config_folder(place))
    return records.search(folder, f"{kind}_*.sqlite")[:1]


def ask(invocation: Invocation, calls: Iterable[tuple[str, Record]], *, until: Callable[[], bool]) -> None:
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
