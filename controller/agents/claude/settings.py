"""The settings that a Claude Code command line will run under, read and never written."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from ...model.program_config import Place
from ..interface import Invocation
from ..shared import records
from ..shared.arguments import option_value, options_of
from ..shared.records import Record, field, items
from .hooks import PERMISSION_MODES
from .sessions import config_folder, own_state_file
from .usage import MOST_CACHE_BYTES

MANAGED = Path("/etc/claude-code")
MOST_BYTES = 2 * 1024 * 1024

_NO_HOOKS_OPTIONS = ("--bare", "--safe-mode")
_NO_HOOKS_VARIABLES = ("CLAUDE_CODE_SIMPLE", "CLAUDE_CODE_SAFE_MODE")
_PATH_RULE = re.compile(r"(Read|Edit|Write|MultiEdit|NotebookEdit|Glob|Grep)\(/(?!/)")
METERED_VARIABLES = (
    *("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"),
    *("CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_USE_FOUNDRY", "CLAUDE_CODE_USE_MANTLE"),
)


def from_flag(place: Place, args: Sequence[str]) -> Record | None:
    """What `--settings` gives, in a form that means the same in another folder. None if it cannot be read."""
    value = option_value(args, "--settings")
    if value is None:
        return {}
    if value.strip().startswith("{"):
        return records.parse(value.strip())
    file = place.workdir / value
    settings = _load(file)
    return settings and _anchored(settings, file.resolve().parent)


def in_force(place: Place, args: Sequence[str], *keys: str) -> object:
    """The value from the highest level that sets it."""
    values = (field(level, *keys) for level in _levels(place, args))
    return next((value for value in values if value is not None), None)


def skips_hooks(place: Place, args: Sequence[str], environment: dict[str, str]) -> bool:
    return (
        any(option in options_of(args) for option in _NO_HOOKS_OPTIONS)
        or any(environment.get(name, "").lower() in ("1", "true", "yes", "on") for name in _NO_HOOKS_VARIABLES)
        or in_force(place, args, "disableAllHooks") is True
        or any(field(level, "allowManagedHooksOnly") is True for level in _managed())
    )


def is_managed(key: str) -> bool:
    """Whether an administrator has set the key, which outranks the command line."""
    return any(field(level, key) is not None for level in _managed())


def starting_mode(place: Place) -> str | None:
    if "--dangerously-skip-permissions" in options_of(place.args):
        return "bypassPermissions"
    mode = option_value(place.args, "--permission-mode")
    mode = mode or str(in_force(place, place.args, "permissions", "defaultMode"))
    return {"manual": "default"}.get(mode, mode if mode in PERMISSION_MODES else None)


def is_metered(invocation: Invocation) -> bool | None:
    """None if there is no sign of a login or a key. No credential is opened."""
    place = invocation.place
    saved = records.parse(records.head(own_state_file(place), MOST_CACHE_BYTES).lstrip()) or {}

    def variable(name: str) -> object:
        return invocation.environment.get(name) or in_force(place, place.args, "env", name)

    # A login to the Console, not to a subscription, leaves an API key in the state file.
    if in_force(place, place.args, "apiKeyHelper") or "primaryApiKey" in saved or any(map(variable, METERED_VARIABLES)):
        return True
    has_login = variable("CLAUDE_CODE_OAUTH_TOKEN") or records.modified(config_folder(place) / ".credentials.json")
    return False if has_login else None


def _levels(place: Place, args: Sequence[str]) -> Iterator[Record | None]:
    yield from _managed()
    yield from_flag(place, args)
    chosen = option_value(args, "--setting-sources")
    sources = ["local", "project", "user"] if chosen is None else [source.strip() for source in chosen.split(",")]
    workdir = place.workdir.resolve()
    repository = next((folder for folder in (workdir, *workdir.parents) if records.modified(folder / ".git")), workdir)
    for source, file in (
        ("local", repository / ".claude/settings.local.json"),
        ("local", workdir / ".claude/settings.local.json"),
        ("project", workdir / ".claude/settings.json"),
        ("user", config_folder(place) / "settings.json"),
    ):
        if source in sources:
            yield _load(file)


def _managed() -> list[Record | None]:
    drop_ins = sorted(records.search(MANAGED, "managed-settings.d/*.json"), reverse=True)
    return [_load(file) for file in (*drop_ins, MANAGED / "managed-settings.json")]


def _load(file: Path) -> Record | None:
    return records.parse(records.head(file, MOST_BYTES).decode("utf-8-sig", errors="replace").strip())


def _anchored(settings: Record, folder: Path) -> Record:
    """Makes absolute a rule's `/path` and the sandbox's relative paths, which start at their file's folder."""
    pattern = re.sub(r"[*?\[\]\\()]", r"\\\g<0>", str(folder).rstrip("/"))
    for verdict in ("allow", "ask", "deny"):
        rules = items(settings, "permissions", verdict)
        for position, rule in enumerate(rules):
            if isinstance(rule, str) and (start := _PATH_RULE.match(rule)):
                rules[position] = f"{start[0]}{pattern}/{rule[start.end() :]}"
    for kind in ("allowRead", "denyRead", "allowWrite", "denyWrite"):
        paths = items(settings, "sandbox", "filesystem", kind)
        paths[:] = [str(folder / path) if isinstance(path, str) and path[:1] not in "/~" else path for path in paths]
    return settings
