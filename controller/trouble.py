"""A fault that lasts is logged when it begins, not at every tick."""

from contextlib import suppress

from harnessgen.controller.files import replace_file
from harnessgen.controller.paths import Paths
from harnessgen.controller.rules.events import Event, Priority
from harnessgen.controller.systemd import journal


def report_trouble(paths: Paths, kind: str, message: str) -> None:
    """An empty message says that the fault is over."""
    marker = paths.runtime / f"trouble-{kind}"
    told = ""
    with suppress(OSError):
        told = marker.read_text(errors="surrogateescape")
    if message == told:
        return
    with suppress(OSError):
        replace_file(marker, message, durable=False)
    if message:
        journal.send(Event(kind, None, message, kind, priority=Priority.ERROR))
