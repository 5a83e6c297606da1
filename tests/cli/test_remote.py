"""What `-H` sends, and what it makes of answers that are not ours."""

import json
import random
import subprocess

import pytest
from click.testing import CliRunner

from harnessgen.cli import remote
from harnessgen.cli.main import harnessgen
from harnessgen.controller.base import machine

ROW = {"name": "a\x1b[31m", "state": "stopped", "restart_count": 0}


def test_any_word_reaches_a_shell_whole():
    chance = random.Random(1)
    words = ["".join(chance.choices("'\"\\$`! \n*;&é-~#", k=chance.randrange(8))) for _ in range(300)]
    line = " ".join(map(remote.quoted, ["printf", "%s\\0", *words]))
    assert subprocess.check_output(["sh", "-c", line], text=True).split("\0")[:-1] == words


@pytest.fixture
def run(monkeypatch):
    monkeypatch.setattr(machine, "inside_a_harness", lambda: False)
    monkeypatch.setattr(remote.shutil, "which", lambda name: name)
    outputs = {"chatty": "Welcome!\n" + json.dumps([ROW]), "odd": "[1, 2]", "mute": ""}
    monkeypatch.setattr(remote, "_ask", lambda host, words: remote.Answer(host, outputs[host], []))
    return lambda *words: CliRunner().invoke(harnessgen, words, catch_exceptions=False)


def test_a_garbled_answer_costs_only_its_own_rows(run):
    done = run("-H", "chatty", "-H", "odd", "-H", "mute", "list", "--json")
    assert (done.exit_code, json.loads(done.stdout)) == (0, [ROW | {"host": "chatty"}])
    assert [line.split(": ")[1] for line in done.stderr.splitlines()] == ["odd", "mute"]
    assert run("-H", "odd", "-H", "mute", "list").exit_code == 1
    assert json.loads(run("-H", "odd", "-H", "mute", "list", "--json").stdout) == []


def test_a_host_cannot_be_an_option_of_ssh(run):
    done = run("-H", "-oProxyCommand=true", "-H", "mute", "list")
    assert done.exit_code == 2 and "is not a host" in done.stderr


def test_an_agent_cannot_act_as_the_operator_of_another_machine(run, monkeypatch):
    monkeypatch.setattr(machine, "inside_a_harness", lambda: True)
    assert run("-H", "chatty", "-H", "mute", "list").exit_code == 1


def test_several_machines_list_their_tasks_but_none_is_changed_by_its_id(run):
    for verb in ("tasks", "review"):
        assert json.loads(run("-H", "chatty", "-H", "mute", verb, "--json").stdout) == [ROW | {"host": "chatty"}]
    for line in ("tasks --cancel --all", "tasks --first 1", "review 3", "accept --all"):
        assert run("-H", "chatty", "-H", "mute", *line.split()).exit_code == 2
