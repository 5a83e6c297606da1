import json
import os
import subprocess
import sys

import pytest

from harnessgen.controller.base.errors import Refusal
from harnessgen.controller.base.values import fields, replace
from harnessgen.controller.config.keys import HARNESS_KEYS, POLICY_TABLES
from harnessgen.controller.config.stored import config_from_json, harness_to_json, launch_fingerprint, to_json
from harnessgen.controller.model.config import Harness

EVERY_KEY = """
[daemon]
resident = false
watch_config = false
notify_command = ["tell", ""]
report_at = "0:00"

[limits]
mode = "warn"

[path.inbox]
watch = "inbox"

[harness.resident]
cmd = "~/bin/claude"
args = ["", "{workdir}"]
workdir = "src"
env_file = ["a.env", "~/b.env"]
description = "caf\u00e9"
enabled = true
hosts = ["HERE"]
restart = "on-failure"
restart_delay = 90000
backend = "tmux"
operating_hours = "TZ=Asia/Beirut  mon - fri 9:00-13:00;"
hours_shutdown = "immediate"
hours_shutdown_timeout = "1.5h"
first_prompt = "hello"
idle_prompt = "more"
max_idle_prompts = 3
done_when = ["test", "-e", "done"]
resume = false
resume_prompt = "again"
closed_on = [2026-12-25, "2026-12-28..2027-01-01"]
daily_tokens = 5
max_runs_per_day = 2
stall_timeout = "0"
stall_action = "restart"
limits = { mode = "pause", pause_at_percent = 90.5, keep_awake = true }
unattended = { mode = "on", answer = "default" }

[harness.one-shot]
harness = "claude-code"
prompt = "go"
daily_cost_usd = 2.5
max_cost_usd = 1
max_tokens = 9
model = "m"
auto_accept = true
allow_commits = false
worktree = true
worktree_name = "earlier"
confine = true
confine_read = "a.env"
confine_write = ["~/b.env"]
workdir = "src"
setup = "npm ci"
check = "npm test"
wind_down = "5m"
max_turns = 3
quiet = false
system_prompt_file = "s.md"
mcp_config = "m.json"
allowed_tools = ["Read"]

[harness.from-file]
harness = "codex"
prompt_file = "p.md"
schedule = "TZ=Europe/Oslo 30 2 */2 * +mon"
timeout = "0"
catch_up = true
keep_runs = 3

[harness.command]
harness = "command"
argv = ["true"]
closed_on = [2027-05-17]

[harness.triggered]
harness = "command"
argv = ["true"]
triggers = ["path.inbox"]

[harness.templated]
harness = "command"
argv = ["true"]
prompt_template = "{{run.date}}"
prompt_delivery = "file"
untrusted_inline = true
pre_run = ["true"]
post_run = ["true"]
workdir = "{{run.date}}"
workdir_retain = 2

[harness.template-file]
harness = "codex"
prompt_template_file = "template.md"

[profile.p]
description = "all"
harnesses = ["command"]
autostart = true
""".replace("HERE", os.uname().nodename)


def test_every_key_survives_a_round_trip(load):
    config = load(EVERY_KEY).config
    stored = json.loads(json.dumps(to_json(config)))
    assert {key for harness in stored["harnesses"].values() for key in harness} == {*HARNESS_KEYS, *POLICY_TABLES}
    assert config_from_json(stored) == config
    assert list(config_from_json(stored).harnesses) == list(config.harnesses)


def test_every_field_of_a_harness_has_a_key():
    keyed = {"name", *POLICY_TABLES, *(key.field for key in HARNESS_KEYS.values())}
    assert set(fields(Harness)) == keyed - {"closed_on"}  # which is part of the hours


def test_defaults_are_left_out():
    assert harness_to_json(Harness(name="a", enabled=True)) == {"enabled": True, "limits": {"mode": "pause"}}


@pytest.mark.parametrize(
    "damaged", [[], {"harnesses": []}, {"harnesses": {"a": {"args": 1}}}, {"harnesses": {"a": {"new": 1}}}], ids=str
)
def test_damaged_data_is_refused(damaged):
    with pytest.raises(Refusal, match="stored config"):
        config_from_json(damaged)


def test_the_fingerprint_follows_only_what_is_run(load):
    plain, unnoticed = Harness(name="a"), set()
    for harness in load(EVERY_KEY).config.harnesses.values():
        for name in harness_to_json(harness).keys() - {"closed_on"}:
            field = HARNESS_KEYS[name].field if name in HARNESS_KEYS else name
            if launch_fingerprint(replace(plain, **{field: getattr(harness, field)})) == launch_fingerprint(plain):
                unnoticed.add(name)
    hours = {"operating_hours", "hours_shutdown", "hours_shutdown_timeout"}
    firing = {"schedule", "triggers", "timeout", "on_overlap", "catch_up", "keep_runs"}
    bounds = {"daily_tokens", "max_runs_per_day", "stall_timeout", "stall_action", "limits", "unattended"}
    bounds |= {"wind_down", "idle_prompt", "max_idle_prompts", "done_when", "post_run", "workdir_retain"}
    assert unnoticed == {
        "first_prompt",
        "resume_prompt",
        "setup",
        "check",
        "description",
        "enabled",
        "hosts",
        "restart",
        "restart_delay",
        *hours,
        *firing,
        *bounds,
        *("daily_cost_usd", "max_cost_usd", "max_tokens"),
    }


def test_what_unit_hooks_import_stays_light():
    code = "import sys, harnessgen.controller.config.stored, harnessgen.controller.config.env_file; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert {"tomli", "difflib", "jinja2", "harnessgen.controller.agents"}.isdisjoint(modules)
