"""A machine for the real tick, commands and hooks to run on. It plays systemd, the agents and the clock."""

from collections import Counter
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from itertools import count
from types import MappingProxyType

import wiring
from wiring import BEFORE_LISTING, Killed, finish

from harnessgen.controller.agents.registry import AGENTS
from harnessgen.controller.base.errors import Refusal
from harnessgen.controller.base.paths import Paths
from harnessgen.controller.base.values import replace
from harnessgen.controller.commands.operating import Operator
from harnessgen.controller.facts.gathering import NOT_AN_AGENT
from harnessgen.controller.facts.listening import may_be_over
from harnessgen.controller.loop.tick import Ticker
from harnessgen.controller.model.config import Budget, Config
from harnessgen.controller.model.facts import Applied, Facts, LaunchFacts
from harnessgen.controller.model.inputs import Cause, Exit, LaunchCheck, Launching, StartCheck, StoodDown, Stopped, Tick
from harnessgen.controller.model.phases import Phase
from harnessgen.controller.model.readings import Report, Usage
from harnessgen.controller.model.records import Conversation
from harnessgen.controller.model.spending import Count, Price, Tokens
from harnessgen.controller.model.state import State
from harnessgen.controller.model.turns import Turn
from harnessgen.controller.rules.life import renames
from harnessgen.controller.rules.next_change import next_change
from harnessgen.controller.rules.step import decide, step
from harnessgen.controller.store.state_file import StateFile
from harnessgen.controller.systemd.units import Listing, name_of
from harnessgen.controller.unit.context import Context
from harnessgen.controller.views.status import projection

START = datetime(2027, 1, 1, tzinfo=UTC)
TOKENS_AN_ANSWER = 100
A_DOLLAR_AN_ANSWER = Price(input_per_mtok=10_000, output_per_mtok=0)


@dataclass
class Unit:
    name: str  # in the config, which a rename changes
    phase: Phase = Phase.DOWN
    cause: Cause | None = None  # of the job that it has
    starts: Counter = field(default_factory=Counter)  # that got through the start check, by day
    in_a_hook: bool = False
    late_stop: bool = False  # one that reaches systemd when that hook is over
    launched_at: datetime | None = None
    session: str | None = None
    working: bool = False
    last_active: datetime | None = None
    transcript: Usage = Usage()
    counts: dict[str, Count] = field(default_factory=dict)

    @property
    def turn(self):
        return Turn(activity="working" if self.working else "idle", last_active=self.last_active)


@dataclass
class Process:
    """A tick, a hook or a command that is under way."""

    chances: int = 0  # how many more times it may be overtaken
    lives_for: int | None = None  # how many more effects
    overtaken: bool = False
    stale: bool = False


