"""The brake. Its only record is a file, which the user may also make or remove by hand."""

import os
from pathlib import Path

from ..base.files import sync_folder
from ..base.paths import Paths
from ..model.events import Event, Priority
from . import catalog, documents
from .announcing import announce


def file_of(paths: Paths) -> Path:
    return catalog.BRAKE.path(paths)


def is_on(paths: Paths) -> bool:
    return os.path.lexists(file_of(paths))


def pull(paths: Paths) -> None:
    if not is_on(paths):
        paths.make_private_folders()
        documents.write_text(catalog.BRAKE, paths, "")  # empty, so that a full disk takes it
        message = "The brake is on: every harness is held until `harnessgen brake off`."
        announce(paths, Event("brake-on", None, message, "operator", priority=Priority.WARNING))


def release(paths: Paths) -> None:
    if is_on(paths):
        file_of(paths).unlink()
        sync_folder(paths.state)
        announce(paths, Event("brake-off", None, "The brake is off.", "operator"))
