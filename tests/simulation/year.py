"""A seeded year of everything that can happen to a machine, with the promises checked after every step."""

import random
from collections import Counter
from contextlib import suppress
from datetime import timedelta
from itertools import count
from pathlib import Path

import expectations
from expectations import CAP, MAX_RUNS, MOST_CUTS, Owed, Week, check, check_launch
from overtaking import Overtaking
from task_world import TaskWorld
from world import A_DOLLAR_AN_ANSWER, START, TOKENS_AN_ANSWER
from year_tasks import YearTasks

from harnessgen.controller.base.errors import Refusal
from harnessgen.controller.base.values import replace
from harnessgen.controller.config.hours_grammar import parse_hours
from harnessgen.controller.config.schedule_grammar import parse_schedule
from harnessgen.controller.model import inputs
from harnessgen.controller.model.config import Budget, Harness, Limits, Trigger
from harnessgen.controller.model.inputs import Cause
from harnessgen.controller.model.phases import Phase
from harnessgen.controller.model.readings import FIVE_HOUR, SEVEN_DAY, Reading, Usage
from harnessgen.controller.rules.runs import arrivals
from harnessgen.controller.rules.turns.opening import Prompt

ZONES = ("UTC", "America/Los_Angeles", "Europe/Berlin", "Australia/Lord_Howe", "America/Santiago", "Asia/Kathmandu")
LIMITS = Limits(mode="pause", long_wait="resume")
MARGIN, WEEK = timedelta(minutes=LIMITS.resume_margin_minutes), timedelta(days=7)
JUST_AHEAD = timedelta(minutes=1)  # a record that is dated no further ahead passes for one of now
LONGEST_RETRY = timedelta(minutes=15)
ANSWERS = 5  # in a day: each kind of budget comes to this, as an answer is also a dollar and a point of the week
AGENT = {"adapter": "claude-code", "limits": LIMITS}
TOKENS = {**AGENT, "daily_tokens": ANSWERS * TOKENS_AN_ANSWER}
JOB = {**TOKENS, "prompt": "task", "restart": "no"}
KEYS = {
    "terminal": {**TOKENS, "first_prompt": "task"},
    "one-shot": {**TOKENS, "prompt": "task", "max_runs_per_day": MAX_RUNS},
    "scheduled": {**JOB, "schedule": parse_schedule("0 */3 * * *"), "catch_up": True},
    "path": {**JOB, "triggers": (Trigger("in", Path("/in")),), "on_overlap": "queue"},
    "webhook": {**JOB, "triggers": (Trigger("in"),), "on_overlap": "queue"},
    "tasks": TOKENS,
    "dollars": {**AGENT, "first_prompt": "task", "daily_cost_usd": ANSWERS},
    "paced": {**AGENT, "first_prompt": "task", "limits": replace(LIMITS, weekly_percent_per_day=ANSWERS)},
    "program": {"adapter": "generic"},
}
# Each is its kind and its account.
NAMES = (
    *("terminal a", "terminal b", "one-shot a", "scheduled b", "path a", "webhook b", "tasks t", "dollars a"),
    *("paced p", "program -"),
)
WEBHOOK, TAKER, PACED = "webhook b", "tasks t", "paced p"


class Machine(TaskWorld):
    budget = Budget(prices={"m": A_DOLLAR_AN_ANSWER})

    def __init__(self, folder, monkeypatch, harnesses, watcher):
        super().__init__(folder, monkeypatch, harnesses, takers=[TAKER])
        self._watcher = watcher
        self.answers = Counter()  # by harness and day
        self.last_answer, self.last_rejection = {}, {}  # by harness; and by account, the latest
        self.has_answered = True  # the agent that takes tasks, since it last met the usage limit
        self._reset, self._percent, self.week_began_on = START, 0, None

    def hides_a_rejection(self, account):
        """A known limit: the clock was set back to before the account's last rejection, or just before an answer."""
        answers = (at for name, at in self.last_answer.items() if name[-1] == account)
        is_just_ahead = any(self.now < at <= self.now + JUST_AHEAD for at in answers)
        return is_just_ahead or self.last_rejection.get(account, self.now) > self.now

    def reject(self, name, reading):
        super().reject(name, reading)
        self.last_rejection[name[-1]] = max(self.now, self.last_rejection.get(name[-1], self.now))
        self.has_answered &= name != TAKER

    def answer(self, name):
        super().answer(name)
        self.answers[name, self.today()] += 1
        self.last_answer[name] = self.units[name].transcript.last_answer
        self.has_answered |= name == TAKER
        if name != PACED:
            return
        while self._reset <= self.now:
            self._reset, self._percent, self.week_began_on = self._reset + WEEK, 0, self.today()
        self._percent += 1
        reading = Reading(window=SEVEN_DAY, percent=self._percent, resets_at=self._reset, observed_at=self.now)
        self.accounts["account-p"] = Usage(readings=(reading,))


