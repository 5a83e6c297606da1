"""`harnessgen hook EVENT NAME`: the command that an agent runs at each hook event that we listen for.

Some hooks run all the time, so each imports only what it needs.
"""

import json
import os
import shlex
import sys
from typing import TYPE_CHECKING

from ..base.calls import CALLER_VARIABLE
from ..base.paths import Paths
from ..base.values import field, frozen
from ..store import faults
from . import registry
from .shared.records import Record, parse

if TYPE_CHECKING:
    from ..model.config import Harness

AGENT_VARIABLE = "HARNESSGEN_AGENT"
ONE_SHOT_VARIABLE = "HARNESSGEN_ONE_SHOT"
HOOK_SECONDS = 20
WAITING_HOOK_SECONDS = 7 * 24 * 3600


@frozen(kw_only=True)
class Call:
    paths: Paths
    name: str
    payload: Record
    one_shot: bool
    pid: int = field(default_factory=os.getpid)  # of the process that the agent started


def command(paths: Paths, harness: "Harness", executable: str, event: str) -> str:
    """The shell command to give the agent for an event."""
    return own_command(paths, harness, executable, "hook", event, harness.name)


def own_command(paths: Paths, harness: "Harness", *words: str) -> str:
    """A shell command that runs harnessgen from inside an agent's environment."""
    # An env_file, or the user's settings, may have set any of these for the agent.
    pinned = {
        **paths.pinned(),
        "XDG_RUNTIME_DIR": str(paths.runtime.parent),
        **{variable: os.environ.get(variable, "") for variable in ("PYTHONHOME", "PYTHONPATH")},
        AGENT_VARIABLE: harness.adapter,
        ONE_SHOT_VARIABLE: "1" if harness.one_shot else "",
    }
    assignments = " ".join(f"{variable}={shlex.quote(value)}" for variable, value in pinned.items())
    return f"{assignments} {shlex.join(words)}"


def main(paths: Paths, event: str, name: str) -> int:
    with faults.failing_open(paths, name, faults.HOOKS):
        payload, adapter = parse(sys.stdin.buffer.read()), os.environ.get(AGENT_VARIABLE, "")
        if payload is not None and adapter in registry.AGENTS and os.environ.get("HARNESSGEN_HARNESS") == name:
            one_shot, pid = os.environ.get(ONE_SHOT_VARIABLE) == "1", int(os.environ.get(CALLER_VARIABLE, os.getpid()))
            call = Call(paths=paths, name=name, payload=payload, one_shot=one_shot, pid=pid)
            if answer := registry.hooks_of(adapter).answer(event, call):
                print(json.dumps(answer))
    return 0
