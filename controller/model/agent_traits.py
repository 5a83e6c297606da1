"""What the config and the rules may know of an agent program. Each agent's folder supplies the values."""

import re
from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import PurePath

from .config import Budget, Harness


class AgentTraits(ABC):
    program: str
    terminal_takes_prompt: bool = True
    denies_by_default: bool = False  # a one-shot's tools, unless auto_accept or allowed_tools grants them
    can_deny: bool = True  # without this, a one-shot uses every tool whatever auto_accept says
    counts_tokens: bool = False
    records_cost: bool = False
    records_off_option: str | None = None  # with which it saves no conversation
    keeps_a_budget: bool = False  # a one-shot can be told the dollars at which to exit
    # A conversation that is reopened goes on with its last model, so only a new one is rid of a task's own.
    conversation_keeps_model: bool = False
    reports_usage: bool = False
    reports_only_rejections: bool = False  # and no figures, so it has no threshold and no pace
    has_hooks: bool = False
    hooks_handle_asks: bool = False  # they also settle its questions, and tell it of later answers
    hook_switches: str = ""  # the user's settings that turn hooks off
    # The permission modes in which it asks nobody. In any other, someone who is attached supervises it.
    autonomous_modes: tuple[str, ...] = ()

    @abstractmethod
    def unsupported(self, harness: Harness) -> dict[str, str]:
        """Each key that the harness sets and this agent cannot honour, with the reason."""

    def obstacle(self, harness: Harness) -> tuple[str, str] | None:
        """Why a one-shot may not start, as it would have more rights than its owner named: the problem and a hint."""
        if harness.one_shot and not harness.auto_accept and not self.can_deny:
            problem = f"a one-shot of {self.program} uses every tool without asking, and auto_accept is not true"
            return problem, "set auto_accept = true and a workdir, or use another agent"
        if harness.one_shot and harness.auto_accept and harness.workdir is None:
            problem = "with auto_accept and no workdir, it would use every tool in your home folder without asking"
            return problem, "set workdir"
        return None

    def lacks_prices(self, model: str | None, budget: Budget) -> bool:
        """Whether its tokens surely have no price. Where the model is not named, only a run can show that."""
        return not self.records_cost and (model not in budget.prices if model else not budget.prices)

    def advice(self, harness: Harness) -> dict[str, tuple[str, str]]:
        """Each key that may not do what its writer expects, with the problem and a hint. Only `check` shows these."""
        return {}


# By their `harness` value in the config.
KnownAgents = Mapping[str, AgentTraits]


def runs_an_agent(harness: Harness, agents: KnownAgents) -> bool:
    """A command counts if it is given a prompt, or names an agent's program."""
    command = (harness.cmd or "", *harness.argv, *harness.args)
    words = {PurePath(word).name for argument in command for word in re.split(r"[\s;&|()`'\"]", argument)}
    return harness.one_shot or harness.adapter in agents or any(each.program in words for each in agents.values())
