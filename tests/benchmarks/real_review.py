"""How long `review` takes for 100 tasks on a repository of 20,000 files. It needs no host."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median
from unittest.mock import patch

from night_s_work import LINES, Night, changed
from rig import show

from harnessgen.controller.base.paths import Paths
from harnessgen.controller.model.config import Config, Harness
from harnessgen.controller.model.facts import Applied
from harnessgen.controller.store import last_good
from harnessgen.controller.store.state_file import StateFile

FILES, TASKS, RUNS = 20_000, 100, 7
COMMAND = [sys.executable, "-c", "from harnessgen.cli.entry import main; main()", "review"]


def review(wheel):
    with tempfile.TemporaryDirectory() as scratch:
        variables = (*Paths.from_environment().pinned(), "XDG_RUNTIME_DIR")
        with patch.dict(os.environ, {name: f"{scratch}/{name.lower()}" for name in variables}, HOME=scratch):
            night = _a_long_night(Paths.from_environment(), Path(scratch, "app"))
            _measure("review, 100 tasks", TASKS)
            for number in range(20):
                edits = {_file(task * 3): changed(n15=f"mine {number}") for task in range(number * 5, number * 5 + 5)}
                night.commit(f"Mine {number}", edits | {"CHANGES": f"mine {number}\n{LINES}"})
            _measure("review, with 20 commits of yours to their files", TASKS)
            night.git("merge", "--squash", night.landing)
            night.git("commit", "-m", "Squash")
            _measure("review, after a squash of them all", 0)


def _file(number):
    return f"src/{number % 20}/{number % 400}/{number}.py"


def _a_long_night(paths, top):
    paths.make_private_folders()
    StateFile(paths).create()
    harness = Harness(name="night", adapter="claude-code", workdir=top, worktree=True)
    last_good.write(paths, Applied(config=Config({"night": harness})))
    night = Night(paths, top, {_file(number): LINES for number in range(FILES)} | {"CHANGES": LINES})
    night.git("config", "gc.auto", "0")
    for task in range(TASKS):
        changes = LINES + "".join(f"task {each}\n" for each in range(task + 1))
        edits = {_file(task * 3 + each): changed(n5=f"task {task}") for each in range(3)}
        night.task(edits | {"CHANGES": changes}, {f"tests/{task}.py": LINES * 5})
    return night


def _measure(what, awaiting):
    times = []
    for _ in range(RUNS):
        began = time.perf_counter()
        shown = subprocess.run(COMMAND, capture_output=True, text=True, check=True).stdout
        times.append(time.perf_counter() - began)
        assert shown.count("Do thing") == awaiting, shown
    show(what, median(times), "s", 1)
