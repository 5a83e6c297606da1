import json
import os
import subprocess
import time

import pytest
from agent_fixtures import SAMPLES

from harnessgen.controller.agents.claude import status_line
from harnessgen.controller.agents.registry import AGENTS
from harnessgen.controller.base.files import locked
from harnessgen.controller.store import figures, harness_folders, reports

SAMPLE = json.loads((SAMPLES / "claude/statusline-near-limit.json").read_text())
SESSION, OTHER = SAMPLE["session_id"], "0" * 8 + SAMPLE["session_id"][8:]


def leave(paths, number, dollars, *, ago, session=SESSION):
    file = harness_folders.make(paths, "a") / f"status-{number}"
    file.write_text(json.dumps(SAMPLE | {"session_id": session, "cost": {"total_cost_usd": dollars}}))
    os.utime(file, (time.time() - ago,) * 2)
    return file


def totals(paths, session=SESSION):
    return [total for _, total in figures.totals_backwards(paths, "a", session)][::-1]


@pytest.mark.parametrize("shell", ["sh", "bash"])
@pytest.mark.parametrize("indent", [None, 2])
def test_a_file_is_left_only_when_a_figure_has_changed_and_their_command_runs_every_time(tmp_path, shell, indent):
    theirs = {"command": "grep -c session_id", "padding": 1, "refreshInterval": 60}
    (folder := tmp_path / "it's here").mkdir()
    found = status_line.setting(folder, theirs, every=5)
    for age, dollars in ((1, 1), (2, 1), (3, 2), (4, 2)):
        payload = SAMPLE | {"cost": SAMPLE["cost"] | {"total_duration_ms": age, "total_cost_usd": dollars}}
        done = subprocess.run(
            [shell, "-c", found["command"]], input=json.dumps(payload, indent=indent), capture_output=True, text=True
        )
        assert (done.stdout, done.stderr, done.returncode) == ("1\n", "", 0)
    seen = sorted(json.loads(file.read_text())["cost"]["total_duration_ms"] for file in folder.glob("status-*"))
    assert (seen, found["padding"], found["refreshInterval"]) == ([1, 3], 1, 5)


def test_a_folder_that_is_lost_shows_no_error_and_nothing_is_refreshed_without_need(tmp_path):
    found = status_line.setting(tmp_path / "gone", None, every=None)
    done = subprocess.run(["sh", "-c", found["command"]], input="{}", capture_output=True, text=True)
    assert (done.stdout, done.stderr, done.returncode, "refreshInterval" in found) == ("", "", 0, False)


def test_figures_that_waited_are_saved_once_in_order_with_their_own_times_through_a_clear(paths):
    leave(paths, 9, 1, ago=300), leave(paths, 10, 2, ago=200), leave(paths, 2, 0.5, ago=100, session=OTHER)
    for _ in range(2):
        status_line.collect(paths, "a")
    assert (totals(paths), totals(paths, OTHER)) == ([1, 2], [0.5])
    assert figures.last_cost(paths, "a").at.timestamp() == pytest.approx(time.time() - 100, abs=20)
    assert [reading.percent for reading in reports.read(paths, "a").readings] == [97.4, 10]
    assert harness_folders.to_collect(paths, "a") == []


def test_a_total_that_was_overtaken_is_no_fall_but_a_later_one_is(paths):
    leave(paths, 1, 2, ago=60), leave(paths, 2, 1, ago=59.9), leave(paths, 3, 3, ago=50), leave(paths, 4, 1, ago=40)
    status_line.collect(paths, "a")
    assert totals(paths) == [2, 3, 1]


def test_a_file_that_is_being_written_is_left_and_one_that_never_was_is_removed(paths):
    young, old = leave(paths, 1, 1, ago=0), leave(paths, 2, 1, ago=0)
    young.write_text('{"sess'), old.write_text("")
    os.utime(old, (0, 0))
    status_line.collect(paths, "a")
    assert harness_folders.to_collect(paths, "a") == [young]


def test_a_locked_folder_loses_nothing_and_neither_does_the_clean_up(paths):
    with locked(leave(paths, 1, 4, ago=0).parent, 1, folder=True):
        status_line.collect(paths, "a")
    assert totals(paths) == []
    AGENTS["claude-code"].clean_up(paths, "a")
    assert totals(paths) == [4]
