"""From what a user typed or saved to the texts of tasks."""

import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO

from ..base.errors import Refusal
from ..model.work import MAX_PROMPT_BYTES

MOST_FILE_BYTES = 4 * 1024 * 1024


def given(words: Sequence[str], file: str | None) -> tuple[str, str]:
    """The text of a command's words or of its --file, and what to call that."""
    if file == "-" or tuple(words) == ("-",):
        return read(sys.stdin.buffer, "standard input"), "standard input"
    if file is None:
        return " ".join(words), "the text"
    with Path(file).open("rb") as opened:
        return read(opened, file), file


def read(file: BinaryIO, name: str) -> str:
    data = file.read(MOST_FILE_BYTES + 1)
    if len(data) > MOST_FILE_BYTES:
        raise Refusal(f"{name} is over {MOST_FILE_BYTES // 2**20} MiB", hint="check that it is the file you meant")
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise Refusal(f"{name} is not UTF-8 text", hint="save it as UTF-8") from None
    if "\0" in text:
        raise Refusal(f"{name} is not text: it has a NUL byte", hint="save it as UTF-8")
    return re.sub(r"\r\n?", "\n", text)


def check(text: str, what: str) -> str:
    try:
        size = len(text.encode())
    except UnicodeEncodeError:
        raise Refusal(f"{what} is not UTF-8 text") from None
    if not text.strip():
        raise Refusal(f"{what} is empty")
    if size > MAX_PROMPT_BYTES:
        raise Refusal(f"{what} is over {MAX_PROMPT_BYTES:,} bytes", hint="put the detail in a file, and name the file")
    return text
