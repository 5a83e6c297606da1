"""Turns one harness's table into a Harness, checking how its keys go together."""

import os
from collections.abc import Mapping, Sequence
from pathlib import PurePath
from typing import Any

from ..base.names import check_name
from ..base.values import field, frozen, replace
from ..model.agent_traits import KnownAgents
from ..model.config import Budget, Harness
from .budget_keys import check_caps
from .confine_keys import check_confinement
from .document import Table
from .firing_keys import Sources, check_firing, fired_by, settle_firing
from .hours_layers import Layer, settle_hours, take_layer, without_closing
from .inactive_keys import UNSUPPORTED_AGENTS
from .keys import HARNESS_KEYS, HOURS_KEYS, POLICY_TABLES, Applies, written_keys
from .policy_tables import check_limits_are_on, check_usage_is_reported, read_policies, warn_of_missing_hooks
from .quoting import quoted
from .template_keys import check_templates

_PROMPT_KEYS = ("prompt", "prompt_file", "prompt_template", "prompt_template_file")
# The Harness project's. Each is refused, and should not also cause an error about what it would have supplied.
_FOREIGN_PROMPT_KEYS = ("source",)
_FOREIGN_KIND_KEYS = ("agent", "source")
STALL_KEYS = ("stall_timeout", "stall_action")


@frozen(kw_only=True)
class Surroundings:
    """What the rest of the config says that bears on a harness."""

    agents: KnownAgents
    policies: Mapping[str, Any]
    budget: Budget = field(default_factory=Budget)
    defaults: Sequence[Layer] = ()
    # By the name of a member.
    profiles: Mapping[str, Sequence[Layer]] = field(default_factory=dict)
    sources: Sources = field(default_factory=dict)
    in_project: bool = False
    default_args: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # by agent
    # Fields whose defaults differ from the model's.
    presets: Mapping[str, Any] = field(default_factory=dict)


def adapters(agents: KnownAgents) -> tuple[str, ...]:
    return (*agents, "generic", "command")


def read_harness(table: Table, surroundings: Surroundings) -> Harness:
    """Reads one harness. The result is of use only if no error was reported.

    The checks ask which keys are written, not which are valid, so one bad value does not cause a second error.
    """
    name, agents = table.path[-1], surroundings.agents
    with table.reporting(None):
        check_name(name)
    if surroundings.in_project:
        table = _without_main_only_keys(table)
    fields = {**surroundings.presets, **table.read("harness", HARNESS_KEYS, tables=POLICY_TABLES)}
    fields |= read_policies(table, surroundings.policies)
    adapter = _adapter(table, fields.get("adapter"), fields.get("cmd"), agents)
    if _has_prompt(table):
        fields.setdefault("restart", "no")
    elif adapter and adapter in surroundings.default_args:
        fields.setdefault("args", surroundings.default_args[adapter])
    if table.values.get("hosts") == []:
        table.error("hosts", "is empty", "name a machine, or leave the key out")
    fields["adapter"] = adapter or "generic"
    settle_firing(table, fields, surroundings.sources)
    own_hours = take_layer(table, fields)
    check_firing(table, Harness(name=name, **fields), has_task=_has_task(table) or adapter in (None, "command"))
    harness = Harness(name=name, **fields, **settle_hours(own_hours, _inherited_hours(table, surroundings)))

    _check_prompt(table, harness)
    if adapter is not None:
        _check_program(table, harness)
        _check_setup(table, harness)
        check_confinement(table, harness)
        _check_agent_keys(table, harness, agents)
        _warn_of_denied_tools(table, harness, agents)
        check_usage_is_reported(table, harness, agents)
        check_limits_are_on(table, [harness.limits])
        _check_stall_keys(table, harness, agents)
        warn_of_missing_hooks(table, harness, agents)
        check_caps(table, harness, agents, surroundings.budget)
    if not is_elsewhere(table):  # where its files may well be
        _warn_of_missing_files(table, harness)
        check_templates(table, harness)
    return harness


