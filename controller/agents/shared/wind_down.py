"""What any agent may still run and write during a wind-down, and the words in which it is told."""

import os
import re
import sys
from collections.abc import Callable, Sequence
from pathlib import Path, PurePath

from ...base import machine
from ...base.values import frozen
from ...model.readings import WINDOW_NAMES, StopWarning
from ...store import reports, stop_warnings
from ...store.handoff import handoff_folder
from ..hook_calls import Call
from .entries import PAUSING
from .records import text
from .shell_words import literal_commands

# Each refusal costs a model call, but several calls made at once are all refused before the agent reads why.
MOST_REFUSALS = 8
NOTE = "handoff.md"

GIT_ADVICE = """\
If you changed files in a git repository, commit those files and no others, since the rest may be the user's:
   git status --short
   git add -- FILE1 FILE2 && git commit -m 'Save work before a pause' -- FILE1 FILE2
   Use git -C FOLDER for another folder. If git refuses a file or the commit, leave it and say so in the note."""
_COMMAND_LIMITS = (
    "run git status, add, commit, diff and log, and run harnessgen's reporting commands without --follow or --wait. "
    "A command with cd, a pipe, a redirection, a wildcard or $ is refused, as are git's --force and --no-verify."
)

_PATCHED_FILE = r"\*\*\* (?:Add File|Update File|Delete File|Move to):(.*)"

# fmt: off
_REPORTS = {
    "list", "describe", "why", "logs", "events", "hours", "doctor", "runs", "report", "asks", "ps", "profiles", "check",
    "ask", "done", "usage", "status",
}
# fmt: on

# Listed in full, because git also takes any unambiguous start of an option, and clusters of short ones.
# Without `add --force` and `commit --no-verify`: the user's ignore rules and hooks keep secrets out of a commit.
_DIFF_OPTIONS = (
    r"-[pswbzMR]|-U\d+|--(stat|color|unified|diff-filter|word-diff|relative)(=.*)?"
    r"|--(shortstat|numstat|name-only|name-status|summary|patch|no-patch|no-color|no-ext-diff|no-renames|check)"
)
_GIT_OPTIONS = {
    "status": (
        r"-[sbvz]+|-u(no|normal|all)?|--(short|branch|long|show-stash)|--(porcelain|untracked-files|ignored)(=.*)?"
    ),
    "add": r"-[AuvnN]+|--(all|update|verbose|dry-run|intent-to-add|ignore-errors)",
    "commit": (
        r"-[aqsv]+|-[aqsv]*[mF].+|--(message|file|author|trailer)=.*"
        r"|--(all|quiet|signoff|verbose|allow-empty|no-gpg-sign|no-edit|only|dry-run)"
    ),
    "diff": rf"{_DIFF_OPTIONS}|--(cached|staged|quiet|exit-code)",
    "log": (
        rf"{_DIFF_OPTIONS}|-n?\d+|-n|--(oneline|graph|all|reverse|merges|no-merges|first-parent|abbrev-commit|follow)"
        r"|--(max-count|skip|since|until|author|grep|date|format|pretty|decorate)(=.*)?"
    ),
}
_COMMIT_OPTIONS_WITH_VALUE = r"-[aqsv]*[mF]|--(message|file|author|trailer)"


@frozen(kw_only=True)
class Scope:
    handoff: PurePath  # resolved
    executable: str  # harnessgen's own
    resolve: Callable[[str], PurePath]  # where a path leads, from the agent's folder and through any symlinks


def scope_of(call: Call) -> Scope:
    cwd = Path(text(call.payload, "cwd"))
    return Scope(
        handoff=handoff_folder(call.paths, call.name).resolve(),
        executable=sys.argv[0],
        resolve=lambda path: Path(os.path.realpath(cwd / os.path.expanduser(path))),  # noqa: PTH111
    )


def is_supervised(call: Call, *, acts_alone: bool = False) -> bool:
    """Whether a person is attached. `acts_alone`: the agent is in a permission mode that asks nobody."""
    if call.one_shot or acts_alone:
        return False
    from ...systemd.terminal import Terminal

    return Terminal(call.paths, call.name).has_client()


