import re
from pathlib import Path

import pytest
from bench import at

from harnessgen.controller.model.tasks import MOVES, Move, NoSuchMove, Stage, Task

RULES = Path(__file__).parents[2] / "controller/rules"


def task(stage):
    return Task(id=1, assignee="a", queued_at=at("10:00"), stage=stage)


@pytest.mark.parametrize(
    ("stage", "move"),
    [
        (Stage.QUEUED, Move.PASSED),
        (Stage.WORKING, Move.PASSED),
        (Stage.WORKING, Move.TAKEN),
        (Stage.BLOCKED, Move.PROMPT_ARRIVED),
        (Stage.DONE, Move.CANCELLED),
        (Stage.CANCELLED, Move.TAKEN),
    ],
)
def test_a_move_that_is_not_listed_raises(stage, move):
    with pytest.raises(NoSuchMove):
        task(stage).moved(move)


def test_every_stage_can_be_reached_and_every_open_one_cancelled():
    reached = {Stage.QUEUED}
    for _ in Stage:
        reached |= {after for stage in reached for after in MOVES[stage].values()}
    assert reached == set(Stage)
    assert {task(stage).moved(Move.CANCELLED).state for stage in Stage if not task(stage).is_over} == {"cancelled"}


def test_users_see_the_seven_states_of_the_manual():
    ended = {"done", "unchanged", "failed", "cancelled"}
    assert {task(stage).state for stage in Stage} == {"queued", "running", "blocked", *ended}


def test_no_rule_sets_a_stage_but_by_a_move():
    assert [file.name for file in RULES.rglob("*.py") if re.search(r"\bstage=", file.read_text())] == []
