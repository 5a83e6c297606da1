from contextlib import ExitStack

import pytest
from host import HOME, TRACEBACK
from virtual_machine import VirtualMachine

# systemd's words for a process that it ended, or that ended itself, for being slow.
TOO_SLOW = "Watchdog timeout|(start|start-pre|stop-post|condition).* timed out|status=14/ALRM"


@pytest.fixture(scope="session")
def shared_machine(tmp_path_factory):
    """A function, since the first test that asks brings the venv."""
    booted = []
    with ExitStack() as stack:

        def get(venv):
            if not booted:
                booted.append(stack.enter_context(VirtualMachine(tmp_path_factory.mktemp("vm"), venv)))
            return booted[0]

        yield get


@pytest.fixture
def vm(shared_machine, venv):
    """Monday 10:00 UTC and an empty home. A traceback, or a timeout of ours, in the journal fails the test."""
    vm = shared_machine(venv)
    if vm.is_asleep():
        vm.wake(at="23:00")
    # Without its unit files systemd runs no stop hooks, which would be most of the cost.
    vm.sh(f"""
        systemctl --user stop 'harnessgen.*' 'harnessgen-*'
        find {HOME} -mindepth 1 -delete
        systemctl --user daemon-reload
        systemctl --user kill --signal=KILL 'harness@*' || true
        systemctl --user stop 'harness*'
        systemctl --user reset-failed
        rm -rf "$XDG_RUNTIME_DIR/harnessgen"
    """)
    vm.root("journalctl", "--rotate", "--vacuum-files=1", "--vacuum-size=1")
    vm.set_clock("10:00")
    yield vm
    assert vm.log(f"{TRACEBACK.split()[0]}|{TOO_SLOW}") == []
