"""What the other system tests take for granted about the host."""

import re

import artifacts
import pytest
from host import TRACEBACK, Host, is_near

BUS = "org.freedesktop.DBus"
SYSTEMD_OF_DEBIAN = {"bookworm": [252], "trixie": [257], "testing": range(258, 1000)}


@pytest.mark.both_suites
def test_commands_and_the_first_unit_of_a_boot_see_the_moved_clock(host):
    host.write(
        ".config/systemd/user/early.service",
        "[Service]\nExecStart=sh -c 'date -Is >early'\n[Install]\nWantedBy=default.target\n",
    )
    host.systemctl("enable", "early.service")
    host.suspend(until="Tue 15:00")
    assert is_near(host.run("date", "-Is").stdout, "Tue 15:00")
    host.run("python3", "-c", "import time; time.sleep(0.001)")

    host.reboot(at="Thu 20:00")
    assert is_near(host.wait_for(lambda: host.read("early")), "Thu 20:00")


@pytest.mark.both_suites
def test_a_host_runs_its_suite_s_systemd_and_bus_and_only_debian_13_sees_pystemd(host):
    debian = host.suite.removesuffix("-broker")
    for run, scope in ((host.root, "--system"), (host.run, "--user")):
        version = run("systemctl", scope, "show", "--property=Version", "--value").stdout
        assert int(re.match(r"\d+", version)[0]) in SYSTEMD_OF_DEBIAN[debian]
        # Ask whatever answers on the bus: only dbus-broker has figures under its maker's name.
        figures = run("busctl", scope, "call", BUS, "/org/freedesktop/DBus", f"{BUS}.Debug.Stats", "GetStats").stdout
        assert ("org.bus1." in figures) == (debian != host.suite)

    found = host.run(f"{artifacts.VENV}/bin/python", "-c", "import pystemd.journal", status=None)
    assert (found.returncode == 0) == (host.suite == "trixie")


def test_a_traceback_in_the_journal_is_noticed_even_after_a_power_cut(can_boot):
    with Host() as host:
        assert host.tracebacks() == []
        host.run("systemd-run", "--user", "python3", "-c", "1 / 0")
        host.wait_for(host.tracebacks)
        host.root("journalctl", "--sync")
        host.power_cut()
        assert TRACEBACK in host.tracebacks()[0]
