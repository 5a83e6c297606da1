"""The brake. Its only record is a file, which the user may also make or remove by hand."""

import os

from ..base.files import remove, sync_folder
from ..base.paths import Paths
from ..model.notices import Notice, Priority
from . import catalog, documents
from .announcing import announce


def is_on(paths: Paths) -> bool:
    return any(os.path.lexists(file.path(paths)) for file in (catalog.BRAKE, catalog.UNSAVED_BRAKE))


def pull(paths: Paths, by: str = "operator") -> str:
    """Puts the brake on. Returns why it will not survive a reboot, if it will not."""
    file, was_on, problem = catalog.BRAKE.path(paths), is_on(paths), ""
    try:
        if not os.path.lexists(file):
            paths.make_private_folders()
            documents.write_text(catalog.BRAKE, paths, "")  # empty, so that a full disk takes it
    except OSError as error:
        problem = f"{file} cannot be written ({error.strerror})"
        documents.write_text(catalog.UNSAVED_BRAKE, paths, "")
    if not was_on:
        message = "The brake is on: every harness is held until `harnessgen brake off`."
        announce(paths, Notice("brake-on", None, message, by, priority=Priority.WARNING))
    return problem


def release(paths: Paths) -> None:
    if is_on(paths):
        for file in (catalog.BRAKE, catalog.UNSAVED_BRAKE):
            if os.path.lexists(file.path(paths)):
                remove(file.path(paths))
        sync_folder(paths.state)
        announce(paths, Notice("brake-off", None, "The brake is off.", "operator"))
