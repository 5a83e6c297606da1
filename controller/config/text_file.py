"""Reads a small UTF-8 file that the user names, without hanging on a pipe or a device."""

import stat
from pathlib import Path

from ..base.errors import Refusal
from ..base.files import without_waiting

MIB = 1024 * 1024


class Unreadable(Refusal):
    """Why a file cannot be read, without the path and the line, which callers show in their own way."""

    def __init__(self, problem: str, *, hint: str = "", line: int | None = None) -> None:
        super().__init__(problem, hint=hint)
        self.line = line


class Missing(Unreadable):
    pass


def read_text(path: Path, *, limit_mib: int) -> str:
    return as_text(read_bytes(path, limit_mib * MIB + 1), limit_mib=limit_mib)


def as_text(data: bytes, *, limit_mib: int) -> str:
    if len(data) > limit_mib * MIB:
        raise Unreadable(f"the file is over {limit_mib} MiB", hint="check that it is the file you meant")
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise Unreadable("the file is not UTF-8", hint="save it as UTF-8", line=line) from None
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise Unreadable("the file has a NUL byte", hint="save it as plain UTF-8 text", line=line)
    return text


def read_bytes(path: Path, most: int) -> bytes:
    try:
        if not stat.S_ISREG(path.stat().st_mode):
            raise Unreadable("not a regular file", hint="name a file, not a folder, pipe or device")
        # Non-blocking, in case a pipe has taken the file's place since the check.
        with open(path, "rb", opener=without_waiting) as file:
            return file.read(most) or b""
    except (FileNotFoundError, NotADirectoryError):
        raise Missing("no such file") from None
    except OSError as error:
        raise Unreadable(f"cannot be read: {error.strerror}") from None
    except ValueError:
        raise Unreadable("not a valid path") from None
