"""Each format-*/ folder was written on a test host by a release, and is never edited: every later one must open it.

It holds the config, the state folder, and in shown.json what the commands printed just before the copy was taken.
record.py makes one.
"""

import json
import os
import re
import shutil
from copy import deepcopy
from datetime import UTC, datetime
from pathlib import Path

import pytest
from bench import GROUPS, with_fields
from click.testing import CliRunner

from harnessgen.cli.main import harnessgen
from harnessgen.controller.agents.registry import AGENTS
from harnessgen.controller.base.paths import Paths
from harnessgen.controller.base.values import replace
from harnessgen.controller.config.load import load_config
from harnessgen.controller.facts.gathering import Gatherer
from harnessgen.controller.model.phases import Phase
from harnessgen.controller.model.readings import Failure
from harnessgen.controller.model.records import LeaseClock, Record, Resume
from harnessgen.controller.model.turns import Ending, LastTurn, Launch, NextStart
from harnessgen.controller.rules.step import decide
from harnessgen.controller.store import (
    asks_file,
    catalog,
    figures,
    last_good,
    launch_notes,
    past_days,
    past_runs,
    phone_files,
    rehearsals,
    reported,
    run_files,
    seen_events,
)
from harnessgen.controller.store.handoff import handoff_folder
from harnessgen.controller.store.installation import read_installation
from harnessgen.controller.store.migrations import migrate_state
from harnessgen.controller.store.state_file import StateFile
from harnessgen.controller.systemd.units import Listing
from harnessgen.controller.views import task_json, tasks
from harnessgen.controller.views.status import projection

RELEASED = sorted(Path(__file__).parent.glob("format-*"))
WITH_TASKS = RELEASED[1:]
REWRITTEN = {"held_by", "turn_cut", "mid_turn", "judged_launch", "work"}
# These come from a process, a transcript or a repository.
NOT_STORED = {"pid", "config_changed", "activity", "activity_since", "worktree", "commits"}


@pytest.fixture(params=RELEASED, ids=lambda folder: folder.name)
def release(request, tmp_path, monkeypatch):
    shutil.copytree(request.param, tmp_path, dirs_exist_ok=True)
    monkeypatch.setenv("HARNESSGEN_CONFIG", str(tmp_path / "harness.toml"))
    monkeypatch.setenv("HARNESSGEN_STATE_DIR", str(tmp_path / "state"))
    monkeypatch.setenv("HARNESSGEN_DATA_DIR", str(tmp_path / "data"))
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(tmp_path))
    monkeypatch.setenv("TZ", "UTC")
    return json.loads((tmp_path / "shown.json").read_text())


def holds_all_of(new, old):
    if isinstance(old, dict):
        return isinstance(new, dict) and all(key in new and holds_all_of(new[key], old[key]) for key in old)
    if isinstance(old, list):
        return isinstance(new, list) and len(new) == len(old) and all(map(holds_all_of, new, old))
    return new == old


def open_as_it_was(release):
    running = {row["name"].replace("/", "-"): Phase.RUNNING for row in release["list"] if "pid" in row}
    watchers = frozenset({"harness@nightly.timer", "harness@busy.timer", "harness@filer.path"})
    gatherer = Gatherer(Paths.from_environment())
    gathered = gatherer.with_units(gatherer.read_files(), Listing(running, watchers))
    return gathered, decide(gathered.facts, datetime.fromisoformat(release["at"]))


def test_every_harness_is_as_that_release_showed_it(release):
    gathered, plan = open_as_it_was(release)
    assert (gathered.contents.damage, plan.to("start"), plan.to("stop")) == ("", [], [])
    assert list(plan.decisions) == [row["name"] for row in release["list"]]
    for row in release["list"]:
        decision = plan.decisions[row["name"]]
        shown, kept = projection(decision), row.keys() - NOT_STORED
        assert {key: (shown.get(key), row[key]) for key in kept if not holds_all_of(shown.get(key), row[key])} == {}
    for name, shown in release["runs"].items():
        case = plan.decisions[name].case
        history = past_runs.with_all(Paths.from_environment(), case.harness, case.record).runs.history
        assert [(run.id, run.outcome) for run in history] == [(run["id"], run["outcome"]) for run in shown]


