"""The brake. Its only record is a file, which the user may also make or remove by hand."""

import os
from pathlib import Path

from harnessgen.controller.files import replace_file, sync_folder
from harnessgen.controller.paths import Paths
from harnessgen.controller.rules.events import Event, Priority
from harnessgen.controller.systemd import journal


def file_of(paths: Paths) -> Path:
    return paths.state / "STOP"


def is_on(paths: Paths) -> bool:
    return os.path.lexists(file_of(paths))


def pull(paths: Paths) -> None:
    if not is_on(paths):
        paths.make_private_folders()
        replace_file(file_of(paths), "", durable=True)  # empty, so that a full disk takes it
        message = "The brake is on: every harness is held until `harnessgen brake off`."
        journal.send(Event("brake-on", None, message, "operator", priority=Priority.WARNING))


def release(paths: Paths) -> None:
    if is_on(paths):
        file_of(paths).unlink()
        sync_folder(paths.state)
        journal.send(Event("brake-off", None, "The brake is off.", "operator"))
