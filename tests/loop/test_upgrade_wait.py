"""The resident controller makes way only for code that imports."""

import asyncio
import subprocess
import sys
from pathlib import Path

import pytest

from harnessgen.controller.base import code
from harnessgen.controller.loop import upgrading
from harnessgen.controller.store import spool


@pytest.mark.parametrize(("statuses", "notices"), [("0", 0), ("1 0", 0), ("1 1 1 1 0", 1)])
def test_it_waits_for_code_that_imports_and_says_so_once(paths, tmp_path, monkeypatch, statuses, notices):
    program = tmp_path / "program"
    program.write_text(f'#!/bin/sh\nset -- {statuses}\nshift $(wc -l <"$0.runs")\necho >>"$0.runs"\nexit $1\n')
    program.chmod(0o755)
    runs = program.with_suffix(".runs")
    runs.touch()
    monkeypatch.setattr(sys, "argv", [str(program)])
    monkeypatch.setattr(upgrading, "QUIET", 0)
    monkeypatch.setattr(upgrading, "TRY_EVERY", 0)

    assert not asyncio.run(upgrading.is_upgraded(paths, code.RUNNING)) and not runs.read_text()
    assert asyncio.run(upgrading.is_upgraded(paths, "older"))
    assert (len(runs.read_text()), len(spool.waiting(paths))) == (len(statuses.split()), notices)


def test_this_code_passes_the_check():
    subprocess.run([Path(sys.executable).with_name("harnessgen"), "controller", "check"], check=True)


def test_an_upgrade_in_the_middle_of_a_service_s_imports_is_not_missed():
    upgrade_meanwhile = """
import sys
from harnessgen.cli.entry import main
from harnessgen.controller.base import files

def upgrade(event, arguments):
    if event == "import" and arguments[0] == "asyncio":
        root = files.os.stat("/")
        files.os.stat = lambda path, **_: root
        from harnessgen.controller.base import code
        print(code.RUNNING != code.installed(), flush=True)
        files.os._exit(0)

sys.addaudithook(upgrade)
sys.argv[1:] = ["unit", "webhooks"]
main()
"""
    assert subprocess.check_output([sys.executable, "-c", upgrade_meanwhile], text=True) == "True\n"