def test_saving_it_again_loses_nothing(release):
    paths = Paths.from_environment()
    file, config = StateFile(paths), last_good.path_of(paths)
    before = [json.loads(each.read_text()) for each in (file.path, config)]
    version = before[0]["version"]
    for document in before:
        for key in ("version", "serial", "folder"):  # of the file, not of what it holds
            document.pop(key, None)
    expected = [migrate_state(deepcopy(before[0]), version, paths), before[1]]

    file.save(file.read().state)
    last_good.write(paths, last_good.read(paths))

    assert holds_all_of([json.loads(each.read_text()) for each in (file.path, config)], expected)
    # What a migration rewrites is checked elsewhere; every other value is still there, in the record or in a group.
    for name, old in before[0]["harnesses"].items():
        new = expected[0]["harnesses"][name]
        kept = [*new.values(), *(value for group in GROUPS for value in new.get(group, {}).values())]
        assert [key for key in old.keys() - REWRITTEN if old[key] not in kept] == []


def test_every_file_is_still_where_the_catalog_looks(release):
    paths = Paths.from_environment()
    known = {path for file in catalog.FILES if file.folder == "state" for path in file.find_all(paths)}
    assert [path for path in paths.state.rglob("*") if path.is_file() and not known & {path, *path.parents}] == []


@pytest.mark.parametrize("release", WITH_TASKS, indirect=True, ids=lambda folder: folder.name)
class TestWhatIsKeptBesideTheState:
    """The readers of these take a file that they cannot read for none, so each is asked for what it holds."""

    def test_tasks(self, release):
        paths, (gathered, _) = Paths.from_environment(), open_as_it_was(release)
        for name, shown in release["tasks"].items():
            state = gathered.facts.state
            found = [*tasks.open_tasks(paths, name, state), *tasks.ended_tasks(paths, name, state)]
            listed = [task_json.as_json(task, [], UTC) for task in sorted(found, key=lambda task: task.id)]
            assert holds_all_of(listed, [{key: task[key] for key in task.keys() - NOT_STORED} for task in shown])

    def test_each_day_s_spending(self, release):
        paths, (_, plan) = Paths.from_environment(), open_as_it_was(release)
        for shown in release["usage"]["harnesses"]:
            spent = {day["day"]: day["tokens"] for day in shown["days"] if day["tokens"]}
            record = plan.state.harnesses[shown["name"]]
            assert {day: total.tokens for day, total in past_days.read(paths, shown["name"], record).items()} == spent
            # With a blank record, only the file can tell of the day that is over.
            assert past_days.read(paths, shown["name"], Record())[min(spent)].tokens == spent[min(spent)]

    def test_figures(self, release):
        paths = Paths.from_environment()
        for shown in release["usage"]["accounts"]:
            last = {figure.of: figure.value for figure in figures.usage(paths, shown["account"])}
            assert last == {each["window"]: each["percent"] for each in shown["windows"]}
        (talker,) = (each for each in release["usage"]["harnesses"] if each["name"] == "talker")
        dollars = sum(day["cost_usd"] for day in talker["days"])
        sessions = set(re.findall(r'"of": "(.*?)"', catalog.COST_FIGURES.path(paths, "talker").read_text()))
        totals = (next(figures.totals_backwards(paths, "talker", session))[1] for session in sessions)
        assert sum(totals) == pytest.approx(dollars, rel=0.01)

    def test_events_and_notes(self, release):
        paths = Paths.from_environment()
        for name, source in (("hooked", "webhook.ci"), ("filer", "path.inbox")):
            assert run_files.read_event(run_files.event_file(paths, name, 1))["source"] == source
        assert len(run_files.read_listing(paths, "filer").stamps) == 1
        assert run_files.read_setup(paths, "hooked").is_ready
        assert len(seen_events.read(paths, "ci").ids) == 1
        assert asks_file.read_done(paths, "talker").summary == "All ticked."
        assert reported.last_sent(paths) <= datetime.fromisoformat(release["at"])


@pytest.mark.parametrize("release", RELEASED[2:], indirect=True, ids=lambda folder: folder.name)
def test_its_phone_and_its_rehearsals_are_found(release):
    paths = Paths.from_environment()
    assert phone_files.read(paths).topic and len(phone_files.unsettled(paths)) == 3
    assert all(rehearsals.read(paths, name) for name in ("talker", "coder", "paused"))