def is_elsewhere(table: Table) -> bool:
    """Whether a harness's table names only other machines. A name with no dot is compared with ours up to its first."""
    hosts, own = table.values.get("hosts"), os.uname().nodename.lower()
    if not (isinstance(hosts, list) and hosts and all(isinstance(host, str) for host in hosts)):
        return False
    return {own, own.partition(".")[0]}.isdisjoint(host.strip().lower() for host in hosts)


def sources_only_for_elsewhere(tables: list[Table]) -> set[str]:
    """The sources that fire only other machines' harnesses. Their secrets need not be on this one."""

    def listed(*, elsewhere: bool) -> set[str]:
        lists = (table.values.get("triggers") for table in tables if is_elsewhere(table) is elsewhere)
        return {str(source) for sources in lists if isinstance(sources, list) for source in sources}

    return listed(elsewhere=True) - listed(elsewhere=False)


def _adapter(table: Table, written: str | None, cmd: str | None, agents: KnownAgents) -> str | None:
    if written in adapters(agents):
        return written
    by_program = {agent.program: adapter for adapter, agent in agents.items()}
    choices = f"one of {', '.join(adapters(agents))}"
    if written in UNSUPPORTED_AGENTS:
        table.error("harness", f"the agent {written} is not supported", 'run it with harness = "command" and argv')
    elif written is not None:
        hint = (
            table.guess(by_program.get(written, written), adapters(agents))
            or f"use {choices}; any other program is a cmd"
        )
        table.error("harness", f"unknown kind {quoted(written)}", hint)
    elif "harness" not in table and cmd is not None:
        return by_program.get(PurePath(cmd).name, "generic")
    elif not any(key in table for key in ("cmd", *_FOREIGN_KIND_KEYS)):
        hint = 'add harness = "command"' if "argv" in table else f"set it to {choices}, or set cmd"
        table.error("harness", "is required", hint)
    return None


def _has_prompt(table: Table) -> bool:
    return any(key in table for key in _PROMPT_KEYS)


def _has_task(table: Table) -> bool:
    return any(key in table for key in (*_PROMPT_KEYS, *_FOREIGN_PROMPT_KEYS))


def _without_main_only_keys(table: Table) -> Table:
    main_only = [*HOURS_KEYS, *written_keys(table.values, Applies.FIRED), "schedule", "triggers", "untrusted_inline"]
    main_only += ["worktree_name"]
    for key in main_only:
        if table.values.get(key, []) != []:
            table.error(key, "cannot be used in a project file", "move the harness to your main config")
    return replace(table, values={key: value for key, value in table.values.items() if key not in main_only})


def _inherited_hours(table: Table, surroundings: Surroundings) -> list[Sequence[Layer]]:
    name, cause = table.path[-1], fired_by(table)
    profiles = surroundings.profiles.get(name, ())
    if not cause and not _has_prompt(table):
        return [profiles, surroundings.defaults]
    for profile in profiles:
        if cause:
            problem = f"cannot be used on a member of the profile {quoted(profile.table.path[-1])}"
            table.error(cause, problem, "take the harness off that list")
        elif "operating_hours" not in table and any(map(profile.values.get, ("operating_hours", "closed_on"))):
            problem = f"is not inherited from the profile {quoted(profile.table.path[-1])}, as this is a one-shot"
            table.warn("operating_hours", problem, "set it on the harness, to false if it needs none")
    return [list(map(without_closing, surroundings.defaults))] if table.values.get("triggers") else []


