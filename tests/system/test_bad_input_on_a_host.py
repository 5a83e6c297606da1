"""Wrong words, a broken state file and a full disk each get a clear answer and make nothing worse."""

import json

import pytest
from host import STATE, STATE_FOLDER, unit
from tables import EVENING, OFFICE, harness


def replace_state(host, text):
    host.write(f"{STATE_FOLDER}/edited", text)
    host.run("mv", f"{STATE_FOLDER}/edited", STATE)


def settle(host, name):
    """Let a start finish being recorded, so that no write is left to race with the test."""
    host.wait_starts(name, 1)
    host.wait_ticks(1)
    return host.pid(name)


def test_a_wrong_name_duration_or_time_is_quoted_back_and_changes_nothing(host):
    host.install(harness("worker", operating_hours=EVENING, enabled=False))
    host.wait_ticks(1)
    before = host.read(STATE)

    for verb in ("start", "stop", "restart", "describe", "why", "logs", "attach"):
        assert "wroker" in host.cli(verb, "wroker", status=1).stderr
    assert "wroker" in host.cli("start", "worker", "wroker", status=1).stderr
    for duration in ("soon", "0", "0s", "-1h", "99999999999999999999d"):
        refused = host.cli("start", "worker", f"--for={duration}", status=None)
        assert refused.returncode in (1, 2) and duration in refused.stderr
    refused = host.cli("hours", "worker", "--at", "teatime", status=None)
    assert refused.returncode in (1, 2) and "teatime" in refused.stderr
    host.cli("start", status=2)

    assert host.read(STATE) == before
    assert host.is_down("worker")


def test_one_reload_reports_every_wrong_harness_and_applies_none(host):
    wrong = {
        "empty-window": ("operating_hours", {"operating_hours": "Mon 09:00-09:00"}),
        "martian": ("Mars/Olympus", {"operating_hours": "TZ=Mars/Olympus 09:00-13:00"}),
        "scheduled": ("operating_hours", {"operating_hours": OFFICE, "schedule": "@daily", "enabled": None}),
        "nothing-to-close": ("hours_shutdown", {"hours_shutdown": "immediate"}),
        "no-grace": ("hours_shutdown_timeout", {"operating_hours": OFFICE, "hours_shutdown_timeout": "0"}),
    }
    host.install(harness("old"))
    host.write_config(harness("right"), *(harness(name, **keys) for name, (_, keys) in wrong.items()))
    lines = host.cli("reload", status=1).stderr.splitlines()
    for name, (word, _) in wrong.items():
        assert any(name in line and word in line for line in lines), name
    assert list(host.listing()) == ["old"]


@pytest.mark.both_modes
def test_a_damaged_state_file_is_kept_and_only_the_operator_starts_anything(host):
    host.install(harness("up", operating_hours=OFFICE), harness("down", operating_hours=EVENING), harness("stopped"))
    host.cli("stop", "stopped")
    pid = settle(host, "up")
    damaged = host.read(STATE)[:-40]
    replace_state(host, damaged)

    assert int(host.wait_event(None, "state-damaged")["PRIORITY"]) <= 3
    assert host.sh(f"cat {STATE}.damaged-*").stdout == damaged
    assert ("state-damaged", None) in host.findings()
    assert host.pid("up") == pid

    host.set_clock("18:00")
    host.wait_down("up")
    host.cli("tick")
    assert host.is_down("down") and host.is_down("stopped")
    host.cli("start", "down")
    host.wait_starts("down", 1)


@pytest.mark.both_modes
def test_a_state_file_from_a_newer_version_is_left_alone_while_hours_still_stop(host):
    host.install(harness("up", operating_hours=OFFICE), harness("down", operating_hours=EVENING))
    settle(host, "up")
    newer = json.dumps(json.loads(host.read(STATE)) | {"version": 999})
    replace_state(host, newer)

    for command in (["start", "down"], ["reload"], ["install"]):
        assert "newer" in host.cli(*command, status=1).stderr
    assert ("state-unreadable", None) in host.findings()
    host.set_clock("18:00")
    host.wait_down("up")
    host.wait_ticks(1)
    assert host.starts("down") == 0
    assert host.read(STATE) == newer


@pytest.mark.both_suites
@pytest.mark.both_modes
def test_on_a_full_disk_no_lease_is_granted_and_hours_still_stop(host):
    host.run("mkdir", "-p", STATE_FOLDER)
    host.root("mount", "-t", "tmpfs", "-o", "size=256k,uid=1000,gid=1000,mode=700", "tmpfs", STATE_FOLDER)
    host.install(harness("up", operating_hours=OFFICE), harness("held", operating_hours=EVENING))
    settle(host, "up")
    host.sh(f"cat /dev/zero >{STATE_FOLDER}/filler", status=1)

    assert "space" in host.cli("start", "held", "--for", "2h", status=1).stderr
    host.systemctl("start", unit("held"), status=None)
    assert host.pid("held") == 0
    host.set_clock("13:00")
    host.wait_down("up")

    host.run("rm", f"{STATE_FOLDER}/filler")
    host.cli("tick")
    assert "lease_until" not in host.wait_state("held", "off-hours")
    assert host.starts("held") == 0
    host.set_clock("Tue 09:00")
    host.wait_starts("up", 2)
