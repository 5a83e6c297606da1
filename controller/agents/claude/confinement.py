"""A confined Claude Code has a config folder of its own, with links to its owner's settings."""

import json
from pathlib import Path

from ...model.program_config import Place
from ..interface import Invocation, OwnFiles
from ..shared import own_files as files
from ..shared import records
from ..shared.records import Record
from ..shared.trust import within_its_repository
from . import settings
from .sessions import config_folder, files_of, own_state_file
from .usage import MOST_CACHE_BYTES

_SETTINGS = (
    "settings.json",
    "CLAUDE.md",
    "keybindings.json",
    "agents",
    "commands",
    "hooks",
    "output-styles",
    "plugins",
    "rules",
    "skills",
    "scripts",
    "statusline.sh",
    "statusline-command.sh",
)
# Of .claude.json, besides its switches. The rest is history, or belongs to a login.
_PREFERENCES = ("theme", "editorMode", "mcpServers", "customApiKeyResponses", "lastOnboardingVersion")
_OF_A_PROJECT = ("allowedTools", "mcpServers", "enabledMcpjsonServers", "disabledMcpjsonServers", "disabledMcpServers")
_ONBOARDED = "hasCompletedOnboarding"


def own_files(owners: Place, own: Path) -> OwnFiles:
    theirs = config_folder(owners)
    return OwnFiles(
        variables={"CLAUDE_CONFIG_DIR": str(own / "claude"), "DISABLE_AUTOUPDATER": "1"},
        read=[*(theirs / name for name in _SETTINGS), owners.home / ".claude/local"],
    )


def furnish(invocation: Invocation, owners: Place) -> None:
    place = invocation.place
    files.link(_SETTINGS, config_folder(owners), config_folder(place))
    theirs, state = _state(owners), _state(place)
    wanted = state | _chosen(theirs, _PREFERENCES)
    if settings.is_metered(invocation) is None and _ONBOARDED not in state:
        wanted.pop(_ONBOARDED, None)  # so that it opens at its login
    projects = dict(found) if isinstance(found := state.get("projects"), dict) else {}
    for folder in reversed(within_its_repository(owners.workdir.resolve())):
        if chosen := _chosen(records.field(theirs, "projects", str(folder)), _OF_A_PROJECT):
            for key in map(str, _as_project(place.workdir.resolve())):
                projects[key] = (own if isinstance(own := projects.get(key), dict) else {}) | chosen
    if (wanted := wanted | {"projects": projects}) != state:
        files.write(own_state_file(place), json.dumps(wanted, indent=2))


def _as_project(workdir: Path) -> set[Path]:
    return {workdir, next((each for each in (workdir, *workdir.parents) if (each / ".git").exists()), workdir)}


def _state(place: Place) -> Record:
    return records.parse(records.head(own_state_file(place), MOST_CACHE_BYTES).lstrip()) or {}


def _chosen(table: object, keys: tuple[str, ...]) -> Record:
    """Those keys, and whatever is true: each such is a dialog that has been answered, and none is a secret."""
    found = table.items() if isinstance(table, dict) else ()
    return {key: value for key, value in found if value is True or key in keys}


def bring_conversation(session: str, before: Place, invocation: Invocation) -> None:
    for transcript in files_of(session, before)[:1]:
        with_it = (transcript.with_suffix(""), transcript.with_name("memory"))
        files.copy((*with_it, transcript), config_folder(before), config_folder(invocation.place))