def _check_prompt(table: Table, harness: Harness) -> None:
    if not _has_task(table):
        for key in written_keys(table.values, Applies.ONE_SHOT):
            if (key, table.values[key]) != ("auto_accept", False) and (key, harness.adapter) != ("model", "command"):
                table.error(key, "needs prompt or prompt_file", "a terminal agent takes its options in args")
        if "timeout" in table and not fired_by(table):
            table.error("timeout", "needs a prompt, a schedule or triggers", "add one of them, or remove this key")
    if not _has_prompt(table):
        return
    first, *others = filter(table.__contains__, _PROMPT_KEYS)
    for key in others:
        table.error(key, f"cannot be used with {first}", "keep one of the two")
    for key in written_keys(table.values, Applies.TERMINAL_AGENT):
        table.error(key, "is for a terminal agent, and a prompt makes this a one-shot", "remove one of the two")
    bounded_by_hours = harness.operating_hours is not None and not harness.operating_hours.every_minute
    bounded = harness.restart_delay or bounded_by_hours or harness.has_budget
    if harness.restart == "always" and not bounded and not fired_by(table):
        hint = 'bound it with restart_delay, operating_hours or max_runs_per_day, or set restart = "no"'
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


def _check_setup(table: Table, harness: Harness) -> None:
    if harness.setup and table.values.get("worktree", False) is False:
        table.error("setup", "needs worktree = true", "add that, or run the command yourself in the workdir")


def _check_agent_keys(table: Table, harness: Harness, agents: KnownAgents) -> None:
    if harness.adapter not in agents:
        for_agents = (*written_keys(table.values, Applies.TERMINAL_AGENT), *written_keys(table.values, Applies.AGENT))
        with_a_prompt = [
            key
            for key in written_keys(table.values, Applies.ONE_SHOT)
            if key != "model" and table.values[key] is not False
        ]
        for key in (*(with_a_prompt if harness.adapter == "command" else _PROMPT_KEYS), *for_agents):
            if key in table:
                hint = f"set harness to one of {', '.join(agents)}"
                table.error(key, f"needs an agent, and this is a {harness.adapter} harness", hint)
        return
    for key, (problem, hint) in agents[harness.adapter].advice(harness).items():
        table.advise(key, problem, hint)
    if obstacle := agents[harness.adapter].obstacle(harness):
        table.warn("auto_accept", f"it will not start: {obstacle[0]}", obstacle[1])
    for key, reason in agents[harness.adapter].unsupported(harness).items():
        if (*table.path, key) in table.document.errors:
            continue
        if key in table and HARNESS_KEYS[key].restricts:
            table.error(key, reason, "remove it to run without this restriction, or use another agent")
        else:
            table.warn(key, reason)


def _check_stall_keys(table: Table, harness: Harness, agents: KnownAgents) -> None:
    agent = agents.get(harness.adapter)
    if agent is None:
        for key in filter(table.__contains__, STALL_KEYS):
            problem = f"cannot be enforced, as harnessgen cannot see whether a {harness.adapter} harness is working"
            table.error(key, problem, "remove it")
    elif harness.stall_action == "restart" and not (harness.one_shot or agent.terminal_takes_prompt):
        table.warn("stall_action", "only notifies, as this agent's terminal takes no prompt to resume a turn with")


def _warn_of_denied_tools(table: Table, harness: Harness, agents: KnownAgents) -> None:
    agent, granted = agents.get(harness.adapter), harness.auto_accept or harness.allowed_tools
    if agent and agent.denies_by_default and harness.one_shot and not granted and "auto_accept" not in table:
        problem = "runs with nobody to approve a tool, so it can only read, unless the agent's own settings allow more"
        hint = "set auto_accept = true, or allow the tools that it needs; auto_accept = false says that this is meant"
        table.advise(next(filter(table.__contains__, _PROMPT_KEYS)), problem, hint)


def _warn_of_missing_files(table: Table, harness: Harness) -> None:
    """Only warns, as the files are read at each start, and may be there by then."""
    files = [(key, getattr(harness, key)) for key in ("prompt_file", "system_prompt_file", "mcp_config")]
    for key, path in [*files, *(("env_file", path) for path in harness.env_file)]:
        if path is not None and not os.path.exists(path):  # noqa: PTH110 (never raises)
            table.warn(key, f"{path} does not exist", "create it, or correct the path")
