"""A start outside hours takes a lease, which always ends."""

from datetime import timedelta

import pytest
from host import CONTROLLER, is_near, moment
from tables import FOREVER, OFFICE, after, harness

pytestmark = pytest.mark.both_modes


def install_in_the_evening(host, *names, **keys):
    host.set_clock("20:00")
    host.install(*(harness(name, operating_hours=OFFICE, **keys) for name in names))


def test_a_lease_lasts_an_hour_or_as_long_as_asked(host):
    install_in_the_evening(host, "short", "long", enabled=False)
    host.cli("start", "short")
    host.cli("start", "long", "--for", "3h")
    short, long = (host.wait_state(name, "running", enabled=True, in_hours=False) for name in ("short", "long"))
    assert is_near(short["lease_until"], "21:00")
    assert is_near(long["lease_until"], "23:00")
    assert moment(host.wait_event("long", "lease-start")["HARNESS_NEXT"]) == moment(long["lease_until"])

    host.set_clock(moment(short["lease_until"]) - timedelta(minutes=3))
    host.cli("tick")
    host.wait_state("short", "running", pid=short["pid"])

    host.set_clock(short["lease_until"])
    host.wait_down("short")
    assert moment(host.wait_event("short", "lease-end")["HARNESS_NEXT"]) == moment("Tue 09:00")
    assert "lease_until" not in host.wait_state("short", "off-hours", enabled=True)
    assert host.pid("long") == long["pid"]

    host.set_clock(long["lease_until"])
    host.wait_down("long")


def test_starting_again_replaces_the_lease_without_a_restart(host):
    install_in_the_evening(host, "a")
    host.cli("start", "a", "--for", "3h")
    pid = host.wait_up("a")
    host.set_clock("20:30")
    host.cli("start", "a")
    assert is_near(host.describe("a")["lease_until"], "21:30")
    host.cli("start", "a", "--for", "1h30m")
    assert is_near(host.describe("a")["lease_until"], "22:00")
    assert host.pid("a") == pid


def test_a_restart_keeps_the_lease(host):
    install_in_the_evening(host, "a")
    host.cli("start", "a", "--for", "2h")
    before = host.wait_state("a", "running")
    host.set_clock("21:30")
    host.cli("restart", "a")
    assert host.pid("a") not in (0, before["pid"])
    host.wait_state("a", "running", enabled=True, lease_until=before["lease_until"])


def test_a_stop_drops_the_lease_and_outlasts_the_next_opening(host):
    install_in_the_evening(host, "leased", "held", "witness")
    host.cli("start", "leased")
    host.wait_starts("leased", 1)
    host.cli("stop", "leased", "held")
    assert host.is_down("leased")
    for name in ("leased", "held"):
        assert "lease_until" not in host.wait_state(name, "stopped", enabled=False)

    host.set_clock("Tue 09:00")
    host.wait_up("witness")
    host.cli("tick")
    assert host.is_down("leased") and host.is_down("held")
    assert (host.starts("leased"), host.starts("held")) == (1, 0)


def test_a_lease_that_reaches_the_opening_gives_way_to_the_window(host):
    host.set_clock("08:30")
    host.install(harness("short", operating_hours=OFFICE), harness("long", operating_hours=OFFICE))
    host.cli("start", "short")
    host.cli("start", "long", "--for", "12h")
    pids = {name: host.wait_up(name) for name in ("short", "long")}

    host.set_clock("09:00")
    host.wait_event("long", "harness_hours_changed", HARNESS_IN_HOURS="true")
    host.set_clock("09:45")
    host.cli("tick")
    for name, pid in pids.items():
        assert "lease_until" not in host.wait_state(name, "running", pid=pid)

    host.set_clock("13:00")
    host.wait_down("short")
    host.wait_down("long")


def test_a_length_is_refused_where_no_lease_applies(host):
    host.install(harness("ungated", enabled=False), harness("open", operating_hours=OFFICE, enabled=False))
    for name in ("ungated", "open"):
        assert "no lease applies" in host.cli("start", name, "--for", "2h", status=1).stderr.lower()
        assert host.is_down(name)
        host.wait_state(name, "stopped", enabled=False)


def test_a_lease_keeps_its_end_through_a_killed_controller_a_reboot_and_a_power_cut(host):
    install_in_the_evening(host, "a")
    host.cli("start", "a")
    before = host.wait_state("a", "running")
    end = before["lease_until"]

    # With one process a tick there may be nothing to kill.
    host.systemctl("kill", "--signal=KILL", CONTROLLER, status=0 if host.resident else None)
    host.wait_ticks(1)
    host.wait_state("a", "running", lease_until=end, pid=before["pid"])

    for outage, when in ((host.reboot, "20:30"), (host.power_cut, "20:45")):
        outage(at=when)
        host.wait_up("a")
        assert host.describe("a")["lease_until"] == end

    host.set_clock(end)
    host.wait_down("a")


def test_a_lease_that_ran_out_while_the_host_was_off_starts_nothing(host):
    host.set_clock("20:00")
    host.install(harness("a", operating_hours=OFFICE), harness("witness"))
    host.cli("start", "a")
    host.wait_starts("a", 1)
    host.power_cut(at="22:00")
    host.wait_up("witness")
    host.cli("tick")
    assert host.is_down("a")
    assert host.starts("a") == 1


def test_an_agent_cannot_grant_a_lease(host):
    script = f"{after('go')}; harnessgen start held --for 2h; echo $? >status; {FOREVER}"
    host.set_clock("20:00")
    host.install(harness("held", operating_hours=OFFICE), harness("eager", script))
    host.write("go", "")
    assert host.wait_for(lambda: host.read("status")) == "1\n"
    assert "lease_until" not in host.wait_state("held", "off-hours")
