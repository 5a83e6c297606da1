"""Twenty power cuts that lose the page cache, each right after a command has returned.

A boot is dear here, so only the last cut of each test kills the machine. For the others its disk is copied at that
instant, and a host starts from the copy.
"""

import tempfile

import artifacts
import pytest
from host import CONTROLLER, HOME, STATE_FOLDER, Host, is_near
from host_fixtures import free_of_tracebacks
from tables import EVENING, harness


@pytest.fixture
def cut(vm, venv, tmp_path):
    """Cuts the power, and calls `check` with a machine whose controller has started from what was left."""

    def verify(machine, check, unsynced):
        assert machine.read(unsynced) == "", "the cut kept the page cache"
        machine.wait_up(CONTROLLER)
        check(machine)

    def cut(check, *, at, last):
        unsynced = vm.sh("file=$(mktemp -p ~); echo lost >$file; echo $file").stdout.strip()
        if last:
            vm.power_cut(at=at)
            verify(vm, check, unsynced)
            return
        home = tempfile.mkdtemp(dir=tmp_path)
        vm.home_after_a_power_cut(home)
        with free_of_tracebacks(Host(clock=at, binds=[f"{venv}:{artifacts.VENV}", f"{home}:/mnt/home"])) as host:
            artifacts.put_on_path(host)
            host.root("cp", "-aT", "/mnt/home/dev", HOME)
            host.systemctl("daemon-reload")
            host.systemctl("restart", "timers.target")
            verify(host, check, unsynced)

    return cut


def install(vm, *tables):
    vm.install(*tables)
    vm.stop_controller()  # a sync of its own would cover for one that a command forgot


def test_a_lease_survives(vm, cut):
    install(vm, harness("a", operating_hours=EVENING, enabled=False))
    for hours in range(1, 8):
        vm.set_clock("10:00")
        (row,) = vm.json("start", "a", "--for", f"{hours}h")
        assert is_near(row["lease_until"], f"{10 + hours}:00")

        def check(machine, until=row["lease_until"]):
            machine.wait_up("a")
            assert machine.describe("a")["lease_until"] == until

        cut(check, at="10:30", last=hours == 7)


def test_a_stop_survives(vm, cut):
    # One runs, and the others would at their opening. The witness shows that the state as a whole was not lost.
    names = ["running", *"abcdef"]
    install(vm, harness("running"), *(harness(name, operating_hours=EVENING) for name in [*names[1:], "witness"]))
    vm.wait_up("running")
    for name in names:
        vm.cli("stop", name)

        def check(machine, name=name):
            machine.wait_up("witness")
            assert machine.is_down(name)
            assert machine.describe(name)["enabled"] is False

        cut(check, at="18:30", last=name == names[-1])


def test_the_brake_survives(vm, cut):
    install(vm, harness("a", operating_hours="09:00-11:00"))
    vm.wait_up("a")
    for number in range(1, 7):
        vm.cli("brake", "on")

        def check(machine):
            assert machine.is_down("a")
            assert machine.exists(f"{STATE_FOLDER}/STOP")
            assert machine.describe("a")["enabled"] is True

        cut(check, at="10:30", last=number == 6)
        if number < 6:
            # By hand and with no controller, so that nothing starts and the next brake is cheap.
            vm.sh(f"rm {STATE_FOLDER}/STOP; sync")
