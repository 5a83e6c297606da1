"""Example harnesses on a Tuesday evening, put through the real rules. docs/make-screenshot draws them too."""

from datetime import UTC, datetime, timedelta
from pathlib import Path

from harnessgen.cli.top.source import Inside, Result, Snapshot
from harnessgen.controller.agents.interface import Observation
from harnessgen.controller.agents.registry import AGENTS
from harnessgen.controller.base.values import replace
from harnessgen.controller.config.hours_grammar import parse_hours
from harnessgen.controller.config.schedule_grammar import parse_schedule
from harnessgen.controller.model.asks import EMPTY, Ask
from harnessgen.controller.model.config import Config, Harness, Limits, Unattended
from harnessgen.controller.model.facts import Applied, Facts
from harnessgen.controller.model.inputs import Exit
from harnessgen.controller.model.phases import Phase
from harnessgen.controller.model.readings import FIVE_HOUR, SEVEN_DAY, Reading, Usage
from harnessgen.controller.model.tasks import Stage, Task
from harnessgen.controller.model.turns import Turn, Waiting
from harnessgen.controller.rules import asks
from harnessgen.controller.rules.life import ends, intent
from harnessgen.controller.rules.life.preparation import open_case
from harnessgen.controller.rules.step import decide
from harnessgen.controller.views.reviewing import Reviewed
from harnessgen.controller.views.rows import Row
from harnessgen.controller.views.timeline import Line

CLAUDE, CODEX = str(Path.home() / ".claude"), str(Path.home() / ".codex")
AGENT = {"enabled": True, "limits": Limits(mode="pause"), "unattended": Unattended(mode=True)}
HARNESSES = [
    Harness(name="backend", adapter="claude-code", operating_hours=parse_hours("Mon-Fri 18:00-02:00"), **AGENT),
    Harness(name="reviewer", adapter="claude-code", operating_hours=parse_hours("Mon-Fri 09:00-17:00"), **AGENT),
    Harness(name="docs", adapter="claude-code", operating_hours=parse_hours("Sat-Sun 10:00-16:00"), **AGENT),
    Harness(name="migration", adapter="codex", **AGENT),
    Harness(name="triage", adapter="command", argv=("triage",), schedule=parse_schedule("0 3 * * *")),
]
SCREEN = """\
> Port the importer to the new queue

● Update(src/importer.py)
  └ Added 14 lines, removed 9

● The importer now skips empty rows. Running the tests.

● Bash(npm test)
  └ 212 passing, 3 to go
────────────────────────────────────────
"""


def at(clock):
    return datetime.fromisoformat(f"2027-01-05T{clock}Z")


