"""Telling the user of events."""

from ..base.paths import Paths
from ..model.events import Event
from ..systemd import journal


def announce(paths: Paths, *events: Event) -> None:
    """Each goes to the journal, and to the notifier if it asks for that."""
    for event in events:
        journal.send(event)
        if event.notify:
            from . import spool  # rare, and every unit hook imports this module

            spool.add(paths, event)
