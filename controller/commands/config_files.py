"""Reading and saving the config's own files, for the commands that change them."""

import os
import stat
from collections.abc import Mapping
from contextlib import AbstractContextManager
from pathlib import Path

from ..base.errors import Refusal
from ..base.files import locked, replace_file
from ..base.paths import Paths
from ..config import text_file
from ..config.load import Loaded
from ..store import catalog

LOCK_TIMEOUT = 30.0
MOST_BYTES = 64 * text_file.MIB


def lock(paths: Paths) -> AbstractContextManager[None]:
    """While it is held, no reload reads them."""
    return locked(catalog.RELOAD_LOCK.path(paths), LOCK_TIMEOUT)


def files_of(loaded: Loaded) -> list[Path]:
    """The main one, and those of harness_d."""
    return [loaded.sources[0], *loaded.sources[2:]]


def read(file: Path) -> bytes:
    """One that is missing is empty."""
    try:
        if len(data := text_file.read_bytes(file, MOST_BYTES)) == MOST_BYTES:
            raise text_file.Unreadable("the file is too large")
    except text_file.Missing:
        return b""
    except text_file.Unreadable as refusal:
        raise Refusal(f"{file}: {refusal.problem}", hint=refusal.hint) from None
    return data


def require_writable(file: Path) -> None:
    if file.exists() and not os.access(file, os.W_OK):
        raise Refusal(f"{file} is read-only", hint="make it writable, or change whatever writes it")


def save(before: Mapping[Path, bytes], after: Mapping[Path, bytes]) -> None:
    """Saves every file of `after` or none, and only over what `before` has. Hold the lock. Raises Refusal."""
    for file in after:
        require_writable(file)
        if read(file) != before[file]:
            raise Refusal(f"{file} was changed meanwhile, and is left as it is")
    try:
        for file, data in after.items():
            _write(file, data)
    except BaseException as error:
        for each in after:
            if read(each) != before[each]:
                _write(each, before[each])
        if isinstance(error, OSError):
            raise Refusal(f"cannot write {file}: {error.strerror}", hint="nothing was changed") from error
        raise


def _write(file: Path, data: bytes) -> None:
    """Through any symbolic link. In one step, unless a new file would lose a hard link or its owner."""
    real = Path(os.path.realpath(file))
    was = real.stat() if real.exists() else None
    is_plain = was is None or (was.st_nlink, was.st_uid, was.st_gid) == (1, os.geteuid(), os.getegid())
    if is_plain and os.access(real.parent, os.W_OK):
        replace_file(real, data.decode(errors="surrogateescape"), durable=True)
        real.chmod(stat.S_IMODE(was.st_mode) if was else 0o600)
        return
    with real.open("r+b") as opened:
        opened.write(data)
        opened.truncate()
        os.fsync(opened.fileno())
