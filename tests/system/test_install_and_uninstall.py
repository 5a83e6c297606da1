"""`harnessgen install` and `uninstall`, and a machine where neither can work."""

import pytest
from host import CONFIG, CONTROLLER, TIMER, moment, unit
from tables import EVENING, OFFICE, harness


def test_a_first_install_starts_the_timer_and_leaves_a_config_to_edit(host):
    assert "harness.toml" in host.cli("install").stdout
    assert host.property(TIMER, "ActiveState") == "active"
    enabled = host.systemctl("list-unit-files", "--no-legend", "--state=enabled", "harness*").stdout
    assert [line.split()[0] for line in enabled.splitlines()] == [TIMER]
    host.cli("check")
    assert host.listing() == {}

    edited = host.read(CONFIG) + harness("a")
    host.write(CONFIG, edited)
    pid = host.wait_up("a")
    host.cli("install")
    assert host.read(CONFIG) == edited
    assert host.pid("a") == pid


@pytest.mark.both_suites
def test_uninstall_stops_and_removes_every_unit_and_keeps_the_intent(host):
    host.install(
        harness("on", enabled=False, backend="tmux"),
        harness("off"),
        harness("leased", operating_hours=EVENING),
    )
    host.cli("start", "on", "leased")
    host.cli("stop", "off")
    lease = host.describe("leased")["lease_until"]

    host.cli("uninstall")
    assert host.is_down("on") and host.is_down("leased") and host.is_down(CONTROLLER) and host.is_down(TIMER)
    assert host.sh("find ~ -path '*/systemd/user/*' -name 'harness*'").stdout == ""
    host.wait_for(lambda: host.run("pgrep", "tmux", status=None).returncode == 1)
    assert "harnessgen install" in host.cli("start", "on", status=1).stderr
    host.cli("uninstall")

    host.cli("install")
    host.wait_up("on")
    host.wait_state("leased", "running", lease_until=lease)
    host.wait_state("off", "stopped", enabled=False)


@pytest.mark.parametrize("unset", [[], ["XDG_RUNTIME_DIR", "DBUS_SESSION_BUS_ADDRESS"]], ids=["stopped", "never-there"])
def test_with_no_user_manager_offline_commands_work_and_the_rest_say_so_in_one_line(host, unset):
    host.write_config(harness("a", operating_hours=OFFICE))
    host.root("loginctl", "disable-linger", "dev")
    host.root("systemctl", "stop", "user@1000.service", "user-runtime-dir@1000.service")
    host.write("bare", f'#!/bin/sh\nunset _ {" ".join(unset)}\nexec harnessgen "$@"\n', executable=True)
    host.program = "./bare"

    host.cli("check")
    host.cli("render", "--out", "units")
    assert host.exists(f"units/{unit('a')}")
    hours = host.json("hours", "a")
    assert (hours["in_hours"], moment(hours["hours_next"])) == (True, moment("13:00"))
    assert not host.json("hours", EVENING)["in_hours"]

    for command in ("install", "uninstall", "list", "reload", "tick", "start a", "stop a", "why a", "attach a"):
        (line,) = host.cli(*command.split(), status=1).output.splitlines()
        assert "user manager" in line and "loginctl" in line
    assert ("no-user-manager", None) in host.findings()
