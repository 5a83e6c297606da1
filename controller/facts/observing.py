"""Ask the agent modules about the runs that are up."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from datetime import datetime
from typing import NamedTuple

from ..agents.interface import Agent, Observation, Run
from ..agents.registry import AGENTS
from ..base.paths import Paths
from ..model.facts import Facts
from ..model.turns import Turn, Waiting
from ..store import runs
from .screens import fit_to_tell


class RunningAgent(NamedTuple):
    agent: Agent
    run: Run
    adapter: str


Agents = dict[str, RunningAgent]


def running_agents(paths: Paths, running: Iterable[str]) -> Agents:
    """Each as it was launched, whatever the config has said since."""
    notes = {name: note for name in running if (note := runs.read(paths, name)) and note.adapter in AGENTS}
    sharing = Counter((note.adapter, note.workdir) for note in notes.values())
    return {
        name: RunningAgent(
            AGENTS[note.adapter],
            Run(
                pid=note.pid,
                started_at=note.started_at,
                place=note.place(),
                rivals=sharing[note.adapter, note.workdir] > 1,
                one_shot=note.one_shot,
            ),
            note.adapter,
        )
        for name, note in notes.items()
    }


def observe_closely(paths: Paths, agents: Agents, only: Collection[str] | None = None) -> dict[str, Observation]:
    """With a look at the screen of any that has no session yet."""
    observations = {name: agent.observe(run) for name, (agent, run, _) in agents.items()}
    for name, seen in observations.items():
        chosen = (only is None or name in only) and not agents[name].run.one_shot
        if chosen and seen.session is None and not seen.at_dialog:
            from ..systemd.terminal import Terminal

            observations[name] = replace(
                seen, at_dialog=agents[name].agent.shows_dialog(Terminal(paths, name).screen())
            )
    return observations


def waiting(facts: Facts, observations: Mapping[str, Observation]) -> dict[str, Waiting]:
    return {
        name: Waiting(seen.at_dialog, seen.waiting_for and fit_to_tell(harness, seen.waiting_for))
        for name, seen in observations.items()
        if activity_of(seen) == "waiting" and (harness := facts.applied.find(name))
    }


def attached(paths: Paths, facts: Facts, agents: Agents, now: datetime) -> frozenset[str]:
    """Asked of tmux only where a decision turns on it."""
    from ..rules.life import activity, preparation
    from ..systemd.terminal import Terminal

    facts = preparation.prepare_facts(facts, now) if agents else facts
    cases = (preparation.open_case(harness, facts, now) for harness in filter(None, map(facts.applied.find, agents)))
    return frozenset(
        case.name for case in cases if activity.turns_on_a_client(case) and Terminal(paths, case.name).has_client()
    )


def activity_of(seen: Observation) -> str:
    return "waiting" if seen.at_dialog else seen.turn.activity if isinstance(seen.turn, Turn) else "unknown"


def activity_fields(seen: Observation) -> dict[str, object]:
    return {"activity": activity_of(seen), **({"at_dialog": True} if seen.at_dialog else {})}
