"""The stall keys. Configs that loaded while these were ignored must still load, so nothing here is an error."""

from ..model.agent_traits import KnownAgents
from ..model.config import Harness
from .document import Table

STALL_KEYS = ("stall_timeout", "stall_action")


def warn_of_unhonoured_stall_keys(table: Table, harness: Harness, agents: KnownAgents) -> None:
    agent = agents.get(harness.adapter)
    if agent is None:
        for key in filter(table.__contains__, STALL_KEYS):
            table.warn(key, f"ignored, as harnessgen cannot see whether a {harness.adapter} harness is working")
    elif harness.stall_action == "restart" and not (harness.one_shot or agent.terminal_takes_prompt):
        table.warn("stall_action", "only notifies, as this agent's terminal takes no prompt to resume a turn with")
