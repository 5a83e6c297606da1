"""`systemctl --user` means what the matching harnessgen command means, and the controller lets it stand."""

import json

import pytest
from host import TIMER, is_near, unit
from tables import EVENING, FOREVER, OFFICE, harness

pytestmark = pytest.mark.both_suites


@pytest.mark.parametrize("controller", ["up", "down"])
def test_start_restart_and_stop_change_intent_like_the_commands(host, controller):
    look = f"harnessgen describe late --json >seen.part; mv seen.part seen; {FOREVER}"
    host.install(
        harness("late", look, operating_hours=EVENING, enabled=False),
        harness("open", operating_hours=OFFICE, enabled=False),
    )
    if controller == "down":
        host.stop_controller()

    host.systemctl("start", unit("late"), unit("open"))
    at_launch = json.loads(host.wait_for(lambda: host.read("seen")))
    assert at_launch["enabled"]
    assert is_near(at_launch["lease_until"], "11:00")
    host.cli("tick")
    assert "lease_until" not in host.wait_state("open", "running", enabled=True)

    host.set_clock("10:30")
    pid = host.pid("late")
    host.systemctl("start", unit("late"))
    host.wait_state("late", "running", pid=pid, lease_until=at_launch["lease_until"])
    host.systemctl("restart", unit("late"), unit("open"))
    host.wait_up("late", other_than=pid)
    host.cli("tick")
    host.wait_state("late", "running", enabled=True, lease_until=at_launch["lease_until"])
    host.wait_state("open", "running", enabled=True)

    host.systemctl("stop", unit("late"), unit("open"))
    host.set_clock("19:00")
    host.cli("tick")
    for name in ("late", "open"):
        assert host.is_down(name)
        assert "lease_until" not in host.wait_state(name, "stopped", enabled=False)


def test_on_a_held_unit_stop_does_nothing_and_restart_is_a_start(host):
    host.install(harness("stopped", operating_hours=EVENING), harness("restarted", operating_hours=EVENING))
    host.systemctl("stop", unit("stopped"))
    host.systemctl("restart", unit("restarted"))
    lease = host.wait_state("restarted", "running")["lease_until"]
    assert is_near(lease, "11:00")
    host.wait_state("stopped", "off-hours", enabled=True)

    host.set_clock(lease)
    host.wait_down("restarted")
    host.set_clock("18:00")
    host.wait_up("stopped")


def test_start_after_a_close_takes_a_lease_even_if_the_agent_had_crashed_before(host):
    host.install(harness("a", f"[ $(wc -l <a.starts) -gt 1 ] && {FOREVER}", operating_hours=OFFICE))
    host.wait_starts("a", 2)
    host.set_clock("13:00")
    host.wait_down("a")
    host.systemctl("start", unit("a"))
    assert is_near(host.wait_state("a", "running")["lease_until"], "14:00")


def test_a_masked_harness_stays_down_and_is_named_until_it_is_unmasked(host):
    host.install(harness("a", operating_hours=EVENING), harness("witness", operating_hours=EVENING))
    host.systemctl("mask", unit("a"))
    host.set_clock("18:00")
    host.wait_up("witness")
    host.cli("install")
    host.cli("tick")
    assert host.property("a", "LoadState") == "masked"
    assert host.starts("a") == 0
    assert "mask" in host.cli("why", "a").stdout
    assert "unmask" in host.findings()["unit-masked", "a"]["hint"]
    assert "mask" in host.cli("start", "a", status=1).stderr

    host.systemctl("unmask", unit("a"))
    host.wait_starts("a", 1)


def test_the_users_drop_ins_apply_and_survive_new_units(host):
    script = f"echo $OWN $SHARED >seen; {FOREVER}"
    host.write(".config/systemd/user/harness@a.service.d/own.conf", "[Service]\nEnvironment=OWN=one\n")
    host.write(".config/systemd/user/harness@.service.d/shared.conf", "[Service]\nEnvironment=SHARED=all\n")
    host.install(harness("a", script, enabled=False))
    host.reload(harness("a", script, enabled=False, description="rendered again"))
    host.cli("start", "a")
    assert host.wait_for(lambda: host.read("seen")) == "one all\n"


def test_reloading_restarting_or_leaving_the_user_manager_changes_no_intent(host):
    host.install(
        harness("open", operating_hours=OFFICE),
        harness("leased", operating_hours=EVENING),
        harness("held", operating_hours=EVENING),
        harness("off", enabled=False),
    )
    host.cli("start", "leased", "--for", "5h")
    pids = {name: host.wait_up(name) for name in ("open", "leased")}

    def intents():
        return {name: (row["enabled"], row.get("lease_until")) for name, row in host.listing().items()}

    before = intents()
    for verb in ("daemon-reload", "daemon-reexec"):
        host.systemctl(verb)
        host.wait_ticks(1)
        assert {name: host.pid(name) for name in pids} == pids
        assert intents() == before

    def log_out_and_in():
        host.root("loginctl", "terminate-user", "dev")
        host.wait_for(lambda: host.root("pgrep", "-u", "dev", status=None).returncode == 1)
        host.root("systemctl", "start", "user@1000.service")

    for leave in (lambda: host.root("systemctl", "restart", "user@1000.service"), log_out_and_in):
        leave()
        pids = {name: host.wait_up(name, other_than=pid) for name, pid in pids.items()}
        assert intents() == before
    assert host.property(TIMER, "ActiveState") == "active"
    assert (host.starts("held"), host.starts("off")) == (0, 0)

    host.set_clock("13:00")
    host.wait_down("open")
    host.wait_state("open", "off-hours", enabled=True)
