"""Commands that a confined harness has run outside, over the real pipes."""

import os
import subprocess
import sys

import pytest

from harnessgen.controller.base import calls
from harnessgen.controller.store import catalog
from harnessgen.controller.unit import answering

CALLER = "import sys; from harnessgen.controller.base import calls; sys.exit(calls.make(sys.argv[2:], sys.argv[1]))"
ANSWERER = """
import os, sys
from harnessgen.controller.base.paths import Paths
from harnessgen.controller.unit import answering

def run():
    print(sys.argv[1:], len(sys.stdin.read()), *map(os.environ.get, ("HARNESSGEN_HARNESS", "PLANTED")), "x" * 200_000)
    sys.exit(3)

answering.main(Paths.from_environment(), "a", sys.argv[1], run)
"""


@pytest.fixture
def folder(paths):
    (folder := catalog.CALLS.path(paths, "a")).mkdir(parents=True)
    os.mkfifo(folder / calls.BELL)
    return folder


def start_caller(folder, *arguments):
    environment = os.environ | {"HARNESSGEN_HARNESS": "other", "PLANTED": "1"}
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    return subprocess.Popen([sys.executable, "-c", CALLER, folder, *arguments], env=environment, text=True, **pipes)


def call(folder, *arguments, input=""):
    with os.fdopen(os.open(folder / calls.BELL, os.O_RDWR)) as bell, start_caller(folder, *arguments) as caller:
        caller.stdin.write(input)
        caller.stdin.close()
        with subprocess.Popen([sys.executable, "-c", ANSWERER, bell.readline().strip()]):
            printed = caller.stdout.read(), caller.stderr.read()
    assert [each.name for each in folder.iterdir()] == [calls.BELL]
    return caller.returncode, *printed


def test_a_command_gets_its_words_as_they_are_and_speaks_only_for_its_own_harness(folder):
    words = ["ask", "", "Two\nlines, $(é)"]
    assert call(folder, *words) == (3, f"{words} 0 a None {'x' * 200_000}\n", "")


def test_a_hook_gets_its_input(folder):
    assert call(folder, "hook", "stop", "a", input="y" * 300_000)[1].startswith("['hook', 'stop', 'a'] 300000 ")


@pytest.mark.parametrize("line", ["stop a", "--json start a", "hook stop b", "unit request b", "unit launch a", ""])
def test_nothing_else_is_run(folder, line):
    assert not answering.is_allowed(line.split(), "a")
    status, output, errors = call(folder, *line.split())
    assert (status, output) == (1, "") and "for the operator" in errors


def test_with_nothing_outside_it_says_so_at_once(folder):
    with start_caller(folder, "done") as caller:
        assert "only while its harness runs" in caller.communicate()[1]
    assert caller.returncode == 1
