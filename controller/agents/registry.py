"""The agents that we know, by their `harness` value in the config."""

from harnessgen.controller.agents.base import Agent
from harnessgen.controller.agents.claude import ClaudeCode
from harnessgen.controller.agents.codex import Codex
from harnessgen.controller.agents.crush import Crush

AGENTS: dict[str, Agent] = {
    "claude-code": ClaudeCode(),
    "codex": Codex(),
    "crush": Crush(),
}
