"""One line that shows what a command is waiting for. It is never written to a pipe."""

import shutil
import sys
import time
from collections.abc import Collection

import click

from ..controller.base.text import one_line

CLEAR_LINE = "\r\x1b[K"


class Progress:
    def __init__(self) -> None:
        self._since, self._shown = time.monotonic(), ""

    def show(self, names: Collection[str]) -> None:
        """With no names, the line is taken away."""
        waited = time.monotonic() - self._since
        line = one_line(f"{waited:.0f} s: waiting for {', '.join(sorted(names))}") if names else ""
        if line != self._shown and sys.stderr.isatty():
            # Half the width holds it even if every character is a wide one.
            width = (shutil.get_terminal_size().columns - 1) // (1 if line.isascii() else 2)
            click.echo(CLEAR_LINE + line[:width], err=True, nl=False)
        self._shown = line
