"""`send` and `done`, with real files and no host."""

import os
import signal
import subprocess

import pytest
from queue_desk import agent

from harnessgen.controller.base import machine
from harnessgen.controller.model.config import Harness
from harnessgen.controller.model.tasks import Stage
from harnessgen.controller.store import asks_file, catalog, documents

REFUSED = {
    "a x --after 9": "there is no task '9'",
    "a x --after one": "there is no task 'one'",
    "a x --chain": "--chain needs --each",
    "a x --timeout 5": "has no unit",
    "a x --max-cost 0": "above 0",
    "a x --max-cost nan": "above 0",
    "a x --max-cost inf": "above 0",
    "a x --model=--yolo": "not the name of a model",
    "--profile nigt x": "did you mean 'night'",
    "--profile night a --file f": "no NAME",
    "--profile night": "the task's text",
    "--file f": "name a harness",
}


def test_the_options_fill_the_task(desk):
    desk.cli("send", "a", "one")
    options = "--after 1 --after 1 --first --timeout 1h30m --max-cost 2.5 --model opus"
    assert "Task 2 is saved for a" in desk.cli("send", "a", "two", *options.split()).stdout
    task = desk.files()[1]
    assert (task.after, task.first, task.timeout, task.max_cost_usd, task.model) == ((1,), True, 5400, 2.5, "opus")


def test_a_chain_runs_down_the_list_from_what_it_is_after(desk):
    desk.cli("send", "b", "one")
    desk.cli("send", "a", "-", "--each", "--chain", "--after", 1, input="- x\n- y\n- z\n")
    assert [task.after for task in desk.files()] == [(), (1,), (1, 2), (1, 3)]


@pytest.mark.parametrize("line", REFUSED)
def test_a_mistake_is_named_and_saves_nothing(desk, line):
    status = 1 if "there is no" in REFUSED[line] or "nigt" in line else 2
    assert REFUSED[line] in desk.cli("send", *line.split(), status=status).stderr
    assert desk.files() == []


def test_a_profile_takes_every_word_as_the_text_and_ignores_what_is_no_agent(desk, tmp_path):
    subprocess.run(["git", "-C", desk.app, "worktree", "add", "-q", tmp_path / "second"], check=True)
    desk.configure(agent("a", desk.app), agent("b", tmp_path / "second"), Harness(name="d"), night="abd")
    assert "saved for the profile night" in desk.cli("send", "--profile", "night", "a", "quick", "fix").stdout
    assert [(task.assignee, task.profile, task.text) for task in desk.files()] == [("", "night", "a quick fix")]


def test_agents_that_cannot_share_a_queue_are_refused(desk, tmp_path):
    others = {
        "different repositories": agent("b", desk.web),
        "worktree = true": agent("b", desk.app, worktree=False),
        "in no git repository": agent("b", tmp_path),
        "takes no prompt": agent("b", desk.app, adapter="crush"),
        "no one model": agent("b", desk.app, adapter="codex"),
        "the branch of the harness night": agent("night", desk.app),
    }
    for problem, other in others.items():
        desk.configure(agent("a", desk.app), other, night=["a", other.name])
        assert problem in desk.cli("send", "--profile", "night", "--model", "m", "x", status=1).stderr
    desk.configure(Harness(name="d"), night="d")
    assert "has no agent" in desk.cli("send", "--profile", "night", "x", status=1).stderr
    assert desk.files() == []


def test_a_dry_run_saves_nothing(desk):
    assert "Fix it" in desk.cli("send", "a", "Fix it", "--dry-run").stdout
    assert desk.files() == []


def test_ctrl_c_while_the_tasks_are_written_saves_none(desk, monkeypatch):
    write = documents.write

    def interrupted(file, paths, value, key=""):
        write(file, paths, value, key)
        if file is catalog.OPEN_TASK and value.id == 2:
            os.kill(os.getpid(), signal.SIGINT)

    monkeypatch.setattr(documents, "write", interrupted)
    desk.cli("send", "a", "-", "--each", input="- x\n- y\n- z\n", status=1)
    assert catalog.OPEN_TASK.find_all(desk.paths) == []


@pytest.mark.parametrize(("stage", "status"), [(Stage.DONE, 0), (Stage.UNCHANGED, 1), (Stage.FAILED, 1)])
def test_wait_gives_the_last_words_and_succeeds_only_for_done(desk, monkeypatch, stage, status):
    ended = {"stage": stage, "ended_at": machine.now(), "summary": "Redis or an LRU?"}
    monkeypatch.setattr("harnessgen.cli.output.Progress.show", lambda _, names: names and desk.change(1, **ended))
    assert f"Task 1: {stage}. Redis or an LRU?" in desk.cli("send", "a", "x", "--wait", status=status).stdout


def test_done_failed_needs_a_reason(desk):
    assert "say why" in desk.cli("done", "--harness", "a", "--failed", " ", status=2).stderr
    assert asks_file.read_done(desk.paths, "a") is None
    desk.cli("done", "--harness", "a", "--failed", "No", "API")
    note = asks_file.read_done(desk.paths, "a")
    assert (note.failed, note.summary) == (True, "No API")
