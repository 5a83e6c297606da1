"""The Python processes that a start and a stop take, and passes that are left lying."""

import pytest
from host import unit
from tables import OFFICE, agent, harness

PASSES = "/run/user/1000/harnessgen/passes"
NOTE_HOOKS = """
import sys
if sys.orig_argv[2:3] == ["unit"] and sys.orig_argv[3] in ("start-check", "launch", "stopped"):
    with open(f"/home/dev/{sys.orig_argv[4]}.hooks", "a") as file:
        print(sys.orig_argv[3], file=file)
"""
# Leaves the pass of each start where a tick that was killed before its call would have left it.
KEEP_PASS = f"[Service]\nExecStartPre=-cp {PASSES}/taken-%i %h/%i.pass\n"


@pytest.mark.both_suites
def test_the_controller_s_jobs_skip_the_hooks_and_a_stale_pass_opens_no_door(host):
    host.add_to_every_python(NOTE_HOOKS)
    host.write("stand-in", "#!/bin/sh\nexec sleep infinity\n", executable=True)
    host.write(".config/systemd/user/harness@a.service.d/keep.conf", KEEP_PASS)
    host.install(harness("a", operating_hours=OFFICE), agent("b", "~/stand-in"))
    host.wait_up("a")
    host.wait_up("b")
    host.stop_controller()  # its tick may take back the pass of the command's, which only costs a process
    host.cli("stop", "--all")
    assert host.read("a.hooks").split() == ["launch"]
    assert host.read("b.hooks").split() == ["launch", "stopped"]
    assert host.sh(f"ls {PASSES}").stdout == ""

    def start_with_the_old_pass():
        host.run("cp", "a.pass", f"{PASSES}/start-a")
        host.systemctl("start", unit("a"))

    start_with_the_old_pass()
    assert host.describe("a")["enabled"] is True  # so it was known for the operator's
    host.wait_starts("a", 2)

    host.cli("brake", "on")
    start_with_the_old_pass()
    host.wait_down("a")
    host.wait_event("a", "start-refused")
    assert host.starts("a") == 2
