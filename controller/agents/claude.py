"""Claude Code."""

from collections.abc import Sequence

from harnessgen.controller.agents.base import Agent, Observation, Place, Run, SessionStatus
from harnessgen.controller.config.model import Harness
from harnessgen.controller.rules.turns import Unattributed


class ClaudeCode(Agent):
    program = "claude"
    clean_exit_codes = (143, 129)

    def unsupported(self, harness: Harness) -> dict[str, str]:
        return {}

    def resident_args(self, args: Sequence[str], *, session: str | None, prompt: str | None) -> list[str]:
        return list(args)

    def chooses_session(self, args: Sequence[str]) -> bool:
        return False

    def one_shot_args(self, harness: Harness, prompt: str, *, session: str | None = None) -> list[str]:
        return ["-p", "--", prompt]

    def session_status(self, session: str, place: Place) -> SessionStatus:
        return "missing"

    def session(self, run: Run) -> str | None:
        return None

    def observe(self, run: Run) -> Observation:
        return Observation(turn=Unattributed("its records are not read yet"))

    def shows_dialog(self, screen_text: str) -> bool:
        return False

    def narrate(self, line: str) -> list[str]:
        return [line]
