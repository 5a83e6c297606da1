"""The one way to read, write, version and set aside the files of the catalog."""

import json
import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from ..base import codec
from ..base.errors import Refusal
from ..base.files import make_durable_folder, remove, replace_file, without_waiting
from ..base.paths import Paths
from .catalog import File

T = TypeVar("T")
A_FOLDER = "it is a folder"


class Unreadable(Refusal):
    """A file that may well be whole, so it must not be replaced."""


def read_text(path: Path, length: int = -1) -> str | None:
    """None if it is missing or cannot be read."""
    with suppress(OSError):
        return _read_bytes(path, length).decode(errors="surrogateescape")
    return None


def read(file: File, paths: Paths, kind: type[T], key: str = "") -> T | None:
    """For a file that can be made again: None if it is missing, damaged or unreadable."""
    return read_with(file, paths, lambda document, _: codec.decode(kind, document), key)


def read_with(file: File, paths: Paths, convert: Callable[[Any, int], T], key: str = "") -> T | None:
    """As `read`, with the `convert` of `load`."""
    with suppress(Unreadable, ValueError):
        return load(file, paths, convert, key)
    return None


def load(file: File, paths: Paths, convert: Callable[[Any, int], T], key: str = "") -> T | None:
    """None if it is missing. `convert` is given the JSON and its version. Raises ValueError if it is damaged."""
    path = file.path(paths, key)
    try:
        document = json.loads(_read_bytes(path))
    except (FileNotFoundError, NotADirectoryError):
        return None
    except IsADirectoryError as error:
        raise ValueError(A_FOLDER) from error
    except OSError as error:
        raise Unreadable(f"cannot read {path}: {error.strerror}", hint="nothing starts until it can be read") from error
    except RecursionError as error:
        raise ValueError("nested too deeply") from error
    version = _take_version(document, path, file.version) if file.version else 0
    try:
        return convert(document, version)
    except (KeyError, TypeError, AttributeError, Refusal) as error:
        raise ValueError(f"it has another shape: {error}") from error


def write(file: File, paths: Paths, value: object, key: str = "") -> None:
    document = codec.encode(value)
    write_text(file, paths, json.dumps({"version": file.version} | document if file.version else document) + "\n", key)


def write_text(file: File, paths: Paths, text: str, key: str = "") -> None:
    path = file.path(paths, key)
    try:
        replace_file(path, text, durable=file.folder == "state")
    except (FileNotFoundError, NotADirectoryError, PermissionError):
        if file.folder != "runtime":
            raise
        make_parent(file, paths)
        replace_file(path, text, durable=False)


def write_to_first(places: Iterable[File], paths: Paths, text: str, key: str = "") -> File | None:
    """Writes to the first place that takes it, as a folder may be full or read-only. Returns that place, if any."""
    for place in places:
        with suppress(OSError):
            if place.folder == "state":
                make_durable_folder(place.parent(paths))
            write_text(place, paths, text, key)
            return place
    return None


def make_parent(file: File, paths: Paths) -> None:
    """Makes a runtime file's folder, whatever has become of it."""
    paths.mend_runtime_folder()
    if not (parent := file.parent(paths)).is_dir():
        remove(parent)
    parent.mkdir(mode=0o700, exist_ok=True)
    parent.chmod(0o700)


def set_aside(file: File, paths: Paths) -> Path | None:
    """Gives a damaged file a second name, and returns that; None if it has one already.

    A link needs no free space, and leaves no moment at which the file looks new rather than lost.
    """
    path = file.path(paths)
    missing = not os.path.lexists(path)
    copy = path.with_name(f"{path.name}.damaged-{'missing' if missing else path.lstat().st_mtime_ns}")
    try:
        if missing:
            paths.make_private_folders()
            copy.touch(mode=0o600)  # empty, for `doctor` to find
        elif path.is_dir() and not path.is_symlink():
            path.rename(copy)
        else:
            os.link(path, copy, follow_symlinks=False)
    except FileExistsError:
        return None
    except OSError as error:
        raise Unreadable(f"{path} is damaged and cannot be kept aside: {error.strerror}") from error
    return copy


def damaged_copies(file: File, paths: Paths) -> list[Path]:
    return sorted(file.parent(paths).glob(f"{file.path(paths).name}.damaged-*"))


def _read_bytes(path: Path, length: int = -1) -> bytes:
    # A pipe in the file's place must not hang a tick.
    with open(path, "rb", opener=without_waiting) as file:
        return file.read(length) or b""


def _take_version(document: Any, path: Path, newest: int) -> int:
    found = document.pop("version", None) if isinstance(document, dict) else None
    if type(found) is not int or found < 1:
        raise ValueError("it has no version")
    if found > newest:
        problem = f"{path} was written by a newer harnessgen (format version {found}; this one reads {newest})"
        raise Unreadable(problem, hint="upgrade harnessgen; until then the file is left alone and nothing starts")
    return found
