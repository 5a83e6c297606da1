"""Codex's own databases: read directly, and changed through a short-lived `codex app-server`."""

import json
import os
import select
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any

from ...base.errors import Refusal
from ...base.slowness import stretched
from ...model.program_config import Place
from ..interface import Invocation
from ..shared import databases, records
from ..shared.records import Record
from . import arguments, settings

TIMEOUT = 15.0
EXITS_WITHIN = 2.0
_HELLO = {"clientInfo": {"name": "harnessgen", "version": "1"}, "capabilities": {"experimentalApi": True}}

Call = Callable[[str, Record], object]


class Refused(Refusal):
    def __init__(self, method: str, said: str) -> None:
        super().__init__(f"`codex app-server` refused {method}")
        self.method, self.said = method, said  # which may quote a secret


def rows(place: Place, kind: str, query: str, *values: object) -> list[Any]:
    """Queries the database of this kind that is in use. Empty if there is none, or it cannot be read."""
    newest = records.search(settings.database_folder(place), f"{kind}_*.sqlite")[:1]
    return [row for database in newest for row in databases.rows(database, query, *values) or ()]


@contextmanager
def opened(invocation: Invocation) -> Iterator[Call]:
    """Gives a function that makes one call and returns its result. Either raises Refusal."""
    import subprocess

    args = invocation.place.args
    theirs = arguments.options(args, *arguments.CONFIG, "--enable", "--disable")
    # It takes no --profile, which may move the databases too.
    same_databases = f"--config=sqlite_home={settings.toml(str(settings.database_folder(invocation.place)))}"
    try:
        server = subprocess.Popen(
            [invocation.program, "app-server", *(f"{each.name}={each.value}" for each in theirs), same_databases],
            env=invocation.environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
            preexec_fn=invocation.entrance(),
        )
    except (OSError, subprocess.SubprocessError) as error:
        raise Refusal(f"`codex app-server` cannot be run ({getattr(error, 'strerror', error)})") from None
    assert server.stdin
    assert server.stdout
    try:
        client = _Client(server.stdin, server.stdout)
        client.call("initialize", _HELLO)
        client.send({"method": "initialized"})
        yield client.call
    finally:
        with suppress(OSError):
            server.stdin.close()
        with suppress(subprocess.TimeoutExpired):
            server.wait(stretched(EXITS_WITHIN))
        with suppress(ProcessLookupError):  # with any MCP server that it has started
            os.killpg(server.pid, signal.SIGKILL)
        server.wait()
        server.stdout.close()


class _Client:
    def __init__(self, requests: IO[bytes], replies: IO[bytes]) -> None:
        self._requests, self._replies = requests, replies
        self._calls, self._unread = 0, b""

    def send(self, message: Record) -> None:
        with suppress(BrokenPipeError):  # no reply comes then
            self._requests.write(f"{json.dumps(message)}\n".encode())
            self._requests.flush()

    def call(self, method: str, params: Record) -> object:
        self._calls += 1
        self.send({"id": self._calls, "method": method, "params": params})
        for line in self._lines(time.monotonic() + stretched(TIMEOUT)):
            reply = records.parse(line) or {}
            if reply.get("id") == self._calls and "method" not in reply:
                if "result" not in reply:
                    raise Refused(method, records.text(reply, "error", "message"))
                return reply["result"]
        raise Refusal(f"`codex app-server` did not answer {method}")

    def _lines(self, give_up: float) -> Iterator[bytes]:
        while True:
            while b"\n" in self._unread:
                line, _, self._unread = self._unread.partition(b"\n")
                yield line
            left = give_up - time.monotonic()
            if left <= 0 or not select.select([self._replies], [], [], left)[0]:
                return
            if not (block := os.read(self._replies.fileno(), records.BLOCK)):
                return
            self._unread += block
