"""Changing a task's text in the user's own editor."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from ..controller.base.errors import Refusal
from ..controller.commands import task_text


@contextmanager
def editing(text: str) -> Iterator[str]:
    """Gives the text as it was saved. If that is refused, its file stays, so that no typing is lost."""
    usual = next(filter(shutil.which, ("editor", "nano", "vi")), None) if sys.stdin.isatty() else None
    if not (editor := os.environ.get("VISUAL") or os.environ.get("EDITOR") or usual):
        raise click.UsageError("give the new text, --file or --check, or set $EDITOR")
    before = text if text.endswith("\n") else f"{text}\n"
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", prefix="task-", suffix=".md", delete=False) as draft:
        draft.write(before)
    file = Path(draft.name)
    status = subprocess.run(["/bin/sh", "-c", f'{editor} "$1"', "sh", file], check=False).returncode
    if not file.exists() or file.read_bytes() == before.encode():
        file.unlink(missing_ok=True)
        raise Refusal(f"the editor exited with status {status}" if status else "the text was left as it is")
    try:
        if status:
            raise Refusal(f"the editor exited with status {status}, so the task is as it was")
        yield task_text.check(task_text.given((), str(file))[0], "the task").removesuffix("\n")
    except Refusal as refusal:
        raise Refusal(str(refusal), hint=f"your text is kept in {file}") from refusal
    file.unlink()
