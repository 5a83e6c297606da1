"""One harness under the real rules, with the test in the part of systemd."""

from datetime import UTC, datetime, timedelta

from harnessgen.controller.agents.registry import AGENTS
from harnessgen.controller.base.values import fields, replace
from harnessgen.controller.config.hours_grammar import parse_hours
from harnessgen.controller.model.config import Config, Harness
from harnessgen.controller.model.facts import Applied, Facts, LaunchFacts
from harnessgen.controller.model.inputs import Cause, Exit, Launching, StartCheck, Stopped
from harnessgen.controller.model.phases import Phase
from harnessgen.controller.model.readings import Failure, Usage
from harnessgen.controller.model.records import Conversation, Record
from harnessgen.controller.model.turns import Turn
from harnessgen.controller.rules.step import decide, step
from harnessgen.controller.rules.turns.opening import Prompt
from harnessgen.controller.views.status import projection, status_of

DAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
NAME = "a"
GROUPS = ("seen", "closing", "exits", "usage", "budgets", "runs")


def at(text):
    """A time of day alone is on Monday 2027-01-04 in UTC; "Tue 09:00:10" and RFC 3339 work too."""
    if isinstance(text, datetime):
        return text
    if text[:4].isdigit():
        return datetime.fromisoformat(text).astimezone(UTC)
    day, _, time = text.rpartition(" ")
    return datetime.fromisoformat(f"2027-01-04T{time}Z") + timedelta(days=DAYS.index(day or "Mon"))


def with_fields(record, **changes):
    """Sets each field, in the record or in whichever of its groups has it."""
    for name, value in changes.items():
        if name in fields(Record):
            record = replace(record, **{name: value})
        else:
            (group,) = (group for group in GROUPS if name in fields(fields(Record)[group].type))
            record = replace(record, **{group: replace(getattr(record, group), **{name: value})})
    return record


class Bench:
    def __init__(self, hours="09:00-13:00", *, now="10:00", **keys):
        self.harness = Harness(name=NAME, adapter="claude-code", enabled=True)
        self.facts, self.now, self.notices = Facts(agents=AGENTS), at(now), []
        self.openings = []
        self.reload(hours=hours, **keys)
        self.tick()
        self.notices.clear()
        self.openings.clear()

    def reload(self, now=None, **keys):
        self.now = at(now or self.now)
        if "hours" in keys:
            hours = keys.pop("hours")
            keys["operating_hours"] = hours and parse_hours(hours)
        self.harness = replace(self.harness, **keys)
        self.know(applied=Applied(config=Config({NAME: self.harness}), at=self.now))

    def know(self, **facts):
        self.facts = replace(self.facts, **facts)

    def set_phase(self, phase):
        self.know(phases={NAME: phase})

    def set_turn(self, turn):
        self.know(turns={NAME: turn})

    def tick(self, now=None, *, jobs=True):
        """Returns the action. Its job finishes at once, but a firing's start check is left to the test."""
        self.now = at(now or self.now)
        plan = decide(self.facts, self.now)
        self.know(state=plan.state, noted_stops=frozenset())
        self.notices += plan.notices
        action = plan.decisions[NAME].action
        if jobs and action == "stop":
            self.stopped(Cause.CONTROLLER)
        elif jobs and action == "start" and not self.harness.fired:
            self.launch()
        return action

    def step(self, input, now=None):
        self.now = at(now or self.now)
        decision = step(self.facts, NAME, input, self.now)
        self.know(state=decision.case.state, noted_stops=frozenset())
        self.notices += decision.case.notices
        return decision

    def set(self, **changes):
        """Change the record directly."""
        self.know(state=replace(self.facts.state, harnesses={NAME: with_fields(self.record, **changes)}))

    def start_check(self, cause, now=None):
        """Returns whether the start goes ahead."""
        self.set_phase(Phase.QUEUED)
        admitted = self.step(StartCheck(cause), now).action == "start"
        self.launch() if admitted else self.set_phase(Phase.DOWN)
        return admitted

    def launch(self, **facts):
        self.set_phase(Phase.LAUNCHING)
        saved = {"account": self.record.usage.account, "conversation": self.record.conversation, "status": "free"}
        opening = self.step(Launching(at=self.now, workdir="/work", **saved | facts)).opening
        self.set_phase(Phase.RUNNING if opening else Phase.DOWN)
        if opening:
            self.openings.append(opening)
        if opening and not opening.session:
            session = f"session-{len(self.openings)}"
            self.set(conversation=Conversation(session=session, adapter=self.harness.adapter, workdir="/work"))
        return opening

    def was_resumed(self):
        """Whether any launch since the last call was sent the resume prompt."""
        openings, self._seen = self.openings[getattr(self, "_seen", 0) :], len(self.openings)
        return any(opening.prompt is Prompt.RESUME for opening in openings)

    def stopped(self, cause, now=None):
        self._end(Stopped(cause), now)

    def _end(self, input, now):
        self.set_phase(Phase.CLEANING_UP)
        self.step(input, now)
        self.set_phase(Phase.DOWN)

    def fail_turn(self, kind, detail, answered=None):
        """Its turn ends in an error now, and a one-shot exits."""
        usage = Usage(failure=Failure(kind=kind, detail=detail, at=self.now), last_answer=answered)
        idle = Turn(activity="idle", last_active=at("10:00"))
        self.know(launches={NAME: LaunchFacts(session=usage)}, turns={NAME: idle})
        if self.harness.one_shot:
            self.exit(1, after=0)
            self.know(launches={}, turns={})
        else:
            self.tick()

    def exit(self, code=1, *, after=1, now=None, problem=""):
        exit = Exit(code, code == 0, timedelta(seconds=after), problem)
        self._end(exit, now or self.now + exit.ran_for)

    @property
    def record(self):
        return self.facts.state.harnesses[NAME]

    @property
    def decision(self):
        return decide(self.facts, self.now).decisions[NAME]

    @property
    def shown(self):
        return projection(self.decision)

    @property
    def state(self):
        return status_of(self.decision).state

    def told(self, kind):
        return [notice for notice in self.notices if notice.kind == kind]

    @property
    def closed_by(self):
        return [notice.fields["HARNESS_CLOSE"] for notice in self.notices if "HARNESS_CLOSE" in notice.fields]
