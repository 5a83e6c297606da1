"""Our hooks, status line and variables, given to Claude Code as it starts so that no settings file is edited."""

import json
import re
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path

from ...base.files import replace_file
from ...base.paths import Paths
from ...model.config import Harness
from ...model.readings import Report
from ...store import catalog, harness_folders, reports
from ...store.handoff import handoff_folder
from ...store.installation import executable_for_units
from .. import hook_calls
from ..interface import Invocation
from ..shared import instructions, records
from ..shared.arguments import options_of
from ..shared.records import Record, items
from . import plugin, settings, status_line
from .hooks import HOOKS

# Subcommands that can stay up. They open no session of their own, and refuse a session's options.
_SERVICES = ("agents", "attach", "gateway", "mcp", "rc", "remote-control")
# Otherwise the left arrow hands the session to a daemon, where no stop reaches it.
_IN_ITS_UNIT = {"CLAUDE_CODE_DISABLE_AGENT_VIEW": "1"}
# Otherwise a long conversation that has stood for an hour reopens at "resume from summary?".
_NO_RESUME_DIALOG = {
    "CLAUDE_CODE_RESUME_THRESHOLD_MINUTES": "100000000",
    "CLAUDE_CODE_RESUME_TOKEN_THRESHOLD": "1000000000",
}
# These subcommands are the agent view, and would refuse to start.
_AGENT_VIEWS = ("agents", "attach")


def with_hooks(args: list[str], invocation: Invocation) -> list[str]:
    paths, harness, place = invocation.paths, invocation.harness, invocation.place
    if not runs_hooks(args, invocation):
        reports.add(paths, harness.name, Report(hooks_disabled=True))
    if is_service(args):
        return args

    handoff = handoff_folder(paths, harness.name)
    handoff.mkdir(mode=0o700, parents=True, exist_ok=True)
    executable = executable_for_units(paths)
    commands = {event: hook_calls.command(paths, harness, executable, event) for event in HOOKS}
    commands = {event: command for event, command in commands.items() if not (harness.one_shot and HOOKS[event].waits)}
    args = _with_option(args, _handoff_option(harness, handoff))
    rules = ",".join(f"Bash({command} *)" for command in instructions.allowed_commands(executable))
    args = _with_option(args, f"--allowedTools={rules}")
    if not harness.one_shot and runs_hooks(args, invocation):
        args = _with_option(args, f"--plugin-dir={plugin.install(paths, harness.name)}")
    own = settings.from_flag(place, args)
    if own is None or not isinstance(own.get("hooks", {}), dict) or _passes_settings(invocation.program):
        # Only the last --settings counts, so ours would displace theirs. A plugin can bring hooks, but no status line.
        _write(paths, harness.name, ".claude-plugin/plugin.json", {"name": "harnessgen"})
        _write(paths, harness.name, "hooks/hooks.json", {"hooks": _hooks(paths, harness.name, commands, {})})
        _lose_status_line(invocation, "a --settings that harnessgen cannot add to keeps out its status line")
        return _with_option(args, f"--plugin-dir={_folder(paths, harness.name)}")

    own["hooks"] = _hooks(paths, harness.name, commands, own.get("hooks", {}))
    if not harness.one_shot:
        theirs = settings.in_force(place, args, "statusLine")
        folder = harness_folders.path_of(paths, harness.name)
        own["statusLine"] = status_line.setting(folder, theirs, every=_refresh_seconds(invocation))
    if settings.is_managed("statusLine"):
        _lose_status_line(invocation, f"a managed statusLine in {settings.MANAGED} replaces harnessgen's")
    return _with_settings(args, _write(paths, harness.name, "settings.json", own))


def runs_hooks(args: list[str], invocation: Invocation) -> bool:
    return not is_service(args) and not settings.skips_hooks(invocation.place, args, dict(invocation.environment))


def is_service(args: list[str]) -> bool:
    return bool(args) and args[0] in _SERVICES


def is_view(args: Sequence[str]) -> bool:
    return bool(args) and args[0] in _AGENT_VIEWS


def default_environment(harness: Harness) -> dict[str, str]:
    """The variables that keep Claude Code in its unit, and clear of dialogs that nobody is there to answer."""
    return _NO_RESUME_DIALOG | ({} if is_view(harness.args) else _IN_ITS_UNIT)


def _refresh_seconds(invocation: Invocation) -> int | None:
    if invocation.is_capped:
        return status_line.REFRESH_SECONDS_UNDER_A_BUDGET
    return None if invocation.harness.limits.mode == "off" else status_line.REFRESH_SECONDS


def _lose_status_line(invocation: Invocation, cause: str) -> None:
    if not invocation.harness.one_shot:
        reports.add(invocation.paths, invocation.harness.name, Report(readings_blocked=cause))


def _handoff_option(harness: Harness, handoff: Path) -> str:
    """The option that lets it write its notes, joined to its value so that it takes no prompt for one more."""
    if harness.one_shot:
        return f"--add-dir={handoff}"
    # On a terminal, --add-dir opens a trust dialog at every start. A rule for writing there does not, and grants less.
    # The rule is a glob, so `?` stands in for any character that it or the list of rules might read as syntax.
    pattern = re.sub(r"[][\\*(),]", "?", str(handoff))
    return f"--allowedTools=Edit(/{pattern}/**)"


def _hooks(paths: Paths, name: str, commands: Mapping[str, str], theirs: Record) -> Record:
    hooks = dict(theirs)
    for key, hook in HOOKS.items():
        if key in commands:
            test = f"[ -e {shlex.quote(str(hook.only_with(paths, name)))} ] && " if hook.only_with else ""
            seconds = hook_calls.WAITING_HOOK_SECONDS if hook.waits else hook_calls.HOOK_SECONDS
            # Status 2 would block the tool or the prompt.
            handler = {"type": "command", "command": f"{test}{commands[key]}; exit 0", "timeout": seconds}
            hooks[hook.event] = [*items(hooks, hook.event), {"matcher": hook.matcher, "hooks": [handler]}]
    return hooks


def _passes_settings(program: str) -> bool:
    script = records.head(Path(program))
    return script.startswith(b"#!") and b"--settings" in script and len(script) < records.BLOCK


def _with_option(args: list[str], option: str) -> list[str]:
    end = len(options_of(args))
    return [*args[:end], option, *args[end:]]


def _with_settings(args: list[str], file: Path) -> list[str]:
    """Puts our --settings where theirs stood: taking theirs out could hand a prompt to a variadic option before it."""
    ours, options = f"--settings={file}", iter(options_of(args))
    replaced = []
    for word in options:
        if word == "--settings":
            next(options, None)
        replaced.append(ours if word.partition("=")[0] == "--settings" else word)
    return [*replaced, *([] if ours in replaced else [ours]), *args[len(options_of(args)) :]]


def _folder(paths: Paths, name: str) -> Path:
    return catalog.AGENT_FILES.path(paths, name)


def _write(paths: Paths, name: str, relative: str, content: Record) -> Path:
    file = _folder(paths, name) / relative
    for folder in (_folder(paths, name), file.parent):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    replace_file(file, json.dumps(content, indent=2), durable=False)
    return file
