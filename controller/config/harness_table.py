"""Turns one harness's table into a Harness, checking how its keys go together."""

import os
from collections.abc import Mapping
from pathlib import PurePath
from typing import Any

from harnessgen.controller.agents.registry import AGENTS
from harnessgen.controller.config.document import Table
from harnessgen.controller.config.keys import HARNESS_KEYS, POLICY_TABLES, Applies
from harnessgen.controller.config.model import Harness
from harnessgen.controller.config.names import check_name
from harnessgen.controller.config.policy_tables import read_policies, warn_of_unreadable_usage
from harnessgen.controller.config.quoting import quoted
from harnessgen.controller.errors import Refusal

ADAPTERS = (*AGENTS, "generic", "command")

_PROMPT_KEYS = ("prompt", "prompt_file")


def read_harness(table: Table, policies: Mapping[str, Any]) -> Harness:
    """The result is of use only if no error was reported.

    The checks ask which keys are written, not which are valid, so one bad value does not cause a second error.
    """
    name = table.path[-1]
    try:
        check_name(name)
    except Refusal as refusal:
        table.error(None, refusal.problem, refusal.hint)
    fields = table.read("harness", HARNESS_KEYS, tables=POLICY_TABLES) | read_policies(table, policies)
    adapter = _adapter(table, fields.get("adapter"), fields.get("cmd"))
    if _has_prompt(table):
        fields.setdefault("restart", "no")
    fields["adapter"] = adapter or "generic"
    harness = Harness(name=name, **fields)

    _check_hours(table)
    _check_prompt(table, harness)
    if adapter is not None:
        _check_program(table, harness)
        _check_agent_keys(table, harness)
        warn_of_unreadable_usage(table, harness)
    _warn_of_missing_files(table, harness)
    return harness


def _adapter(table: Table, written: str | None, cmd: str | None) -> str | None:
    if written in ADAPTERS:
        return written
    by_program = {agent.program: adapter for adapter, agent in AGENTS.items()}
    choices = f"one of {', '.join(ADAPTERS)}"
    if written is not None:
        hint = table.guess(by_program.get(written, written), ADAPTERS) or f"use {choices}; any other program is a cmd"
        table.error("harness", f"unknown kind {quoted(written)}", hint)
    elif "harness" not in table and cmd is not None:
        return by_program.get(PurePath(cmd).name, "generic")
    elif "cmd" not in table:
        hint = 'add harness = "command"' if "argv" in table else f"set it to {choices}, or set cmd"
        table.error("harness", "is required", hint)
    return None


def _has_prompt(table: Table) -> bool:
    return any(key in table for key in _PROMPT_KEYS)


def _written(table: Table, applies: Applies) -> list[str]:
    return [name for name in table.values if name in HARNESS_KEYS and HARNESS_KEYS[name].applies is applies]


def _check_hours(table: Table) -> None:
    if "operating_hours" in table and "schedule" in table:
        table.error("operating_hours", "cannot be used with schedule", "the schedule already says when it runs")
    if "operating_hours" in table and "project" in table.document.root:
        table.error("operating_hours", "cannot be used in a project file", "move the harness to your main config")
    for key in _written(table, Applies.WITH_HOURS):
        if "triggers" in table:
            table.error(key, "cannot be used with triggers", "a triggered run ends at its timeout, not at a close")
        elif "operating_hours" not in table:
            table.error(key, "needs operating_hours", "add hours, or remove this key")


def _check_prompt(table: Table, harness: Harness) -> None:
    if not _has_prompt(table):
        for key in _written(table, Applies.ONE_SHOT):
            table.error(key, "needs prompt or prompt_file", "a resident agent takes its options in args")
        return
    if all(key in table for key in _PROMPT_KEYS):
        table.error("prompt_file", "cannot be used with prompt", "keep one of the two")
    if harness.args:
        table.error("args", "cannot be used with a prompt", "give a resident agent its task in first_prompt")
    for key in _written(table, Applies.RESIDENT_AGENT):
        table.error(key, "is for a resident agent, and a prompt makes this a one-shot", "remove one of the two")
    bounded_by_hours = harness.operating_hours is not None and not harness.operating_hours.whole_week
    if harness.restart == "always" and not harness.restart_delay and not bounded_by_hours:
        hint = 'bound it with restart_delay or operating_hours, or set restart = "no"'
        table.warn("restart", "runs the prompt again as soon as it ends, and every run is paid for", hint)


def _check_program(table: Table, harness: Harness) -> None:
    if harness.adapter == "command":
        if not harness.argv or not harness.argv[0].strip():
            table.error("argv", 'must name a program for harness = "command"', 'write it like ["make", "watch"]')
        for key in ("cmd", "args"):
            if getattr(harness, key):
                table.error(key, 'cannot be used with harness = "command"', "put the whole command in argv")
    elif harness.argv:
        table.error("argv", 'needs harness = "command"', "other kinds take cmd and args")
    elif harness.cmd and " " in harness.cmd and not os.path.exists(harness.cmd):  # noqa: PTH110 (never raises)
        table.warn("cmd", "is taken as the name of one program, spaces and all", "put its arguments in args")


def _check_agent_keys(table: Table, harness: Harness) -> None:
    if harness.adapter not in AGENTS:
        for key in (*_PROMPT_KEYS, *_written(table, Applies.RESIDENT_AGENT)):
            if key in table:
                hint = f"set harness to one of {', '.join(AGENTS)}"
                table.error(key, f"needs an agent, and this is a {harness.adapter} harness", hint)
        return
    for key, reason in AGENTS[harness.adapter].unsupported(harness).items():
        if (*table.path, key) in table.document.errors:
            continue
        if key in table and HARNESS_KEYS[key].restricts:
            table.error(key, reason, "remove it to run without this restriction, or use another agent")
        else:
            table.warn(key, reason)


def _warn_of_missing_files(table: Table, harness: Harness) -> None:
    """Only a warning: the files are read at each start, and may be there by then."""
    files = [(key, getattr(harness, key)) for key in ("prompt_file", "system_prompt_file", "mcp_config")]
    for key, path in [*files, *(("env_file", path) for path in harness.env_file)]:
        if path is not None and not os.path.exists(path):  # noqa: PTH110 (never raises)
            table.warn(key, f"{path} does not exist", "create it, or correct the path")
