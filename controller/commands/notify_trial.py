"""`doctor --notify-test`: one notification to each command, here and now, so that its failure can be shown."""

import asyncio
from collections.abc import Iterator

from ..base.errors import NotInstalled, Refusal
from ..base.paths import Paths
from ..model.events import Event
from ..services.notifying import COMMANDS
from ..store import last_good, spool
from ..views.doctor.finding import Finding


def send(paths: Paths) -> Iterator[Finding]:
    if (applied := last_good.read(paths, only="")) is None:
        raise NotInstalled
    given = {"notify_command": applied.config.notify_command, "[notify]": applied.config.notify.command}
    if not any(given.values()):
        yield Finding(
            "notify-test", "error", None, "no command is set to notify you", "set notify_command under [daemon]"
        )
    notification = spool.notification_of(Event("test", None, "This is a test.", "doctor --notify-test"))
    for name in filter(given.get, COMMANDS):
        try:
            asyncio.run(COMMANDS[name](paths, notification))
        except Refusal as refusal:
            yield Finding("notify-test", "error", None, refusal.problem, "run it by hand to see its output")
        else:
            yield Finding("notify-test", "info", None, f"{name} took a test", "if none arrived, look at that command")
