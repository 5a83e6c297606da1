"""A terminal's text, fit to leave the terminal."""

from pathlib import Path

from ..base.errors import Refusal
from ..base.files import stamp
from ..base.paths import Paths
from ..base.text import masked, plain
from ..config.env_file import read_env_files
from ..store import runs
from ..systemd.terminal import Terminal

WITHHELD = "(withheld: env_file has changed since this run began, so its old values cannot be masked)"
# Read beyond what is kept, so that the first line cannot hold the unmasked end of a value.
EXTRA_LINES = 200


def capture(paths: Paths, name: str, lines: int) -> str:
    """The last lines, with every env_file value masked; empty without a terminal."""
    note = runs.read(paths, name)
    screen = Terminal(paths, name).screen(history=lines + EXTRA_LINES) if note else ""
    if not note or not screen:
        return ""
    if any(str(stamp(Path(file))) != then for file, then in note.env_files.items()):
        return WITHHELD
    try:
        secrets = [value for file in note.env_files for value in read_env_files([Path(file)]).values.values()]
    except Refusal:
        return WITHHELD
    return "\n".join(masked(plain(screen), secrets).split("\n")[-lines:])
