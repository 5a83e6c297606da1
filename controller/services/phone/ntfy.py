"""Calls to an ntfy server. A Refusal never has a topic or a token in it, nor any of the server's own words."""

import json
import ssl
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from datetime import timedelta
from functools import cache
from http.client import HTTPException, HTTPResponse
from typing import Any
from urllib import request
from urllib.error import HTTPError, URLError

from ...base.errors import Refusal
from ...base.slowness import stretched
from ...model.phone import Button, Phone

TIMEOUT = 10.0
SILENT_FOR = 100.0  # a server sends a line every 45 seconds
LONGEST_LINE = 16 * 1024
QUIET, LOUD = 2, 4  # priorities: below 3, a phone neither sounds nor vibrates
_STATUSES = {
    **dict.fromkeys((401, 403), "it wants a token that may use these topics"),
    429: "it takes no more messages for now",
}


class Refused(Refusal):
    """The server is there, and says no."""

    def __init__(self, server: str, status: int) -> None:
        super().__init__(f"{server} answers {status}" + (f": {_STATUSES[status]}" if status in _STATUSES else ""))
        self.status = status


def publish(
    phone: Phone,
    id: str,
    title: str,
    text: str,
    *,
    is_loud: bool,
    buttons: Sequence[Button] = (),
    delay: timedelta | None = None,
) -> None:
    """Sends a message, in place of any with that id."""
    taps = f"{phone.server}/{phone.taps}"
    message = {
        "topic": phone.topic,
        "sequence_id": id,
        "title": title,
        "message": text,
        "priority": LOUD if is_loud else QUIET,
        "actions": [{"action": "http", "label": each.label, "url": taps, "body": each.token} for each in buttons],
        "delay": f"{delay.total_seconds():.0f}s" if delay else "",
    }
    # A sign-in page may answer 200 to anything, and an old server ignores the id.
    if _call(phone, "POST", "", json.dumps(message, ensure_ascii=False)).get("sequence_id") != id:
        raise Refusal(f"{phone.server} does not answer as ntfy 2.16 or later does")


def clear(phone: Phone, id: str) -> None:
    _call(phone, "PUT", f"{phone.topic}/{id}/clear")


def delete(phone: Phone, id: str) -> None:
    _call(phone, "DELETE", f"{phone.topic}/{id}")


def holds_delayed(phone: Phone, id: str) -> bool:
    with _open(phone, "GET", f"{phone.topic}/json?poll=1&sched=1&since=1s", None, TIMEOUT) as answer:
        events = map(_object, answer.read(8 * LONGEST_LINE).split(b"\n"))
        return any((each.get("event"), each.get("sequence_id")) == ("message", id) for each in events)


def is_healthy(server: str) -> bool:
    """It is sent no secret, as it may be any address."""
    with suppress(Refused):
        return _call(Phone(server=server, topic="", taps=""), "GET", "v1/health").get("healthy") is True
    return False


def try_tapping(phone: Phone) -> None:
    """Posts as a button would, with no token."""
    _call(Phone(server=phone.server, topic="", taps=""), "POST", phone.taps, "a trial")


def try_listening(phone: Phone) -> None:
    with _open(phone, "GET", f"{phone.taps}/json?poll=1&since=latest", None, TIMEOUT):
        pass


def listen(phone: Phone, since: str) -> Iterator[Mapping[str, Any]]:
    """The events of the topic of taps, from that message's id on. It ends only with a Refusal."""
    with _open(phone, "GET", f"{phone.taps}/json?since={since}", None, SILENT_FOR) as answer:
        while line := answer.readline(LONGEST_LINE):
            if event := _object(line):  # which no piece of a longer line is
                yield event
    raise Refusal(f"{phone.server} has closed the connection")


def _call(phone: Phone, method: str, path: str, body: str | None = None) -> Mapping[str, Any]:
    with _open(phone, method, path, body, TIMEOUT) as answer:
        return _object(answer.read(LONGEST_LINE))


def _object(text: bytes) -> Mapping[str, Any]:
    with suppress(ValueError, RecursionError):
        return value if isinstance(value := json.loads(text), dict) else {}
    return {}


@contextmanager
def _open(phone: Phone, method: str, path: str, body: str | None, timeout: float) -> Iterator[HTTPResponse]:
    headers = {"User-Agent": "harnessgen"} | ({"Authorization": f"Bearer {phone.token}"} if phone.token else {})
    data = body.encode(errors="replace") if body else None
    try:
        call = request.Request(f"{phone.server}/{path}", data, headers, method=method)
        with _opener(phone.server.startswith("https")).open(call, timeout=stretched(timeout)) as answer:
            yield answer
    except HTTPError as error:
        error.close()
        raise Refused(phone.server, error.code) from None
    except (OSError, HTTPException, ValueError) as error:
        cause = error.reason if isinstance(error, URLError) else error
        why = getattr(cause, "verify_message", None) or getattr(cause, "strerror", None) or type(cause).__name__
        raise Refusal(f"{phone.server} cannot be reached ({why})") from None


@cache
def _opener(is_secure: bool) -> request.OpenerDirector:
    """One that follows no redirect, which would take the token elsewhere."""
    own = request.HTTPSHandler(context=ssl.create_default_context()) if is_secure else request.HTTPHandler()
    opener = request.OpenerDirector()
    for handler in (request.ProxyHandler(), own, request.HTTPDefaultErrorHandler(), request.HTTPErrorProcessor()):
        opener.add_handler(handler)
    return opener