def binding_warning(call: Call, *, acts_alone: bool = False) -> StopWarning | None:
    """The stop warning in force, if any. One for a usage threshold does not bind a supervised agent."""
    warning = stop_warnings.read(call.paths, call.name)
    if warning is None or machine.now() >= warning.until:
        return None
    return warning if warning.cause or warning.paid or not is_supervised(call, acts_alone=acts_alone) else None


def command_passes(command: str, scope: Scope) -> bool:
    """Whether a shell command may run. A chain passes if each command in it does."""
    chain = literal_commands(command)
    return chain is not None and all(_words_pass(words, scope) for words in chain)


def patches_only_notes(patch: str, scope: Scope) -> bool:
    return all(is_note(path.strip(), scope) for path in re.findall(_PATCHED_FILE, patch))


def refuse(call: Call, warning: StopWarning, steps: str, *, subagent: bool) -> tuple[str, bool]:
    """Counts a refused tool call. Returns what the agent is told, and whether its turn is to end."""
    count = reports.count_refusal(call.paths, call.name, warning.until, subagent=subagent)
    return checklist(warning, steps, handoff_folder(call.paths, call.name), subagent=subagent), count >= MOST_REFUSALS


def checklist(warning: StopWarning, steps: str, handoff: PurePath, *, subagent: bool = False) -> str:
    """What a refused agent is told. Its `steps` say how to save the work, and end in what else it may still do."""
    if subagent:
        return f"{_situation(warning)} Call no more tools. Reply now with what you finished and what is left."
    steps = steps.format(note=handoff / NOTE, git_advice=GIT_ADVICE)
    return (
        f"{_situation(warning)} Save your work and stop:\n{steps} {_COMMAND_LIMITS} "
        f"Do not look for a way round: refusal number {MOST_REFUSALS} ends your turn, saved or not."
    )


def last_word(warning: StopWarning) -> str:
    return f"{_situation(warning)} The turn was ended after {MOST_REFUSALS} refused tool calls."


def _situation(warning: StopWarning) -> str:
    if warning.cause:
        return f"{PAUSING} {warning.cause}. {warning.outlook}"
    window = WINDOW_NAMES.get(warning.window, warning.window)
    spent = f"{warning.percent:g}% of the {window} usage limit is spent"
    return f"{PAUSING} {spent}. {warning.outlook}"


def is_note(path: str, scope: Scope) -> bool:
    # An agent may remove `..` before it follows symlinks, and the kernel after.
    if re.search(r"[\0\ud800-\udfff]", path) or ".." in PurePath(path).parts:
        return False
    target = scope.resolve(path)
    if scope.handoff not in target.parents:
        return False
    # An agent may load settings from a hidden folder in one that it was given.
    return not any(part.startswith(".") for part in target.relative_to(scope.handoff).parts)


def _words_pass(words: Sequence[str], scope: Scope) -> bool:
    match words:
        case ["git" | "/usr/bin/git", *rest]:
            return _git_passes(rest, scope)
        case [program, *rest] if program in ("harnessgen", scope.executable):
            return _is_report([word for word in rest if word != "--json"])
    return False


def _is_report(words: Sequence[str]) -> bool:
    if any(re.fullmatch(r"--follow|--wait|-[a-eg-z]*f[a-z]*\d*", word) for word in words):
        return False  # it might never end
    return bool(words) and (words[0] in _REPORTS or list(words[:2]) == ["overnight", "status"])


def _git_passes(words: Sequence[str], scope: Scope) -> bool:
    match words[1:] if words and words[0] == "--no-pager" else words:
        case ["-C", folder, "--no-pager", command, *rest] | ["-C", folder, command, *rest]:
            pass
        case [command, *rest]:
            folder = "."
        case _:
            return False
    # The agent could lay out a repository there, whose config names a program for git to run.
    return not scope.resolve(folder).is_relative_to(scope.handoff) and _git_command_passes(command, rest)


def _git_command_passes(command: str, words: Sequence[str]) -> bool:
    if command not in _GIT_OPTIONS:
        return False
    remaining = iter(words)
    for word in remaining:
        if command == "commit" and re.fullmatch(_COMMIT_OPTIONS_WITH_VALUE, word):
            next(remaining, None)
        # Words after `--` are judged too, since an option before it may have taken it for its value.
        elif word.startswith("-") and word != "--" and not re.fullmatch(_GIT_OPTIONS[command], word, re.DOTALL):
            return False
    return True
