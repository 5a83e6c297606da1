"""Whether the controller is ticking, from what systemd shows of its unit."""

import pytest

from harnessgen.controller.systemd.health import health_of

NOW = 100
CASES = {
    "it has just pinged": ("active", {"Watchdog": 98}, True),
    "it hangs": ("active", {"Watchdog": 90}, False),
    "between two ticks": ("inactive", {"InactiveEnter": 99.5}, True),
    "a start after a tick": ("activating", {"ActiveExit": 96, "InactiveEnter": 96, "InactiveExit": 97}, True),
    "a start after a failed one": (
        "activating",
        {"ActiveExit": 97, "InactiveEnter": 98.5, "InactiveExit": 99.5},
        False,
    ),
    "a start long after a tick": ("activating", {"ActiveExit": 50, "InactiveEnter": 50, "InactiveExit": 99}, False),
    "it has never ticked": ("activating", {"InactiveEnter": 98, "InactiveExit": 99}, False),
    "a start that hangs": ("activating", {"ActiveExit": 89, "InactiveEnter": 89, "InactiveExit": 90}, False),
    "it has failed": ("failed", {"InactiveEnter": 99.5}, False),
}


@pytest.mark.parametrize(("state", "times", "ticking"), CASES.values(), ids=list(CASES))
def test_ticking(state, times, ticking):
    service = {f"{name}TimestampMonotonic": str(int(time * 1e6)) for name, time in times.items()}
    assert health_of({"ActiveState": "active"}, service | {"ActiveState": state}, NOW).ticking == ticking
