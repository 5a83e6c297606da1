"""The stall keys. Configs that loaded while these were ignored must still load, so nothing here is an error."""

from dataclasses import replace
from pathlib import Path

from ..base.errors import Refusal
from ..model.agent_traits import KnownAgents
from ..model.config import Harness
from .document import Table
from .keys import HARNESS_KEYS

STALL_KEYS = ("stall_timeout", "stall_action")


def without_bad_stall_keys(table: Table) -> Table:
    values = dict(table.values)
    for key in filter(table.__contains__, STALL_KEYS):
        try:
            HARNESS_KEYS[key].kind.parse(values[key], Path())
        except Refusal as refusal:
            table.warn(key, f"{refusal.problem}, so the default applies", refusal.hint)
            del values[key]
    return replace(table, values=values)


def warn_of_unhonoured_stall_keys(table: Table, harness: Harness, agents: KnownAgents) -> None:
    agent = agents.get(harness.adapter)
    if agent is None:
        for key in filter(table.__contains__, STALL_KEYS):
            table.warn(key, f"ignored, as harnessgen cannot see whether a {harness.adapter} harness is working")
    elif harness.stall_action == "restart" and not (harness.one_shot or agent.terminal_takes_prompt):
        table.warn("stall_action", "only notifies, as this agent's terminal takes no prompt to resume a turn with")
