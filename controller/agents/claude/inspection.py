"""What a Claude Code that has started says of itself."""

import re
import shutil
import subprocess
from collections.abc import Sequence
from contextlib import suppress

from ...base.values import replace
from ...model.readings import Report
from ..interface import Inspection, Invocation
from ..shared import probes, records
from ..shared.arguments import option_value, options_of, valued
from . import settings
from .reopening import without

ANSWERS_WITHIN = 30.0  # seconds
# Under its prompt. No hook is told the mode before a turn.
_MODE = re.compile(r"(?m)^\s*[⏵⏸]+ ([a-z' ]+?)(?: mode)? on\b")
_ASKS_NOBODY = ("auto", "bypass permissions", "don't ask")
_AS_SHOWN = dict(zip(("auto", "bypassPermissions", "dontAsk"), _ASKS_NOBODY, strict=True))
_OPEN_SOMETHING = ("-r", "--resume", "--session-id", "--from-pr", "--teleport", "--cloud", "-w", "--worktree")


def without_work(args: Sequence[str]) -> list[str]:
    words = without(without(options_of(args), "-c", "--continue", "--fork-session"), *_OPEN_SOMETHING, values=1)
    # Which options take a value is Claude Code's to know. A prompt that is missed reaches no model, and is not saved.
    after = zip(("--first=", *words), words, strict=False)
    return [word for before, word in after if word.startswith("-") or not _ends_its_option(before, word)]


def for_its_dialogs(args: Sequence[str]) -> list[str]:
    named = ("--permission-mode", "--settings", "--setting-sources", "--mcp-config")
    flags = [word for word in options_of(args) if word.endswith("dangerously-skip-permissions") and word[0] == "-"]
    return [*flags, *valued({option: option_value(args, option) for option in named})]


def _ends_its_option(before: str, word: str) -> bool:
    is_whole = before.startswith("-") and ("=" in before or before == "--dangerously-skip-permissions")
    return is_whole or (not before.startswith("-") and " " in word and "(" not in word)


def shows_a_mode_that_asks_nobody(screen: str) -> bool:
    return any(mode in _ASKS_NOBODY for mode in _MODE.findall(screen))


def inspect(invocation: Invocation, words: list[str], screen: str, report: Report) -> Inspection:
    modes, own = _MODE.findall(screen), option_value(invocation.place.args, "--settings")
    said = _output(invocation, *([f"--settings={own}"] if own else []), "auth", "status")
    is_signed_in = records.field(records.parse(said[said.find("{") :].strip()), "loggedIn")
    # A dialog in a turn hides that line, and by then a hook has been told.
    told = _AS_SHOWN.get(report.permission_mode or "", "manual")
    mode = modes[-1] if modes else "" if invocation.harness.one_shot else told
    return Inspection(
        mode=mode,
        asks=mode not in _ASKS_NOBODY,
        is_signed_in=is_signed_in if isinstance(is_signed_in, bool) else None,
        of_its_login="`claude auth status` says that it is not logged in",
        hooks_answer=report.hooks_fired,
        sandbox_failure=_sandbox_failure(invocation),
    )


def _sandbox_failure(invocation: Invocation) -> str:
    """It has no command that runs another in its sandbox, so bubblewrap is tried. Without that it has none."""
    bwrap = shutil.which("bwrap", path=invocation.environment.get("PATH"))
    if not bwrap or settings.in_force(invocation.place, invocation.place.args, "sandbox", "enabled") is not True:
        return ""
    done = probes.run(
        replace(invocation, program=bwrap), "--unshare-net", "--bind", "/", "/", "true", seconds=ANSWERS_WITHIN
    )
    return done.stderr.decode(errors="replace") if done.returncode else ""


def _output(invocation: Invocation, *words: str) -> str:
    with suppress(OSError, subprocess.SubprocessError):
        return probes.run(invocation, *words, seconds=ANSWERS_WITHIN).stdout.decode(errors="replace")
    return ""
