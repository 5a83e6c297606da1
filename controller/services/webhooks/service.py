"""harnessgen-webhooks.service: answer at systemd's socket until nobody calls, or the code is replaced."""

import asyncio
import os
import signal
import socket
import sys
from contextlib import suppress
from typing import Any

from ...base import code
from ...base.paths import Paths
from ...base.signals import on_signal
from ...store import faults, spool, webhook_troubles  # noqa: F401  # on first use, spool may be gone
from ...systemd.services import WEBHOOKS_SOCKET
from .connection import Timeouts
from .firing import FAULT
from .listener import Listener
from .routes import Routes

FIRST_PASSED_DESCRIPTOR = 3
EXIT_WHEN_IDLE_FOR = 15.0
LOOK_EVERY = 1.0
GRACE = 5.0  # well within the unit's TimeoutStopSec=


def main(paths: Paths) -> int:
    if os.environ.get("SYSTEMD_EXEC_PID") == str(os.getpid()) and "LISTEN_FDS" not in os.environ:
        return 0  # restarted along with a socket that then failed, which is told
    if (os.environ.get("LISTEN_PID"), os.environ.get("LISTEN_FDS")) != (str(os.getpid()), "1"):
        print(f"harnessgen: this needs the one socket that {WEBHOOKS_SOCKET} passes", file=sys.stderr)
        return 1
    with socket.socket(fileno=FIRST_PASSED_DESCRIPTOR) as listening:
        asyncio.run(_serve(paths, listening))
    return 0


async def _serve(paths: Paths, listening: socket.socket) -> None:
    def report(_: object, context: dict[str, Any]) -> None:
        details = faults.describe(context["exception"]) if "exception" in context else ""
        faults.report(paths, faults.Fault(subject=FAULT, harness=None, message="a webhook's connection broke"), details)

    loop, stopped = asyncio.get_running_loop(), asyncio.Event()
    loop.set_exception_handler(report)
    on_signal(signal.SIGTERM, stopped.set)
    seen = code.RUNNING
    listener = Listener(listening, Routes(paths).respond, Timeouts())
    webhook_troubles.report_service(paths, failing=False)
    while not stopped.is_set() and listener.idle_for() < EXIT_WHEN_IDLE_FOR:
        with suppress(TimeoutError):
            await asyncio.wait_for(stopped.wait(), LOOK_EVERY)
        before, seen = seen, code.installed()
        if before == seen != code.RUNNING:  # the installer has had a moment to finish
            break
    await listener.close(GRACE)
