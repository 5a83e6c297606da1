"""A confined OpenCode reads its owner's settings, and has a database and a login of its own."""

import os
import subprocess
from contextlib import suppress
from pathlib import Path

from ...base.errors import Refusal
from ...base.files import try_remove
from ...base.slowness import stretched
from ...base.values import replace
from ...model.program_config import Place
from ...store import catalog, own_folders
from ..interface import Invocation, OwnFiles
from ..shared import probes
from . import messages
from .locations import data_folder, database_of

COPIED_WITHIN = 60.0  # seconds
# OpenCode exits if it can neither find nor make this file in a folder of settings.
_IGNORED = "node_modules\npackage.json\npackage-lock.json\nbun.lock\n.gitignore\n"


def own_files(owners: Place, own: Path) -> OwnFiles:
    folders = _settings_folders(owners)
    if data_folder(owners) in folders:
        problem = f"OpenCode keeps its settings and your login both in {data_folder(owners)}, so it cannot be confined"
        raise Refusal(problem, hint="give XDG_DATA_HOME and XDG_CONFIG_HOME different values")
    # XDG_DATA_HOME would move these too, but also the data of every tool that it runs.
    moved = {
        data_folder(owners): own / "opencode",
        owners.folder("XDG_STATE_HOME", ".local/state") / "opencode": own / "opencode-state",
        data_folder(owners).with_name("opentui"): own / "opentui",
    }
    named = [owners.workdir / value for name in ("OPENCODE_CONFIG",) if (value := owners.env.get(name))]
    from_others = [owners.home / name for name in (".claude/CLAUDE.md", ".claude/skills", ".agents")]
    variables = {"OPENCODE_DB": str(own / "opencode/opencode.db")}
    return OwnFiles(variables=variables, moved=moved, read=[*folders, *named, *from_others], needed=folders[:1])


def _settings_folders(owners: Place) -> list[Path]:
    named = [owners.workdir / value] if (value := owners.env.get("OPENCODE_CONFIG_DIR")) else []
    return [owners.folder("XDG_CONFIG_HOME", ".config") / "opencode", owners.home / ".opencode", *named]


def furnish(invocation: Invocation, owners: Place) -> None:
    owners, own = replace(owners, env=invocation.environment), own_folders.of(invocation.paths, invocation.harness.name)
    for folder in own_files(owners, own.agent).moved.values():
        folder.mkdir(mode=0o700, exist_ok=True)
    (folders := _settings_folders(owners))[0].mkdir(parents=True, exist_ok=True)
    for folder in folders:
        _add_gitignore(folder)


def guard_project(workdir: Path) -> None:
    if not os.path.lexists(folder := workdir / ".opencode"):
        folder.mkdir()
    _add_gitignore(folder)


def _add_gitignore(folder: Path) -> None:
    with suppress(OSError), (folder / ".gitignore").open("x") as file:
        file.write(_IGNORED)


def bring_conversation(session: str, before: Place, invocation: Invocation) -> None:
    if not messages.folder_of(database_of(before), session):
        return
    file = catalog.AGENT_FILES.path(invocation.paths, invocation.harness.name) / "conversation.json"
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    # With no plugin. Ours has yet to be written, and one in the workdir may not be run unconfined.
    plain = {name: value for name, value in invocation.environment.items() if not name.startswith("OPENCODE_CONFIG")}
    try:
        with file.open("wb") as exported:  # a pipe gets only its first part
            command, environment = [invocation.program, "--pure", "export", session], plain | _database(before)
            options = {"cwd": "/", "stdin": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
            subprocess.run(command, env=environment, stdout=exported, timeout=stretched(COPIED_WITHIN), **options)  # type: ignore[call-overload]
        probes.run(replace(invocation, environment=plain), "--pure", "import", str(file), seconds=COPIED_WITHIN)
    except subprocess.SubprocessError as error:
        raise Refusal(f"OpenCode did not finish copying its conversation ({type(error).__name__})") from None
    finally:
        try_remove(file)


def _database(place: Place) -> dict[str, str]:
    return {"OPENCODE_DB": str(database_of(place))}
