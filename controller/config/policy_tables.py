"""Reads [limits] and [unattended], at the top level or under a harness."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from harnessgen.controller.agents.registry import AGENTS
from harnessgen.controller.config.document import Table
from harnessgen.controller.config.keys import POLICY_TABLES
from harnessgen.controller.config.model import Config, Harness


def policies_of(config: Config) -> dict[str, Any]:
    return {name: getattr(config, name) for name in POLICY_TABLES}


def read_policies(parent: Table, inherited: Mapping[str, Any]) -> dict[str, Any]:
    """The inherited values, overridden key by key."""
    return {
        name: replace(inherited[name], **parent.child(name).read(name, keys)) for name, keys in POLICY_TABLES.items()
    }


def warn_of_unreadable_usage(table: Table, harness: Harness) -> None:
    if "limits" in table and harness.limits.mode != "off" and harness.adapter not in _reporting_usage():
        problem = f"has no effect, as a {harness.adapter} harness reports no usage"
        table.warn("limits", problem, f"limits work for {' and '.join(_reporting_usage())}")


def _reporting_usage() -> list[str]:
    return [adapter for adapter, agent in AGENTS.items() if agent.reports_usage]
