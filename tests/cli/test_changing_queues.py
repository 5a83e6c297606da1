"""`tasks`, with real files and no host."""

import errno
import re
from pathlib import Path

import pytest
from click.shell_completion import ShellComplete
from queue_desk import agent

from harnessgen.cli.main import harnessgen
from harnessgen.controller.base import machine
from harnessgen.controller.base.errors import Refusal
from harnessgen.controller.base.values import replace
from harnessgen.controller.model.tasks import Span, Stage
from harnessgen.controller.model.work import Delivery, Topic, Work
from harnessgen.controller.store import asks_file, task_files
from harnessgen.controller.store.state_file import StateFile

MISTAKES = {
    "--move 1": "needs either --to",
    "--move 1 --to a --to-profile night": "needs either --to",
    "--to a": "--to needs --move",
    "--move 1 --cancel": "does not go with",
    "--first --all": "does not go with",
    "--cancel": "give the id",
    "--cancel 1 --profile night": "needs --all",
    "--cancel --all 1": "no harness named '1'",
    "--cancel 1 9": "no task '9'",
    "--first 2 x": "no task 'x'",
    "--move 1 --to nobody": "no harness named",
    "--edit 1 x --file f": "either the new text",
    "--edit 1": "set $EDITOR",
}


@pytest.fixture(autouse=True)
def three_tasks(desk, monkeypatch):
    for name in ("VISUAL", "EDITOR"):
        monkeypatch.delenv(name, raising=False)
    for text in ("one", "two", "three"):
        desk.cli("send", "a", text)


def listed(desk, *words):
    return [int(task["id"]) for task in desk.json("tasks", *words)]


def test_a_mistake_is_named_and_changes_nothing(desk):
    before = desk.state.tasks, desk.files()
    for line, problem in MISTAKES.items():
        assert problem in desk.cli("tasks", *line.split(), status=1 if problem.startswith("no ") else 2).stderr
    assert (desk.state.tasks, desk.files()) == before


def test_tasks_are_listed_as_they_will_run(desk):
    desk.cli("send", "a", "four", "--after", 2)
    desk.cli("tasks", "--first", 4, 3)
    assert listed(desk) == [3, 1, 2, 4]
    assert "after task 2" in desk.cli("tasks").stdout


def test_a_move_takes_the_file_along_so_that_a_lost_state_keeps_it(desk):
    desk.cli("tasks", "--move", 2, 1, "--to", "c")
    desk.cli("tasks", "--move", 3, "--to-profile", "night")
    assert (listed(desk, "c"), listed(desk, "--profile", "night"), listed(desk, "b")) == ([2, 1], [3], [3])
    assert "profile night" in desk.cli("tasks").stdout
    StateFile(desk.paths).save(replace(desk.state, tasks=()))
    assert (listed(desk, "c"), listed(desk, "--profile", "night")) == ([1, 2], [3])


@pytest.mark.parametrize("line", ["--move 1 2 --to b", "--first 3 2", "--edit 2 new"])
def test_one_that_has_begun_keeps_all_as_they_are(desk, line):
    desk.change(2, stage=Stage.BLOCKED, asks=("1",))
    before = desk.state.tasks, desk.files()
    assert "task 2 has begun" in desk.cli("tasks", *line.split(), status=1).stderr
    assert (desk.state.tasks, desk.files()) == before


def test_a_state_that_cannot_be_saved_leaves_the_files_alone(desk, monkeypatch):
    def refuse(*_):
        raise Refusal("the disk is full")

    before = desk.files()
    monkeypatch.setattr(StateFile, "save", refuse)
    assert "is full" in desk.cli("tasks", "--move", 1, 2, "--to", "b", status=1).stderr
    assert desk.files() == before


def test_a_text_that_cannot_be_saved_leaves_the_check_alone(desk, monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOSPC, "the disk is full")

    monkeypatch.setattr(task_files, "save_open", refuse)
    assert "is full" in desk.cli("tasks", "--edit", 1, "new", "--check", "make", status=1).stderr
    assert desk.state.tasks[0].check == ""


def test_a_branch_stays_in_its_repository(desk):
    desk.change(1, branch="harness-task/1-0000", landing="harness/a", repository=str(desk.app))
    assert "works in another repository" in desk.cli("tasks", "--move", 2, 1, "--to", "c", status=1).stderr
    desk.cli("tasks", "--move", 1, "--to", "b")
    moved = desk.state.tasks[-1]
    assert (moved.assignee, moved.branch) == ("b", "harness-task/1-0000")


