"""The one folder that an agent may write to while it winds down."""

import os
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from stat import S_ISREG

from ..base.paths import Paths
from . import catalog
from .documents import read_text

LONGEST_NOTE = 4000  # bytes that are passed on to another agent


def handoff_folder(paths: Paths, name: str) -> Path:
    # As in a unit's name, so that no harness's folder lies inside another's.
    return catalog.HANDOFF.parent(paths) / name.replace("/", "-")


def newest_note(paths: Paths, name: str, since: datetime) -> str:
    """The start of the last that it has written since then, or nothing."""
    with suppress(OSError, ValueError):
        notes = {note: note.lstat() for note in handoff_folder(paths, name).iterdir()}
        note = max((each for each in notes if S_ISREG(notes[each].st_mode)), key=lambda each: notes[each].st_mtime)
        if notes[note].st_mtime >= since.timestamp() - 1:
            return (read_text(note, LONGEST_NOTE) or "").strip()
    return ""


def rename_owner(paths: Paths, was: str, name: str) -> None:
    """Moves the notes to the new name, but for any that it has written itself. Raises OSError."""
    old, new = handoff_folder(paths, was), handoff_folder(paths, name)
    with suppress(FileNotFoundError):  # it has none, or another tick was quicker
        for note in old.iterdir() if old != new else ():
            new.mkdir(mode=0o700, exist_ok=True)
            if not os.path.lexists(new / note.name):
                note.rename(new / note.name)
