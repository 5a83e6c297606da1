"""An agent may put anything in its harness's runtime folder. That costs the harness its report, and no more."""

import asyncio
import json
import os
import subprocess
from datetime import UTC, datetime

import pytest
from fake_systemd import FakeManager

from harnessgen.controller.agents.claude import status_line
from harnessgen.controller.agents.opencode import live, locations, plugin
from harnessgen.controller.agents.registry import AGENTS
from harnessgen.controller.base.files import remove, stamp
from harnessgen.controller.facts.gathering import Gatherer
from harnessgen.controller.loop.tick import Ticker
from harnessgen.controller.model.config import Harness
from harnessgen.controller.model.program_config import Place
from harnessgen.controller.model.readings import Report
from harnessgen.controller.store import catalog, faults, figures, harness_folders, last_listing, reports

NEWS = Report(hooks_fired=True)
NOON = datetime(2027, 1, 4, 12, tzinfo=UTC)
# What each would be believed to say, if a link to it were followed.
FILES = {
    "report.json": json.dumps({"report": {"hooks_fired": True}}),
    "fault": faults.HOOKS,
    "unsaved-costs": json.dumps({"at": NOON.isoformat(), "of": "s", "value": 7}),
    "status.json": json.dumps({"pid": 1}),
    "prompt.json": "{}",
    "last-status": "",
    "status-1": json.dumps({"session_id": "s", "cost": {"total_cost_usd": 7}}),
}


def huge(path, outside):
    with path.open("wb") as file:
        file.truncate(2**40)


def deep(path, outside):
    path.mkdir()
    for _ in range(1100):  # deeper than Python recurses
        (wrapper := path.with_name("wrapper")).mkdir()
        path.rename(wrapper / "d")
        wrapper.rename(path)


def folder_with_a_link(path, outside):
    path.mkdir()
    (path / "link").symlink_to(outside)


JUNK = {
    "a link to a file": lambda path, outside: path.symlink_to(outside / path.name),
    "a link to a folder": lambda path, outside: path.symlink_to(outside),
    "a link to nothing": lambda path, outside: path.symlink_to(outside / "new"),
    "a link to itself": lambda path, outside: path.symlink_to(path),
    "a pipe": lambda path, outside: os.mkfifo(path),
    "a folder": folder_with_a_link,
    "a huge file": huge,
    "bytes": lambda path, outside: path.write_bytes(b"\xff{\0"),
    "deep JSON": lambda path, outside: path.write_text('{"a":' + "[" * 100_000),
    "another shape": lambda path, outside: path.write_text('{"report": [], "pid": {}}'),
}


@pytest.fixture
def outside(tmp_path):
    folder = tmp_path / "outside"
    folder.mkdir()
    for name, text in FILES.items():
        (folder / name).write_text(text)
    before = {path: stamp(path) for path in (folder, *folder.iterdir())}
    yield folder
    assert {path: stamp(path) for path in before} == before


def assert_only_its_report_is_lost(paths):
    folder = harness_folders.path_of(paths, "a")
    status_line.collect(paths, "a")
    assert reports.read(paths, "a") == Report() and faults.read_of_run(paths, "a") is None
    assert figures.last_cost(paths, "a") is None and [*figures.totals_backwards(paths, "a", "s")] == []
    assert live.read(Place(workdir=folder, home=folder, env={locations.PLUGIN_FOLDER: str(folder)})) is None
    assert reports.add(paths, "b", NEWS) == reports.read(paths, "b") == NEWS
    manager = FakeManager(paths, Harness(name="a", enabled=True), Harness(name="b", enabled=True))
    assert not asyncio.run(Ticker(paths, manager).tick()).blocked
    assert sorted(manager.phases) == ["a", "b"] and faults.read_all(paths) == []


def write_everything(paths):
    figures.note_cost(paths, "a", "s", 1)  # to the runtime folder, while the state folder has none for figures
    with faults.failing_open(paths, "a", faults.RELAY):
        reports.add(paths, "a", NEWS)
        plugin.leave_prompt(harness_folders.path_of(paths, "a"), "go on", None)
        raise RuntimeError


