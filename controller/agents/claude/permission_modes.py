"""Claude Code's permission modes, as its hooks report them."""

AUTONOMOUS_MODES = ("acceptEdits", "auto", "bypassPermissions", "dontAsk")
PERMISSION_MODES = ("default", "plan", *AUTONOMOUS_MODES)
