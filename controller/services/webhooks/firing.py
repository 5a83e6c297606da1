"""A genuine request's last steps. They block, and are taken for one request at a time."""

from contextlib import suppress
from typing import IO
from uuid import uuid4

from ...base import machine
from ...base.paths import Paths
from ...model.config import Config
from ...model.webhooks import Webhook
from ...store import faults, seen_events, webhook_troubles
from ..receiving import deliver
from . import admitting, answers
from .answers import Answer
from .verifying import Headers
from .wrapping import envelope_of

FAULT = "webhooks"


def fire(paths: Paths, config: Config, webhook: Webhook, headers: Headers, body: IO[bytes]) -> Answer:
    """Raises Refusal if the event is not saved."""
    now = machine.now()
    envelope = envelope_of(webhook, headers, body.read(), now=now, spare_id=str(uuid4()))
    if webhook.events and envelope["webhook"]["event"] not in webhook.events:
        return answers.ignored(webhook.name)
    seen = seen_events.read(paths, webhook.name)
    event_id, delivery = envelope["event_id"], envelope["webhook"]["delivery"]
    if admitting.is_repeat(seen, delivery, now):
        return answers.duplicate(webhook.name, event_id)
    if seconds := admitting.seconds_to_wait(seen, webhook.rate_limit, now):
        return answers.rate_limited(seconds)
    deliveries = deliver(paths, config, envelope)
    # Only now, or a power cut could leave an id whose event was never saved. Without it, its runs still know the id.
    with suppress(OSError):
        seen_events.write(paths, webhook.name, admitting.admitted(seen, delivery, webhook.rate_limit, now))
    webhook_troubles.report_unsaved(paths, None)
    faults.clear(paths, FAULT)
    return answers.fired(webhook.name, event_id, deliveries) if deliveries else answers.NOT_FOUND
