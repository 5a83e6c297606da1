"""--help, `status NAME`, and what a misspelling gets."""

import re

import click
import pytest
from queue_desk import agent

from harnessgen.cli.main import MODULES, harnessgen
from harnessgen.controller.base.names import nearest, no_such_id


def test_help_leads_with_a_night_s_commands_and_names_each_once(desk):
    leading, others = desk.cli("--help").output.partition("Options:")[0].split("More:\n")
    first = re.findall(r"(?m)^  (\w+)  +[A-Z]", leading)
    rest = [name for line in others.splitlines() for name in line[14:].split(", ") if name]
    assert first[:2] == ["add", "send"] and len(first) <= 12 and "..." not in leading.partition("\n")[2]
    assert sorted(first + rest) == sorted(MODULES) == sorted(harnessgen.list_commands(click.Context(harnessgen)))


def test_status_of_one_is_why_describe_and_tasks(desk):
    for queue in (["a"], ["--profile", "night"], ["c"]):
        desk.cli("send", *queue, f"for {queue[-1]}")
    why, described, tasks = (desk.json(command, "a") for command in ("why", "describe", "tasks"))
    assert desk.json("status", "a") == described | {"why": why["why"], "tasks": tasks, "awaiting_review": []}
    why, described, tasks = (desk.cli(command, "a").output for command in ("why", "describe", "tasks"))
    assert desk.cli("status", "a").output == "\n".join([why, re.sub(r"(?m)^why .*\n", "", described), tasks])
    assert "for night" in tasks and "for c" not in tasks


TAKE_A_NAME = "status describe why tasks review usage runs trigger attach shell allow deny"
MISSPELT = {
    **{f"{command} shpo": "did you mean 'shop'?" for command in f"{TAKE_A_NAME} start stop restart".split()},
    "hold shpo --for 1h": "did you mean 'shop'?",
    "send Shop x": "did you mean 'shop'?",
    "done --harness shpo": "did you mean 'shop'?",
    "tasks --move 1 --to shpo": "did you mean 'shop'?",
    "overnight resume shpo": "did you mean 'shop'?",
    "tasks --move 1 --to-profile nihgt": "did you mean 'night'?",
    "tasks --profile nihgt": "did you mean 'night'?",
    "use-profile nihgt": "did you mean 'night'?",
    **{f"{command} 11": "did you mean 1?" for command in ("review", "accept", "reject", "retry", "tasks --cancel")},
    "send shop x --after #1": "did you mean 1?",
    "answer 11 yes": "did you mean 1?",
    "stauts": "Did you mean 'status'?",
    "rm shop": "Did you mean 'remove'?",
    "overnight statsu": "Did you mean 'status'?",
    "remove shop --cancle": "--cancel",
    "--jsno list": "--json",
}


@pytest.mark.parametrize("line", MISSPELT)
def test_a_misspelling_gets_the_nearest(desk, line):
    desk.configure(agent("shop", desk.app), night=["shop"])
    desk.cli("send", "shop", "x")
    desk.cli("ask", "Which?", "--harness", "shop")
    is_usage = not MISSPELT[line].startswith("did")
    assert MISSPELT[line] in desk.cli(*line.split(), status=2 if is_usage else 1).stderr.splitlines()[-1]


@pytest.mark.parametrize(
    ("typed", "meant"), [("bd", "db"), ("API", "api"), ("fr", "frontend"), ("x", None), ("", None)]
)
def test_the_nearest_word(typed, meant):
    assert nearest(typed, ["api", "db", "frontend"]) == meant


@pytest.mark.parametrize(("typed", "meant"), [("71", 17), ("177", 17), ("#7", 7), ("7,", 7), ("68", 70), ("app", None)])
def test_the_nearest_id(typed, meant):
    assert no_such_id("task", typed, [7, 17, 70], "see").hint == (f"did you mean {meant}? see" if meant else "see")
