"""`doctor --notify-test`: one notification to each hook and the phone, at once, so that a failure can be shown."""

import asyncio
from collections.abc import Iterator

from ..base.errors import NotInstalled, Refusal
from ..base.paths import Paths
from ..model.notices import Notice
from ..rules.notifications import LABELS, PHONE, WAY_TO_BE_TOLD
from ..services.notify_channels import HOOKS
from ..store import last_good, spool
from ..views.doctor.finding import Finding


def send(paths: Paths) -> Iterator[Finding]:
    if (applied := last_good.read(paths, only="")) is None:
        raise NotInstalled
    config = applied.config
    if not (channels := [each for each in HOOKS if each.is_set(paths, config)]):
        yield Finding("notify-test", "error", None, "nothing is set to notify you", WAY_TO_BE_TOLD)
    notification = spool.notification_of(Notice("test", None, "This is a test.", "doctor --notify-test"))

    for channel in channels:
        name, is_phone = LABELS[channel.name], channel.name == PHONE
        try:
            asyncio.run(channel.send(paths, config, notification))
        except Refusal as refusal:
            hint = "see `harnessgen phone`" if is_phone else "run it by hand to see its output"
            yield Finding("notify-test", "error", None, f"{name}: {refusal.problem}", hint)
        else:
            spool.wake(paths)  # what waits for it need wait no longer
            hint = f"if none arrived, look at {'its subscription' if is_phone else 'that command'}"
            yield Finding("notify-test", "info", None, f"{name} took a test", hint)
