"""Findings about an agent's last rehearsal, for an owner who has forgotten it."""

from collections.abc import Iterable, Iterator

from ...base.paths import Paths
from ...base.text import gist
from ...rules.case import Case
from ...store import rehearsals
from .finding import Finding

IDS = FAILED, OUTDATED = "rehearsal-failed", "rehearsal-outdated"
_AGAIN = "run `harnessgen doctor --tonight`"


def findings(paths: Paths, cases: Iterable[Case]) -> Iterator[Finding]:
    for case in cases:
        if case.agent and case.record.enabled and (last := rehearsals.read(paths, case.name)):
            if changed := last.changed_since(case.harness):
                since = f"{changed} has changed since its last rehearsal{', which failed' if last.problem else ''}"
                yield Finding(OUTDATED, "warning", case.name, since, _AGAIN)
            elif last.problem:
                yield Finding(
                    FAILED, "warning", case.name, f"its last rehearsal failed: {gist(last.problem, 200)}", _AGAIN
                )
