"""What a tick would decide now, for the commands that only report. Nothing is saved, started or stopped."""

from dataclasses import dataclass

from harnessgen.controller import edits, listening, machine, observing
from harnessgen.controller.gathering import Gathered, Gatherer
from harnessgen.controller.health import Health, controller_health
from harnessgen.controller.paths import Paths
from harnessgen.controller.rows import Row, row_of
from harnessgen.controller.rules.decide import Plan
from harnessgen.controller.systemd import systemctl
from harnessgen.controller.systemd.units import require_installed


@dataclass(frozen=True)
class Survey:
    rows: dict[str, Row]
    plan: Plan
    gathered: Gathered
    health: Health
    config_refused: bool


def survey(paths: Paths) -> Survey:
    require_installed(paths)
    gathered = Gatherer(paths).gather(systemctl.listing())
    facts = gathered.facts
    agents = observing.running_agents(paths, facts.running)
    observations = observing.observe_closely(paths, agents)
    _, plan = listening.listen_and_decide(paths, facts, agents, observations, machine.now())
    rows = {name: row_of(paths, decision, observations.get(name)) for name, decision in plan.decisions.items()}
    return Survey(rows, plan, gathered, controller_health(), edits.last_attempt(paths).failed)
