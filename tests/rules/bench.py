"""One harness under the real rules, with the test in the part of systemd."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

from harnessgen.controller.agents.registry import AGENTS
from harnessgen.controller.config.hours_grammar import parse_hours
from harnessgen.controller.model.config import Config, Harness
from harnessgen.controller.model.facts import Applied, Facts
from harnessgen.controller.model.phases import Phase
from harnessgen.controller.rules.life import hooks
from harnessgen.controller.rules.life.decide import decide
from harnessgen.controller.rules.life.intent import open_case
from harnessgen.controller.rules.life.restarts import Exit
from harnessgen.controller.rules.usage.accounts import with_new_readings
from harnessgen.controller.views.status import projection, status_of

DAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
NAME = "a"


def at(text):
    """A time of day alone is on Monday 2027-01-04 in UTC; "Tue 09:00:10" and RFC 3339 work too."""
    if isinstance(text, datetime):
        return text
    if text[:4].isdigit():
        return datetime.fromisoformat(text).astimezone(UTC)
    day, _, time = text.rpartition(" ")
    return datetime.fromisoformat(f"2027-01-04T{time}Z") + timedelta(days=DAYS.index(day or "Mon"))


class Bench:
    def __init__(self, hours="09:00-13:00", *, now="10:00", **keys):
        self.harness = Harness(name=NAME, adapter="claude-code", enabled=True)
        self.facts, self.now, self.events = Facts(agents=AGENTS), at(now), []
        self.reload(hours=hours, **keys)
        self.tick()
        self.events.clear()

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

    def tick(self, now=None):
        """Jobs finish at once. Returns the action."""
        self.now = at(now or self.now)
        plan = decide(self.facts, self.now)
        self.know(state=plan.state)
        self.events += plan.events
        action = plan.decisions[NAME].action
        if action != "leave":
            self.set_phase(Phase.RUNNING if action == "start" else Phase.DOWN)
        return action

    def apply(self, rule, now=None):
        self.now = at(now or self.now)
        case = rule(open_case(self.harness, with_new_readings(self.facts, self.now), self.now))
        self.know(state=case.state)
        self.events += case.events

    def gate(self, cause, now=None):
        """Returns whether the start goes ahead."""
        self.set_phase(Phase.DOWN)
        admission = hooks.admit(open_case(self.harness, self.facts, at(now or self.now)), cause)
        self.apply(lambda _: admission.case, now)
        self.set_phase(Phase.RUNNING if admission.admitted else Phase.DOWN)
        return admission.admitted

    def exit(self, code=1, *, after=1, now=None):
        self.set_phase(Phase.DOWN)
        exit = Exit(code, code == 0, timedelta(seconds=after))
        self.apply(lambda case: hooks.after_exit(case, exit), now or self.now + exit.ran_for)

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
        return [event for event in self.events if event.kind == kind]

    @property
    def closed_by(self):
        return [event.fields["HARNESS_CLOSE"] for event in self.events if "HARNESS_CLOSE" in event.fields]
