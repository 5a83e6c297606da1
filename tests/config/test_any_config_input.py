"""No input gives a traceback: it is either understood or refused in one printable line."""

import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from harnessgen.controller.base.errors import Refusal
from harnessgen.controller.config.durations import parse_duration
from harnessgen.controller.config.env_file import read_env_files
from harnessgen.controller.config.hours_grammar import parse_hours
from harnessgen.controller.config.inactive_keys import inactive_names
from harnessgen.controller.config.keys import HARNESS_KEYS
from harnessgen.controller.config.stored import config_from_json, to_json

seeded = settings(
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=150,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)


def joined(*pieces):
    return st.lists(st.sampled_from(pieces) | st.text(max_size=2), max_size=10).map("".join)


phrases = joined("TZ=", "UTC", "Asia/", "Mon", "09:00", "9", "24:00", "pm", "-", ";", ",", " ", "1.5", "h", "~", "\0")
strings = (phrases | st.sampled_from(["codex", "command", "always", "09:00-13:00", "5m", "."])).map(
    lambda text: json.dumps(text, ensure_ascii=False)
)
values = st.recursive(
    strings | st.sampled_from(["true", "0", "-1", "3", "nan", "2027-01-04", "0x" + "f" * 5000]),
    lambda inner: inner.map("[{}]".format) | inner.map("{{ cmd = {} }}".format),
    max_leaves=3,
)
keys = st.sampled_from([*HARNESS_KEYS, *inactive_names("harness"), "harnesses", "harness_d", "resident"]) | strings
headers = st.sampled_from(["", "[harness]", "[server]", "[daemon]", "[[profile]]", "[profile.p]", "[project]"])
harness_headers = st.sampled_from(['[harness.a]\ncmd = "claude"', '[b]\nharness = "crush"']) | strings.map(
    "[{}]".format
)
tables = st.tuples(harness_headers | headers, st.dictionaries(keys, values, max_size=3)).map(
    lambda table: "\n".join([table[0], *(f"{key} = {value}" for key, value in table[1].items())])
)


@pytest.mark.slow
@seeded
@given(text=st.lists(tables, min_size=1, max_size=2).map("\n".join) | st.binary())
def test_any_config_is_loaded_or_explained(load, text):
    loaded = load(text)
    assert all(str(problem).isprintable() and problem.line for problem in loaded.errors + loaded.warnings)
    if not loaded.errors:
        assert config_from_json(to_json(loaded.config)) == loaded.config


@pytest.mark.parametrize("parse", [parse_hours, parse_duration])
@seeded
@given(text=phrases)
def test_any_phrase_is_parsed_or_refused(parse, text):
    try:
        parse(text)
    except Refusal as refusal:
        assert str(refusal).isprintable()


@seeded
@given(content=joined("A", "PATH", "=", '"', "'", " #", "\n", "\r", "$", "export ").map(str.encode) | st.binary())
def test_any_env_file_is_refused_or_fit_for_exec(tmp_path, content):
    (tmp_path / "env").write_bytes(content)
    try:
        found = read_env_files([tmp_path / "env"]).values
    except Refusal:
        return
    assert all(name and "=" not in name and "\0" not in name + value for name, value in found.items())
