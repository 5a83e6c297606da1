"""The tick's part: rule the open asks that have become routine, and announce what a sandboxed asker could not."""

from contextlib import suppress
from dataclasses import replace

from harnessgen.controller import machine
from harnessgen.controller.asks import store
from harnessgen.controller.errors import Refusal
from harnessgen.controller.files import Busy, Stamp, replace_file, stamp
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
        self._pending = asks.EMPTY
        self._needs_writing = False

    def sweep(self, facts: Facts) -> None:
        """Never raises: trouble with asks must not keep a tick from its hours."""
        current = stamp(store.path_of(self._paths))
        changed = current != self._stamp
        try:
            if changed:
                self._stamp, self._pending, self._needs_writing = current, asks.EMPTY, False
                book, damage = store.read(self._paths)
                self._pending = replace(book, asks=tuple(ask for ask in book.asks if not ask.delivered))
                self._needs_writing = bool(damage) or book.has_unannounced
            if self._needs_writing or asks.sweep(self._pending, facts, machine.now()).asks:
                store.change(self._paths, lambda book: asks.sweep(book, facts, machine.now()), LOCK_PATIENCE)
            if changed:
                report_trouble(self._paths, TROUBLE, "")
        except Busy:
            # The holder may leave no change for the controller to notice, so this makes one.
            with suppress(OSError):
                replace_file(self._paths.runtime / "asks-busy", "", durable=False)
        except Refusal as refusal:
            report_trouble(self._paths, TROUBLE, f"Asks are not being ruled: {refusal}.")
