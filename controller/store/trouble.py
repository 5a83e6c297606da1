"""A fault that lasts is logged when it begins, not at every tick."""

from contextlib import suppress

from ..base.paths import Paths
from ..model.events import Event, Priority
from . import catalog, documents
from .announcing import announce


def report_trouble(paths: Paths, kind: str, message: str, *, notify: bool = False, about: str = "") -> None:
    """An empty message says that the fault is over. `about` tells apart several of a kind."""
    key = f"{kind}-{about}" if about else kind
    if message == (documents.read_text(catalog.TROUBLE.path(paths, key)) or ""):
        return
    with suppress(OSError):
        documents.write_text(catalog.TROUBLE, paths, message, key)
    if message:
        announce(paths, Event(kind, None, message, kind, priority=Priority.ERROR, notify=notify))
