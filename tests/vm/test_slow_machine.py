"""Where Python takes many seconds to start: slow, but right."""

from host import CONTROLLER
from tables import agent, harness

# It ends with status 1, which only the stop hook can keep from leaving the unit failed.
STAND_IN = "#!/bin/sh\ntrap 'exit 1' TERM\nsleep infinity & wait\n"


def test_commands_hooks_and_the_controller_all_get_their_time(vm):
    vm.write("stand-in", STAND_IN, executable=True)
    vm.install(agent("terminal", "/home/dev/stand-in", enabled=False), harness("plain", enabled=False))
    controller = vm.wait_up(CONTROLLER)

    assert vm.cli("start", "--all").stderr == ""
    assert vm.pid("terminal") and vm.pid("plain")

    vm.systemctl("stop", "harness@terminal.service")
    assert vm.is_down("terminal")
    assert vm.cli("stop", "plain").stderr == ""
    assert vm.is_down("plain")

    assert [row["enabled"] for row in vm.listing().values()] == [False, False]
    assert vm.pid(CONTROLLER) == controller
