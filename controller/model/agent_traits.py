"""What the config and the rules may know of an agent program. Each agent's folder supplies the values."""

from abc import ABC, abstractmethod
from collections.abc import Mapping

from .config import Harness


class AgentTraits(ABC):
    program: str
    can_resume: bool = True
    denies_by_default: bool = False  # a one-shot's tools, unless auto_accept or allowed_tools grants them
    counts_tokens: bool = False
    reports_usage: bool = False
    has_hooks: bool = False
    # The permission modes in which it asks nobody. With none, it is supervised while someone is attached.
    autonomous_modes: tuple[str, ...] = ()

    @abstractmethod
    def unsupported(self, harness: Harness) -> dict[str, str]:
        """Each key that the harness sets and this agent cannot honour, with the reason."""


# By their `harness` value in the config.
KnownAgents = Mapping[str, AgentTraits]
