"""`harnessgen done`: the latest of each harness. A step takes it in."""

from ..base.errors import Refusal
from ..base.paths import Paths
from ..model.work import Done
from . import asks_file, catalog, documents


def read(paths: Paths, name: str) -> Done | None:
    return documents.read(catalog.DONE, paths, Done, name)


def write(paths: Paths, name: str, done: Done) -> None:
    try:
        asks_file.make_folder(paths)
        documents.write(catalog.DONE, paths, done, name)
    except OSError as error:
        raise Refusal(f"cannot save {catalog.DONE.path(paths, name)}: {error.strerror}") from error