class World:
    """`watcher` is told of each launch and each end of a run, as the agent lives them.

    A harness goes by its first name here, however often the config renames it.
    """

    budget = Budget()
    profiles = MappingProxyType({})

    def __init__(self, folder, monkeypatch, harnesses, watcher):
        self.paths = Paths(config=folder, state=folder, data=folder, units=folder, runtime=folder)
        self.now, self.boot, self.braked = START, 0, False
        self.units, self.watchers = {name: Unit(name) for name in harnesses}, set()
        self.booted_at, self.accounts = START, {}
        self.taken, self.counted, self.events = Counter(), Counter(), []  # `taken` has the rules' inputs, by type
        self.overtake = lambda moment: None  # gives what is to happen at that moment of a tick or a hook
        self.overtakings = self._jobs = 0
        self._watcher, self._numbers, self._processes = watcher, count(1), []
        self.state, self._saves, self.applied = State(), count(1), Applied()
        wiring.connect(self, monkeypatch)
        self._tickers = [Ticker(self.paths, self) for _ in range(3)]  # as one may run inside another
        self.reload(harnesses)

    # Our files

    def reload(self, harnesses):
        self._harnesses = harnesses
        named = {self.units[key].name: replace(each, name=self.units[key].name) for key, each in harnesses.items()}
        new = Applied(config=Config(named, self.profiles, budget=self.budget), at=self.now)
        self.applied = renames.succeed(self.applied, new, Facts(state=self.state), self.now)
        self._keys = {unit.name: key for key, unit in self.units.items()}

    def rename(self, name):
        """Only with its unit down, so that the old and the new unit can be played as one."""
        if self.units[name].phase is Phase.DOWN:
            self.units[name].name = f"{name} {next(self._numbers)}"
            self.reload(self._harnesses)
            self.counted["rename"] += 1
            with self.undisturbed():
                self.tick()

    def harness(self, name):
        return self.applied.find(self.units[name].name)

    def record_of(self, name):
        return self.state.record(self.units[name].name)

    def save(self, state):
        self._have_an_effect()
        self.state = state
        if next(self._saves) % 50 == 0:
            self._reopen()

    def _reopen(self):
        file = StateFile(self.paths)
        file.save(self.state)
        assert file.read().state == self.state

    def read_work(self, facts, names):
        return facts

    # One process inside another

    @contextmanager
    def _process(self, kind, **keys):
        """Only the outermost is overtaken."""
        process = Process(chances=0 if self._processes or kind == "command" else 4, **keys)
        self._processes.append(process)
        try:
            yield process
        finally:
            self._processes.pop()
            self.counted[kind] += 1
            self.counted[f"overtaken {kind}"] += process.overtaken
            self.counted[f"stale {kind}"] += process.stale

    def undisturbed(self):
        return self._process("command")

    def reach(self, moment):
        process = self._processes[-1]
        if process.chances and (act := self.overtake(moment)):
            process.chances, process.overtaken = process.chances - 1, True
            self.overtakings += 1
            self.counted[moment] += 1
            act()

    def count_stale(self, names):
        self._processes[-1].stale |= bool(names)

    def _have_an_effect(self):
        process = self._processes[-1]
        if process.lives_for is not None:
            process.lives_for -= 1
            if process.lives_for < 0:
                raise Killed

    # The controller and the commands

    @property
    def _ticker(self):
        return self._tickers[min(len(self._processes), len(self._tickers)) - 1]

    def tick(self, dies_after=None):
        """Returns whether there may be more to do. `dies_after` is how many effects the controller lives to have."""
        jobs = self._jobs
        with self._process("tick", lives_for=dies_after) as process, suppress(Killed):
            self.plan = finish(self._ticker.tick()).plan
        self.taken[Tick] += 1
        return process.overtaken or self._jobs > jobs

    def facts(self):
        with self.undisturbed():
            return finish(self._ticker.gather()).facts

    @property
    def next_change(self):
        """Straight after a tick."""
        return next_change(self.plan, self.now)

    def go_to_the_next_change(self):
        moment = self.next_change or self.now
        if moment > self.now:
            assert not self._would_decide_otherwise(moment - timedelta(microseconds=1)), "it rests too long"
        self.now = max(self.now + timedelta(seconds=1), moment)

    def _would_decide_otherwise(self, moment):
        """Whether a tick then would do or show something new, with no fact changed."""
        facts = self.facts()
        now, then = decide(facts, self.now), decide(facts, moment)
        shown = [[(projection(each), each.action) for each in plan.decisions.values()] for plan in (now, then)]
        return bool(then.notices) or shown[0] != shown[1]

    def step(self, name, command):
        with self._process("command"):
            operator = Operator(self._ticker, lambda names: None)
            decisions = finish(operator.change([self.units[name].name], command))
        for problem in operator.problems.values():
            raise Refusal(problem)
        return decisions[0]

    def preview(self, name):
        return step(self.facts(), self.units[name].name, LaunchCheck(), self.now)

    # systemd, as a tick sees it

    async def listing(self):
        self.reach(BEFORE_LISTING)
        return Listing({unit.name: unit.phase for unit in self.units.values()}, frozenset(self.watchers))

    async def announce_hours(self, *signal):
        pass

    async def queue(self, member, unit, mode="replace"):
        self._have_an_effect()
        self._jobs += 1
        if not unit.endswith(".service"):
            (self.watchers.add if member == "StartUnit" else self.watchers.discard)(unit)
        elif name := self._keys.get(name_of(unit)):
            self._take_job(name, member)
        return self._jobs

    def _take_job(self, name, member):
        unit = self.units[name]
        if member == "StartUnit" and unit.phase is Phase.DOWN:
            self.move(name, Phase.QUEUED, Cause.CONTROLLER)
        elif member == "StopUnit" and unit.phase in (Phase.QUEUED, Phase.LAUNCHING, Phase.RUNNING):
            if unit.in_a_hook and unit.phase is not Phase.RUNNING:
                unit.late_stop = True
            else:
                self.move(name, Phase.STOPPING, Cause.CONTROLLER)

    # systemd, and the hooks that it runs

    def move(self, name, phase, cause):
        unit = self.units[name]
        if unit.phase is Phase.RUNNING:
            self._watcher.ends(name, cause)
        unit.phase, unit.cause = phase, cause

    @contextmanager
    def _hook(self, name):
        unit = self.units[name]
        unit.in_a_hook = True
        with self._process("hook"):
            yield unit
        unit.in_a_hook = False
        if unit.late_stop:
            unit.late_stop = False
            self._take_job(name, "StopUnit")

    def _context(self, unit):
        return Context(self.paths, unit.name, unit.phase)

    def advance(self, name):
        """systemd takes the unit one step on. Returns whether there was one to take."""
        unit = self.units[name]
        if unit.in_a_hook or unit.phase not in (Phase.QUEUED, Phase.LAUNCHING, Phase.STOPPING):
            return False
        with self._hook(name):
            if unit.phase is Phase.QUEUED:
                admitted = self._context(unit).step(StartCheck(unit.cause)).action == "start"
                unit.phase = Phase.LAUNCHING if admitted else Phase.DOWN
                unit.starts[self.today()] += admitted
            elif unit.phase is Phase.STOPPING:
                self._clean_up(unit, Stopped(unit.cause))
                unit.phase = Phase.QUEUED if unit.cause is Cause.RESTART else Phase.DOWN
            elif not self._launch(name, unit):
                self._clean_up(unit, StoodDown())
        return True

    def _clean_up(self, unit, event):
        unit.phase = Phase.CLEANING_UP
        context = self._context(unit)
        self.put_away(context, context.step(event).case)
        unit.phase = Phase.DOWN

    def put_away(self, context, case):
        """Only a world with tasks has leftovers."""

    def arrange(self, case):
        """Nor has any other a workdir."""

    def _unique_now(self):
        """No two launches or answers share an instant."""
        return self.now - timedelta(microseconds=next(self._numbers))

    def _launch(self, name, unit):
        """Returns whether it runs."""
        context = self._context(unit)
        if (decision := context.preview(LaunchCheck())).action != "start":
            return False
        self.put_away(context, decision.case)
        if context.harness.adapter not in AGENTS:
            unit.phase = Phase.RUNNING
            return True
        at = self._unique_now()
        decision = context.step(lambda: self._launching(name, context, at))
        if decision.opening:
            unit.launched_at, unit.working, unit.last_active = at, False, None  # should the power be cut before it runs
            self.arrange(decision.case)
            self._open(name, decision.opening, at)
        return decision.opening is not None

    def _launching(self, name, context, at):
        return Launching(
            at=at,
            workdir="/work",
            account=f"account-{name[-1]}",
            permission_mode="bypassPermissions",
            conversation=context.facts.state.record(context.name).conversation,
            status="free",
            usage=self.units[name].transcript,
        )

    def _open(self, name, opening, at):
        unit = self.units[name]
        self._watcher.launches(name, opening, reopened=bool(unit.session) and opening.session == unit.session)
        if opening.session is None:
            unit.session, unit.transcript = f"session-{next(self._numbers)}", Usage()
        unit.phase, unit.launched_at = Phase.RUNNING, at
        unit.working, unit.last_active = opening.prompt is not None, None
        if opening.prompt:
            self.answer(name)

    def exit(self, name, code):
        self._watcher.ends(name, None)
        with self._hook(name) as unit:
            self._clean_up(unit, Exit(code, code == 0, timedelta(seconds=1)))
        if self.harness(name).restart == "always":
            self.move(name, Phase.QUEUED, Cause.SYSTEMD)

    def set_clock(self, step):
        self.now, self.booted_at = self.now + step, self.booted_at + step

    def reboot(self, *, clean):
        with self.undisturbed():
            for name, unit in self.units.items():
                if unit.phase is Phase.RUNNING or (unit.phase is Phase.LAUNCHING and clean):
                    self.move(name, Phase.STOPPING, Cause.SYSTEMD)
                if clean and unit.phase is Phase.STOPPING:
                    self.advance(name)
                unit.phase = Phase.DOWN
        self.boot += 1
        self.watchers.clear()
        self._reopen()

    # The agents

    def read_agents(self, facts, names):
        """What is read turns on the listing and the state, which may be old by now. What is found is as it is now."""
        runs, turns = {}, dict.fromkeys(facts.running, NOT_AN_AGENT)
        for harness in filter(None, map(facts.applied.find, names)):
            name = self._keys.get(harness.name)
            if name is None or harness.adapter not in AGENTS:
                continue
            unit = self.units[name]
            if harness.name in turns and unit.phase in (Phase.RUNNING, Phase.STOPPING, Phase.CLEANING_UP):
                runs[harness.name], turns[harness.name] = self._run_facts(name, facts), unit.turn
            elif may_be_over(facts, harness):
                runs[harness.name] = self._run_facts(name, facts, left=unit.turn)
        return replace(facts, launches=runs, turns=turns, accounts=dict(self.accounts))

    def _run_facts(self, name, facts, left=None):
        unit = self.units[name]
        return LaunchFacts(
            launched_at=unit.launched_at,
            left=left,
            conversation=Conversation(session=unit.session, adapter="claude-code", workdir="/work"),
            report=Report(hooks_fired=True),
            session=unit.transcript,
            counts=tuple(unit.counts.values())[-2:],
        )

    def today(self):
        return self.now.date().isoformat()

    def answer(self, name):
        unit, today = self.units[name], self.today()
        unit.transcript, unit.last_active = Usage(last_answer=self._unique_now()), self.now
        unit.counts = {session: each for session, each in unit.counts.items() if each.day == today}
        spent = unit.counts.pop(unit.session).tokens["m"].total if unit.session in unit.counts else 0
        tokens = {"m": Tokens(spent + TOKENS_AN_ANSWER)}
        unit.counts[unit.session] = Count(session=unit.session, day=today, tokens=tokens)

    def reject(self, name, reading):
        unit = self.units[name]
        unit.transcript, unit.working = replace(unit.transcript, readings=(reading,)), False
        unit.last_active = self.now
