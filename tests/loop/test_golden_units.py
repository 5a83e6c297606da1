"""Each folder of golden/ holds a config and its units. Run with UPDATE_GOLDEN=1 to write the units again."""

import os
import shutil
import subprocess
import sys
from datetime import UTC, datetime
from importlib.resources import files
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harnessgen.controller.agents.registry import AGENTS
from harnessgen.controller.base.paths import Paths
from harnessgen.controller.base.values import replace
from harnessgen.controller.config.load import load_config
from harnessgen.controller.loop.reload.render import render_units, static_units, timetables
from harnessgen.controller.model.config import Config, Harness
from harnessgen.controller.model.facts import Applied, Facts
from harnessgen.controller.model.webhooks import Webhook

GOLDEN = sorted(Path(__file__).parent.glob("golden/*/harness.toml"))
HOME = Path("/home/dev")
PATHS = Paths(
    config=HOME / ".config/harness/harness.toml",
    state=HOME / ".local/state/harnessgen",
    data=HOME / ".local/share/harnessgen",
    units=HOME / ".local/share/systemd/user",
    runtime=Path("/run/user/1000/harnessgen"),
)


NOW = datetime(2027, 1, 4, 10, tzinfo=UTC)


def harness_units(harnesses):
    applied = Applied(config=Config({harness.name: harness for harness in harnesses}), at=NOW)
    tables = {name: firings[:3] for name, firings in timetables(Facts(applied=applied), NOW).items()}
    units = render_units(harnesses, PATHS, "/usr/local/bin/harnessgen", tables)
    return {name: text for name, text in units.items() if "/" not in name and "@" in name}


@pytest.mark.parametrize("source", GOLDEN, ids=lambda source: source.parent.name)
def test_rendered_units(source):
    units, folder = harness_units(load_config(source, AGENTS).config.harnesses.values()), source.parent / "units"
    if os.environ.get("UPDATE_GOLDEN"):
        folder.mkdir(exist_ok=True)
        for name, text in units.items():
            (folder / name).write_text(text)
    assert units == {unit.name: unit.read_text() for unit in folder.iterdir()}


@pytest.mark.parametrize("source", GOLDEN, ids=lambda source: source.parent.name)
def test_systemd_finds_no_fault_in_what_is_rendered(source, tmp_path):
    environment = {"PATH": os.environ["PATH"], "HOME": str(tmp_path), "XDG_RUNTIME_DIR": str(tmp_path)}
    out, program = tmp_path / "units", Path(sys.executable).with_name("harnessgen")
    subprocess.run([program, "render", "--config", source, "--out", out], env=environment, check=True)
    units = [unit for unit in out.iterdir() if unit.is_file() and "@." not in unit.name]
    verify = ["systemd-analyze", "--user", "verify", "--man=no", *units]
    done = subprocess.run(verify, env=environment, capture_output=True, text=True)
    assert {unit.name for unit in units} >= {unit.name for unit in (source.parent / "units").iterdir()}
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize("listen", [None, "[::1]:8787"])
@pytest.mark.parametrize("webhooks", [{}, {"a": Webhook(name="a")}])
def test_the_socket_needs_an_address_and_a_webhook_and_suits_any_state_folder(listen, webhooks, tmp_path):
    paths = replace(PATHS, state=HOME / 'it\'s "50%" \\ é')
    units = render_units([], paths, "/bin/true", {}, Config(webhooks=webhooks, webhook_listen=listen))
    assert ("harnessgen-webhooks.socket" in units) == bool(listen and webhooks)
    if listen and webhooks:
        for name, text in (static_units() | units).items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_text(text)
        verify = ["systemd-analyze", "--user", "verify", "--man=no", tmp_path / "harnessgen-webhooks.service"]
        environment = {"PATH": os.environ["PATH"], "XDG_RUNTIME_DIR": str(tmp_path), "SYSTEMD_LOG_LEVEL": "debug"}
        done = subprocess.run(verify, env=environment, capture_output=True, text=True, check=True)
        assert f" -{paths.state}\n" in done.stdout


@pytest.mark.slow
@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.text(alphabet="a \\\"'%$;#[]=\n\r\x1b\x85\u2028é", min_size=1))
def test_no_text_adds_a_setting_to_a_unit(text):
    def settings_of(harness):
        (unit,) = harness_units([harness]).values()
        return [line.partition("=")[0] for line in unit.replace("\\\n", " ").splitlines()]

    assert settings_of(Harness(name=text, description=text)) == settings_of(Harness(name="a"))


@pytest.mark.parametrize("ending", [".dpkg-tmp", ".dpkg-new", ";6951f2a0"])
def test_a_copy_that_a_package_manager_makes_is_no_unit(ending, tmp_path, monkeypatch):
    shipped = {file.name for file in files("harnessgen.units").glob("harnessgen*")}
    shutil.copytree(files("harnessgen.units"), tmp_path, dirs_exist_ok=True)
    shutil.copy(tmp_path / "harnessgen.timer", tmp_path / f"harnessgen.timer{ending}")
    monkeypatch.setattr("harnessgen.controller.loop.reload.render.files", lambda package: tmp_path)
    assert static_units().keys() == shipped
