"""`harnessgen edit`."""

import glob
import os
import sys
import tempfile
import zlib
from pathlib import Path

import click

from ..controller.agents.registry import AGENTS
from ..controller.base import machine
from ..controller.base.errors import Refusal
from ..controller.base.names import known
from ..controller.base.paths import Paths
from ..controller.base.text import one_line
from ..controller.commands import config_files
from ..controller.commands.operating import Operator
from ..controller.config.document import Document, Problem
from ..controller.config.keys import SECTIONS
from ..controller.config.load import harness_tables, load_config
from ..controller.loop.reload.applying import apply_config
from ..controller.systemd.units import require_installed
from . import editor
from .configs import verdict
from .control import run_as_operator
from .output import complain, say


@click.command(epilog="Example: harnessgen edit")
@click.argument("name", required=False)
def edit(name: str | None) -> None:
    """Change the config in your editor; it is checked first.

    With NAME, it opens the file that has that harness, which may be in harness_d.
    """
    machine.require_operator("edit the config")
    require_installed(paths := Paths.from_environment())
    if not (program := editor.chosen()):
        raise Refusal("there is no editor to open", hint="set $EDITOR, or run this in a terminal")
    file = paths.config if name is None else _file_of(paths, name)
    config_files.require_writable(file)
    before = config_files.read(file)
    draft = _draft_of(file, before)
    try:
        is_saved = _edit(paths, program, file, before, draft)
    except (Refusal, click.Abort, KeyboardInterrupt) as error:
        problem = error.problem if isinstance(error, Refusal) else "the config is as it was"
        if draft.exists() and config_files.read(draft).strip() not in (b"", before.strip()):
            raise Refusal(problem, hint=f"your edit is kept in {draft}") from None
        draft.unlink(missing_ok=True)
        raise Refusal(problem) from None
    draft.unlink(missing_ok=True)
    if is_saved:
        run_as_operator(_apply)
    else:
        say("Nothing was changed.")


def _file_of(paths: Paths, name: str) -> Path:
    """It is found in a config that has errors too."""
    files, sections = config_files.files_of(load_config(paths.config, AGENTS)), [each.name for each in SECTIONS]
    homes = {table.path[-1]: file for file in files for table in harness_tables(Document(file).root, sections)}
    if name not in homes and (unread := [file for file in files if () in Document(file).errors]):
        return unread[0]
    return homes[known(name, homes)]


def _has_a_user() -> bool:
    return sys.stdin.isatty()


def _draft_of(file: Path, before: bytes) -> Path:
    """Beside the config, where it outlasts a reboot. Its name tells which text it began from."""
    prefix = f".draft-{file.stem[:50]}-{zlib.crc32(before):08x}-"
    file.parent.mkdir(parents=True, exist_ok=True)
    folder = file.parent if os.access(file.parent, os.W_OK) else Path(tempfile.gettempdir())
    own = (each for each in folder.glob(f"{glob.escape(prefix)}*.toml") if each.lstat().st_uid == os.geteuid())
    kept = max(own, key=lambda each: each.lstat().st_mtime, default=None)
    if kept and _has_a_user() and click.confirm(one_line(f"Go on with the edit that is kept in {kept}?"), default=True):
        return kept
    with tempfile.NamedTemporaryFile(dir=folder, prefix=prefix, suffix=".toml", delete=False) as draft:
        draft.write(before)
    return Path(draft.name)


def _edit(paths: Paths, program: str, file: Path, before: bytes, draft: Path) -> bool:
    """Returns whether it has saved a change."""
    while True:
        if status := editor.open_in(program, draft):
            raise Refusal(f"the editor exited with status {status}, so the config is as it was")
        if not draft.exists() or (after := config_files.read(draft)) == before:
            return False
        if not after.strip():  # as with a commit message; and to save it would stop every harness
            raise Refusal("the draft is empty, so the config is as it was")
        with config_files.lock(paths):
            if not (errors := _errors_of(paths, file, after)):
                config_files.save({file: before}, {file: after})
                return True
        for error in errors:
            complain(str(error))
        if not (_has_a_user() and click.confirm("Edit it again?", default=True)):
            raise Refusal("the config is as it was")


def _errors_of(paths: Paths, file: Path, after: bytes) -> list[Problem]:
    """Not those that other files have already, or two broken files could never be mended."""
    errors = load_config(paths.config, AGENTS, drafts={file: after}).errors
    earlier = load_config(paths.config, AGENTS).errors if errors else []
    return [error for error in errors if error.file == file or error not in earlier]


async def _apply(operator: Operator) -> None:
    loaded = await apply_config(operator.ticker.paths, operator.ticker.manager)
    await operator.ticker.tick()
    if loaded and loaded.errors:
        complain("your edit is saved, but another file keeps the config from being applied:")
    if loaded:
        verdict(loaded, "is in force")
