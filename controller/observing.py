"""Ask the agent modules about the runs that are up."""

from collections import Counter
from typing import NamedTuple

from harnessgen.controller import runs
from harnessgen.controller.agents.base import Agent, Observation, Run
from harnessgen.controller.agents.registry import AGENTS
from harnessgen.controller.paths import Paths
from harnessgen.controller.rules.facts import Facts, Phase
from harnessgen.controller.rules.turns import Turn, Unattributed


class RunningAgent(NamedTuple):
    agent: Agent
    run: Run
    adapter: str


Agents = dict[str, RunningAgent]

NOT_AN_AGENT = Observation(turn=Unattributed("nothing can be attributed to a program that is not a known agent"))


def running_agents(paths: Paths, facts: Facts) -> Agents:
    """Each as it was launched, whatever the config has said since."""
    names = [name for name, phase in facts.phases.items() if phase is Phase.RUNNING]
    notes = {name: note for name in names if (note := runs.read(paths, name)) and note.adapter in AGENTS}
    sharing = Counter((note.adapter, note.workdir) for note in notes.values())
    return {
        name: RunningAgent(
            AGENTS[note.adapter],
            Run(
                pid=note.pid,
                started_at=note.started_at,
                place=note.place(),
                rivals=sharing[note.adapter, note.workdir] > 1,
            ),
            note.adapter,
        )
        for name, note in notes.items()
    }


def observe(agents: Agents, facts: Facts) -> dict[str, Observation]:
    running = (name for name, phase in facts.phases.items() if phase is Phase.RUNNING)
    return {name: agents[name].agent.observe(agents[name].run) if name in agents else NOT_AN_AGENT for name in running}


def waits_for_a_person(seen: Observation) -> bool:
    return seen.at_dialog or (isinstance(seen.turn, Turn) and seen.turn.activity == "waiting")