def fill(paths, put, outside):
    folder = harness_folders.make(paths, "a")
    for name in FILES:
        put(folder / name, outside)
    return folder


@pytest.mark.parametrize("put", JUNK.values(), ids=list(JUNK))
def test_junk_in_the_place_of_each_file_is_not_read_and_is_written_over(paths, set_clock, outside, put):
    fill(paths, put, outside)
    assert_only_its_report_is_lost(paths)
    catalog.COST_FIGURES.parent(paths).touch()
    write_everything(paths)
    assert reports.read(paths, "a") == NEWS and figures.last_cost(paths, "a").value == 1
    assert faults.RELAY in faults.read_of_run(paths, "a").message


@pytest.mark.parametrize("put", JUNK.values(), ids=list(JUNK))
def test_a_stop_and_a_launch_clear_it_away(paths, outside, put):
    folder = fill(paths, put, outside)
    AGENTS["opencode"].clean_up(paths, "a")
    assert sorted(path.name for path in folder.iterdir()) == ["fault", "report.json", "unsaved-costs"]
    reports.reset(paths, "a")
    assert [path.name for path in folder.iterdir()] == ["unsaved-costs"]


@pytest.mark.parametrize("how", ["a link to a folder", "a link to nothing", "a pipe", "bytes"])
def test_junk_in_the_place_of_the_folder_lasts_until_the_next_launch(paths, set_clock, outside, how):
    remove(folder := harness_folders.make(paths, "a"))
    JUNK[how](folder, outside)
    assert_only_its_report_is_lost(paths)
    write_everything(paths)
    reports.reset(paths, "a")
    assert reports.add(paths, "a", NEWS) == reports.read(paths, "a") == NEWS


def test_a_folder_too_deep_to_delete_stops_no_launch(paths, outside):
    folder = harness_folders.make(paths, "a")
    deep(folder / "report.json", outside)
    reports.reset(paths, "a")
    assert reports.add(paths, "a", NEWS) == reports.read(paths, "a") == NEWS
    subprocess.run(["rm", "-rf", folder], check=True)


@pytest.mark.parametrize("how", ["a link to a file", "a link to nothing", "a pipe", "a folder"])
def test_our_shells_neither_wait_nor_follow_a_link(paths, outside, how):
    folder = fill(paths, JUNK[how], outside)
    command = status_line.setting(folder, {"command": "echo ran"}, every=None)["command"]
    assert subprocess.check_output(command, shell=True, input=b"{}", timeout=20) == b"ran\n"
    assert subprocess.run(reports.shell_test_for_prompts(paths, "a"), shell=True, timeout=20).returncode == 1


def test_a_report_is_held_to_what_a_hook_could_have_said(paths):
    readings = [{"window": "five_hour", "percent": each} for each in (float("nan"), float("inf"), -1)]
    report = {"session": "../../*", "readings": [*readings, {"window": "other", "percent": 1}]}
    harness_folders.make(paths, "a")
    catalog.REPORT.path(paths, "a").write_text(json.dumps({"report": report}))
    assert reports.read(paths, "a") == Report()


def test_only_a_report_brings_on_a_tick_and_outdates_the_listing(paths):
    gatherer, folder = Gatherer(paths), harness_folders.make(paths, "a")
    reports.add(paths, "a", Report(hooks_disabled=True))
    catalog.LAST_LISTING.parent(paths).mkdir()
    last_listing.save(paths, [], before := gatherer.stamps(), datetime.fromtimestamp(1, UTC), None)
    harness_folders.write(folder / "status.json", "{}")
    assert folder in gatherer.sources() and gatherer.stamps() == before and last_listing.read(paths) == []
    reports.add(paths, "a", NEWS)
    assert gatherer.stamps() != before and last_listing.read(paths) is None
