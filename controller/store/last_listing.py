"""What the controller's last tick decided, saved so that `list` need not load the rules to print it.

It is good only while no file that the tick read has changed, and no boundary has passed.
"""

import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from ..base.files import Stamp, stamp, try_remove
from ..base.paths import Paths
from . import catalog, documents


class Line(NamedTuple):
    """One harness in a listing."""

    fields: dict[str, Any]  # its JSON
    upcoming: str
    usage: str
    usage_seen_at: str = ""  # RFC 3339, if known
    rests_on: dict[str, str] | None = None  # an idle agent's files, with their stamps


def read(paths: Paths) -> list[Line] | None:
    with suppress(KeyError, TypeError, AttributeError):  # it has another shape
        return _read(paths)
    return None


def _read(paths: Paths) -> list[Line] | None:
    saved = documents.read(catalog.LAST_LISTING, paths, dict)
    if saved is None or not saved["since"] <= time.time() < (saved["until"] or float("inf")):
        return None
    untrusted = f"{catalog.HARNESS_FOLDER.parent(paths)}/"
    stamps = {file: str(stamp(file, follow=not file.startswith(untrusted))) for file in saved["stamps"]}
    lines = [Line(*line) for line in saved["lines"]]
    # Nothing announces the end of a process whose unit is masked, and so has no hooks.
    alive = all(Path(f"/proc/{line.fields['pid']}").exists() for line in lines if "pid" in line.fields)
    return lines if stamps == saved["stamps"] and alive else None


def save(
    paths: Paths, lines: Sequence[Line], stamps: Mapping[str, Stamp], since: datetime, until: datetime | None
) -> None:
    """Writes nothing if the file already says so."""
    document = {
        "lines": list(map(list, lines)),
        "stamps": {file: str(s) for file, s in stamps.items()},
        "until": until and until.timestamp(),
    }
    saved = documents.read(catalog.LAST_LISTING, paths, dict)
    then = saved.pop("since", None) if saved else None
    if isinstance(then, float) and then <= since.timestamp() and saved == document:
        return
    try:
        documents.write(catalog.LAST_LISTING, paths, document | {"since": since.timestamp()})
    except OSError:
        drop(paths)


def drop(paths: Paths) -> None:
    try_remove(catalog.LAST_LISTING.path(paths))
