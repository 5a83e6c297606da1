import json
import subprocess
import sys
from dataclasses import fields, replace

import pytest

from harnessgen.controller.config.keys import HARNESS_KEYS
from harnessgen.controller.config.model import Harness
from harnessgen.controller.config.stored import config_from_json, harness_to_json, launch_fingerprint, to_json
from harnessgen.controller.errors import Refusal

EVERY_KEY = """
[daemon]
resident = false
watch_config = false

[harness.resident]
cmd = "~/bin/claude"
args = ["", "{workdir}"]
workdir = "src"
env_file = ["a.env", "~/b.env"]
description = "caf\u00e9"
enabled = true
restart = "on-failure"
restart_delay = 90000
backend = "tmux"
operating_hours = "TZ=Asia/Beirut  mon - fri 9:00-13:00;"
hours_shutdown = "immediate"
hours_shutdown_timeout = "1.5h"
first_prompt = "hello"
resume = false
resume_prompt = "again"

[harness.one-shot]
harness = "claude-code"
prompt = "go"
model = "m"
auto_accept = true
max_turns = 3
quiet = false
system_prompt_file = "s.md"
mcp_config = "m.json"
allowed_tools = ["Read"]

[harness.from-file]
harness = "codex"
prompt_file = "p.md"

[harness.command]
harness = "command"
argv = ["true"]

[profile.p]
description = "all"
harnesses = ["command"]
autostart = true
"""


def test_every_key_survives_a_round_trip(load):
    config = load(EVERY_KEY).config
    stored = json.loads(json.dumps(to_json(config)))
    assert {key for harness in stored["harnesses"].values() for key in harness} == set(HARNESS_KEYS)
    assert config_from_json(stored) == config
    assert list(config_from_json(stored).harnesses) == list(config.harnesses)


def test_every_field_of_a_harness_has_a_key():
    assert {field.name for field in fields(Harness)} == {"name", *(key.field for key in HARNESS_KEYS.values())}


def test_defaults_are_left_out():
    assert harness_to_json(Harness(name="a", enabled=True)) == {"enabled": True}


@pytest.mark.parametrize(
    "damaged", [[], {"harnesses": []}, {"harnesses": {"a": {"args": 1}}}, {"harnesses": {"a": {"new": 1}}}], ids=str
)
def test_damaged_data_is_refused(damaged):
    with pytest.raises(Refusal, match="stored config"):
        config_from_json(damaged)


def test_the_fingerprint_follows_only_what_is_run(load):
    plain, unnoticed = Harness(name="a"), set()
    for harness in load(EVERY_KEY).config.harnesses.values():
        for name in harness_to_json(harness):
            field = HARNESS_KEYS[name].field
            if launch_fingerprint(replace(plain, **{field: getattr(harness, field)})) == launch_fingerprint(plain):
                unnoticed.add(name)
    hours = {"operating_hours", "hours_shutdown", "hours_shutdown_timeout"}
    assert unnoticed == {"description", "enabled", "restart", "restart_delay", *hours}


def test_what_unit_hooks_import_stays_light():
    code = "import sys, harnessgen.controller.config.stored, harnessgen.controller.config.env_file; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert {"tomli", "difflib", "jinja2", "harnessgen.controller.agents"}.isdisjoint(modules)