NOON = "2027-01-04T12:00:00+00:00"
AT_NOON = datetime.fromisoformat(NOON)
PAUSED = LastTurn(ending=Ending.PAUSE, next_start=NextStart.RESUME)
RETRY = {"reading": {"window": "five_hour", "percent": 0}, "since": NOON, "due": NOON, "retry": True}
FROM_VERSION_1 = {
    "a turn cut at the cap": (
        {"turn_cut": True},
        {"last_turn": LastTurn(ending=Ending.CLOSE, next_start=NextStart.RESUME)},
    ),
    "a one-shot in flight": ({"mid_turn": True}, {"launch": Launch(at=AT_NOON, prompted=True, in_turn=True)}),
    "a lease": (
        {"lease_until": NOON},
        {"lease_until": AT_NOON, "lease_clock": LeaseClock(seconds=366 * 86400, boot="")},
    ),
    "a stop that was decided": ({"held_by": "brake"}, {"holds_told": "brake", "stopping": Ending.CLOSE}),
    "a retry": (
        {"turn_cut": True, "pause": RETRY | {"cancelled": True}, "resume": {"tries": 1}},
        {"last_turn": replace(PAUSED, tries=1, due=AT_NOON, cancelled=True), "resume": Resume()},
    ),
    "a resume that has yet to be answered": (
        {"resume": {"tries": 2, "prompted_at": NOON, "answer_before": NOON}},
        {
            "launch": Launch(at=AT_NOON, prompted=True, answer_before=AT_NOON, resumes=replace(PAUSED, tries=2)),
            "resume": Resume(prompted_at=AT_NOON),
        },
    ),
}
OWED, ERROR = {"ending": "pause", "next_start": "resume"}, {"kind": "passing", "detail": "500", "at": NOON}
FAILED = replace(PAUSED, ending=Ending.API_ERROR, failure=Failure(kind="passing", detail="500", at=AT_NOON))
FROM_VERSION_2 = {
    "a wait for a resume's retry": (
        {"last_turn": OWED, "retry": {"since": NOON, "due": NOON}, "resume": {"tries": 2, "answer_before": NOON}},
        {"last_turn": replace(PAUSED, tries=2, due=AT_NOON), "resume": Resume()},
    ),
    "a retry whose wait is over": (
        {"last_turn": OWED, "resume": {"tries": 3}},
        {"last_turn": replace(PAUSED, tries=3), "resume": Resume()},
    ),
    "a retry in flight": (
        {"launch": {"at": NOON, "resumes": OWED}, "resume": {"tries": 1, "prompted_at": NOON}},
        {"launch": Launch(at=AT_NOON, resumes=replace(PAUSED, tries=1)), "resume": Resume(prompted_at=AT_NOON)},
    ),
    "a wait after an API error": (
        {"last_turn": OWED | {"ending": "api-error", "failure": ERROR, "failures": 3, "due": NOON}},
        {"last_turn": replace(FAILED, tries=3, due=AT_NOON)},
    ),
    "a resume of a turn that was cut twice more": (
        {"launch": {"at": NOON, "resumes": OWED | {"ending": "crash", "unanswered": 2}}},
        {"launch": Launch(at=AT_NOON, resumes=replace(PAUSED, ending=Ending.CRASH, tries=2))},
    ),
    "a plain one-shot in flight": (
        {"launch": {"at": NOON, "pid": 7, "prompted": True, "in_turn": True}, "firings": 2},
        {"launch": Launch(at=AT_NOON, pid=7, prompted=True, in_turn=True), "count": 2},
    ),
}
OLD_RECORDS = {
    f"{version}: {name}": (version, *row)
    for version, rows in ((1, FROM_VERSION_1), (2, FROM_VERSION_2))
    for name, row in rows.items()
}


@pytest.mark.parametrize(("version", "old", "new"), OLD_RECORDS.values(), ids=list(OLD_RECORDS))
def test_a_record_of_an_earlier_version_keeps_its_meaning(paths, version, old, new):
    file = StateFile(paths)
    file.path.write_text(json.dumps({"version": version, "harnesses": {"a": old}}))
    os.utime(file.path, (AT_NOON.timestamp(),) * 2)
    assert file.read().state.harnesses == {"a": with_fields(Record(), **new)}


def test_a_launch_of_version_1_is_dated_by_its_run_s_note(paths):
    file = StateFile(paths)
    file.path.write_text(json.dumps({"version": 1, "harnesses": {"a": {"mid_turn": True}}}))
    launch_notes.write(paths, "a", launch_notes.LaunchNote(invocation="", pid=7, started_at=AT_NOON))
    assert file.read().state.harnesses["a"].launch == Launch(at=AT_NOON, prompted=True, in_turn=True)


def test_its_config_asks_installation_and_notes_are_found(release):
    paths = Paths.from_environment()
    assert not load_config(paths.config, AGENTS).errors
    assert holds_all_of(json.loads(CliRunner().invoke(harnessgen, ["asks", "--all", "--json"]).stdout), release["asks"])
    assert read_installation(paths).executable == "/usr/local/bin/harnessgen"
    assert (handoff_folder(paths, "paused") / "handoff.md").read_text()
