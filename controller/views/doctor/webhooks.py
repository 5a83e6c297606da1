"""Findings about webhooks that would not be received."""

from collections.abc import Iterator

from ...base.paths import Paths
from ...model.config import Config
from ...store import webhook_troubles
from ..sources import why_no_secret, why_not_listening
from .finding import Finding


def receiving(paths: Paths, config: Config) -> Iterator[Finding]:
    if not (config.webhook_listen and config.webhooks):
        return
    if why := why_not_listening(paths, config):
        hint = "see `journalctl --user -u 'harnessgen-webhooks*'`; to try again, `harnessgen reload` and GET /healthz"
        yield Finding(webhook_troubles.ADDRESS, "error", None, why, hint)
    for webhook in config.webhooks.values():
        if webhook.enabled and (why := why_no_secret(webhook)):
            detail = f"{webhook.source} answers 503, as {why}"
            yield Finding(webhook_troubles.SECRET, "error", None, detail, "correct its env_file; it is read each time")
    if why := webhook_troubles.current(paths, webhook_troubles.UNSAVED):
        yield Finding(webhook_troubles.UNSAVED, "error", None, why, "put that right, and have the sender deliver again")
