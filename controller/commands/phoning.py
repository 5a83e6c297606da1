"""Setting the phone up, and taking it away."""

import os
import re
import secrets
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from urllib.parse import urlsplit

from ..base.errors import Refusal
from ..base.paths import Paths
from ..base.values import replace
from ..config.text_file import read_text
from ..loop.reload.applying import apply_config
from ..model.phone import TAPS_PREFIX, TOPIC_PREFIX, Action, Button, Kind, Phone, Subject
from ..rules import notifications
from ..services.phone import alarm, ntfy, sending
from ..services.phone.messages import Message
from ..store import phone_files, spool, trouble
from ..systemd.bus import CallFailed
from ..systemd.services import PHONE
from .operating import Operator

WAITS_FOR_A_TAP = 600.0  # seconds
_GRANT = "on the server, run `ntfy access {} '{}*' {}`"


def server_of(url: str) -> str:
    """Its words are never repeated, as they may hold a password or a topic."""
    url = url.strip()
    with suppress(ValueError):
        parts = urlsplit(url if "://" in url else f"https://{url}")
        if parts.username or parts.password or parts.query:
            raise Refusal("the address holds a login or a query", hint="put a token in a file, for --token-file")
        is_plain = re.fullmatch(r"[\w.:\[\]-]+(/[\w.~/-]*)?", parts.netloc + parts.path, re.ASCII)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and is_plain:
            return f"{parts.scheme}://{parts.netloc.lower()}{parts.path.rstrip('/')}"
    raise Refusal("that is no server's address", hint="give one such as https://ntfy.example.org")


def token_in(file: Path) -> str:
    if not re.fullmatch(r"[\w.~+/=-]+", token := read_text(file, limit_mib=1).strip(), re.ASCII) or len(token) > 200:
        raise Refusal(f"{file} must hold an access token, and nothing else", hint="`ntfy token add USER` makes one")
    return token


def propose(paths: Paths, server: str, token: str, *, may_allow: bool) -> Phone:
    """The settings, once the server has been seen to take them. The same server keeps its topics and its token."""
    if not ntfy.is_healthy(server):
        raise Refusal("no ntfy server answers at that address", hint="give the server's own, with no topic after it")
    topic, taps = (prefix + secrets.token_hex(16) for prefix in (TOPIC_PREFIX, TAPS_PREFIX))
    phone = Phone(server=server, topic=topic, taps=taps)
    with suppress(Refusal):
        phone = before if (before := phone_files.read(paths)).server == server else phone
    phone = replace(phone, token=token or phone.token, may_allow=may_allow)
    try:
        ntfy.try_listening(phone)
        # On the topic that nobody is shown, as an old server could not take it back.
        trial = replace(phone, topic=phone.taps)
        ntfy.publish(trial, "trial", "", "a trial", is_loud=False, delay=timedelta(minutes=1))
        ntfy.delete(trial, "trial")
    except ntfy.Refused as refused:
        grant = f"give --token-file; {_GRANT.format('USER', TOPIC_PREFIX, 'read-write')} for its user"
        hints = {401: grant, 403: grant, 400: "it has to keep a cache, for delayed messages"}
        raise Refusal(refused.problem, hint=hints.get(refused.status, "try again later")) from None
    return phone


def why_taps_fail(phone: Phone) -> str:
    try:
        ntfy.try_tapping(phone)
    except ntfy.Refused as refused:
        if refused.status in (401, 403):
            return f"no button will work, as none has the token; {_GRANT.format('everyone', TAPS_PREFIX, 'write-only')}"
        return refused.problem
    return ""


async def turn_on(operator: Operator, phone: Phone) -> str:
    """Returns a warning, if any."""
    paths, warning = operator.ticker.paths, ""
    with suppress(Refusal):
        if phone_files.read(paths).topic != phone.topic:
            warning = await turn_off(operator)
    if not phone_files.is_set(paths):
        _pass_over_old_news(paths)
    phone_files.write(paths, phone)
    await _write_units(operator)
    await operator.ticker.tick()  # which says who has work
    await operator.ticker.manager.queue("RestartUnit", PHONE)
    spool.wake(paths)
    return warning


def _pass_over_old_news(paths: Paths) -> None:
    """A week's worth may wait for another channel. An ask among them is dropped anyway, once it is answered."""
    for file in spool.waiting(paths):
        with suppress(ValueError):
            if (waiting := spool.read(file)) and waiting.event != "ask":
                spool.note_done(paths, file, notifications.PHONE)


async def turn_off(operator: Operator) -> str:
    """Returns a warning, if any."""
    paths = operator.ticker.paths
    with suppress(CallFailed):  # not loaded
        await operator.ticker.manager.finish(await operator.ticker.manager.queue("StopUnit", PHONE))
    warning = alarm.cancel(paths)
    phone_files.forget(paths)
    for key in (phone_files.NOT_LISTENING, notifications.trouble_of(notifications.PHONE)):
        trouble.note(paths, key, "")
    await _write_units(operator)
    spool.wake(paths)
    return warning


async def _write_units(operator: Operator) -> None:
    await apply_config(operator.ticker.paths, operator.ticker.manager, reread=False, asked=False)


def send_test(paths: Paths, phone: Phone) -> str:
    """Returns the message's id."""
    id, button = secrets.token_hex(10), Button(action=Action.TEST, label="Tap here")
    text = "This is a test. A tap shows that your answers get through, and does nothing else."
    message = Message(f"harnessgen: test ({os.uname().nodename})", text, True, (button,))
    sending.post(paths, phone, id, sending.with_tokens(paths, id, Subject(kind=Kind.TEST), message))
    return id


def wait_for_tap(paths: Paths, id: str, on_wait: Callable[[], None]) -> bool:
    give_up = time.monotonic() + WAITS_FOR_A_TAP
    while not (is_tapped := phone_files.has_mark(paths, id, 0)) and time.monotonic() < give_up:
        on_wait()
        time.sleep(0.2)
    return is_tapped
