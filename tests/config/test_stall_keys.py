from datetime import timedelta

import pytest

from harnessgen.controller.config.stored import harness_from_json, harness_to_json

AGENT = '[harness.a]\nharness = "claude-code"\n'


@pytest.mark.parametrize(("written", "seconds"), [("0", 0), ("0s", 0), ("1h", 3600)])
def test_a_timeout_is_read_and_stored(load, written, seconds):
    loaded = load(f'{AGENT}stall_timeout = "{written}"\nstall_action = "restart"')
    harness = loaded.config.harnesses["a"]
    assert (loaded.warnings, harness.stall_timeout, harness.stall_action) == ([], timedelta(seconds=seconds), "restart")
    assert harness_from_json("a", harness_to_json(harness)) == harness


@pytest.mark.parametrize(
    "line", ["stall_timeout = 5", 'stall_timeout = "soon"', 'stall_action = "kill"', "stall_action.a = 1"]
)
def test_a_bad_value_is_only_a_warning(load, line):
    loaded = load(AGENT + line)
    harness, (warning,) = loaded.config.harnesses["a"], loaded.warnings
    assert (harness.stall_timeout, harness.stall_action) == (timedelta(minutes=30), "notify")
    assert warning.problem.endswith("so the default applies") and warning.line == 3


@pytest.mark.parametrize(("kind", "problem"), [("generic", "ignored"), ("crush", "only notifies")])
def test_what_cannot_be_honoured_is_a_warning(load, kind, problem):
    loaded = load(f'[harness.a]\nharness = "{kind}"\nstall_action = "restart"')
    assert loaded.errors == [] and [warning.problem[: len(problem)] for warning in loaded.warnings] == [problem]
