"""The reasons to stay awake, as a tick leaves them for the holder of the locks."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import Any

from ..base import codec
from ..base.files import remove
from ..base.paths import Paths
from ..model.awake_reasons import AwakeReason
from . import catalog, documents


def exists(paths: Paths) -> bool:
    """harnessgen-awake.path keeps the holder running while it does."""
    return catalog.AWAKE_REASONS.path(paths).exists()


def read(paths: Paths) -> tuple[AwakeReason, ...]:
    def convert(document: Any, version: int) -> tuple[AwakeReason, ...]:
        return tuple(codec.decode(AwakeReason, each) for each in document)

    with suppress(documents.Unreadable, ValueError):
        return documents.load(catalog.AWAKE_REASONS, paths, convert) or ()
    return ()


def write(paths: Paths, reasons: Sequence[AwakeReason]) -> None:
    if set(reasons) != set(read(paths)):
        documents.write(catalog.AWAKE_REASONS, paths, reasons)


def read_warned(paths: Paths) -> set[str]:
    """The harnesses whose users have been told that a lock was refused."""
    return set((documents.read_text(catalog.AWAKE_WARNED.path(paths)) or "").splitlines())


def write_warned(paths: Paths, names: Collection[str]) -> None:
    documents.write_text(catalog.AWAKE_WARNED, paths, "\n".join(names))


def forget(paths: Paths) -> None:
    for file in (catalog.AWAKE_REASONS, catalog.AWAKE_WARNED):
        remove(file.path(paths))
