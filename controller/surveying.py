"""What a tick would decide now, for the commands that only report. Nothing is saved, started or stopped."""

from dataclasses import dataclass, replace

from harnessgen.controller import edits, listening, machine, observing, runs
from harnessgen.controller.agents.base import Observation
from harnessgen.controller.config.stored import launch_fingerprint
from harnessgen.controller.gathering import Gathered, Gatherer
from harnessgen.controller.health import Health, controller_health
from harnessgen.controller.paths import Paths
from harnessgen.controller.rules.decide import Decision, Plan
from harnessgen.controller.rules.facts import Phase
from harnessgen.controller.rules.status import projection
from harnessgen.controller.rules.turns import Turn
from harnessgen.controller.systemd import systemctl
from harnessgen.controller.systemd.units import require_installed
from harnessgen.controller.terminal import Terminal


@dataclass(frozen=True)
class Row:
    decision: Decision
    pid: int | None = None
    config_changed: bool = False
    observation: Observation | None = None  # of a running agent

    @property
    def at_dialog(self) -> bool:
        return self.observation is not None and self.observation.at_dialog

    @property
    def activity(self) -> str | None:
        if self.observation is None:
            return None
        turn = self.observation.turn
        return "waiting" if self.at_dialog else turn.activity if isinstance(turn, Turn) else "unknown"

    def as_json(self) -> dict[str, object]:
        optional = {
            "pid": self.pid,
            "config_changed": self.config_changed if self.pid else None,
            "activity": self.activity,
            "at_dialog": self.at_dialog or None,
        }
        return projection(self.decision) | {key: value for key, value in optional.items() if value is not None}


@dataclass(frozen=True)
class Survey:
    rows: dict[str, Row]
    plan: Plan
    gathered: Gathered
    health: Health
    config_errors: tuple[str, ...]


def survey(paths: Paths) -> Survey:
    require_installed(paths)
    gathered = Gatherer(paths).gather(systemctl.listing())
    facts = gathered.facts
    agents = observing.running_agents(paths, facts)
    observations = {name: seen for name, seen in observing.observe(agents, facts).items() if name in agents}
    for name, seen in observations.items():
        if (
            seen.session is None
            and not seen.at_dialog
            and agents[name].agent.shows_dialog(Terminal(paths, name).screen())
        ):
            observations[name] = replace(seen, at_dialog=True)
    _, plan = listening.listen_and_decide(paths, facts, agents, observations, machine.now())
    rows = {name: row_of(paths, decision, observations.get(name)) for name, decision in plan.decisions.items()}
    return Survey(rows, plan, gathered, controller_health(), edits.last_attempt(paths).errors)


def row_of(paths: Paths, decision: Decision, observation: Observation | None = None) -> Row:
    case = decision.case
    note = runs.read(paths, case.name) if case.phase in (Phase.RUNNING, Phase.STOPPING) else None
    if note is None:
        return Row(decision)
    return Row(decision, note.pid, note.fingerprint != launch_fingerprint(case.harness), observation)
