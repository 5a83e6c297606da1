"""Whether the config files have changed since they were last read, and whether their writer is done."""

import fcntl
import json
import os
import signal
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from harnessgen.controller import codec
from harnessgen.controller.files import replace_file, stamp
from harnessgen.controller.paths import Paths

QUIET = 0.2
CODE = Path(__file__)


@dataclass(frozen=True, kw_only=True)
class Attempt:
    """The last time that the units were brought up to date. A reboot forgets it."""

    sources: dict[str, str] = field(default_factory=dict)  # each file or folder, and its stamp when read
    errors: tuple[str, ...] = ()
    code: str = ""  # the stamp of the code that rendered the units
    retry_at: float | None = None  # monotonic; set if it failed for a reason that may pass
    renew_at: datetime | None = None  # when a timer needs more firings
    zone: str = ""  # the local zone that they were worked out in

    @property
    def failed(self) -> bool:
        return bool(self.errors) or self.retry_at is not None


def code_stamp() -> str:
    """Changes when the package is upgraded."""
    return str(stamp(CODE))


def last_attempt(paths: Paths) -> Attempt:
    try:
        return codec.decode(Attempt, json.loads((paths.runtime / "last-reload").read_bytes()))
    except (OSError, ValueError):
        return Attempt(sources={str(paths.config): "never read"})


def note_attempt(paths: Paths, attempt: Attempt) -> None:
    replace_file(paths.runtime / "last-reload", json.dumps(codec.encode(attempt)), durable=False)


def stamps_of(sources: Iterable[str | Path]) -> dict[str, str]:
    return {str(source): str(stamp(Path(source))) for source in sources}


def is_edited(attempt: Attempt) -> bool:
    return stamps_of(attempt.sources) != attempt.sources


def files_of(attempt: Attempt) -> list[Path]:
    """With any file that has appeared in harness_d since."""
    sources = [Path(source) for source in attempt.sources]
    return [*sources, *(file for source in sources if source.is_dir() for file in source.glob("*.toml"))]


def is_being_written(file: Path) -> bool:
    """The kernel refuses a read lease on a file that any process has open for writing."""
    try:
        descriptor = os.open(file, os.O_RDONLY | os.O_NONBLOCK)
    except OSError:
        return False
    try:
        # A writer that turns up now is announced by signal, and the usual SIGIO would kill us.
        fcntl.fcntl(descriptor, fcntl.F_SETSIG, signal.SIGURG)
        fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_RDLCK)
    except OSError as error:
        return isinstance(error, BlockingIOError) and file.is_file()
    finally:
        os.close(descriptor)
    return False