class Year:
    def __init__(self, folder, monkeypatch, seed, *, steps):
        self.random, self.steps, self.seen = random.Random(seed), steps, Counter()
        self.owed = {name: Owed(name[:-2], self._week(), name != "terminal b") for name in NAMES}
        self.owed["scheduled b"].week = None
        self.config = {name: self._harness(name, owed.enabled) for name, owed in self.owed.items()}
        self.world = Machine(folder, monkeypatch, dict(self.config), self)
        self.tasks = YearTasks(self.world, TAKER, self.owed[TAKER], self.random)
        acts = [self.hold, self.stop, self.start, self.edit_hours, self.edit_enabled, self.rename, self.webhook]
        self.overtaking = Overtaking(self.world, self.random, acts)
        self._just_edited = set()
        self.resets = {}  # by account: the reset
        self._furthest, self._event_ids = START - WEEK, count(1)

    def _week(self):
        opens, closes = self.random.sample(range(0, 24 * 60, 30), 2)
        week = Week(self.random.choice(ZONES), self.random.randint(2, 7), opens, closes)
        return week if self.random.random() < 0.85 else None

    def _harness(self, name, enabled):
        owed = self.owed[name]
        hours = owed.week and parse_hours(str(owed.week))
        return Harness(name=name, enabled=enabled and not owed.fired, operating_hours=hours, **KEYS[owed.kind])

    def _is_spent(self, name):
        """As far as its records show."""
        world = self.world
        if name == PACED:  # nothing says what the figure was before a week's first reading
            answers = world.answers[name, world.today()] - (world.week_began_on == world.today())
            return answers >= ANSWERS and not self._is_a_day_lived_twice()
        counts = world.units[name].counts.values()
        return sum(each.tokens["m"].total for each in counts if each.day == world.today()) >= TOKENS["daily_tokens"]

    def _may_be_spent(self, name):
        world = self.world
        if name == PACED and self._is_a_day_lived_twice():
            return True
        owed, today = self.owed[name], world.today()
        runs = world.units[name].starts[today] - owed.resumes[today]
        return world.answers[name, today] >= ANSWERS or (owed.kind == "one-shot" and runs >= MAX_RUNS)

    def _is_a_day_lived_twice(self):
        return self.world.now.date() <= self._furthest.date()

    def launches(self, name, opening, *, reopened):
        owed, now, resumed = self.owed[name], self.world.now, opening.prompt is Prompt.RESUME
        record = self.world.record_of(name)
        owed.forget_what_is_over(now)
        owed.runs[now.date()] += owed.kind == "one-shot" and not resumed
        owed.resumes[self.world.today()] += resumed and owed.met_the_limit and owed.ended_at < owed.limit_until
        owed.met_the_limit, owed.may_miss_the_limit = False, False
        # Only tokens close an agent as the hours do, and a restart may go back into such a close.
        in_close = self.world.units[name].cause is Cause.RESTART and owed.kind == "terminal" and owed.over_budget_since
        spent = self._is_spent(name) and not (in_close and now < owed.over_budget_since + CAP)
        check_launch(name, owed, record, resumed=resumed, reopened=reopened, now=now, spent=spent)
        if record.runs.current and record.runs.current.event_id in owed.events:
            owed.events.remove(record.runs.current.event_id)
        if not resumed:
            owed.by_a_trigger, owed.cuts = bool(record.runs.current and "." in record.runs.current.source), 0
            owed.chain += owed.by_a_trigger
        self.seen["resumed event"] += resumed and owed.cuts > 0
        self.seen[f"{owed.turn or 'finished'} turn"] += 1
        owed.turn = owed.turn if owed.turn == "braked" else ""

    def ends(self, name, cause):
        """`cause` is None for an exit. The table of docs/contributing/stops.md, as a user would read it."""
        owed, world = self.owed[name], self.world
        working, one_shot = world.units[name].working, owed.one_shot
        is_paused = owed.met_the_limit and world.now < owed.limit_until
        owed.ended_at = world.now
        # Even one that idles at the limit, its pause ended by the operator: a one-shot is unfinished until it exits.
        working |= one_shot and not owed.turn and cause in (Cause.CONTROLLER, Cause.SYSTEMD)
        if name == TAKER:
            self.tasks.may_cancel_the_running_one(cause is Cause.OPERATOR)
        if cause is Cause.OPERATOR or not (owed.enabled or owed.triggered):
            owed.turn = "cancelled" if working or owed.turn else ""
        elif world.braked and one_shot:
            owed.turn = "cancelled"
            if not owed.fired:
                self._stopped(name)
        elif owed.by_a_trigger and cause is Cause.SYSTEMD and not is_paused:
            owed.cuts += 1
            owed.turn = "cut" if owed.cuts < MOST_CUTS else ""
        elif owed.turn in ("cut", "fresh") or not working:
            pass
        elif world.braked:
            owed.turn = "braked"
        elif not one_shot or cause and is_paused:
            owed.turn = "cut"
        else:
            goes_on = owed.by_a_trigger or not owed.fired
            owed.turn = "cut" if cause in (Cause.CONTROLLER, Cause.SYSTEMD) and goes_on else ""
        if owed.turn == "cut" and owed.met_the_limit and owed.may_miss_the_limit:
            owed.turn = "either"

    def run(self, **weights):
        """`weights` makes those happenings more likely, or less."""
        happenings = {
            self.time_passes: 10, self.next_boundary: 12, self.suspend: 2, self.clock_steps_back: 1, self.reboot: 1,
            self.work: 8, self.crash: 2, self.limit: 2, self.edit_hours: 1, self.edit_enabled: 1, self.start: 4,
            self.stop: 2, self.systemctl: 3, self.hold: 1, self.brake: 2, self.path_changes: 3,
            self.clock_is_years_wrong: 1, self.restart: 2, self.trigger: 2, self.enable: 1, self.overdraw: 1,
            self.webhook: 3, self.send: 2, self.cancel_a_task: 1, self.overnight: 3, self.rename: 1,
        }  # fmt: skip
        happenings |= {getattr(self, name): weight for name, weight in weights.items()}
        self.settle()
        for step in range(1, self.steps + 1):
            (happening,) = self.random.choices(list(happenings), list(happenings.values()))
            self.seen[happening.__name__] += 1
            self._on_course = START + timedelta(days=365) * step / self.steps
            happening(self.random.choice(list(self.owed)))
            self.settle()
        self.suspend(None)  # to the year's end
        self._finish_the_tasks()
        return self.seen + self.tasks.check() + self.world.counted

    def _finish_the_tasks(self):
        """With no more faults, and an owner who does what it takes."""
        world = self.world
        world.braked, self.overtaking.chance = False, 0
        for _ in range(20 * len(self.tasks.sent) + 20):
            if not world.has_work(TAKER):
                break
            world.now += timedelta(minutes=10)
            self.settle()
            self._end_the_pause(TAKER, with_prompt=True)
            self.overdraw(TAKER)
            self.settle()
            self.tasks.nudge()
            self.work(TAKER)
        self.settle()

    def settle(self):
        """Controllers die, and systemd gets ahead or falls behind, until one tick finds nothing left to do."""
        world = self.world
        for round in range(30):
            while round < 3 and self.random.random() < 0.25:
                world.tick(dies_after=self.random.randrange(4))
                world.advance(self.random.choice(list(self.owed)))
                self.seen["death"] += 1
            self._overtake_a_launch()
            goes_on = world.tick() or world.plan.notices  # the controller looks again after any notice
            if not any([world.advance(name) for name in self.owed]) and not goes_on:
                break
        else:
            raise AssertionError("the ticks never come to rest")
        self._just_edited.clear()
        self.resets = {account: reset for account, reset in self.resets.items() if world.now < reset + MARGIN}
        for name, owed in self.owed.items():
            owed.forget_what_is_over(world.now)
            record = world.record_of(name)
            # With the clock set back, a limit that has passed may stand again.
            paused = owed.limit_until and world.now < owed.limit_until
            if name == TAKER and not world.has_answered:  # so its resume may be waiting for another try
                paused = paused or world.now < owed.ended_at + LONGEST_RETRY
            is_over_budget = self._is_up(name) and self._is_spent(name) and not owed.may_overdraw(world.now)
            owed.over_budget_since = (owed.over_budget_since or world.now) if is_over_budget else None
            held = {"may_be_paused": paused or owed.pause in ("cancelled", "either")}
            held["over_budget"] = self._may_be_spent(name)
            self.seen[f"{owed.kind} up"] += self._is_up(name)
            self.seen[f"{owed.kind} over budget"] += self._is_spent(name)
            check(name, owed, record, now=world.now, up=self._is_up(name), braked=world.braked, **held)
            if owed.pause == "ended" or (owed.pause == "either" and not record.is_paused):
                owed.pause = ""

    def _overtake_a_launch(self):
        for name, unit in self.world.units.items():
            if unit.phase is Phase.LAUNCHING and self.random.random() < 0.03:
                self.random.choice([self.hold, self.stop, self.reboot])(name)

    def _is_up(self, name):
        return self.world.units[name].phase is Phase.RUNNING

    def _length(self, most):
        return timedelta(seconds=self.random.randint(1, int(most.total_seconds())))

    def time_passes(self, _):
        self.world.now += self._length(self.random.choice([timedelta(seconds=20), timedelta(minutes=20)]))

    def next_boundary(self, _):
        self.world.go_to_the_next_change()
        self.world.now -= timedelta(seconds=self.random.random() < 0.2)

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
            if error > timedelta():
                owed.end_waiver()
        with world.undisturbed():
            for step in (error, -error):
                world.set_clock(step)
                world.tick()
        world.braked = was_braked

    def _set_clock(self, step):
        self.world.set_clock(step)
        for owed in self.owed.values():
            owed.lease_until = owed.lease_until and owed.lease_until + step

    def reboot(self, _):
        for name, owed in self.owed.items():
            # A run has started once it is through the start check, so this cuts it although no agent is up yet.
            if self.world.units[name].phase is Phase.LAUNCHING and owed.by_a_trigger and owed.turn == "cut":
                owed.cuts += 1
                owed.turn = "cut" if owed.cuts < MOST_CUTS else ""
        self.world.reboot(clean=self.random.random() < 0.5)
        self.world.now += timedelta(seconds=30) + self._length(timedelta(hours=2))

    def _agents_at_work(self):
        return [name for name in NAMES if self._is_up(name) and name[-1] not in (*self.resets, "-")]

    def work(self, chosen):
        for name in self._agents_at_work():
            owed = self.owed[name]
            if name == TAKER:
                self.tasks.work()
            elif name == chosen or self.random.random() < 0.5:
                self.world.answer(name)
                if not owed.one_shot:
                    self.world.units[name].working = self.random.random() < 0.7
                    owed.turn = "" if owed.turn in ("braked", "cut") else owed.turn
                    continue
                owed.turn, self.world.units[name].working = "", True  # it has outlasted any limit
                if self.random.random() < 0.6:
                    self.world.exit(name, 0)

    def crash(self, name):
        for _ in range(self.random.choice([1, 1, 3, 7])):
            if self._is_up(name):
                code = self.random.choice([0, 1, 1, 1, 137])
                self.owed[name].crashes += code != 0
                self.owed[name].clean_exits += code == 0
                self.world.exit(name, code)
                self.settle()

    def limit(self, _):
        world = self.world
        if names := [name for name in self._agents_at_work() if name != TAKER or world.units[name].working]:
            name = self.random.choice(names)
            world.now += timedelta(seconds=1)
            reset = self.resets[name[-1]] = world.now + self._length(timedelta(hours=8))
            (world.meet_the_limit if name == TAKER else world.reject)(
                name, Reading(window=FIVE_HOUR, percent=100, resets_at=reset, observed_at=world.now, rejected=True)
            )
            is_hidden = world.hides_a_rejection(name[-1])
            for other in _on_the_account_of(name):
                owed = self.owed[other]
                owed.limit_until = max(reset + MARGIN, owed.limit_until or START)
                owed.met_the_limit, owed.may_miss_the_limit = self._is_up(other), is_hidden
            self.owed[name].turn = "cut"
            if self.owed[name].one_shot and self.random.random() < 0.8:
                world.exit(name, 1)
            world.now += timedelta(seconds=1)

    def edit_hours(self, name):
        owed = self.owed[name]
        if owed.fired:
            return
        if self._let_the_last_edit_be_seen(name, "hours"):
            owed.forget_what_is_over(self.world.now)  # hours that were open for a moment have ended its lease
        owed.week = self._week()
        owed.excused.append(self.world.now)
        self.config[name] = self._harness(name, self.config[name].enabled)
        self.world.reload(dict(self.config))

    def edit_enabled(self, name):
        if self.owed[name].fired:
            return
        self._let_the_last_edit_be_seen(name, "enabled")
        self.config[name] = replace(self.config[name], enabled=not self.config[name].enabled)
        self.world.reload(dict(self.config))
        if self.config[name].enabled:
            self.owed[name].enabled = True
        elif self.owed[name].enabled:
            self._stopped(name)

    def _let_the_last_edit_be_seen(self, name, key):
        """A reload ends in a tick, so no edit is undone before one has seen it. Returns whether there was one."""
        if is_second := (name, key) in self._just_edited:
            self.world.tick()
        self._just_edited.add((name, key))
        return is_second

    def rename(self, name):
        self.world.rename(name)

    def _stopped(self, name):
        owed = self.owed[name]
        owed.enabled, owed.lease_until, owed.triggered, owed.overdraft, owed.events = False, None, False, None, []
        owed.pause = owed.pause and "either"
        self.tasks.may_cancel_the_running_one(name == TAKER)
        owed.turn = "cancelled" if owed.turn or self.world.units[name].working else ""

    def _started(self, name, length):
        owed, now = self.owed[name], self.world.now
        owed.enabled, owed.closed_until, owed.chain = True, None, 0
        if not self._is_up(name):  # starting what runs forgives nothing
            owed.crashes = owed.clean_exits = 0
        if not owed.in_hours(now) and (length or not owed.fired):
            owed.lease_until = _to_the_second(now + (length or timedelta(hours=1)))

    def start(self, name):
        length = self.random.choice([None, self._length(timedelta(hours=5))])
        with suppress(Refusal):
            self.world.step(name, inputs.Start(length))
            self._started(name, length)

    def overdraw(self, name):
        now, length = self.world.now, self._length(timedelta(hours=2))
        with suppress(Refusal):
            self.world.step(name, inputs.Start(over_budget=True, until=now + length))
            self._started(name, length)
            self.owed[name].overdraft = (now - timedelta(seconds=5), _to_the_second(now + length))

    def stop(self, name):
        self._stopped(name)
        self.world.step(name, inputs.Stop())

    def restart(self, name):
        owed, fresh = self.owed[name], self.random.random() < 0.3
        with suppress(Refusal):
            self.world.step(name, inputs.Restart(fresh))
            if self._is_up(name):
                self.world.move(name, Phase.STOPPING, Cause.RESTART)
                owed.triggered = owed.fired
            else:
                self._started(name, None)
            owed.turn = "fresh" if fresh else owed.turn
            if fresh and name == TAKER:
                self.tasks.start_afresh()

    def trigger(self, _):
        name = self.random.choice([name for name, owed in self.owed.items() if owed.one_shot])
        firings = self.world.record_of(name).runs.count
        with suppress(Refusal):
            record = self.world.step(name, inputs.Fire()).case.record
            if self.owed[name].fired:
                self.owed[name].triggered = True
            elif record.runs.count == firings:  # or it is on record as skipped
                self._started(name, None)

    def enable(self, name):
        self.world.step(name, inputs.Enable("a profile", forgives=self.random.random() < 0.5))
        self.owed[name].enabled = True

    def overnight(self, name):
        paused = [name for name in NAMES if self.world.record_of(name).is_paused]
        name, dice = self.random.choice(paused or [name]), self.random.random()
        if dice < 0.5:
            self._end_the_pause(name, with_prompt=dice < 0.3)
        elif dice < 0.75:
            self.world.step(name, inputs.EndWaiver())
            for other in _on_the_account_of(name):
                self.owed[other].end_waiver()
        else:
            self.world.step(name, inputs.CancelResume())
            if paused:
                self.owed[name].pause = "cancelled" if self.owed[name].enabled else "either"
                self.seen["cancelled resume"] += 1

    def _end_the_pause(self, name, *, with_prompt):
        owed, was_paused = self.owed[name], self.world.record_of(name).is_paused
        self.tasks.may_cancel_the_running_one(name == TAKER and was_paused and not with_prompt)
        self.world.step(name, inputs.EndPause(with_prompt))
        if not was_paused:
            return
        owed.waived_until = owed.limit_until or owed.waived_until
        owed.pause, owed.limit_until, owed.met_the_limit = "ended", None, False
        for other in filter(self._is_up, _on_the_account_of(name)):  # the waiver is the account's
            self.owed[other].met_the_limit = False
        self.resets.pop(name[-1], None)
        self.seen["ended pause"] += 1
        if not with_prompt:
            owed.turn = "cancelled" if not self._is_up(name) else ""
            owed.enabled &= owed.kind != "one-shot" or self._is_up(name)

    def systemctl(self, name):
        world, owed = self.world, self.owed[name]
        if owed.fired:
            return
        if self._is_up(name):
            cause = self.random.choice([Cause.OPERATOR, Cause.RESTART, Cause.RESTART])
            world.move(name, Phase.STOPPING, cause)
            with world.undisturbed():
                world.advance(name)
            if cause is Cause.OPERATOR:
                self._stopped(name)
            return
        record = world.record_of(name)
        keeps_its_lease = owed.lease_until and owed.enabled and not record.failed and not owed.is_on_hold(world.now)
        world.move(name, Phase.QUEUED, Cause.OPERATOR)
        with world.undisturbed():
            world.advance(name)
        if world.units[name].phase is Phase.LAUNCHING and not keeps_its_lease:
            self._started(name, None)

    def hold(self, name):
        until = self.owed[name].closed_until = self.world.now + self._length(timedelta(hours=12))
        self.world.step(name, inputs.PutOnHold(until))

    def brake(self, _):
        world = self.world
        if world.braked and self.random.random() < 0.5:
            for name, owed in self.owed.items():
                world.step(name, inputs.ResumeBraked())
                owed.turn = "cut" if owed.turn == "braked" else owed.turn
        world.braked = not world.braked and self.random.random() < 0.3

    def path_changes(self, _):
        self.world.step("path a", inputs.PathChanged("in"))

    def webhook(self, _):
        """Now and then from a sender that did not hear the first answer."""
        owed = self.owed[WEBHOOK]
        is_repeat = owed.events and self.random.random() < 0.3
        id = self.random.choice(owed.events) if is_repeat else f"event-{next(self._event_ids)}"
        decision = self.world.step(WEBHOOK, inputs.Received("webhook.in", id))
        is_taken = arrivals.standing(decision.case, decision.run_id) in arrivals.TAKEN  # as its sender is told
        has_room = owed.enabled and len(owed.events) < 100 and not owed.may_have_failed
        expectations.keep({"an armed harness accepts a new event": is_taken or is_repeat or not has_room}, WEBHOOK)
        if is_taken and not is_repeat:
            owed.events.append(id)

    def send(self, _):
        self.tasks.send()

    def cancel_a_task(self, _):
        self.tasks.cancel()


def _on_the_account_of(name):
    return [other for other in NAMES if other[-1] == name[-1]]


def _to_the_second(moment):
    return (moment + timedelta(seconds=0.5)).replace(microsecond=0)
