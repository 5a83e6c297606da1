"""The main process of a rehearsal's unit. It prints a line of JSON for each thing that it does or finds."""

import json
import re
from collections.abc import Iterable

from ..base.errors import Refusal
from ..base.paths import Paths
from ..base.text import plain
from ..facts.masking import fit_to_tell
from ..model.phases import Phase
from ..systemd import systemctl
from ..views.doctor.finding import Finding, Severity
from .context import Context

SHOWN_LINES, SHOWN_CHARACTERS = 12, 600


class Telling:
    def __init__(self, context: Context) -> None:
        self._harness = context.harness

    def step(self, words: str) -> None:
        self.facts(step=words)

    def finding(self, id: str, severity: Severity, detail: str, hint: str, seen: str = "") -> None:
        """`seen` is a screen or an output, of which the end is shown."""
        shown = f"{detail}: {self._end_of(seen)}" if seen.strip() else detail
        detail = fit_to_tell(self._harness, shown, 2 * SHOWN_CHARACTERS)
        self.facts(finding=Finding(id, severity, self._harness.name, detail, hint))

    def facts(self, **found: object) -> None:
        print(json.dumps(found), flush=True)

    def _end_of(self, text: str) -> str:
        # Claude Code's dialog shows the end of a key, which is no whole secret to mask.
        text = re.sub(r"\bsk-\S+", "[key]", plain(text))
        lines = (fit_to_tell(self._harness, line, 1000) for line in _with_words(text.splitlines())[-SHOWN_LINES:])
        return " | ".join(lines)[-SHOWN_CHARACTERS:]


def _with_words(lines: Iterable[str]) -> list[str]:
    return [re.sub(r"[\u2500-\u259f\u2800-\u28ff]", " ", line).strip() for line in lines if re.search(r"\w", line)]


def main(paths: Paths, part: str, name: str) -> int:
    from . import rehearsing_agent, rehearsing_work

    # Only now that this unit is up, so a start that comes later finds it and ends it.
    context = Context(paths, name, systemctl.listing().phases.get(name.replace("/", "-"), Phase.DOWN))
    tell = Telling(context)
    try:
        {"work": rehearsing_work.rehearse, "agent": rehearsing_agent.rehearse}[part](context, tell)
    except Refusal as refusal:
        tell.finding("start-refused", "error", refusal.problem, refusal.hint or "put that right")
    except OSError as error:
        tell.finding("start-refused", "error", f"{error.filename or name}: {error.strerror}", "put that right")
    tell.facts(is_over=True)
    return 0
