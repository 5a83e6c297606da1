"""The ways to reach the user. A new one is a row of CHANNELS; `notifying` keeps, orders and retries for all."""

import asyncio
import os
import signal
from collections.abc import Callable, Coroutine, Mapping
from contextlib import suppress
from pathlib import Path
from subprocess import DEVNULL, PIPE
from typing import NamedTuple

from ..agents import programs
from ..base.errors import Refusal
from ..base.paths import Paths
from ..base.text import one_line
from ..base.values import field, frozen
from ..config.policy_tables import hooks_in
from ..model.config import Config, Harness
from ..rules import notifications
from ..store import catalog, documents, last_good, phone_files
from ..store.spool import Notification
from ..store.state_file import StateFile
from ..systemd import desktop
from . import notify_hook


class Channel(NamedTuple):
    name: str  # in the names of files
    is_set: Callable[[Paths, Config], object]
    send: Callable[[Paths, Config, Notification], Coroutine[None, None, None]]  # raises Refusal to be tried again


@frozen()
class _Times:
    told: notify_hook.Told = field(default_factory=dict)


def config_in_force(paths: Paths) -> Config:
    """The last good config or, if that has no hook, a refused one's hooks: the refusal is the very thing to tell."""
    with suppress(Refusal):
        if (applied := last_good.read(paths)) and notifications.has_hook(applied.config):
            return applied.config
    return hooks_in(paths.config)


async def _show(paths: Paths, config: Config, notification: Notification) -> None:
    summary = one_line(f"{notification.harness or 'harnessgen'}: {notification.event}")
    lines = notification.message.split("\n") if notification.event == "report" else [notification.message]
    shown = await desktop.show(
        paths, summary, "\n".join(map(one_line, lines)), critical=notification.priority == "error"
    )
    # Then nothing else would tell them, so it waits for their next login.
    if not shown and not any(each.is_set(paths, config) for each in HOOKS) and desktop.is_installed():
        raise Refusal("nobody is logged in to it")


async def _run_command(paths: Paths, config: Config, notification: Notification) -> None:
    await run_notifier(paths, config.notify_command, notification.to_json(), notifications.COMMAND_TIMEOUT)


async def _run_hook(paths: Paths, config: Config, notification: Notification) -> None:
    def keep(told: notify_hook.Told) -> None:
        with suppress(OSError):
            documents.write(catalog.NOTIFY_TIMES, paths, _Times(told))

    notify, known = config.notify, documents.read(catalog.NOTIFY_TIMES, paths, _Times) or _Times()
    keep(told := notify_hook.after(notify, notification, known.told))
    for call in notify_hook.calls_for(notify, notification, told, StateFile(paths).read_copy().state.harnesses):
        await run_notifier(paths, notify.command, call.text, notify.timeout.total_seconds(), call.variables)
        keep(call.told)


async def _send_to_phone(paths: Paths, config: Config, notification: Notification) -> None:
    from .phone import sending  # HTTP is slow to import

    await asyncio.to_thread(sending.send, paths, notification)


HOOKS = (
    Channel(notifications.COMMAND, lambda paths, config: config.notify_command, _run_command),
    Channel(notifications.HOOK, lambda paths, config: config.notify.command, _run_hook),
    Channel(notifications.PHONE, lambda paths, config: phone_files.is_set(paths), _send_to_phone),
)
CHANNELS = (Channel(notifications.DESKTOP, lambda paths, config: True, _show), *HOOKS)


async def run_notifier(
    paths: Paths, argv: tuple[str, ...], text: str, timeout: float, variables: Mapping[str, str] = {}
) -> None:
    """Runs the command, or raises Refusal. Its arguments and output may hold a token, so neither is repeated."""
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
