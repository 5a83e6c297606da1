"""A profile sets intent; hours still decide what runs."""

import pytest
from tables import EVENING, OFFICE, harness, table

pytestmark = pytest.mark.both_modes


def test_an_autostart_profile_enables_its_members_within_their_hours(host):
    host.install(
        harness("day", operating_hours=OFFICE, enabled=None),
        harness("evening", operating_hours=EVENING, enabled=None),
        harness("outsider", enabled=None),
        table("profile.work", harnesses=["day", "evening"], autostart=True),
    )
    host.wait_up("day")
    host.wait_state("evening", "off-hours", enabled=True)
    host.wait_state("outsider", "stopped", enabled=False)


def test_use_profile_grants_no_lease_and_stops_no_outsider(host):
    host.install(
        harness("running", operating_hours=OFFICE),
        harness("day", operating_hours=OFFICE, enabled=False),
        harness("evening", operating_hours=EVENING, enabled=False),
        harness("outsider"),
        table("profile.work", description="the day job", harnesses=["running", "day", "evening"]),
    )
    pids = {name: host.wait_up(name) for name in ("running", "outsider")}
    assert "the day job" in host.cli("profiles").stdout
    assert "work" in host.cli("use-profile", "wrok", status=1).stderr
    assert host.is_down("day")

    host.cli("use-profile", "work")
    host.wait_up("day")
    assert "lease_until" not in host.wait_state("evening", "off-hours", enabled=True)
    assert host.starts("evening") == 0
    assert {name: host.pid(name) for name in pids} == pids

    host.set_clock("18:00")
    host.wait_down("running")
    host.wait_up("evening")
