"""The tick's part: rule the open asks that a release of the brake, or an edit, has made routine."""

from dataclasses import replace

from harnessgen.controller import machine
from harnessgen.controller.asks import store
from harnessgen.controller.errors import Refusal
from harnessgen.controller.files import Busy, Stamp, stamp
from harnessgen.controller.paths import Paths
from harnessgen.controller.rules import asks
from harnessgen.controller.rules.facts import Facts
from harnessgen.controller.trouble import report_trouble

LOCK_PATIENCE = 0.5
TROUBLE = "asks-unusable"


class Sweeper:
    """Reads the file only when it has changed, and locks it only when there is something to write."""

    def __init__(self, paths: Paths) -> None:
        self._paths = paths
        self._stamp: Stamp = None
        self._open = asks.EMPTY
        self._damaged = False

    def sweep(self, facts: Facts) -> None:
        """Never raises: trouble with asks must not keep a tick from its hours."""
        current = stamp(store.path_of(self._paths))
        changed = current != self._stamp
        try:
            if changed:
                self._stamp, self._open, self._damaged = current, asks.EMPTY, False
                book, damage = store.read(self._paths)
                self._open, self._damaged = replace(book, asks=tuple(book.open)), bool(damage)
            if self._damaged or asks.sweep(self._open, facts, machine.now()).asks:
                store.change(self._paths, lambda book: asks.sweep(book, facts, machine.now()), LOCK_PATIENCE)
            if changed:
                report_trouble(self._paths, TROUBLE, "")
        except Busy:
            pass  # a later tick finds the same asks
        except Refusal as refusal:
            report_trouble(self._paths, TROUBLE, f"Asks are not being ruled: {refusal}.")
