"""No fault loses an intent, a lease or a pause, and none of the controller's changes an agent's pid.

`--long` makes it 200 kills and 20 power cuts on each systemd.
"""

import json
import random
from pathlib import Path

import pytest
from host import CONTROLLER
from tables import EVENING, OFFICE, agent, harness, table

pytestmark = pytest.mark.both_suites

KEPT = ("steady", "office", "leased", "stopped", "paused")


@pytest.fixture
def host(host):
    window = {"utilization": 98, "resets_at": "2027-01-08T12:00:00Z"}
    host.write(".claude.json", json.dumps({"cachedUsageUtilization": {"utilization": {"seven_day": window}}}))
    host.write("killer.py", Path(__file__).with_name("killer.py").read_text())
    host.install(
        harness("steady", backend="tmux"),
        harness("office", operating_hours=OFFICE),
        harness("leased", operating_hours=EVENING),
        harness("stopped"),
        agent("paused", "/bin/false", prompt="work"),
        table("harness.paused.limits", mode="pause"),
        harness("toggled"),
        harness("bounced"),
    )
    host.cli("start", "leased", "--for", "5h")
    host.cli("stop", "stopped")
    host.wait_state("paused", "paused")
    # From here on only our own state remembers the reading.
    host.run("rm", ".claude.json")
    at_rest(host)
    return host


def at_rest(host):
    """The listing, once every unit is as its intent says."""

    def listing():
        rows = host.listing()
        moving = {"starting", "stopping", "closing", "restarting"} & {row["state"] for row in rows.values()}
        return not moving and rows["bounced"]["state"] == "running" and rows

    return host.wait_for(listing, "every harness to come to rest")


def kept(host, *, pids=True):
    rows = at_rest(host)
    assert rows["toggled"]["state"] == ("running" if rows["toggled"]["enabled"] else "stopped")
    return {name: rows[name] | ({} if pids else {"pid": "pid" in rows[name]}) for name in KEPT}


def test_kills_of_the_controller_and_of_commands_at_random_moments(host, request):
    before = kept(host)
    host.run("python3", "killer.py", 1, 200 if request.config.getoption("--long") else 12, timeout=1800)
    assert kept(host) == before


def test_power_cuts_in_the_middle_of_commands(host, request):
    before, chance = kept(host, pids=False), random.Random(2)
    for cut in range(20 if request.config.getoption("--long") else 2):
        host.sh(f"setsid -f python3 killer.py {cut} 1000 &>/dev/null; sleep {chance.uniform(0.2, 2)}")
        host.power_cut()
        assert kept(host, pids=False) == before
    assert host.starts("stopped") <= 1 and not host.events(None, "state-damaged")


def test_a_hang_a_reexec_a_lost_bus_and_twenty_commands_at_once(host):
    before = kept(host)
    controller = host.pid(CONTROLLER)
    host.run("kill", "-STOP", controller)
    controller = host.wait_up(CONTROLLER, other_than=controller)
    host.systemctl("daemon-reexec")
    host.wait_ticks(1)
    assert kept(host) == before

    for fault in (["kill", "--signal=KILL", "dbus.service"], ["restart", "dbus.socket", "dbus.service"]):
        controller = host.wait_up(CONTROLLER)
        host.systemctl(*fault)
        host.wait_up(CONTROLLER, other_than=controller)
        assert kept(host) == before

    commands = ["start toggled", "stop toggled", "reload", "tick", "list"] * 4
    launch = "".join(f"harnessgen {command} >/dev/null & pids+=($!); " for command in commands)
    host.sh(f'{launch} for pid in "${{pids[@]}}"; do wait "$pid"; done')
    assert kept(host) == before
    host.set_clock("13:00")
    host.wait_down("office")


def test_freezes_across_a_close_a_lease_end_and_an_opening(host):
    before = kept(host)
    host.suspend(until="13:30")
    host.wait_down("office")
    assert host.pid("leased") == before["leased"]["pid"]
    host.suspend(until="16:00")
    host.wait_down("leased")
    host.suspend(until="Tue 09:30")
    host.wait_starts("office", 2)
    after = kept(host)
    assert all(after[name] == before[name] for name in ("steady", "stopped", "paused"))
    assert after["leased"]["enabled"] and "lease_until" not in after["leased"]
