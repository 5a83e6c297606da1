"""Suspend to RAM, through logind and the kernel."""

import json

from artifacts import ROOT
from host import CONTROLLER, is_near
from tables import EVENING, OFFICE, agent, harness, table

LOGIND = ("org.freedesktop.login1", "/org/freedesktop/login1", "org.freedesktop.login1.Manager")
RULE = ROOT / "packaging/polkit/50-harnessgen.rules"
# logind lets root and a lock's own user past the lock, so someone else asks.
SOMEONE_MAY_SUSPEND = """
polkit.addRule(function (action, subject) {
    if (/^org.freedesktop.login1.suspend(-multiple-sessions)?$/.test(action.id) && subject.user == "nobody") {
        return polkit.Result.YES;
    }
});
"""


def night(vm):
    """The tables of a one-shot that waits until 12:05, as Claude Code's own cache says that the window is spent."""
    window = {"utilization": 98, "resets_at": "2027-01-04T12:00:00Z"}
    vm.write(".claude.json", json.dumps({"cachedUsageUtilization": {"utilization": {"five_hour": window}}}))
    vm.write("stand-in", "#!/bin/sh\necho $$ >>~/night.starts\nexec sleep infinity\n", executable=True)
    return agent("night", "/home/dev/stand-in", prompt="work"), table("limits", mode="pause", keep_awake=True)


def wait_lock(vm, kind, *, held=True):
    def ours():
        (rows,) = json.loads(vm.root("busctl", "--json=short", "call", *LOGIND, "ListInhibitors").stdout)["data"]
        return [what for what, who, _, mode, *_ in rows if (who, mode) == ("harnessgen", "block")]

    vm.wait_for(lambda: (kind in ours()) == held, f"the {kind} lock")


def ask_to_suspend(vm):
    nobody = ("setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups")
    return vm.root(*nobody, "busctl", "--timeout=120", "call", *LOGIND, "Suspend", "b", "false", status=None)


def test_a_close_an_opening_and_a_reset_that_pass_in_a_suspend_all_take_effect(vm):
    day, evening = harness("day", operating_hours=OFFICE), harness("evening", operating_hours=EVENING)
    vm.install(day, evening, *night(vm))
    vm.wait_up("day")
    wait_lock(vm, "idle")  # so the process that journals suspends is up
    controller = vm.wait_up(CONTROLLER)
    assert (vm.starts("evening"), vm.starts("night")) == (0, 0)

    vm.suspend(until="18:30")

    assert is_near(vm.now().isoformat(), "18:29:55")
    vm.wait_down("day")
    vm.wait_starts("evening", 1)
    vm.wait_starts("night", 1)
    assert [vm.starts(name) for name in ("day", "evening", "night")] == [1, 1, 1]
    assert len(vm.events("night", "pause-end")) == 1
    assert [entry["HARNESS_REASON"] for entry in vm.events("night", "suspend")] == ["logind"]
    assert [entry["HARNESS_REASON"] for entry in vm.events("night", "wake")] == ["logind"]
    assert vm.pid(CONTROLLER) == controller  # the watchdog did not count the hours asleep


def test_the_keep_awake_lock_refuses_a_suspend_until_the_wait_is_over(vm):
    vm.root("tee", f"/etc/polkit-1/rules.d/{RULE.name}", input=RULE.read_text())
    vm.root("tee", "/etc/polkit-1/rules.d/60-someone.rules", input=SOMEONE_MAY_SUSPEND)
    vm.root("sh", "-ec", "groupadd -f harnessgen; usermod -aG harnessgen dev; systemctl restart polkit user@1000")
    vm.install(*night(vm))
    wait_lock(vm, "sleep")

    refused = ask_to_suspend(vm)
    assert refused.returncode != 0 and not vm.is_asleep(), refused.output

    vm.cli("stop", "night")
    wait_lock(vm, "sleep", held=False)
    assert ask_to_suspend(vm).output == ""
    vm.wake(at="11:00")
