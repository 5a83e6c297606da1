"""A turn that meets a full context is resumed at once, and once."""

from datetime import timedelta

import pytest
from bench import Bench

from harnessgen.controller.model.turns import Ending

KINDS = {
    "terminal": {"first_prompt": "task"},
    "terminal, with resume off": {"first_prompt": "task", "resume": False},
    "one-shot": {"prompt": "task", "restart": "no"},
}


def fill(bench, answered=None):
    bench.now += timedelta(seconds=5)
    bench.fail_turn("context-full", "too long", answered)


def is_resumed_at_once(bench):
    bench.now += timedelta(seconds=1)
    if bench.tick() == "stop":
        bench.know(launches={})
        bench.tick()
    return bench.was_resumed()


@pytest.mark.parametrize("keys", KINDS.values(), ids=list(KINDS))
def test_it_is_resumed_once_in_its_own_conversation(keys):
    bench = Bench(None, **keys)
    session = bench.record.conversation.session
    fill(bench)
    assert is_resumed_at_once(bench) and bench.openings[-1].session == session
    fill(bench)
    assert not bench.record.owes_resume and bench.tick("15:00") == "leave"
    if bench.harness.one_shot:
        assert bench.record.failed
    else:
        assert (bench.record.last_turn.ending, bench.record.last_turn.failure.detail) == (
            Ending.CONTEXT_FULL,
            "too long",
        )


@pytest.mark.parametrize("keys", KINDS.values(), ids=list(KINDS))
def test_after_an_answer_it_may_fill_again(keys):
    bench = Bench(None, **keys)
    fill(bench)
    assert is_resumed_at_once(bench)
    fill(bench, answered=bench.now)
    assert is_resumed_at_once(bench)