class Night:
    """It stands where the screen's `Source` does, and notes the commands that it is given."""

    def __init__(self, harnesses=HARNESSES):
        self.now, self.book, self.lines, self.troubles, self.commands = at("16:00"), EMPTY, [], [], []
        self.result, self.screens, self.tasks = Result(True, ""), {}, []
        self.facts = Facts(agents=AGENTS, watched=frozenset({"triage"}))
        self.configure(harnesses)

    def configure(self, harnesses):
        config = Config({harness.name: harness for harness in harnesses})
        self.facts = replace(self.facts, applied=Applied(config=config, at=self.now))
        self.tick()

    def tick(self, now=None):
        """Jobs finish at once."""
        self.now = now or self.now
        plan = decide(self.facts, self.now)
        phases = dict.fromkeys(plan.to("start"), Phase.RUNNING) | dict.fromkeys(plan.to("stop"), Phase.DOWN)
        self.facts = replace(self.facts, state=plan.state, phases=self.facts.phases | phases)
        self._journal(plan.notices)

    def apply(self, name, rule):
        case = rule(open_case(self.facts.applied.find(name), self.facts, self.now))
        self.facts = replace(self.facts, state=case.state)
        self._journal(case.notices)

    def crash(self, name):
        self.facts = replace(self.facts, phases=self.facts.phases | {name: Phase.DOWN})
        self.apply(name, lambda case: ends.after_exit(case, Exit(1, False, timedelta(seconds=1))))

    def turn(self, name, activity):
        self.facts = replace(self.facts, turns=self.facts.turns | {name: Turn(activity=activity, last_active=self.now)})

    def wait_at(self, name, prompt):
        self.turn(name, "waiting")
        self.facts = replace(self.facts, waiting=self.facts.waiting | {name: Waiting(detail=prompt)})
        self.tick()

    def task(self, name, text, state="queued", **progress):
        stage = Stage.WORKING if state == "running" else Stage(state)
        self.tasks.append(
            Task(id=len(self.tasks) + 1, assignee=name, text=text, queued_at=self.now, stage=stage, **progress)
        )

    def spend(self, account, five_hour, weekly, *, resets):
        readings = (
            Reading(window=FIVE_HOUR, percent=five_hour, resets_at=resets, observed_at=self.now),
            Reading(window=SEVEN_DAY, percent=weekly, resets_at=at("09:00") + timedelta(days=4), observed_at=self.now),
        )
        self.facts = replace(self.facts, accounts=self.facts.accounts | {account: Usage(readings=readings)})

    def ask(self, name, question, **terms):
        draft = Ask(harness=name, question=question, asked_at=self.now, **terms)
        policy = self.facts.applied.find(name).unattended
        self.book, _, events = asks.raise_asks(self.book, [draft], policy, self.now, braked=False)
        self._journal(events)

    def _journal(self, events):
        for event in events:
            fields = {"HARNESS": event.harness, "PRIORITY": f"{event.priority:d}"}
            self.lines.append(Line(self.now, event.kind, event.message, fields))

    def look(self):
        def observation(name):
            running = self.facts.phase(name) is Phase.RUNNING and name in self.facts.turns
            # The age is by the real clock, as `list` works it out.
            doing = {"since": datetime.now(UTC) - timedelta(minutes=40), "tool": "Bash npm test"}
            working = running and self.facts.turns[name].activity == "working"
            return Observation(turn=self.facts.turns[name], **doing if working else {}) if running else None

        decisions = decide(self.facts, self.now).decisions
        rows = {name: Row(decision, observation=observation(name)) for name, decision in decisions.items()}
        lines, troubles = list(self.lines), list(self.troubles)
        awaiting = [Reviewed(task=task, mask=str, is_awaiting=True) for task in self.tasks if task.is_over]
        tasks = {"awaiting": awaiting, "waiting": [task for task in self.tasks if not task.is_over]}
        return Snapshot(now=self.now, zone=UTC, rows=rows, asks=self.book.open, lines=lines, troubles=troubles, **tasks)

    def look_inside(self, row):
        name = row.decision.case.name
        return Inside(name, self.screens.get(name, ""))

    def run(self, *words, on_terminal=False, text=""):
        self.commands.append((*words, text) if text else words)
        return self.result


def evening():
    night = Night()
    for name, account in {"backend": CLAUDE, "reviewer": CLAUDE, "docs": CLAUDE, "migration": CODEX}.items():
        night.apply(name, lambda case, folder=account: case.change_usage(account=folder, permission_mode="acceptEdits"))
    night.turn("reviewer", "idle")
    for clock in ("17:00", "18:00"):
        night.tick(at(clock))
    night.turn("migration", "idle")
    night.spend(CLAUDE, 41, 63, resets=at("23:00"))
    night.spend(CODEX, 98, 35, resets=at("23:30"))
    night.tick(at("20:52"))
    night.tick(at("21:05"))
    night.apply("docs", lambda case: intent.start(case, timedelta(hours=2)))
    night.tick(at("21:14"))
    night.ask("backend", "Which store for the job queue?", recommendation="SQLite")
    night.tick(at("21:37"))
    night.ask("backend", "Drop the legacy sessions table?", blocking=True, recommendation="Drop it", default="Keep it")
    night.turn("backend", "working")
    night.wait_at("docs", "Bash: git push origin docs")
    night.screens["backend"] = SCREEN
    night.task("backend", "Port the importer to the new queue", "running")
    night.task("backend", "Fix the flaky login test")
    night.task("backend", "Document the retry policy")
    night.tick(at("21:40"))
    return night
