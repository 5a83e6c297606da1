"""Our hooks and status line, given to Claude Code on its command line so that no settings file is edited."""

import json
import os
import re
import shlex
import shutil
from collections.abc import Mapping
from pathlib import Path

from harnessgen.controller.agents import claude_settings, records
from harnessgen.controller.agents.arguments import options_of
from harnessgen.controller.agents.base import Place
from harnessgen.controller.agents.records import Record, items, text
from harnessgen.controller.config.model import Harness
from harnessgen.controller.files import replace_file
from harnessgen.controller.inside import reports
from harnessgen.controller.inside.handoff import handoff_folder
from harnessgen.controller.inside.hooks import HOOKS, ONE_SHOT_VARIABLE, STATUS_LINE
from harnessgen.controller.paths import Paths
from harnessgen.controller.rules.readings import Report

HOOK_SECONDS = 20

# Subcommands that can stay up. They open no session of their own, and refuse a session's options.
_SERVICES = ("agents", "attach", "gateway", "mcp", "rc", "remote-control")


def launch_args(
    paths: Paths,
    harness: Harness,
    place: Place,
    executable: str,
    args: list[str],
    *,
    program: str = "",
    environment: Mapping[str, str] | None = None,
) -> list[str]:
    """Call it after `reports.reset`. `program` and `environment` are those that the agent will be started with."""
    if harness.adapter != "claude-code":
        return args
    if not runs_hooks(harness, place, args, environment or {}):
        reports.add(paths, harness.name, Report(hooks_disabled=True))
    if _is_service(args):
        return args

    handoff = handoff_folder(paths, harness.name)
    handoff.mkdir(mode=0o700, parents=True, exist_ok=True)
    commands = {event: _command(paths, harness, executable, event) for event in HOOKS}
    args = _with_option(args, _handoff_option(harness, handoff))
    settings = claude_settings.from_flag(place, args)
    if settings is None or not isinstance(settings.get("hooks", {}), dict) or _passes_settings(program):
        # Only the last --settings counts, so ours would displace theirs. A plugin can bring hooks, but no status line.
        _write(paths, harness.name, ".claude-plugin/plugin.json", {"name": "harnessgen"})
        _write(paths, harness.name, "hooks/hooks.json", {"hooks": _hooks(paths, harness.name, commands, {})})
        return _with_option(args, f"--plugin-dir={_folder(paths, harness.name)}")

    settings["hooks"] = _hooks(paths, harness.name, commands, settings.get("hooks", {}))
    if not harness.one_shot:
        settings["statusLine"] = _status_line(
            commands[STATUS_LINE], claude_settings.in_force(place, args, "statusLine")
        )
    return _with_settings(args, _write(paths, harness.name, "settings.json", settings))


def runs_hooks(harness: Harness, place: Place, args: list[str], environment: Mapping[str, str]) -> bool:
    if harness.adapter != "claude-code" or _is_service(args):
        return False
    return not claude_settings.skips_hooks(place, args, dict(environment))


def _is_service(args: list[str]) -> bool:
    return bool(args) and args[0] in _SERVICES


def clean_up(paths: Paths, name: str) -> None:
    """For the end of a run: the copy of the user's `--settings` may hold secrets."""
    shutil.rmtree(_folder(paths, name), ignore_errors=True)


def _handoff_option(harness: Harness, handoff: Path) -> str:
    """Joined to its value, or it would take a prompt for one more."""
    if harness.one_shot:
        return f"--add-dir={handoff}"
    # On a terminal, --add-dir opens a trust dialog at every start. A rule for writing there does not, and grants less.
    # The rule is a glob, so `?` stands in for any character that it or the list of rules might read as syntax.
    pattern = re.sub(r"[][\\*(),]", "?", str(handoff))
    return f"--allowedTools=Edit(/{pattern}/**)"


def _command(paths: Paths, harness: Harness, executable: str, event: str) -> str:
    # An env_file, or the user's settings, may have set any of these for the agent.
    pinned = {
        **paths.pinned(),
        "XDG_RUNTIME_DIR": str(paths.runtime.parent),
        **{variable: os.environ.get(variable, "") for variable in ("PYTHONHOME", "PYTHONPATH")},
        ONE_SHOT_VARIABLE: "1" if harness.one_shot else "",
    }
    assignments = " ".join(f"{variable}={shlex.quote(value)}" for variable, value in pinned.items())
    return f"{assignments} {shlex.join([executable, 'hook', event, harness.name])}"


def _hooks(paths: Paths, name: str, commands: Mapping[str, str], theirs: Record) -> Record:
    hooks = dict(theirs)
    for key, hook in HOOKS.items():
        if hook.event:
            test = f"[ -e {shlex.quote(str(hook.only_with(paths, name)))} ] && " if hook.only_with else ""
            # Status 2 would block the tool or the prompt.
            handler = {"type": "command", "command": f"{test}{commands[key]}; exit 0", "timeout": HOOK_SECONDS}
            hooks[hook.event] = [*items(hooks, hook.event), {"matcher": hook.matcher, "hooks": [handler]}]
    return hooks


def _status_line(ours: str, theirs: object) -> Record:
    if not isinstance(theirs, dict) or not text(theirs, "command").strip():
        return {"type": "command", "command": ours}
    feed = "printf '%s\\n' \"$harnessgen_status\" |"
    command = f"harnessgen_status=$(cat); {feed} {ours}; {feed} eval {shlex.quote(theirs['command'])}"
    return {**theirs, "type": "command", "command": command}


def _passes_settings(program: str) -> bool:
    script = records.head(Path(program))
    return script.startswith(b"#!") and b"--settings" in script and len(script) < records.BLOCK


def _with_option(args: list[str], option: str) -> list[str]:
    end = len(options_of(args))
    return [*args[:end], option, *args[end:]]


def _with_settings(args: list[str], file: Path) -> list[str]:
    """Ours stands where theirs stood: taking theirs out could hand a prompt to a variadic option before it."""
    ours, options = f"--settings={file}", iter(options_of(args))
    replaced = []
    for word in options:
        if word == "--settings":
            next(options, None)
        replaced.append(ours if word.partition("=")[0] == "--settings" else word)
    return [*replaced, *([] if ours in replaced else [ours]), *args[len(options_of(args)) :]]


def _folder(paths: Paths, name: str) -> Path:
    return paths.of_harness("claude", name)


def _write(paths: Paths, name: str, relative: str, content: Record) -> Path:
    file = _folder(paths, name) / relative
    for folder in (_folder(paths, name), file.parent):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    replace_file(file, json.dumps(content, indent=2), durable=False)
    return file
