import re
from pathlib import Path

import pytest

from harnessgen.controller.config.keys import DAEMON_KEYS, HARNESS_KEYS, PROFILE_KEYS, SERVER_KEYS

REFERENCE = (Path(__file__).parents[2] / "docs/config.md").read_text()
EXAMPLES = re.findall(r"```toml\n(.*?)```", REFERENCE, re.DOTALL)


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda example: example.split()[0])
def test_an_example_loads_cleanly(load, example):
    loaded = load(example)
    assert loaded.errors + loaded.warnings == []


def test_every_key_is_described():
    assert [
        key for key in (*HARNESS_KEYS, *PROFILE_KEYS, *DAEMON_KEYS, *SERVER_KEYS) if f"`{key}`" not in REFERENCE
    ] == []
