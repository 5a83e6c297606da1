"""A prompt for a running Codex, through `codex queue`. That queue outlives the process, and runs at the next resume."""

import subprocess

from ...base.errors import Refusal
from ...base.pace import stretched
from ...model.places import Place
from ...model.work import Offer
from ..interface import Invocation
from ..shared.records import items, parse, text
from . import app_server

TIMEOUT = 15.0


def deliver(prompt: str, thread: str, invocation: Invocation) -> None:
    command = [invocation.program, "queue", "--thread", thread, f"--message={prompt}"]
    try:
        done = subprocess.run(
            command,
            env=invocation.environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=stretched(TIMEOUT),
        )
    except subprocess.TimeoutExpired:
        raise Refusal("`codex queue` did not return") from None
    if done.returncode:
        raise Refusal(f"`codex queue` exited with status {done.returncode}")


def take_back(offer: Offer, invocation: Invocation) -> None:
    place = invocation.place
    if ids := _queued(place, offer):
        calls = [("thread/queue/delete", {"threadId": offer.session, "queuedSubmissionId": id}) for id in ids]
        app_server.ask(invocation, calls, until=lambda: not _queued(place, offer))
        if _queued(place, offer):
            raise Refusal("a prompt that lies in Codex's own queue could not be taken back, and would run")


def _queued(place: Place, offer: Offer) -> list[str]:
    query = "SELECT id, payload_json FROM queued_items WHERE thread_id = ?"
    found = app_server.rows(place, "queue", query, offer.session)
    return [text(id) for id, payload in found if offer.mark in _words(text(payload))]


def _words(payload: str) -> str:
    parts = items(parse(payload), "UserInput", "content")
    return " ".join(word for part in parts for word in text(part, "text").split())
