"""Everything that decides which file a path names, found as the kernel finds it."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

MOST_LINKS = 40  # the kernel's own limit, which also ends a loop


class Step(NamedTuple):
    """The path goes `through` a real folder, hangs on one `entry` of it, or ends at it and so at its `contents`."""

    kind: Literal["through", "entry", "contents"]
    folder: Path
    name: str = ""


def steps_to(path: Path) -> Iterator[Step]:
    """An entry is read only after its step is yielded, so a caller that watches it then misses no change."""
    folder, ahead, links = Path("/"), list(reversed(path.absolute().parts)), 0
    while ahead:
        name = ahead.pop()
        if name == ".." or name.startswith("/"):
            folder = folder.parent if name == ".." else Path("/")
            continue
        entry = folder / name
        if not _is_real_folder(entry):
            yield Step("entry", folder, name)
        if _is_real_folder(entry):
            folder = entry
            yield Step("through", folder)
            continue
        try:
            ahead += reversed(entry.readlink().parts)
        except OSError:  # a file, or nothing yet
            return
        if (links := links + 1) > MOST_LINKS:
            return
    yield Step("contents", folder)


def _is_real_folder(path: Path) -> bool:
    return os.path.isdir(path) and not os.path.islink(path)  # noqa: PTH112, PTH114 - Path's raise if they may not look
