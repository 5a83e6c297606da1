"""A seeded year of everything that can happen to a machine, with the promises checked after every step."""

import random
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

from expectations import DAILY_TOKENS, MAX_RUNS, Owed, Week, check, check_launch
from world import START, World

from harnessgen.controller.base.errors import Refusal
from harnessgen.controller.config.hours_grammar import parse_hours
from harnessgen.controller.config.schedule_grammar import parse_schedule
from harnessgen.controller.model.config import Harness, Limits, Trigger
from harnessgen.controller.model.phases import Phase
from harnessgen.controller.model.readings import FIVE_HOUR, Reading
from harnessgen.controller.model.run_events import Cause, PathChanged, PutOnHold, ResumeBraked, Start, Stop
from harnessgen.controller.rules.life.opening import Prompt

ZONES = ("UTC", "America/Los_Angeles", "Europe/Berlin", "Australia/Lord_Howe", "America/Santiago", "Asia/Kathmandu")
LIMITS = Limits(mode="pause", long_wait="resume")
KEYS = {
    "terminal": {"first_prompt": "task"},
    "one-shot": {"prompt": "task", "max_runs_per_day": MAX_RUNS},
    "scheduled": {"prompt": "task", "restart": "no", "schedule": parse_schedule("0 */3 * * *"), "catch_up": True},
    "triggered": {"prompt": "task", "restart": "no", "triggers": (Trigger("in", Path("/in")),), "on_overlap": "queue"},
}
KINDS = ("terminal", "terminal", "one-shot", "terminal", "triggered", "scheduled", "terminal", "one-shot")
MARGIN = timedelta(minutes=LIMITS.resume_margin_minutes)


