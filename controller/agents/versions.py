"""Which version of an agent is installed, and whether that is among those that were tested."""

import re
import subprocess
from contextlib import suppress

from .interface import Agent, Invocation
from .shared import probes

ANSWERS_WITHIN = 30.0  # seconds

_known: dict[str, str] = {}


def of(invocation: Invocation, own: str) -> str:
    """Empty if it names none. `own` is the agent's usual program, which it may print first."""
    if invocation.program not in _known:
        said = ""
        with suppress(OSError, subprocess.SubprocessError):
            said = probes.run(invocation, "--version", seconds=ANSWERS_WITHIN).stdout.decode(errors="replace")
        # A wrapper or a version manager may print lines of its own first.
        found = re.findall(rf"(?mi)^(?:{own}\S* )?(?:version )?v?([0-9]{{1,9}}\.[0-9]{{1,9}}\.[0-9]{{1,9}})", said)
        _known[invocation.program] = found[-1] if found else ""
    return _known[invocation.program]


def numbers(version: str) -> tuple[int, ...]:
    return tuple(map(int, version.split(".")))


def is_newer(agent: Agent, version: str) -> bool:
    return bool(version) and numbers(version) > numbers(agent.tested[1])


def untested(agent: Agent, version: str) -> tuple[str, str] | None:
    """What to say of one that is outside the range, and a hint."""
    oldest, newest = agent.tested
    if not version:
        return f"`{agent.program} --version` names no version", "a wrapper has to pass on its arguments"
    if numbers(oldest) <= numbers(version) <= numbers(newest):
        return None
    hint = f"if a night goes wrong, go back to {newest}" if is_newer(agent, version) else f"upgrade it to {newest}"
    tested = oldest if oldest == newest else f"{oldest} to {newest}"
    return f"it is {agent.program} {version}, and harnessgen was tested with {tested}", hint