def test_an_edit_changes_only_what_is_given(desk, monkeypatch):
    desk.cli("tasks", "--edit", 1, "--check", "make")
    desk.cli("tasks", "--edit", 1, "new", "words")
    desk.cli("tasks", "--edit", 2, "--file", "-", "--check", "true", input="piped")
    desk.cli("tasks", "--edit", 2, "--check", "")
    monkeypatch.setenv("EDITOR", "sed -i s/ee/ice/")
    desk.cli("tasks", "--edit", 3)
    expected = [("new words", "make"), ("piped", ""), ("thrice", "")]
    assert [(task["text"], task["check"] or "") for task in desk.json("tasks")] == expected
    assert [(task.text, task.check) for task in desk.files()] == expected


def test_an_edit_that_is_refused_is_kept(desk, monkeypatch, tmp_path):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    said = desk.cli("tasks", "--edit", 1, env={"VISUAL": 'f() { echo mine >"$1"; false; }; f'}, status=1).stderr
    assert Path(re.search(r"kept in (\S+)", said)[1]).read_text() == "mine\n"
    assert "left as it is" in desk.cli("tasks", "--edit", 1, env={"EDITOR": "true"}, status=1).stderr
    assert desk.files()[0].text == "one"


def test_cancel_all_takes_back_what_waits_in_that_queue_and_journals_it(desk, journalled):
    desk.cli("send", "c", "four")
    desk.cli("send", "--profile", "night", "five")
    desk.cli("tasks", "--cancel", "--all", "a")
    assert listed(desk) == [4, 5]
    desk.cli("tasks", "--cancel", "--all")
    assert listed(desk) == []
    assert [task["state"] for task in desk.json("tasks", "--all")] == ["cancelled"] * 5
    assert sum("task-end" in str(entry) for entry in journalled) == 5
    assert "has ended already" in desk.cli("tasks", "--cancel", 1, status=1).stderr


@pytest.mark.parametrize("way_out", ["--move 1 2 3 --to b", "--cancel 1 2 3", "--cancel --all a"])
def test_the_tasks_of_a_harness_that_has_left_are_listed_and_can_be_freed(desk, way_out):
    desk.cli("ask", "--harness", "a", "Which?", "--json")
    branch = {"branch": "harness-task/1-0000", "repository": str(desk.app)}
    desk.change(1, stage=Stage.WORKING, session="s", spans=(Span(since=machine.now()),), **branch)
    desk.change(2, stage=Stage.BLOCKED, asks=("1",))
    at_work = replace(desk.state.record("a"), work=Work(delivery=Delivery(topic=Topic.TASK)))
    StateFile(desk.paths).save(replace(desk.state, harnesses=desk.state.harnesses | {"a": at_work}))
    desk.configure(agent("b", desk.app))
    assert "a has left the config" in desk.cli("tasks", "a").stdout and listed(desk) == [1, 2, 3]

    desk.cli("tasks", *way_out.split())
    assert desk.state.record("a").work.delivery is None and not asks_file.read(desk.paths).book.open
    moved = [(task.stage, task.session, task.branch) for task in desk.state.tasks_of("b").open]
    expected = [(Stage.QUEUED, None, branch["branch"]), *[(Stage.QUEUED, None, "")] * 2]
    assert (moved, listed(desk)) == ((expected, [1, 2, 3]) if "--move" in way_out else ([], []))


def test_tab_offers_what_each_option_takes(desk):
    desk.cli("tasks", "--cancel", 3)
    lines = {
        "tasks ": ["a", "b", "c"],
        "tasks --cancel ": ["1", "2"],
        "tasks --cancel --all ": ["a", "b", "c"],
        "tasks --move 1 ": ["2"],
        "tasks --move 1 --to ": ["a", "b", "c"],
        "tasks --move 1 --to-profile ": ["night"],
        "tasks --edit 1 ": [],
        "send --profile ": ["night"],
        "send --profile night ": [],
        "send a --after ": ["1", "2", "3"],
        "review ": ["3", "a", "b", "c"],
        "accept ": ["3"],
        "reject 3 ": [],
        "retry ": ["3"],
        "retry 3 ": [],
    }
    for line, offered in lines.items():
        *words, incomplete = line.split(" ")
        items = ShellComplete(harnessgen, {}, "harnessgen", "").get_completions(words, incomplete)
        assert [item.value for item in items] == offered, line


def test_a_stranded_task_says_why_and_can_be_cancelled(desk):
    desk.cli("send", "c", "four", "--after", 1)
    desk.cli("tasks", "--cancel", 1)
    assert re.search(r"blocked +four\n.*task 1.*cancelled", desk.cli("tasks", "c").stdout)
    assert "cancelled" in desk.cli("tasks", "--cancel", 4).stdout
