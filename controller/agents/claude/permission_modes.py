"""Claude Code's permission modes, as its hooks report them."""

from ...model.places import Place
from ..shared.arguments import option_value, options_of

AUTONOMOUS_MODES = ("acceptEdits", "auto", "bypassPermissions", "dontAsk")
PERMISSION_MODES = ("default", "plan", *AUTONOMOUS_MODES)


def starting_mode(place: Place) -> str | None:
    from . import settings  # the hooks import this module, and have no use for that

    if "--dangerously-skip-permissions" in options_of(place.args):
        return "bypassPermissions"
    mode = option_value(place.args, "--permission-mode")
    mode = mode or str(settings.in_force(place, place.args, "permissions", "defaultMode"))
    return {"manual": "default"}.get(mode, mode if mode in PERMISSION_MODES else None)
