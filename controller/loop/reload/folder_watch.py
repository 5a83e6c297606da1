"""inotify on the folders that hold some files, as editors replace a file by renaming another onto it."""

import asyncio
import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from inotify_simple import INotify, flags

FINISHED_CHANGES = flags.CLOSE_WRITE | flags.MOVED_TO | flags.MOVED_FROM | flags.CREATE | flags.DELETE


class FolderWatch:
    """Only makes a change count sooner: where inotify is refused or blind, the files' stamps still show it."""

    def __init__(self, on_change: Callable[[], None], suffix: str) -> None:
        self._on_change, self._suffix = on_change, suffix
        self._names: set[str] = set()
        self._inotify = None
        self.sees_all = False
        with suppress(OSError):
            self._inotify = INotify(nonblocking=True)
            asyncio.get_running_loop().add_reader(self._inotify.fileno(), self._drain, self._inotify)

    def follow(self, sources: Iterable[Path]) -> None:
        files = {path for source in sources for path in (source, Path(os.path.realpath(source)))}
        self._names = {file.name for file in files}
        self.sees_all = all(
            [self._add(folder) for folder in {file if file.is_dir() else file.parent for file in files}]
        )

    def _add(self, folder: Path) -> bool:
        with suppress(OSError):
            return bool(self._inotify and self._inotify.add_watch(folder, FINISHED_CHANGES))
        return False

    def _drain(self, inotify: INotify) -> None:
        if any(event.name in self._names or event.name.endswith(self._suffix) for event in inotify.read(timeout=0)):
            self._on_change()
