"""Whether Claude Code would get to work with nobody there. No credential is opened."""

from ..interface import Invocation, Readiness
from ..shared import records
from . import settings
from .permission_modes import starting_mode
from .sessions import config_folder, own_state_file
from .usage import MOST_CACHE_BYTES

_SIGN_IN_VARIABLES = (
    *("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"),
    *("CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_USE_FOUNDRY"),
)


def of(invocation: Invocation) -> Readiness:
    place, folder = invocation.place, config_folder(invocation.place)
    own = own_state_file(place)
    saved, workdir = records.parse(records.head(own, MOST_CACHE_BYTES).lstrip()), place.workdir.resolve()

    def setting(*keys: str) -> object:
        return settings.in_force(place, place.args, *keys)

    mode = starting_mode(place)
    is_trusted = any(
        records.field(saved, "projects", str(each), "hasTrustDialogAccepted") for each in (workdir, *workdir.parents)
    )
    is_warned = setting("skipDangerousModePermissionPrompt") or records.field(saved, "bypassPermissionsModeAccepted")
    has_key = any(invocation.environment.get(name) or setting("env", name) for name in _SIGN_IN_VARIABLES)
    return Readiness(
        is_trusted=bool(
            is_trusted and records.field(saved, "hasCompletedOnboarding") and (mode != "bypassPermissions" or is_warned)
        ),
        is_signed_in=bool(has_key or setting("apiKeyHelper") or records.modified(folder / ".credentials.json")),
        asks=mode not in ("auto", "bypassPermissions", "dontAsk"),
    )
