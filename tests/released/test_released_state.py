"""Each format-*/ folder was written on a test host by a release, and is never edited: every later one must open it.

It holds the config, the state folder, and in shown.json what the commands printed just before the copy was taken.
"""

import json
import shutil
from datetime import datetime
from pathlib import Path

import pytest
from click.testing import CliRunner

from harnessgen.cli.main import harnessgen
from harnessgen.controller.agents.registry import AGENTS
from harnessgen.controller.base.paths import Paths
from harnessgen.controller.config.load import load_config
from harnessgen.controller.facts.gathering import Gatherer
from harnessgen.controller.model.phases import Phase
from harnessgen.controller.model.records import Record, Retry
from harnessgen.controller.model.turns import Ending, LastTurn, Launch, NextStart
from harnessgen.controller.rules.step import decide
from harnessgen.controller.store import last_good
from harnessgen.controller.store.handoff import handoff_folder
from harnessgen.controller.store.installation import read_installation
from harnessgen.controller.store.migrations import migrate_state
from harnessgen.controller.store.state_file import StateFile
from harnessgen.controller.systemd.units import Listing
from harnessgen.controller.views.status import projection

RELEASED = sorted(Path(__file__).parent.glob("format-*"))
OF_THE_RUN = ("pid", "config_changed", "activity")


@pytest.fixture(params=RELEASED, ids=lambda folder: folder.name)
def release(request, tmp_path, monkeypatch):
    shutil.copytree(request.param, tmp_path, dirs_exist_ok=True)
    monkeypatch.setenv("HARNESSGEN_CONFIG", str(tmp_path / "harness.toml"))
    monkeypatch.setenv("HARNESSGEN_STATE_DIR", str(tmp_path / "state"))
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(tmp_path))
    monkeypatch.setenv("TZ", "UTC")
    return json.loads((tmp_path / "shown.json").read_text())


def holds_all_of(new, old):
    if isinstance(old, dict):
        return isinstance(new, dict) and all(key in new and holds_all_of(new[key], old[key]) for key in old)
    if isinstance(old, list):
        return isinstance(new, list) and len(new) == len(old) and all(map(holds_all_of, new, old))
    return new == old


def test_every_harness_is_as_that_release_showed_it(release):
    running = {row["name"].replace("/", "-"): Phase.RUNNING for row in release["list"] if "pid" in row}
    watchers = frozenset({"harness@nightly.timer", "harness@filer.path"})
    gathered = Gatherer(Paths.from_environment()).read_files(Listing(running, watchers))
    plan = decide(gathered.facts, datetime.fromisoformat(release["at"]))
    assert (gathered.contents.damage, plan.to("start"), plan.to("stop")) == ("", [], [])
    assert list(plan.decisions) == [row["name"] for row in release["list"]]
    for row in release["list"]:
        decision = plan.decisions[row["name"]]
        assert holds_all_of(projection(decision), {key: row[key] for key in row if key not in OF_THE_RUN}), row
    for name, runs in release["runs"].items():
        assert [run.outcome for run in plan.state.harnesses[name].history] == [run["outcome"] for run in runs]


def test_saving_it_again_loses_nothing(release):
    paths = Paths.from_environment()
    file, config = StateFile(paths), last_good.path_of(paths)
    before = [json.loads(each.read_text()) for each in (file.path, config)]
    version = before[0]["version"]
    for document in before:
        del document["version"]
    # What a migration rewrites is checked below; all else has to stand as it was.
    expected = [migrate_state(before[0], version), before[1]]

    file.save(file.read().state)
    last_good.write(paths, last_good.read(paths))

    assert holds_all_of([json.loads(each.read_text()) for each in (file.path, config)], expected)
    for name, record in before[0]["harnesses"].items():
        kept = {key: value for key, value in record.items() if key not in ("held_by", "turn_cut", "mid_turn")}
        assert holds_all_of(expected[0]["harnesses"][name], kept)


NOON = "2027-01-04T12:00:00+00:00"
RETRY = {"reading": {"window": "five_hour", "percent": 0}, "since": NOON, "due": NOON, "retry": True}
FROM_VERSION_1 = {
    "a turn cut at the cap": (
        {"turn_cut": True},
        {"last_turn": LastTurn(ending=Ending.CLOSE, next_start=NextStart.RESUME)},
    ),
    "a one-shot in flight": ({"mid_turn": True}, {"launch": Launch(prompted=True, in_turn=True)}),
    "a stop that was decided": ({"held_by": "brake"}, {"holds_told": "brake", "stopping": Ending.CLOSE}),
    "a retry": (
        {"turn_cut": True, "pause": RETRY | {"cancelled": True}},
        {
            "last_turn": LastTurn(ending=Ending.PAUSE, next_start=NextStart.RESUME),
            "retry": Retry(since=datetime.fromisoformat(NOON), due=datetime.fromisoformat(NOON), cancelled=True),
        },
    ),
}


@pytest.mark.parametrize(("old", "new"), FROM_VERSION_1.values(), ids=list(FROM_VERSION_1))
def test_a_record_of_version_1_keeps_its_meaning(paths, old, new):
    file = StateFile(paths)
    file.path.write_text(json.dumps({"version": 1, "harnesses": {"a": old}}))
    assert file.read().state.harnesses == {"a": Record(**new)}


def test_its_config_asks_installation_and_notes_are_found(release):
    paths = Paths.from_environment()
    assert not load_config(paths.config, AGENTS).errors
    assert holds_all_of(json.loads(CliRunner().invoke(harnessgen, ["asks", "--all", "--json"]).stdout), release["asks"])
    assert read_installation(paths).executable == "/usr/local/bin/harnessgen"
    assert (handoff_folder(paths, "paused") / "handoff.md").read_text()
