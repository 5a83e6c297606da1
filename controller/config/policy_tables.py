"""Reads [limits] and [unattended], at the top level or under a harness."""

from collections.abc import Iterable, Mapping
from typing import Any

from ..base.values import replace
from ..model.agent_traits import KnownAgents
from ..model.config import Config, Harness, Limits
from .document import Table
from .keys import POLICY_TABLES

PACING_KEYS = ("weekly_percent_per_day", "pace")


def policies_of(config: Config) -> dict[str, Any]:
    return {name: getattr(config, name) for name in POLICY_TABLES}


def read_policies(parent: Table, inherited: Mapping[str, Any]) -> dict[str, Any]:
    """The inherited values, overridden key by key."""
    return {
        name: replace(inherited[name], **parent.child(name).read(name, keys)) for name, keys in POLICY_TABLES.items()
    }


def warn_of_unreadable_usage(table: Table, harness: Harness, agents: KnownAgents) -> None:
    if "limits" not in table or harness.limits.mode == "off":
        return
    reporting = [adapter for adapter, agent in agents.items() if agent.reports_usage]
    if harness.adapter not in reporting:
        problem = f"has no effect, as a {harness.adapter} harness reports no usage"
        table.warn("limits", problem, f"limits work for {' and '.join(reporting)}")


def warn_of_idle_pacing(parent: Table, in_effect: Iterable[Limits]) -> None:
    """`in_effect` are the limits of all that the table bears on."""
    own = parent.values.get("limits")
    keys = [key for key in PACING_KEYS if isinstance(own, dict) and own.get(key) not in (None, False, "off")]
    if keys and all(limits.mode == "off" for limits in in_effect):
        parent.child("limits").warn(keys[0], 'is not enforced, as mode is "off"', 'add mode = "pause", or "warn"')


def warn_of_missing_hooks(table: Table, harness: Harness, agents: KnownAgents) -> None:
    """Of the keys that work through an agent's hooks."""
    if not (harness.wind_down or harness.unattended.permission_timeout):
        return
    agent = agents.get(harness.adapter)
    hooked = f"it works for {' and '.join(adapter for adapter, each in agents.items() if each.has_hooks)}"
    problem = f"has no effect, as a {harness.adapter} harness has no hooks"
    if harness.wind_down and agent and not agent.has_hooks:
        table.warn("wind_down", problem, hooked)
    elif harness.wind_down and agent and harness.hours_shutdown == "immediate":
        table.warn("wind_down", "has no effect, as an immediate close does not wait", 'set hours_shutdown = "graceful"')
    own = table.values.get("unattended")
    if isinstance(own, dict) and "permission_timeout" in own and harness.unattended.permission_timeout:
        if not (agent and agent.has_hooks):
            table.warn("unattended", f"its permission_timeout {problem}", hooked)
        elif harness.one_shot:
            table.warn("unattended", "its permission_timeout has no effect, as a one-shot waits at no prompt")
