"""When the alarm for a silent machine is set, put off and cancelled."""

from datetime import timedelta

import pytest
from bench import NAME, Bench, at

from harnessgen.controller.base.values import replace
from harnessgen.controller.model.inputs import PutOnHold, Stop
from harnessgen.controller.model.phone import Alarm
from harnessgen.controller.model.tasks import Task, TaskFiles
from harnessgen.controller.model.turns import Turn
from harnessgen.controller.rules import silence
from harnessgen.controller.rules.silence import Move
from harnessgen.controller.rules.step import decide

MINUTE = timedelta(minutes=1)


def has_work(bench):
    return silence.at_work(decide(bench.facts, bench.now)) == [NAME]


def with_a_task(**keys):
    bench = Bench(**keys)
    task = Task(id=1, assignee=NAME, queued_at=bench.now)
    bench.know(state=replace(bench.facts.state, tasks=(task,)), task_files={NAME: TaskFiles(texts={1: "Work."})})
    return bench


def test_a_turn_is_work_unless_someone_is_there():
    bench = Bench()
    bench.set_turn(Turn(activity="idle"))
    assert not has_work(bench)
    bench.set_turn(Turn(activity="working"))
    assert has_work(bench)
    bench.know(attached=frozenset({NAME}))
    assert not has_work(bench)


ENDS = {
    "the hours": lambda bench: (bench.tick("13:00"), bench.tick("14:00")),
    "a stop": lambda bench: bench.step(Stop()),
    "a hold": lambda bench: (bench.step(PutOnHold(at("12:00"))), bench.tick(), bench.tick("11:00")),
    "the brake": lambda bench: bench.know(braked=True),
}


@pytest.mark.parametrize("end", ENDS.values(), ids=list(ENDS))
def test_a_task_is_work_until(end):
    bench = with_a_task()
    assert has_work(bench)
    end(bench)
    assert not has_work(bench)


def test_a_plain_program_is_none():
    assert not has_work(with_a_task(adapter="generic"))


MOVES = {
    "work sets it": (None, "10:00", None, Move.SET),
    "one that may not have arrived is set again": (Alarm(), "10:00", None, Move.SET),
    "a fresh one is left": (Alarm(set_at=at("10:00")), "10:19:59", None, None),
    "it is put off well before it is due": (Alarm(set_at=at("10:00")), "10:20", None, Move.SET),
    "a clock that is set back puts it off": (Alarm(set_at=at("10:00")), "09:59", None, Move.SET),
    "the end of the work cancels it": (Alarm(set_at=at("10:00")), "10:01", at("10:01"), Move.CANCEL),
    "even one that may not have arrived": (Alarm(), "10:01", at("10:01"), Move.CANCEL),
    "with no work there is none": (None, "10:00", at("09:00"), None),
}


@pytest.mark.parametrize(("alarm", "now", "idle_since", "move"), MOVES.values(), ids=list(MOVES))
def test_next_move(alarm, now, idle_since, move):
    assert silence.next_move(alarm, at(now), idle_since=idle_since, cancelled=()) is move


@pytest.mark.parametrize("every", [1, 2, 5, 10, 15, 19, 20, 21, 22, 25, 30, 45, 60])
def test_however_work_comes_and_goes_it_is_covered_and_a_day_leaves_room_on_a_public_server(every):
    alarm, idle_since, cancelled, count = None, None, [], 0
    for minute in range(24 * 60):
        now, is_working = at("00:00") + minute * MINUTE, minute % every == 0
        idle_since = None if is_working else idle_since or now
        assert not silence.has_gone_off(alarm, now)
        if move := silence.next_move(alarm, now, idle_since=idle_since, cancelled=cancelled):
            alarm, count = Alarm(set_at=now) if move is Move.SET else None, count + 1
            cancelled += [now] * (move is Move.CANCEL)
        assert alarm or not is_working
    assert count <= (72 if every == 1 else 200)
