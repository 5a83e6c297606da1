"""A confined Codex has a config folder of its own. Its config.toml is a copy, as Codex writes in that."""

import os
from contextlib import suppress
from pathlib import Path

from ...base.errors import Refusal
from ...base.files import remove
from ...model.program_config import Place
from ...store.documents import read_text
from ..interface import Invocation, OwnFiles
from ..shared import own_files as files
from ..shared import records
from ..shared.records import Record
from . import rollout_files, settings

_CONFIG = "config.toml"
_INDEXED_AT = "harnessgen-folder"
_SETTINGS = ("AGENTS.md", "AGENTS.override.md", "hooks.json", "agents", "hooks", "prompts", "rules")
_IN_ITS_OWNERS_FOLDERS = ("sqlite_home", "log_dir")
# A keyring is on the user's bus.
_STORES = {"cli_auth_credentials_store": "file", "mcp_oauth_credentials_store": "file"}


def own_files(owners: Place, own: Path) -> OwnFiles:
    theirs, folder = settings.config_folder(owners), str(own / "codex")
    shared = [theirs / name for name in (*_SETTINGS, *_profiles(theirs), "skills", "packages")]
    variables = {"CODEX_HOME": folder, "CODEX_SQLITE_HOME": folder}
    return OwnFiles(variables=variables, read=[*shared, owners.home / ".agents"])


def _profiles(folder: Path) -> list[str]:
    return [name for name in records.names_in(str(folder)) if name.endswith(f".{_CONFIG}")]


def furnish(invocation: Invocation, owners: Place) -> None:
    theirs, own = settings.config_folder(owners), settings.config_folder(invocation.place)
    files.link((*_SETTINGS, *_profiles(theirs)), theirs, own)
    _follow_a_move(own)
    # One by one, as Codex puts its own among them.
    skills = (name for name in records.names_in(str(theirs / "skills")) if not name.startswith("."))
    files.link(skills, theirs / "skills", own / "skills")
    try:
        config, is_trusted = settings.read_file(theirs / _CONFIG), settings.read_files(owners.args, owners).trusted
    except settings.UNREADABLE as error:
        raise Refusal(f"Codex's settings cannot be read ({error})", hint=f"see {theirs / _CONFIG}") from None
    before: Record = {}
    with suppress(*settings.UNREADABLE):
        before = settings.read_file(own / _CONFIG)
    trusted = {os.path.realpath(invocation.place.workdir): {"trust_level": "trusted"}} if is_trusted else {}
    config = {key: value for key, value in config.items() if key not in _IN_ITS_OWNERS_FOLDERS} | _STORES
    config["projects"] = _table(before, "projects") | trusted
    config["notice"] = _table(before, "notice") | _table(config, "notice")
    # A hook is trusted by the path of its file.
    hooks = {key.replace(f"{theirs}/", f"{own}/"): each for key, each in _table(config, "hooks", "state").items()}
    if hooks := _table(before, "hooks", "state") | hooks:
        config["hooks"] = _table(config, "hooks") | {"state": hooks}
    if config != before:
        files.write(own / _CONFIG, _as_toml(config))


def _follow_a_move(own: Path) -> None:
    """Its index names each conversation's file in full. It makes another from the files."""
    if read_text(own / _INDEXED_AT) not in (None, str(own)):
        for index in own.glob("state_*.sqlite*"):
            remove(index)
    files.write(own / _INDEXED_AT, str(own))


def _table(config: Record, *keys: str) -> Record:
    return found if isinstance(found := records.field(config, *keys), dict) else {}


def _as_toml(config: Record, *within: str) -> str:
    tables = {key: value for key, value in config.items() if isinstance(value, dict)}
    lines = [f"[{'.'.join(map(settings.toml, within))}]"] if within else []
    lines += [f"{settings.toml(key)} = {settings.toml(value)}" for key, value in config.items() if key not in tables]
    return "".join(f"{line}\n" for line in lines) + "".join(
        _as_toml(each, *within, key) for key, each in tables.items()
    )


def bring_conversation(session: str, before: Place, invocation: Invocation) -> None:
    now = settings.config_folder(invocation.place)
    files.copy(rollout_files.of_thread(before, session), settings.config_folder(before), now)
