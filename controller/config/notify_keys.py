"""Reads [notify]. Version 0.1 ignored the table, so nothing in it is an error."""

from ..model.config import Notify
from .document import Table
from .keys import NOTIFY_KEYS


def read_notify(root: Table) -> Notify:
    table = root.child_or_warn("notify", "so no hook is called")
    fields = table.read_or_warn("notify", NOTIFY_KEYS, "so it is ignored")
    if table.values and "command" not in table:
        root.warn("notify", "has no command, so no hook is called", 'add one like ["/usr/local/bin/tell-me"]')
    return Notify(**fields)
