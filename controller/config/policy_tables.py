"""Reads [limits] and [unattended], at the top level or under a harness."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ..model.agent_traits import KnownAgents
from ..model.config import Config, Harness
from .document import Table
from .keys import POLICY_TABLES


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
