"""`wind_down` and `permission_timeout`, which work through an agent's hooks."""

from datetime import timedelta

import pytest

from harnessgen.controller.config.stored import config_from_json, to_json


def test_a_harness_can_turn_off_the_timeout_that_others_inherit(load):
    config = load("""
        [unattended]
        permission_timeout = "10m"
        [harness.a]
        harness = "codex"
        wind_down = "5m"
        [harness.b]
        harness = "codex"
        wind_down = false
        unattended = { permission_timeout = "off" }
    """).config
    values = [(each.wind_down, each.unattended.permission_timeout) for each in config.harnesses.values()]
    assert values == [(timedelta(minutes=5), timedelta(minutes=10)), (None, None)]
    assert config_from_json(to_json(config)) == config


USELESS = {
    "has no hooks": 'harness = "crush"\nwind_down = "5m"',
    "immediate": 'harness = "codex"\nwind_down = "5m"\noperating_hours = "9:00-17:00"\nhours_shutdown = "immediate"',
    "waits at no prompt": 'harness = "codex"\nprompt = "Go"\nunattended = { permission_timeout = "1m" }',
}


@pytest.mark.parametrize("why", USELESS)
def test_a_key_that_can_have_no_effect_is_a_warning(load, why):
    loaded = load(f"[harness.a]\n{USELESS[why]}")
    (warning,) = loaded.warnings
    assert why in warning.problem and not loaded.errors
