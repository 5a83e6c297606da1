"""An agent's text, fit to leave the terminal."""

from pathlib import Path

from ..base.errors import Refusal
from ..base.files import stamp
from ..base.paths import Paths
from ..base.text import masked, plain
from ..config.env_file import read_env_files
from ..model.config import Harness
from ..store import runs
from ..systemd.terminal import Terminal

WITHHELD = "(withheld: env_file has changed since this run began, so its old values cannot be masked)"
# Read beyond what is kept, so that the first line cannot hold the unmasked end of a value.
EXTRA_LINES = 200
MAX_DETAIL = 200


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


def fit_to_tell(harness: Harness, text: str, length: int = MAX_DETAIL) -> str:
    """An agent's words, for the state, the journal and a notification: one short line, with no secret."""
    try:
        secrets = read_env_files(harness.env_file).values.values()
    except Refusal:
        return "(withheld, as its env_file cannot be read to mask it)"
    words = " ".join(masked(plain(text), secrets).split())
    return words if len(words) <= length else f"{words[: length - 1]}…"
