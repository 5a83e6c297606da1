"""Which of OpenCode's tools pass during a wind-down, and what it is told when it tries another."""

import re
from dataclasses import replace
from pathlib import PurePath

from ...model.readings import Crossing
from ..shared.records import text
from ..shared.wind_down import (
    COMMAND_LIMITS,
    GIT_ADVICE,
    MOST_REFUSALS,
    NOTE,
    Scope,
    command_passes,
    is_note,
    situation,
)

# "invalid" stands in for a call that OpenCode could not make out.
_HARMLESS_TOOLS = ("read", "glob", "grep", "list", "todoread", "todowrite", "question", "invalid")
_PATCHED_FILE = r"\*\*\* (?:Add File|Update File|Delete File|Move to):(.*)"


def passes(tool: str, arguments: object, scope: Scope) -> bool:
    match tool:
        case "write" | "edit":
            return is_note(text(arguments, "filePath"), scope)
        case "apply_patch":
            return all(is_note(path.strip(), scope) for path in re.findall(_PATCHED_FILE, text(arguments, "patchText")))
        case "bash":
            folder = PurePath(text(arguments, "workdir"))
            there = replace(scope, resolve=lambda path: scope.resolve(str(folder / path)))
            return "\0" not in str(folder) and command_passes(text(arguments, "command"), there)
    return tool in _HARMLESS_TOOLS


def checklist(crossing: Crossing, handoff: PurePath, *, subagent: bool = False) -> str:
    if subagent:
        return f"{situation(crossing)} Call no more tools. Reply now with what you finished and what is left."
    return f"""\
{situation(crossing)} Save your work and stop:
1. With your tool for writing files, note what is done and what comes next in {handoff / NOTE}
2. {GIT_ADVICE}
3. End your turn with a short summary.
Until the pause is over you can only read files, write in that folder, {COMMAND_LIMITS} \
Do not look for a way round: refusal number {MOST_REFUSALS} ends your turn, saved or not."""