class Year:
    def __init__(self, folder, seed, *, harnesses, steps):
        self.random, self.steps, self.seen = random.Random(seed), steps, Counter()
        # The last letter is the account.
        self.owed = {f"{n}{'ab'[n % 2]}": Owed(KINDS[n % 8], self._week(), n % 4 != 3) for n in range(harnesses)}
        for owed in self.owed.values():
            owed.week = None if owed.kind == "scheduled" else owed.week
        self.config = {name: self._harness(name, owed.enabled) for name, owed in self.owed.items()}
        self.world = World(folder, dict(self.config), self)
        self.walls = {}  # by account: the reset
        self._furthest = START

    def _week(self):
        opens, closes = self.random.sample(range(0, 24 * 60, 30), 2)
        week = Week(self.random.choice(ZONES), self.random.randint(2, 7), opens, closes)
        return week if self.random.random() < 0.85 else None

    def _harness(self, name, enabled):
        owed = self.owed[name]
        keys = {"limits": LIMITS, "daily_tokens": DAILY_TOKENS, **KEYS[owed.kind]}
        hours = owed.week and parse_hours(str(owed.week))
        return Harness(
            name=name, adapter="claude-code", enabled=enabled and not owed.fired, operating_hours=hours, **keys
        )

    def _tokens(self, name):
        counts = self.world.units[name].counts.values()
        return sum(each.tokens["m"].total for each in counts if each.day == self.world.today())

    def launches(self, name, opening, *, reopened):
        owed, now, resumed = self.owed[name], self.world.now, opening.prompt is Prompt.RESUME
        owed.forget_what_is_over(now)
        owed.runs[now.date()] += owed.kind == "one-shot" and not resumed
        check_launch(name, owed, resumed=resumed, reopened=reopened, now=now, tokens=self._tokens(name))
        self.seen[f"{owed.turn or 'finished'} turn"] += 1
        self.seen[f"{owed.kind} launch"] += 1
        owed.turn = owed.turn if owed.turn == "braked" else ""

    def ends(self, name, cause):
        """`cause` is None for an exit. The table of docs/hours.md, as a user would read it."""
        owed, world = self.owed[name], self.world
        working, one_shot = world.units[name].working, owed.kind != "terminal"
        if cause is Cause.OPERATOR or not owed.enabled:
            owed.turn = "cancelled" if working or owed.turn else ""
        elif world.braked and one_shot:
            owed.turn = "cancelled"
            if not owed.fired:
                self._stopped(name)
        elif owed.turn == "cut" or not working:
            pass
        elif world.braked:
            owed.turn = "braked"
        elif not one_shot:
            owed.turn = "cut"
        elif cause and world.state.harnesses[name].pause:
            owed.turn = "either"
        else:
            owed.turn = "cut" if cause in (Cause.CONTROLLER, Cause.SYSTEMD) and not owed.fired else ""

    def run(self, **weights):
        """`weights` makes those happenings more likely, or less."""
        happenings = {
            self.time_passes: 10, self.next_boundary: 12, self.suspend: 2, self.clock_steps_back: 1, self.reboot: 1,
            self.work: 8, self.crash: 2, self.wall: 2, self.edit_hours: 1, self.edit_enabled: 1, self.start: 4,
            self.stop: 2, self.systemctl: 3, self.hold: 1, self.brake: 2, self.path_changes: 3,
            self.clock_is_years_wrong: 1,
        }  # fmt: skip
        happenings |= {getattr(self, name): weight for name, weight in weights.items()}
        self.settle()
        for step in range(1, self.steps + 1):
            (happening,) = self.random.choices(list(happenings), list(happenings.values()))
            self.seen[happening.__name__] += 1
            self._on_course = START + timedelta(days=365) * step / self.steps
            happening(self.random.choice(list(self.owed)))
            self.settle()
        return self.seen

    def settle(self):
        """Controllers die, and systemd gets ahead or falls behind, until one tick finds nothing left to do."""
        world = self.world
        for round in range(30):
            while round < 3 and self.random.random() < 0.25:
                world.tick(dies_after=self.random.randrange(4))
                world.advance(self.random.choice(list(self.owed)))
                self.seen["death"] += 1
            queued = world.tick()
            if not any([world.advance(name) for name in self.owed]) and not queued:
                break
        else:
            raise AssertionError("the ticks never come to rest")
        self.walls = {account: reset for account, reset in self.walls.items() if world.now < reset + MARGIN}
        for name, owed in self.owed.items():
            owed.forget_what_is_over(world.now)
            record = world.state.harnesses[name]
            # With the clock set back, a wall that has passed may stand again.
            paused = name[-1] in self.walls or (record.pause and self._stepped_back(name))
            spent = self._tokens(name) >= DAILY_TOKENS or record.spending.tokens_spent_at
            held = {"may_be_paused": paused, "over_budget": spent or record.spending.runs >= MAX_RUNS}
            check(name, owed, record, now=world.now, up=self._is_up(name), braked=world.braked, **held)

    def _stepped_back(self, name):
        return self.world.now < self.world.state.harnesses[name].pause.reading.resets_at + MARGIN

    def _is_up(self, name):
        return self.world.units[name].phase is Phase.RUNNING

    def _length(self, most):
        return timedelta(seconds=self.random.randint(1, int(most.total_seconds())))

    def time_passes(self, _):
        self.world.now += self._length(self.random.choice([timedelta(seconds=20), timedelta(minutes=20)]))

    def next_boundary(self, _):
        world = self.world
        if world.next_change and world.next_change > world.now:
            assert not world.would_decide_otherwise(world.next_change - timedelta(microseconds=1)), "it rests too long"
        world.now = max(world.now + timedelta(seconds=1), (world.next_change or world.now))
        world.now -= timedelta(seconds=self.random.random() < 0.2)

    def suspend(self, _):
        self.world.now = max(self.world.now, self._on_course) + self._length(timedelta(hours=1))

    def clock_steps_back(self, _):
        step = -timedelta(seconds=6) - self._length(self.random.choice([timedelta(minutes=2), timedelta(hours=30)]))
        self._furthest = max(self._furthest, self.world.now)
        if self._furthest - (self.world.now + step) < timedelta(days=2):  # past that, a hold goes by its length
            self._set_clock(step)

    def clock_is_years_wrong(self, _):
        """For a moment, with the brake on: what starts by a wrong clock is no matter here, only what is left after."""
        world, error = self.world, self.random.choice([-1, 1]) * timedelta(weeks=522)
        was_braked, world.braked = world.braked, True
        self.settle()
        for owed in self.owed.values():
            owed.lease_until = None  # it fails closed, whichever way the clock goes
            owed.closed_until = owed.closed_until if owed.is_on_hold(world.now) else None  # one that is over may go
        for step in (error, -error):
            world.set_clock(step)
            world.tick()
        world.braked = was_braked

    def _set_clock(self, step):
        self.world.set_clock(step)
        for owed in self.owed.values():
            owed.lease_until = owed.lease_until and owed.lease_until + step

    def reboot(self, _):
        self.world.reboot(clean=self.random.random() < 0.5)
        self.world.now += timedelta(seconds=30) + self._length(timedelta(hours=2))

    def work(self, name):
        if self._is_up(name) and name[-1] not in self.walls:
            self.world.answer(name)
            owed = self.owed[name]
            if owed.kind == "terminal":
                self.world.units[name].working = self.random.random() < 0.7
                owed.turn = "either" if owed.turn == "braked" else owed.turn
            elif self.random.random() < 0.6:
                self.world.exit(name, 0)

    def crash(self, name):
        for _ in range(self.random.choice([1, 1, 3, 7])):
            if self._is_up(name):
                code = self.random.choice([0, 1, 1, 1, 137])
                self.owed[name].crashes += code != 0
                self.world.exit(name, code)
                self.settle()

    def wall(self, name):
        world = self.world
        if self._is_up(name) and name[-1] not in self.walls:
            world.now += timedelta(seconds=1)
            reset = self.walls[name[-1]] = world.now + self._length(timedelta(hours=8))
            world.reject(
                name, Reading(window=FIVE_HOUR, percent=100, resets_at=reset, observed_at=world.now, rejected=True)
            )
            # See "Limits" in the manual.
            answers = (unit.transcript.last_answer for each, unit in world.units.items() if each[-1] == name[-1])
            is_out_of_order = max(filter(None, answers), default=START) > world.now
            self.owed[name].turn = "either" if is_out_of_order else "cut"

    def edit_hours(self, name):
        owed = self.owed[name]
        if owed.fired:
            return
        owed.week = self._week()
        owed.excused.append(self.world.now)
        self.config[name] = self._harness(name, self.config[name].enabled)
        self.world.reload(dict(self.config))

    def edit_enabled(self, name):
        if self.owed[name].fired:
            return
        self.config[name] = replace(self.config[name], enabled=not self.config[name].enabled)
        self.world.reload(dict(self.config))
        if self.config[name].enabled:
            self.owed[name].enabled = True
        elif self.owed[name].enabled:
            self._stopped(name)

    def _stopped(self, name):
        owed = self.owed[name]
        owed.enabled, owed.lease_until = False, None
        owed.turn = "cancelled" if owed.turn or self.world.units[name].working else ""

    def _started(self, name, length):
        owed, now = self.owed[name], self.world.now
        owed.enabled, owed.closed_until = True, None
        owed.crashes *= self._is_up(name)  # starting what runs forgives nothing
        if not owed.in_hours(now) and (length or not owed.fired):
            owed.lease_until = now + (length or timedelta(hours=1))

    def start(self, name):
        length = self.random.choice([None, self._length(timedelta(hours=5))])
        with suppress(Refusal):
            self.world.step(name, Start(length))
            self._started(name, length)

    def stop(self, name):
        self.world.step(name, Stop())
        self._stopped(name)

    def systemctl(self, name):
        world, owed = self.world, self.owed[name]
        if owed.fired:
            return
        if self._is_up(name):
            cause = self.random.choice([Cause.OPERATOR, Cause.RESTART, Cause.RESTART])
            world.queue(name, Phase.STOPPING, cause)
            world.advance(name)
            if cause is Cause.OPERATOR:
                self._stopped(name)
            return
        record = world.state.harnesses[name]
        keeps_its_lease = owed.lease_until and owed.enabled and not record.failed and not owed.is_on_hold(world.now)
        world.queue(name, Phase.QUEUED, Cause.OPERATOR)
        world.advance(name)
        if world.units[name].phase is Phase.LAUNCHING and not keeps_its_lease:
            self._started(name, None)

    def hold(self, name):
        until = self.owed[name].closed_until = self.world.now + self._length(timedelta(hours=12))
        self.world.step(name, PutOnHold(until))

    def brake(self, _):
        world = self.world
        if world.braked and self.random.random() < 0.5:
            for name, owed in self.owed.items():
                world.step(name, ResumeBraked())
                owed.turn = "cut" if owed.turn == "braked" else owed.turn
        world.braked = not world.braked and self.random.random() < 0.3

    def path_changes(self, _):
        for name, owed in self.owed.items():
            if owed.kind == "triggered":
                self.world.step(name, PathChanged("in"))
