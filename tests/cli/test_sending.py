"""`send` and `done`, with real files and no host."""

import asyncio
import os
import signal
import subprocess

import pytest
from queue_desk import agent

from harnessgen.controller.base import machine
from harnessgen.controller.base.values import replace
from harnessgen.controller.commands import giving_work
from harnessgen.controller.model.config import Harness
from harnessgen.controller.model.tasks import QueueState, Stage
from harnessgen.controller.store import asks_file, catalog, documents
from harnessgen.controller.store.state_file import StateFile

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
    assert "No task was saved" in desk.cli("send", "a", "-", "--each", input="- x\n- y\n- z\n", status=1).stderr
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


def test_ctrl_c_after_the_tasks_are_saved_says_which(desk, monkeypatch):
    async def interrupted(*_):
        os.kill(os.getpid(), signal.SIGINT)
        await asyncio.sleep(10)

    monkeypatch.setattr(giving_work, "set_going", interrupted)
    said = desk.cli("send", "a", "-", "--each", input="- x\n- y\n", status=1).stderr
    assert "Tasks 1 to 2 are saved for a" in said and len(desk.files()) == 2


def test_wait_ends_when_only_the_owner_can_help(desk, monkeypatch):
    desk.cli("send", "c", "x")
    desk.configure(agent("a", desk.app))
    assert "waits for task 1, and c has left" in desk.cli("send", "a", "y", "--after", 1, "--wait", status=1).stderr


def test_each_first_keeps_the_order_of_the_file(desk):
    desk.cli("send", "a", "old")
    desk.cli("send", "a", "-", "--each", "--first", input="- x\n- y\n- z\n")
    assert [task.id for task in desk.state.tasks] == [2, 3, 4, 1]


def test_an_item_that_has_a_task_is_skipped_and_a_chain_goes_on_from_it(desk):
    file = desk.app / "TODO.md"
    file.write_text("- [ ] x\n- [ ] y\n")
    assert "1  x\n2  y\n" in desk.cli("send", "a", "--file", file, "--each").stdout
    for queue in (["a"], ["b"], ["--profile", "night"]):
        again = desk.cli("send", *queue, "--file", file, "--each", "--json", "--wait")
        assert again.stdout == "[]\n" and "Skipped line 2, as task 2 is queued: y" in again.stderr
    desk.cli("send", "a", "-", "--each", "--chain", input="- [x] x\n- [ ] y\n- [ ] z\n")
    assert [(task.text[0], task.after) for task in desk.files()] == [("x", ()), ("y", ()), ("z", (2,))]
    assert "from TODO.md" in desk.files()[0].text


def test_equal_words_in_another_file_or_for_another_workdir_are_other_work(desk):
    for name, file in (("a", "one.md"), ("a", "two.md"), ("c", "one.md")):
        (desk.app / file).write_text("- Add tests\n")
        desk.cli("send", name, "--file", desk.app / file, "--each")
    assert len(desk.files()) == 3


def test_a_file_with_no_open_item_is_refused_after_what_it_holds_is_named(desk):
    done = desk.cli("send", "a", "-", "--each", input="- [x] a\n## Notes\n- b\n", status=1)
    assert "Left out lines 2-3" in done.stdout and "1 ticked item." in done.stdout and "no open item" in done.stderr


def test_what_is_printed_has_no_secret_and_no_escape(desk, tmp_path):
    desk.configure(agent("a", desk.app, env_file=(tmp_path / "env",)))
    text = "- [ ] Use made-up-secret \x1b[2J\n- [-] made-up-secret\n"
    said = desk.cli("send", "a", "-", "--each", input=text, color=True).output + desk.cli("tasks").output
    assert "made-up" not in said and "\x1b" not in said


def test_wait_ends_behind_a_task_that_will_not_land(desk):
    desk.cli("send", "a", "x")
    desk.cli("tasks", "--cancel", 1)
    assert "task 2 is blocked" in desk.cli("send", "a", "y", "--after", 1, "--wait", status=1).stderr


def test_wait_ends_when_the_queue_stops(desk, monkeypatch):
    def stop(_, names):
        StateFile(desk.paths).save(replace(desk.state, queues={"a": QueueState(stopped="3 tasks failed")}))

    monkeypatch.setattr("harnessgen.cli.output.Progress.show", lambda _, names: names and stop(_, names))
    assert "has stopped: 3 tasks failed" in desk.cli("send", "a", "x", "--wait", status=1).stderr


def test_an_item_is_skipped_until_its_task_has_a_verdict(desk):
    desk.cli("send", "a", "-", "--each", input="- x\n")
    desk.change(1, stage=Stage.FAILED, ended_at=machine.now())
    assert "task 1 is failed and awaits review" in desk.cli("send", "a", "-", "--each", input="- x\n").stdout
    desk.cli("reject", 1)
    assert "Task 2 is saved" in desk.cli("send", "a", "-", "--each", input="- x\n").stdout


def test_a_cost_that_one_agent_of_the_queue_cannot_count_is_refused(desk):
    desk.configure(agent("a", desk.app), agent("b", desk.app, adapter="codex"), night="ab")
    assert "cannot be kept" in desk.cli("send", "--profile", "night", "x", "--max-cost", 1, status=1).stderr
