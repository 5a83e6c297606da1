"""Findings about questions that wait for the user."""

from collections.abc import Iterator

from ...base import machine
from ...base.errors import Refusal
from ...base.moments import spoken
from ...base.paths import Paths
from ...rules import asks
from ...store import asks_file
from ...store.zone import local_zone
from .finding import Finding


def waiting(paths: Paths) -> Iterator[Finding]:
    try:
        book, damage = asks_file.read(paths)
    except Refusal as refusal:
        yield Finding("asks-unreadable", "error", None, refusal.problem, "upgrade harnessgen, or move the file away")
        return
    if damage:
        detail = f"{asks_file.path_of(paths)} is damaged: {damage}"
        yield Finding("asks-damaged", "error", None, detail, "run `harnessgen tick`")
    for copy in asks_file.damaged_copies(paths):
        detail = "the file of asks was damaged, so any that were open are no longer listed"
        yield Finding("asks-damaged", "error", None, detail, f"read {copy}, then delete it")
    now, zone = machine.now(), local_zone(paths)
    for ask in book.open:
        stale, since = asks.is_stale(ask, now), spoken(ask.asked_at.replace(second=0), zone)
        yield Finding(
            "ask-stale" if stale else "ask-open",
            "warning" if stale or ask.wakes else "info",
            ask.harness,
            f"{'blocking ' if ask.blocking else ''}ask {ask.id} has waited since {since}: {ask.question}",
            f"run {asks.how_to_answer(ask)}",
        )
