"""Where a Codex thread is stored. A rewind goes on in a new file, so one thread may have several."""

import re
from collections.abc import Iterable
from pathlib import Path

from ...model.places import Place
from ...model.readings import UUID, is_session_id
from ..shared import records
from .settings import config_folder

_NAME = rf"rollout-.*?-(?P<thread>{UUID})(?:_(?P<rewind>{UUID}))?\.jsonl"
_known: dict[tuple[Path, str], list[Path]] = {}


def folder(place: Place) -> Path:
    return config_folder(place) / "sessions"


def thread_id(path: Path) -> str | None:
    match = re.fullmatch(_NAME, path.name)
    return match["thread"] if match else None


def search(place: Place, name: str) -> list[Path]:
    """Most recently written first."""
    return records.search(folder(place), f"*/*/*/{name}")


def of_thread(place: Place, thread: str, recent: Iterable[Path] | None = None) -> list[Path]:
    """Newest first. Given the `recent` files, it searches only once, and finds any new one among those."""
    if not is_session_id(thread):
        return []
    key = folder(place), thread
    if recent is None or not _known.get(key) or not all(map(records.modified, _known[key])):
        _known[key] = search(place, f"rollout-*-{thread}*.jsonl")
    files = {file for file in (*_known[key], *(recent or ())) if thread_id(file) == thread}
    _known[key] = sorted(files, key=_age, reverse=True)
    return _known[key]


def is_compressed(place: Place, thread: str) -> bool:
    """Codex may compress an old thread, and unpacks it when it is reopened."""
    return is_session_id(thread) and any(map(records.head, search(place, f"rollout-*-{thread}*.jsonl.zst")))


def _age(file: Path) -> str:
    """The time in a name is local, but a rewind's id starts with the universal one."""
    return file.stem.partition("_")[2]
