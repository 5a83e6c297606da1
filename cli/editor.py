"""The user's own editor, and changing a task's text in it."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from ..controller.base.errors import Refusal
from ..controller.commands import task_text


def chosen() -> str | None:
    usual = next(filter(shutil.which, ("editor", "nano", "vi")), None) if sys.stdin.isatty() else None
    return os.environ.get("VISUAL") or os.environ.get("EDITOR") or usual


def open_in(editor: str, file: Path) -> int:
    """Returns its exit status. Ctrl-C is the editor's own key meanwhile, for the shell too."""
    before = signal.signal(signal.SIGINT, lambda *_: None)
    try:
        return subprocess.run(["/bin/sh", "-c", f'trap : INT; {editor} "$1"', "sh", file], check=False).returncode
    finally:
        signal.signal(signal.SIGINT, before)


@contextmanager
def editing(text: str) -> Iterator[str]:
    """Gives the text as it was saved. If that is refused, its file stays, so that no typing is lost."""
    if not (editor := chosen()):
        raise click.UsageError("give the new text, --file or --check, or set $EDITOR")
    before = text if text.endswith("\n") else f"{text}\n"
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", prefix="task-", suffix=".md", delete=False) as draft:
        draft.write(before)
    file = Path(draft.name)
    status = open_in(editor, file)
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
