"""What an agent may still do once a usage threshold is passed, and what it is told when it tries anything else."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import PurePath

from ...model.readings import WINDOW_NAMES, Crossing
from ..shared.shell_words import literal_words

# Each refusal costs a model call, but several calls made at once are all refused before the agent reads why.
MOST_REFUSALS = 8
NOTE = "handoff.md"


# fmt: off
_HARMLESS_TOOLS = {
    "Read", "Glob", "Grep", "LS", "NotebookRead", "ToolSearch",
    "TodoRead", "TodoWrite", "TaskCreate", "TaskGet", "TaskList", "TaskUpdate",  # the agent's to-do list
    "BashOutput", "TaskOutput", "CronList", "ListAgents",
    "KillBash", "KillShell", "TaskStop", "CronDelete",
    "AskUserQuestion", "SendUserMessage", "ReportFindings", "StructuredOutput", "SubagentHandback",
}
_REPORTS = {
    "list", "describe", "why", "logs", "events", "hours", "doctor", "runs", "report", "asks", "ps", "profiles", "check",
    "ask",
}
# fmt: on
_WRITING_TOOLS = ("Write", "Edit", "MultiEdit")

# Listed in full, because git also takes any unambiguous start of an option, and clusters of short ones.
_DIFF_OPTIONS = (
    r"-[pswbzMR]|-U\d+|--(stat|color|unified|diff-filter|word-diff|relative)(=.*)?"
    r"|--(shortstat|numstat|name-only|name-status|summary|patch|no-patch|no-color|no-ext-diff|no-renames|check)"
)
_GIT_OPTIONS = {
    "status": (
        r"-[sbvz]+|-u(no|normal|all)?|--(short|branch|long|show-stash)|--(porcelain|untracked-files|ignored)(=.*)?"
    ),
    "add": r"-[AuvnNf]+|--(all|update|verbose|dry-run|intent-to-add|force|ignore-errors)",
    "commit": (
        r"-[aqsvn]+|-[aqsvn]*[mF].+|--(message|file|author|trailer)=.*"
        r"|--(all|quiet|signoff|verbose|allow-empty|no-verify|no-gpg-sign|no-edit|only|dry-run)"
    ),
    "diff": rf"{_DIFF_OPTIONS}|--(cached|staged|quiet|exit-code)",
    "log": (
        rf"{_DIFF_OPTIONS}|-n?\d+|-n|--(oneline|graph|all|reverse|merges|no-merges|first-parent|abbrev-commit|follow)"
        r"|--(max-count|skip|since|until|author|grep|date|format|pretty|decorate)(=.*)?"
    ),
}
_COMMIT_OPTIONS_WITH_VALUE = r"-[aqsvn]*[mF]|--(message|file|author|trailer)"


@dataclass(frozen=True, kw_only=True)
class Scope:
    handoff: PurePath  # resolved
    executable: str  # harnessgen's own
    resolve: Callable[[str], PurePath]  # where a path leads, from the agent's folder and through any symlinks


def passes(tool: str, arguments: object, scope: Scope) -> bool:
    """A call that cannot be made out passes too: Claude Code will not run it."""
    if not tool or tool in _HARMLESS_TOOLS or not isinstance(arguments, dict):
        return True
    if tool in _WRITING_TOOLS:
        path = arguments.get("file_path")
        return not isinstance(path, str) or _is_note(path, scope)
    if tool == "Bash":
        command = arguments.get("command")
        return not isinstance(command, str) or _command_passes(literal_words(command) or [], scope)
    return False


def checklist(crossing: Crossing, handoff: PurePath, *, subagent: bool = False) -> str:
    if subagent:
        return f"{_situation(crossing)} Call no more tools. Reply now with what you finished and what is left."
    return f"""\
{_situation(crossing)} Save your work and stop:
1. With the Write tool, note what is done and what comes next in {handoff / NOTE}
2. If you changed files in a git repository, commit them. Make each command a Bash call of its own:
   git status --short
   git add -A
   git commit -m 'Save work before a usage pause'
   Name the files in place of -A if some changes are not yours. Use git -C FOLDER for another folder.
3. Stop any background tasks, and end your turn with a short summary.
Until the pause is over you can only read files, write in that folder, run git status, add, commit, diff and log, \
and run harnessgen's reporting commands without --follow or --wait. \
A command with cd, &&, ;, a pipe, a redirection, a wildcard or $ is refused. \
Do not look for a way round: refusal number {MOST_REFUSALS} ends your turn, saved or not."""


def last_word(crossing: Crossing) -> str:
    return f"{_situation(crossing)} The turn was ended after {MOST_REFUSALS} refused tool calls."


def _situation(crossing: Crossing) -> str:
    window = WINDOW_NAMES.get(crossing.window, crossing.window)
    spent = f"{crossing.percent:g}% of the {window} usage limit is spent"
    return f"harnessgen is pausing this session: {spent}. {crossing.outlook}"


def _is_note(path: str, scope: Scope) -> bool:
    # Claude Code removes `..` before it follows symlinks, and the kernel after.
    if re.search(r"[\0\ud800-\udfff]", path) or ".." in PurePath(path).parts:
        return False
    target = scope.resolve(path)
    if scope.handoff not in target.parents:
        return False
    # Claude Code loads .claude/ from an added folder.
    return not any(part.startswith(".") for part in target.relative_to(scope.handoff).parts)


def _command_passes(words: Sequence[str], scope: Scope) -> bool:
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
