"""`review`, `accept` and `reject`, as they are typed."""

import json

import pytest
from click.testing import CliRunner

from harnessgen.cli.main import harnessgen
from harnessgen.controller.base import machine
from harnessgen.controller.git.program import Git
from harnessgen.controller.model.tasks import Flag, Stage


def typed(*words, status=0):
    result = CliRunner().invoke(harnessgen, words, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


@pytest.fixture(autouse=True)
def morning(night, monkeypatch):
    monkeypatch.setattr(Git, "sync", lambda self: None)
    checked = {"checked_with": "make test", "check_status": 0, "check_output": "3 passed", "flags": ()}
    night.task({"a": "one\ntwo\n"}, cost_usd=1.5, summary="Did it.\nNext: \x1b[2Jmade-up-secret", **checked)
    night.task({"b": "b\n"}, flags=(Flag.CHECK_CHANGED,))
    night.task(stage=Stage.UNCHANGED, summary="Redis or an LRU?")


def test_the_list():
    lines = [" ".join(line.split()) for line in typed("review").splitlines()]
    assert lines[1] == "1 night done 1 file +2 -0 passed 3m $1.50 Do thing 1"
    assert "↳ check-changed" in lines and "↳ Redis or an LRU?" in lines
    assert lines[-1].endswith("harnessgen accept --all")
    assert typed("review", "night").endswith("harnessgen accept 1 2\n")
    assert [task["id"] for task in json.loads(typed("review", "--json"))] == ["1", "2", "3"]


def test_one_task():
    shown = typed("review", "1", "--conversation")
    for part in ("With care.", "    Next: ***\n", "$ make test", "3 passed", "Step 1 of task 1", "+two", "None is on"):
        assert part in shown
    assert shown.endswith("harnessgen accept 1, or harnessgen reject 1\n") and "\x1b" not in shown
    assert json.loads(typed("review", "1", "--json"))["diff"].endswith("+one\n+two")


def test_verdicts(night):
    assert typed("reject", "2").endswith("2 tasks still await a verdict: harnessgen review\n")
    (accepted,) = json.loads(typed("accept", "--all", "--json"))
    assert (accepted["id"], accepted["verdict"], night.files()) == ("1", "accepted", {"a"})
    assert typed("reject", "3", "03").endswith("Nothing awaits a verdict.\n")
    assert typed("review") == "Nothing awaits a verdict.\n"


@pytest.mark.parametrize(
    ("words", "status", "said"),
    [
        ("review nigth", 1, "did you mean 'night'?"),
        ("review 9", 1, "there is no task '9'"),
        ("review --conversation", 2, "needs the id"),
        ("accept", 2, "or --all"),
        ("accept 1 --all", 2, "or --all"),
        ("accept night", 1, "there is no task 'night'"),
        ("reject", 2, "Missing argument"),
        ("retry", 2, "Missing argument"),
    ],
)
def test_bad_input(words, status, said):
    assert said in typed(*words.split(), status=status)


def test_a_harness_may_only_look(monkeypatch):
    monkeypatch.setattr(machine, "inside_a_harness", lambda: True)
    assert "Do thing 1" in typed("review")
    for words in ("accept --all", "accept 1", "reject 1", "retry 1"):
        assert "a harness may not" in typed(*words.split(), status=1)
