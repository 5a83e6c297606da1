"""Each folder of golden/ holds a config and its units. Run with UPDATE_GOLDEN=1 to write the units again."""

import os
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harnessgen.controller.config.load import load_config
from harnessgen.controller.config.model import Harness
from harnessgen.controller.paths import Paths
from harnessgen.controller.systemd.render import render_units

GOLDEN = sorted(Path(__file__).parent.glob("golden/*/harness.toml"))
HOME = Path("/home/dev")
PATHS = Paths(
    config=HOME / ".config/harness/harness.toml",
    state=HOME / ".local/state/harnessgen",
    units=HOME / ".local/share/systemd/user",
    runtime=Path("/run/user/1000/harnessgen"),
)


def harness_units(harnesses):
    units = render_units(harnesses, PATHS, "/usr/local/bin/harnessgen")
    return {name: text for name, text in units.items() if "/" not in name}


@pytest.mark.parametrize("source", GOLDEN, ids=lambda source: source.parent.name)
def test_rendered_units(source):
    units, folder = harness_units(load_config(source).config.harnesses.values()), source.parent / "units"
    if os.environ.get("UPDATE_GOLDEN"):
        folder.mkdir(exist_ok=True)
        for name, text in units.items():
            (folder / name).write_text(text)
    assert units == {unit.name: unit.read_text() for unit in folder.iterdir()}


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.text(alphabet="a \\\"'%$;#[]=\n\r\x1b\x85\u2028é", min_size=1))
def test_no_text_adds_a_setting_to_a_unit(text):
    def settings_of(harness):
        (unit,) = harness_units([harness]).values()
        return [line.partition("=")[0] for line in unit.replace("\\\n", " ").splitlines()]

    assert settings_of(Harness(name=text, description=text)) == settings_of(Harness(name="a"))
