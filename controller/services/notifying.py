"""harnessgen-notify.service: deliver what is in the spool, so that no tick or hook waits for a notifier."""

import asyncio
import json
import os
import shutil
import signal
from collections.abc import Awaitable, Mapping
from contextlib import suppress
from pathlib import Path
from subprocess import DEVNULL, PIPE

from ..agents import programs
from ..base import codec
from ..base.errors import Refusal
from ..base.paths import Paths
from ..base.text import one_line
from ..model.config import Harness
from ..model.events import Event, Priority
from ..store import last_good, spool
from ..store.announcing import announce
from ..store.spool import Notification
from ..store.state_file import StateFile
from ..systemd import desktop
from . import notify_hook

COMMAND_TIMEOUT = 15.0
MAX_FILE = 100_000


def main(paths: Paths) -> int:
    try:
        while files := spool.waiting(paths):
            if notification := _take(paths, files[0]):
                asyncio.run(_deliver(paths, notification))
    except OSError as error:
        _complain(paths, f"Cannot empty {spool.folder(paths)}: {error.strerror}.")
        return 1
    return 0


def _take(paths: Paths, file: Path) -> Notification | None:
    """The file goes first, so that whatever it does to us it does once."""
    data = b""
    with suppress(OSError):
        if file.is_file() and file.stat().st_size <= MAX_FILE:
            data = file.read_bytes()
    try:
        file.unlink()
    except FileNotFoundError:  # it gave way to a newer one
        return None
    except IsADirectoryError:
        shutil.rmtree(file)
    try:
        return codec.decode(Notification, json.loads(data))
    except (ValueError, RecursionError):
        _complain(paths, f"Dropped {file}, which is not a notification.")
        return None


async def _deliver(paths: Paths, notification: Notification) -> None:
    async def attempt(delivery: Awaitable[None]) -> None:
        try:
            await delivery
        except Refusal as error:
            _complain(paths, f"The {notification.event} notification was not delivered: {error.problem}.", notification)

    summary = one_line(f"{notification.harness or 'harnessgen'}: {notification.event}")
    lines = notification.message.split("\n") if notification.event == "report" else [notification.message]
    shown = desktop.show(paths, summary, "\n".join(map(one_line, lines)), critical=notification.priority == "error")
    await asyncio.gather(attempt(shown), *(attempt(send(paths, notification)) for send in COMMANDS.values()))


async def _run_command(paths: Paths, notification: Notification) -> None:
    applied = last_good.read(paths, only="")
    if applied and applied.config.notify_command:
        try:
            await run_notifier(paths, applied.config.notify_command, notification.to_json())
        except Refusal as error:
            raise Refusal(f"notify_command: {error.problem}") from error


async def _run_hook(paths: Paths, notification: Notification) -> None:
    applied = last_good.read(paths, only="")
    if not (applied and (notify := applied.config.notify).command):
        return
    problem = ""
    for call in notify_hook.calls_for(paths, notify, notification, StateFile(paths).read_copy().state.harnesses):
        try:
            await run_notifier(paths, notify.command, call.text, call.variables, notify.timeout.total_seconds())
        except Refusal as error:
            problem = error.problem  # the other harnesses are still told of
    if problem:
        raise Refusal(f"[notify]: {problem}")


COMMANDS = {"notify_command": _run_command, "[notify]": _run_hook}


async def run_notifier(
    paths: Paths, argv: tuple[str, ...], text: str, variables: Mapping[str, str] = {}, timeout: float | None = None
) -> None:
    """Its arguments and its output may hold a token, so neither is ever repeated."""
    timeout = timeout or COMMAND_TIMEOUT
    program, path = programs.locate(paths, Harness(name="", argv=argv), {}, os.environ.get("PATH", ""))
    try:
        process = await asyncio.create_subprocess_exec(
            program,
            *argv[1:],
            stdin=PIPE,
            stdout=DEVNULL,
            stderr=DEVNULL,
            cwd=Path.home(),
            env={**os.environ, **variables, "PATH": path},
            start_new_session=True,
        )
    except OSError as error:
        raise Refusal(f"{program} cannot be run ({error.strerror})") from error
    try:
        async with asyncio.timeout(timeout):
            await process.communicate(text.encode())
    except TimeoutError:
        with suppress(OSError):
            os.killpg(process.pid, signal.SIGKILL)
            await process.wait()
        raise Refusal(f"{program} did not finish in {timeout:g} s") from None
    if status := process.returncode:
        raise Refusal(f"{program} exited with {status}" if status > 0 else f"{program} died of signal {-status}")


def _complain(paths: Paths, message: str, about: Notification | None = None) -> None:
    harness = one_line(about.harness) if about and about.harness else None
    announce(paths, Event("notify-failed", harness, message, priority=Priority.WARNING))
