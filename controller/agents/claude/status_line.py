"""The status line that we give Claude Code, which is the only source of a terminal's usage and dollars."""

import shlex
from pathlib import Path

from ..shared.records import Record, number, text

REFRESH_SECONDS = 5

# Runs ours only if more than the session's age has changed, so that an idle agent starts no Python.
_IF_CHANGED = """\
harnessgen_news=${{harnessgen_status%%total_duration_ms*}}${{harnessgen_status#*total_duration_ms*,}}; \
[ "$harnessgen_news" = "$(cat {last} 2>/dev/null)" ] || \
{{ {command} && printf %s "$harnessgen_news" 2>/dev/null >{last}; }}"""
_FEED = "printf '%s\\n' \"$harnessgen_status\" |"


def setting(ours: str, theirs: object, last: Path, *, refreshed: bool) -> Record:
    """`refreshed`: by itself it runs only after the conversation's own replies, and never while a subagent works."""
    own = theirs if isinstance(theirs, dict) and text(theirs, "command").strip() else {}
    steps = ["harnessgen_status=$(cat)", _IF_CHANGED.format(command=f"{_FEED} {ours}", last=shlex.quote(str(last)))]
    steps.append(f"{_FEED} eval {shlex.quote(own['command'])}" if own else ":")
    every = min(number(own, "refreshInterval") or REFRESH_SECONDS, REFRESH_SECONDS)
    return {**own, "type": "command", "command": "; ".join(steps), **({"refreshInterval": every} if refreshed else {})}
