"""Claude Code's options when a conversation is reopened: none creates its thing again, and one ends plan mode."""

import re
from collections.abc import Sequence
from pathlib import Path

from ...model.program_config import Place
from ..shared import records
from ..shared.arguments import option_value, options_of
from ..shared.entries import FURTHEST_BACK
from ..shared.records import items, text
from .hooks import AUTONOMOUS_MODES
from .sessions import transcript_of
from .settings import starting_mode

_SESSION_OPTION = r"(?s)-p?[cr]\S*|--(continue|resume|session-id|from-pr|teleport|cloud|environment)(=.*)?"
_IN_WORKTREE = re.compile(r".*/\.claude/worktrees/([^/]+)")


def chooses_session(args: Sequence[str]) -> bool:
    return any(re.fullmatch(_SESSION_OPTION, word) for word in options_of(args))


def without_repeats(args: list[str], place: Place) -> list[str]:
    """Drops the options that would create something again. `args` is the whole line, `place.args` the user's part."""
    named = option_value(args, "--session-id")
    if named and transcript_of(named, place):  # a second time, Claude Code would exit with "already in use"
        args = without(without(args, "-c", "--continue"), "--session-id", "-r", "--resume", values=1)
        args = ["--resume", named, *_without_copies(args)]
    elif not chooses_session(place.args) and chooses_session(args):
        args = _without_copies(args)
    transcript = transcript_of(option_value(args, "-r", "--resume") or "", place)
    # Claude Code goes back to a conversation's worktree by itself. With none to go back to, the option still
    # has to keep it out of the user's checkout.
    if transcript and (worktree := _worktree_of(transcript)):
        name = option_value(args, "-w", "--worktree") or ""
        if name.startswith("-") or name in ("", worktree.name):
            return without(args, "-w", "--worktree", values=1)
    return args


def out_of_plan_mode(args: list[str], place: Place) -> list[str]:
    """Names the mode that a conversation had before it began to plan. With none named, it would reopen in plan mode."""
    transcript, configured = transcript_of(option_value(args, "-r", "--resume") or "", place), starting_mode(place)
    if transcript is None or configured == "plan" or option_value(args, "--permission-mode"):
        return args
    if (before := _mode_before_planning(transcript)) is None:
        return args
    is_allowed = before in AUTONOMOUS_MODES and (before != "bypassPermissions" or before == configured)
    return [f"--permission-mode={before if is_allowed else 'manual'}", *args]


def _mode_before_planning(transcript: Path) -> str | None:
    """None if it has not planned since its last prompt in another mode."""
    has_planned = False
    for line in records.lines_backwards(transcript, FURTHEST_BACK):
        record = records.parse(line) if b'"permissionMode"' in line or b'"EnterPlanMode"' in line else None
        mode, blocks = text(record, "permissionMode"), items(record, "message", "content")
        if mode == "plan" or any(text(block, "name") == "EnterPlanMode" for block in blocks):
            has_planned = True
        elif mode:
            return mode if has_planned else None
    return "default" if has_planned else None


def without(args: Sequence[str], *names: str, values: int = 0) -> list[str]:
    """Takes out each of these options, with at most so many values."""
    options, kept, left = options_of(args), [], 0
    for word in options:
        if word in names:
            left = values
        elif left and not word.startswith("-"):
            left -= 1
        else:
            left = 0
            if word.partition("=")[0] not in names and not (values and word[:2] in names):
                kept.append(word)
    return [*kept, *args[len(options) :]]


def _without_copies(args: Sequence[str]) -> list[str]:
    """Drops --fork-session and --file: a second download would overwrite what the agent has made of the file."""
    return without(without(args, "--fork-session"), "--file", values=len(args))


def _worktree_of(transcript: Path) -> Path | None:
    """The worktree that a conversation is in, if it still exists."""
    folder = ""
    for record in records.records_backwards(transcript):
        if text(record, "type") == "worktree-state":
            folder = text(record, "worktreeSession", "worktreePath")
            break
        # In a long transcript, that record may lie beyond the part that is read.
        if not folder and (inside := _IN_WORKTREE.match(text(record, "cwd"))):
            folder = inside[0]
    return Path(folder) if folder and records.modified(Path(folder)) else None
