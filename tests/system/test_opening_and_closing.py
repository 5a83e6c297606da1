"""An enabled harness runs inside its hours and at no other time."""

import pytest
from host import moment, unit
from tables import FOREVER, OFFICE, harness

pytestmark = pytest.mark.both_modes


@pytest.mark.both_suites
def test_an_agent_keeps_pacific_office_hours_on_a_utc_host(host):
    host.write(".local/bin/claude", f"#!/bin/sh\npwd >>~/claude-src.starts\n{FOREVER}\n", executable=True)
    host.run("mkdir", "-p", "src/app")
    host.install("""
        [harness.claude-src]
        harness = "claude-code"
        workdir = "~/src/app"
        enabled = true
        operating_hours = "TZ=America/Los_Angeles Mon-Fri 09:00-13:00"
    """)
    held = host.wait_state("claude-src", "off-hours", enabled=True)
    assert moment(held["hours_next"]) == moment("2027-01-04T09:00:00-08:00")
    assert host.starts("claude-src") == 0

    # Stop short of each boundary, so that the clock crosses it by itself.
    host.set_clock("2027-01-04T08:59:58-08:00")
    host.wait_starts("claude-src", 1)
    host.set_clock("2027-01-04T12:59:58-08:00")
    host.wait_down("claude-src")

    line = host.wait_for(lambda: [entry for entry in host.journal("claude-src") if "HARNESS_CLOSE" in entry])[0]
    assert moment(line["HARNESS_NEXT"]) == moment("2027-01-05T09:00:00-08:00")
    assert line["MESSAGE"] in host.systemctl("status", "--full", unit("claude-src"), status=3).stdout
    assert host.read("claude-src.starts") == "/home/dev/src/app\n"


def test_a_close_is_no_crash_and_the_next_window_undoes_it(host):
    closes = {"abrupt": "immediate", "gentle": "unavailable"}
    host.install(
        harness("abrupt", operating_hours=OFFICE, hours_shutdown="immediate"),
        harness("gentle", operating_hours=OFFICE),
        harness("ungated"),
    )
    ungated = host.wait_up("ungated")
    for name in closes:
        host.wait_starts(name, 1)

    host.set_clock("13:00")
    for name, close in closes.items():
        host.wait_down(name)
        line = host.wait_event(name, "hold", HARNESS_CLOSE=close)
        assert moment(line["HARNESS_NEXT"]) == moment("Tue 09:00")
        host.wait_state(name, "off-hours", enabled=True, held=True, restart_count=0, flapping=False)
    assert any("unavailable" in entry["MESSAGE"] for entry in host.journal("gentle"))
    host.cli("tick")
    assert [host.starts(name) for name in closes] == [1, 1]

    host.set_clock("Tue 09:00")
    for name in closes:
        host.wait_up(name)
        host.wait_for(lambda n=name: moment("Tue 13:00") in [moment(e["HARNESS_NEXT"]) for e in host.events(n, "open")])
        host.wait_state(name, "running", enabled=True, held=False, restart_count=0)
    assert host.pid("ungated") == ungated


def test_each_shape_of_window_is_followed_through_a_week(host):
    windows = {
        "lunch": "Mon-Fri 09:00-12:00; Mon-Fri 13:00-17:00",
        "night": "Fri 22:00-02:00",
        "weekend": "Fri-Mon 10:00-11:00",
    }
    host.install(*(harness(name, operating_hours=hours) for name, hours in windows.items()))
    timeline = {
        "Mon 10:30": {"lunch", "weekend"},
        "Mon 12:30": set(),
        "Mon 13:00": {"lunch"},
        "Tue 10:30": {"lunch"},
        "Fri 21:55": set(),
        "Fri 23:00": {"night"},
        "Sat 01:55": {"night"},
        "Sat 02:00": set(),
        "Sun 10:30": {"weekend"},
    }
    for when, running in timeline.items():
        host.set_clock(when)
        for name in windows:
            (host.wait_up if name in running else host.wait_down)(name)
        assert {name for name, row in host.listing().items() if row["in_hours"]} == running, when


def test_hours_without_a_zone_follow_the_hosts(host):
    host.root("ln", "-sf", "/usr/share/zoneinfo/Asia/Kolkata", "/etc/localtime")
    host.install(harness("local", operating_hours="15:00-16:00"))
    host.wait_up("local")
    host.set_clock("2027-01-04T16:00:00+05:30")
    host.wait_down("local")


def test_a_skipped_hour_shortens_a_window_and_a_repeated_hour_lengthens_one(host):
    host.set_clock("2027-03-14T01:50:00-05:00")
    host.install(
        harness("spring", operating_hours="TZ=America/New_York 01:30-02:30"),
        harness("autumn", operating_hours="TZ=America/New_York 01:00-02:00"),
    )
    host.wait_up("spring")
    host.wait_up("autumn")
    host.set_clock("2027-03-14T03:00:00-04:00")
    host.wait_down("spring")
    host.wait_down("autumn")

    host.set_clock("2027-11-07T01:10:00-04:00")
    pid = host.wait_up("autumn")
    host.set_clock("2027-11-07T01:10:00-05:00")
    host.cli("tick")
    host.wait_state("autumn", "running", in_hours=True, pid=pid)
    host.set_clock("2027-11-07T02:00:00-05:00")
    host.wait_down("autumn")


def test_a_clock_set_back_into_a_window_opens_it(host):
    host.set_clock("14:00")
    host.install(harness("a", operating_hours=OFFICE))
    host.wait_state("a", "off-hours")
    host.set_clock("12:00")
    host.wait_up("a")


def test_a_window_does_not_start_what_the_operator_left_off(host):
    host.install(
        harness("stopped", operating_hours=OFFICE),
        harness("disabled", operating_hours=OFFICE, enabled=False),
        harness("witness", operating_hours=OFFICE),
    )
    host.wait_starts("stopped", 1)
    host.cli("stop", "stopped")
    host.set_clock("13:00")
    host.wait_down("witness")

    host.set_clock("Tue 09:00")
    host.wait_up("witness")
    host.cli("tick")
    for name in ("stopped", "disabled"):
        assert host.is_down(name)
        host.wait_state(name, "stopped", enabled=False, held=False)
    assert (host.starts("stopped"), host.starts("disabled")) == (1, 0)


@pytest.mark.both_suites
def test_a_close_cancels_a_pending_restart_and_forgets_the_backoff(host):
    host.install(
        harness(
            "delayed", f"[ $(wc -l <delayed.starts) -gt 1 ] && {FOREVER}", operating_hours=OFFICE, restart_delay=900
        ),
        harness("flapping", f"[ $(wc -l <flapping.starts) -gt 3 ] && {FOREVER}", operating_hours=OFFICE),
    )
    host.wait_state("flapping", "degraded")
    host.wait_state("delayed", "restarting")

    host.set_clock("13:00")
    for name in ("delayed", "flapping"):
        host.wait_down(name)
        host.wait_state(name, "off-hours", enabled=True, flapping=False)
    assert host.starts("delayed") == 1

    host.set_clock("Tue 09:00")
    host.wait_starts("delayed", 2)
    host.wait_state("flapping", "running", flapping=False)
