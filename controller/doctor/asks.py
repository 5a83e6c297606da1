"""Findings about questions that wait for the user."""

from collections.abc import Iterator

from harnessgen.controller import machine
from harnessgen.controller.asks import store
from harnessgen.controller.doctor.finding import Finding
from harnessgen.controller.errors import Refusal
from harnessgen.controller.paths import Paths
from harnessgen.controller.rules import asks
from harnessgen.controller.rules.moments import spoken


def waiting(paths: Paths) -> Iterator[Finding]:
    try:
        book, damage = store.read(paths)
    except Refusal as refusal:
        yield Finding("asks-unreadable", "error", None, refusal.problem, "upgrade harnessgen, or move the file away")
        return
    if damage:
        detail = f"{store.path_of(paths)} is damaged: {damage}"
        yield Finding("asks-damaged", "error", None, detail, "run `harnessgen tick`")
    for copy in store.damaged_copies(paths):
        detail = "the file of asks was damaged, so any that were open are no longer listed"
        yield Finding("asks-damaged", "error", None, detail, f"read {copy}, then delete it")
    now, zone = machine.now(), machine.local_zone(paths)
    for ask in book.open:
        stale, since = asks.is_stale(ask, now), spoken(ask.asked_at.replace(second=0), zone)
        yield Finding(
            "ask-stale" if stale else "ask-open",
            "warning" if stale or ask.wakes else "info",
            ask.harness,
            f"{'blocking ' * ask.blocking}ask {ask.id} has waited since {since}: {ask.question}",
            f"run {asks.how_to_answer(ask)}",
        )
