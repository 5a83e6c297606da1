"""The keep-awake lock, against real logind and polkit."""

import json
from pathlib import Path

import pytest
from artifacts import VENV
from host import CONTROLLER, TIMER
from tables import agent, table

HOLDER = "harnessgen-awake.service"
PYTHON = f"{VENV}/bin/python"
RULE = Path(__file__).parents[2] / "packaging/polkit/50-harnessgen.rules"
# Says what logind says around a suspend, which a test cannot have for real.
STAND_IN_LOGIND = """
import asyncio
from dbus_next import BusType, Message
from dbus_next.aio import MessageBus

async def main():
    bus = await MessageBus(bus_type=BusType.SYSTEM).connect()
    await bus.request_name("org.freedesktop.login1")
    for asleep in (True, False):
        where = ("/org/freedesktop/login1", "org.freedesktop.login1.Manager")
        await bus.send(Message.new_signal(*where, "PrepareForSleep", "b", [asleep]))
    await bus.release_name("org.freedesktop.login1")

asyncio.run(main())
"""


def night(*, keep_awake):
    limits = table("limits", mode="pause", keep_awake=keep_awake)
    return agent("night", "/bin/true", prompt="work"), limits


def begin_wait(host):
    """Claude Code's own cache says that the window is spent until noon, so the one-shot waits until 12:05."""
    window = {"utilization": 98, "resets_at": "2027-01-04T12:00:00Z"}
    host.write(".claude.json", json.dumps({"cachedUsageUtilization": {"utilization": {"five_hour": window}}}))
    host.install(*night(keep_awake=True))


def locks(host):
    """logind's own list of our locks: each one's reason and process."""
    peer = ("org.freedesktop.login1", "/org/freedesktop/login1", "org.freedesktop.login1.Manager")
    (rows,) = json.loads(host.root("busctl", "--json=short", "call", *peer, "ListInhibitors").stdout)["data"]
    ours = [(what, (why, pid)) for what, who, why, mode, _, pid in rows if (who, mode) == ("harnessgen", "block")]
    return dict(ours)


def wait_locks(host, *kinds):
    host.wait_for(lambda: locks(host).keys() == set(kinds), f"the locks {kinds}")


def status(host):
    return host.json("overnight", "status")["keep_awake"]


def install_rule(host):
    host.root("tee", f"/etc/polkit-1/rules.d/{RULE.name}", input=RULE.read_text())


def kill_holder(host):
    old = host.pid(HOLDER)
    host.run("kill", "-KILL", old)
    new = host.wait_up(HOLDER, other_than=old)
    host.wait_for(lambda: {pid for _, pid in locks(host).values()} == {new}, "the new holder's locks alone")


def test_refused_the_sleep_lock_it_holds_the_other_warns_once_and_journals_suspends(host):
    install_rule(host)  # it does nothing for someone outside the group
    begin_wait(host)
    assert "usermod -aG harnessgen" in host.wait_event("night", "keep-awake-refused")["MESSAGE"]
    assert locks(host).keys() == {"idle"}
    host.root("systemd-run", "systemd-inhibit", "--what=sleep", "--who=backup", "sleep", "infinity")
    host.wait_for(lambda: status(host)["others"])
    seen = status(host)
    assert (seen["held"], seen["locks"], [other["who"] for other in seen["others"]]) == (False, ["idle"], ["backup"])
    assert "usermod" in host.findings()["keep-awake-refused", None]["hint"]
    kill_holder(host)

    host.suspend(until="11:00")
    assert "11:00" in host.wait_event("night", "wake", HARNESS_REASON="clock-jump")["MESSAGE"]

    host.root("systemctl", "mask", "--now", "systemd-logind")
    assert "logind" in host.cli("overnight", "status").stdout
    host.root(PYTHON, "-c", STAND_IN_LOGIND)
    host.wait_event("night", "wake", HARNESS_REASON="logind")
    assert [entry["HARNESS_REASON"] for entry in host.events("night", "suspend")] == ["clock-jump", "logind"]
    assert len(host.events("night", "keep-awake-refused")) == 1

    host.set_clock("12:05")
    host.wait_event("night", "pause-end")
    host.wait_for(lambda: host.json("runs", "night"), "the resume, with no lock")
    host.cli("stop", "night")
    host.wait_down(HOLDER)


@pytest.mark.both_suites
def test_a_member_of_the_group_holds_both_locks_and_never_leaves_them_behind(host):
    install_rule(host)
    host.root("sh", "-c", "groupadd -f harnessgen && usermod -aG harnessgen dev")
    host.reboot()
    begin_wait(host)
    wait_locks(host, "idle", "sleep")
    why, _ = locks(host)["sleep"]
    assert "night" in why and "12:05" in why
    assert status(host) == {"wanted": True, "held": True, "locks": ["idle", "sleep"], "why": why, "others": []}
    assert ("keep-awake-held", None) in host.findings()
    kill_holder(host)

    host.reload(*night(keep_awake=False))
    wait_locks(host)
    assert host.pid(HOLDER)  # it still watches for suspends
    host.reload(*night(keep_awake=True))
    wait_locks(host, "idle", "sleep")

    host.systemctl("stop", TIMER)
    host.wait_down(HOLDER)
    wait_locks(host)
    host.systemctl("start", TIMER)
    wait_locks(host, "idle", "sleep")

    # A controller that is killed and cannot come back.
    host.systemctl("mask", "--runtime", CONTROLLER)
    host.run("kill", "-KILL", host.pid(CONTROLLER))
    wait_locks(host)
    host.systemctl("unmask", "--runtime", CONTROLLER)
    host.systemctl("start", TIMER)
    wait_locks(host, "idle", "sleep")

    host.cli("stop", "night")
    wait_locks(host)
    host.wait_down(HOLDER)
    assert host.events("night", "keep-awake-refused") == []
