"""A slow machine, played by a Python that dawdles. `tests/run --vm` has a real one."""

from datetime import timedelta

import pytest
from host import CONTROLLER
from tables import harness

# Each delay is a sleep, as the cores are shared. The CPU time that it stands for is made up.
DAWDLE = """
import os, signal, sys, time

def dawdle(words, seconds, cpu):
    if sys.orig_argv[2:][:len(words)] == words:
        time.sleep(seconds)
        os.times = lambda: os.times_result((cpu, 0, 0, 0, 0))

def slow_import(words, seconds):
    def hook(event, arguments):
        if event == "import" and arguments[0] == "asyncio":
            for _ in range(seconds):
                if signal.getitimer(signal.ITIMER_PROF)[1]:
                    signal.raise_signal(signal.SIGPROF)
                time.sleep(1)
    if sys.orig_argv[2:] == words:
        sys.addaudithook(hook)

def slow_tick(seconds):
    def hook(event, arguments):
        if event == "open" and str(arguments[0]).endswith("state.json") and os.path.exists("/home/dev/slow-tick"):
            time.sleep(seconds)
            os.unlink("/home/dev/slow-tick")
    if sys.orig_argv[2:] == ["controller"]:
        sys.addaudithook(hook)
"""


def slow_down(host, *calls):
    host.add_to_every_python("\n".join([DAWDLE, *calls, ""]))


@pytest.mark.both_suites
def test_a_stop_hook_may_outlast_the_grace_of_the_agent_which_stays_ten_seconds(host):
    host.install(harness("a", "trap '' TERM; touch ~/deaf; exec sleep infinity"))
    host.wait_for(lambda: host.exists("deaf"))
    slow_down(host, "dawdle(['unit', 'stopped'], 11, cpu=0)")

    host.systemctl("stop", "harness@a.service")

    assert host.is_down("a")
    assert host.describe("a")["enabled"] is False
    began, killed = (
        timedelta(microseconds=int(entry["__MONOTONIC_TIMESTAMP"]))
        for entry in host.journal("a")
        if entry["MESSAGE"].startswith("Stopping ") or "State 'stop-sigterm' timed out" in entry["MESSAGE"]
    )
    assert timedelta(seconds=9) < killed - began < timedelta(seconds=14)


def test_start_waits_as_long_as_the_machine_is_slow(host):
    host.install(harness("a", enabled=False))
    slow_down(host, "dawdle(['start'], 0, cpu=10)", "dawdle(['unit', 'launch'], 31, cpu=10)")
    host.cli("start", "a")
    assert host.pid("a")


@pytest.mark.both_suites
def test_a_slow_controller_outlives_its_start_timeout_and_its_watchdog(host):
    host.install(harness("a"))
    host.wait_up("a")
    host.stop_controller()
    host.write(f".config/systemd/user/{CONTROLLER}.d/sooner.conf", "[Service]\nTimeoutStartSec=5\n")
    host.systemctl("daemon-reload")
    slow_down(host, "dawdle(['controller'], 0, cpu=10)", "slow_import(['controller'], 6)", "slow_tick(7)")

    host.systemctl("start", CONTROLLER)
    controller = host.pid(CONTROLLER)
    host.write("slow-tick", "")
    host.cli("stop", "a")
    host.wait_for(lambda: not host.exists("slow-tick") or host.pid(CONTROLLER) != controller)
    assert host.pid(CONTROLLER) == controller


def test_a_normal_machine_keeps_the_short_timeouts(host):
    slow_down(host, "dawdle(['controller'], 0, cpu=0.9)")
    host.install(harness("a"))
    host.wait_up(CONTROLLER)
    assert host.properties(CONTROLLER, "WatchdogUSec", "TimeoutStartUSec") == {
        "WatchdogUSec": "6s",
        "TimeoutStartUSec": "20s",
    }
