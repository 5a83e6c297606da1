"""A seeded year of everything that can happen to a machine, with the promises checked after every step."""

import random
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta

from expectations import Owed, Week, check
from world import START, World

from harnessgen.controller.base.errors import Refusal
from harnessgen.controller.config.hours_grammar import parse_hours
from harnessgen.controller.model.config import Harness, Limits
from harnessgen.controller.model.phases import Phase
from harnessgen.controller.model.readings import FIVE_HOUR, Reading
from harnessgen.controller.rules.life import intent
from harnessgen.controller.rules.life.hooks import Cause

ZONES = ("UTC", "America/Los_Angeles", "Europe/Berlin", "Australia/Lord_Howe", "America/Santiago", "Asia/Kathmandu")
LIMITS = Limits(mode="pause", long_wait="resume")
MARGIN = timedelta(minutes=LIMITS.resume_margin_minutes)


class Year:
    def __init__(self, folder, seed, *, harnesses, steps):
        self.random, self.steps, self.seen = random.Random(seed), steps, Counter()
        # The last letter is the account.
        self.owed = {f"{n}{'ab'[n % 2]}": Owed(self._week(), n % 4 != 3) for n in range(harnesses)}
        self.config = {name: self._harness(name, owed.enabled) for name, owed in self.owed.items()}
        self.world = World(folder, dict(self.config), on_prompt=self._prompted, on_cut=self._cut)
        self.walls = {}  # by account: the reset

    def _week(self):
        opens, closes = self.random.sample(range(0, 24 * 60, 30), 2)
        week = Week(self.random.choice(ZONES), self.random.randint(2, 7), opens, closes)
        return week if self.random.random() < 0.85 else None

    def _harness(self, name, enabled):
        hours = self.owed[name].week and parse_hours(str(self.owed[name].week))
        return Harness(name=name, adapter="claude-code", enabled=enabled, operating_hours=hours, limits=LIMITS)

    def _prompted(self, name):
        self.owed[name].prompts += 1
        self.seen["prompt"] += 1

    def _cut(self, name):
        self.owed[name].prompts = 0
        self.seen["cap"] += 1

    def run(self):
        happenings = {
            self.time_passes: 10, self.next_boundary: 12, self.suspend: 2, self.clock_steps_back: 1, self.reboot: 1,
            self.work: 8, self.crash: 2, self.wall: 2, self.edit_hours: 1, self.edit_enabled: 1, self.start: 4,
            self.stop: 1, self.systemctl: 3, self.hold: 1, self.brake: 1,
        }  # fmt: skip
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
            if record.mid_turn:
                owed.prompts = 0  # from here on, whatever stops it cuts a turn
            paused = name[-1] in self.walls or (record.pause and not record.pause.retry and self._stepped_back(name))
            check(name, owed, record, now=world.now, up=self._is_up(name), braked=world.braked, may_be_paused=paused)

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
        self.world.now -= self._length(self.random.choice([timedelta(minutes=2), timedelta(hours=30)]))

    def reboot(self, _):
        self.world.reboot(clean=self.random.random() < 0.5)
        self.world.now += self._length(timedelta(hours=2))

    def work(self, name):
        if self._is_up(name) and name[-1] not in self.walls:
            self.world.answer(name)
            self.world.units[name].working = self.random.random() < 0.7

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
            self.owed[name].prompts = 0

    def edit_hours(self, name):
        owed = self.owed[name]
        owed.week = self._week()
        owed.excused.append(self.world.now)
        self.config[name] = self._harness(name, self.config[name].enabled)
        self.world.reload(dict(self.config))

    def edit_enabled(self, name):
        self.config[name] = replace(self.config[name], enabled=not self.config[name].enabled)
        self.world.reload(dict(self.config))
        if self.config[name].enabled:
            self.owed[name].enabled = True
        else:
            self._stopped(name)

    def _stopped(self, name):
        self.owed[name].enabled, self.owed[name].lease_until = False, None

    def _started(self, name, length):
        owed, now = self.owed[name], self.world.now
        owed.enabled, owed.closed_until = True, None
        owed.crashes *= self._is_up(name)  # starting what runs forgives nothing
        if not owed.in_hours(now):
            owed.lease_until = now + (length or timedelta(hours=1))

    def start(self, name):
        length = self.random.choice([None, self._length(timedelta(hours=5))])
        with suppress(Refusal):
            self.world.apply(name, lambda case: intent.start(case, length))
            self._started(name, length)

    def stop(self, name):
        self.world.apply(name, intent.stop)
        self._stopped(name)

    def systemctl(self, name):
        world, owed = self.world, self.owed[name]
        if self._is_up(name):
            cause = self.random.choice([Cause.OPERATOR, Cause.RESTART, Cause.RESTART])
            world.queue(name, Phase.STOPPING, cause)
            world.advance(name)
            if cause is Cause.OPERATOR:
                self._stopped(name)
            return
        record = world.state.harnesses[name]
        keeps_its_lease = owed.lease_until and owed.enabled and not record.failed and not owed.closed_until
        world.queue(name, Phase.QUEUED, Cause.OPERATOR)
        world.advance(name)
        if world.units[name].phase is Phase.LAUNCHING and not keeps_its_lease:
            self._started(name, None)

    def hold(self, name):
        until = self.owed[name].closed_until = self.world.now + self._length(timedelta(hours=12))
        self.world.apply(name, lambda case: intent.hold(case, until))

    def brake(self, _):
        self.world.braked = not self.world.braked and self.random.random() < 0.2
