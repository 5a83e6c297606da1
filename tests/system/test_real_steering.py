"""The operator's handles on a pause, and a resume that gets no answer. Mostly one-shots, which stop without a wait."""

import json
import re
from datetime import datetime

import pytest
from artifacts import ROOT
from host import STATE
from real_agents import script, seconds_of
from tables import agent, table

PAUSE = table("limits", mode="pause", resume_margin_minutes=0)
POLKIT_RULE = ROOT / "packaging/polkit/50-harnessgen.rules"
SPENT = {"wall": "five_hour", "five_hour": {"used": 100, "resets_in": 3600}}


def job(account, name, *resume_steps):
    return account.harness(name, prompt=script({}), resume_prompt="resume " + script(*resume_steps), auto_accept=True)


def test_status_cancel_clear_and_resume_act_on_one_account_each(agent_host):
    host = agent_host
    accounts = {name: host.account("claude-code", name) for name in ("resumed", "cleared", "weekly")}
    resumed, cleared, weekly = accounts.values()
    resumed.update(**SPENT)
    cleared.update(**SPENT)
    weekly.update(wall="seven_day", seven_day={"used": 100, "resets_in": 4 * 86400})
    tables = [job(account, name, account.shell("touch made"), {}) for name, account in accounts.items()]
    host.install(PAUSE, host.notifier(), *tables)
    for name in accounts:
        host.wait_state(name, "paused", last_outcome="paused")

    status = host.json("overnight", "status")
    assert status["paused"]
    assert [(row["pause"]["long_wait"], "paused_until" in row) for row in status["harnesses"]] == [
        (False, True),
        (False, True),
        (True, False),
    ]
    text = host.cli("overnight", "status").stdout
    assert re.search(rf"{weekly.folder}: weekly 100%( \(.* old\))?, resets ", text)
    assert host.wait_told("weekly", "long-wait") == ["long-wait"]
    assert {("limit-pause-active", name) for name in accounts} <= host.findings().keys()
    assert "overnight resume" in host.cli("start", "resumed", status=1).output

    host.cli("overnight", "cancel", "resumed")
    assert ["paused_until" in row for row in host.listing().values()] == [False, True, False]

    host.cli("overnight", "cancel", "--clear", "cleared")
    assert [row["state"] for row in host.listing().values()] == ["paused", "stopped", "paused"]

    # A waived threshold lets work through, at a figure that would otherwise pause it again.
    resumed.update(wall=None, five_hour={**resumed.update()["five_hour"], "used": 99})
    assert "waived until" in host.cli("overnight", "resume", "resumed").stderr
    assert host.wait_state("resumed", "stopped", last_outcome="success")["waivers"][0]["window"] == "five_hour"
    host.cli("overnight", "cancel", "--waiver", "resumed")
    assert "waivers" not in host.describe("resumed")
    assert host.exists("work/resumed/made")
    assert host.wait_told("resumed", "resumed") == ["paused", "resumed"]

    # No word of the operator's gets past the limit itself.
    host.cli("overnight", "resume")
    host.wait_event("weekly", "long-wait", count=2)
    host.wait_state("weekly", "paused")
    assert [len(account.calls()) for account in accounts.values()] == [3, 1, 2]

    weekly.update(wall=None, seven_day=None)
    host.reload(table("limits", mode="off"), host.notifier(), *tables)
    host.wait_state("weekly", "stopped", last_outcome="success")
    assert host.wait_told("weekly", "resumed") == ["long-wait", "long-wait", "resumed"]
    assert len(weekly.calls()) == 4


def test_the_brake_and_a_dead_controller_each_keep_a_resume_waiting(agent_host):
    host = agent_host
    claude = host.account("claude-code")
    host.install(PAUSE, claude.harness("job", prompt=script({"until": "spent"}), resume_prompt="resume " + script({})))
    claude.wait_calls(1)
    claude.update(wall="five_hour", five_hour={"used": 100, "resets_in": 20}, spent=True)
    session = host.wait_state("job", "paused")["session"]
    host.cli("brake", "on")
    assert "brake" in host.cli("overnight", "resume", status=1).output

    host.stop_controller()
    host.wait_for(lambda: ("limit-resume-watcher-dead", "job") in host.findings())
    host.systemctl("start", "harnessgen.timer")
    host.wait_event("job", "pause-end")
    host.cli("tick")
    assert host.describe("job")["state"] == "braked"
    assert len(claude.calls()) == 1

    host.cli("brake", "off")
    host.wait_state("job", "stopped", last_outcome="success", session=session)
    assert [len(claude.calls()), len(claude.calls("resume "))] == [2, 1]


@pytest.mark.both_modes
def test_a_power_cut_in_the_middle_of_a_wind_down_keeps_the_resume_and_the_machine_is_kept_awake_for_it(agent_host):
    host = agent_host
    host.root("tee", f"/etc/polkit-1/rules.d/{POLKIT_RULE.name}", input=POLKIT_RULE.read_text())
    host.root("groupadd", "--users", "dev", "harnessgen")
    claude = host.account("claude-code")
    claude.update(five_hour={"used": 98, "resets_in": 3600})
    task = script(claude.shell("ls"), {**claude.shell("ls"), "until": "paused"}, {"until": "never"})
    keys = {"auto_accept": True, "resume_prompt": "resume " + script({"until": "done"}), "limits": {"keep_awake": True}}
    host.install(PAUSE, claude.harness("job", prompt=task, **keys))
    host.wait_event("job", "paused")
    claude.update(paused=True)
    assert "Save your work" in claude.wait_calls(3)[-1]["last"]
    host.wait_for(lambda: json.loads(host.read(STATE))["harnesses"]["job"].get("last_turn"))
    host.power_cut()

    def wait_lock(why):
        def shown():
            lock = host.json("overnight", "status")["keep_awake"]
            return lock["held"] == bool(why) and lock["why"].startswith(why)

        host.wait_for(shown, f"a lock on sleep that says {why!r}")

    session = host.wait_state("job", "paused")["session"]
    wait_lock("job: waiting for the usage reset")
    assert ("keep-awake-held", None) in host.findings()
    host.cli("overnight", "resume")
    claude.wait_calls(1, "resume ")
    wait_lock("job: working after the usage reset")
    claude.update(done=True)
    host.wait_state("job", "stopped", last_outcome="success", session=session)
    wait_lock("")
    assert len(claude.calls()) == 4


@pytest.mark.long
def test_a_resume_with_no_answer_is_tried_again_later_and_later_and_then_fails_loudly(agent_host):
    host = agent_host
    claude = host.account("claude-code")
    claude.update(**SPENT)
    host.install(PAUSE, host.notifier(), job(claude, "job", {"status": 400}))
    session = host.wait_state("job", "paused", last_outcome="paused")["session"]
    claude.update(wall=None, five_hour=None)

    for count, minutes in enumerate((1, 5, 15), start=1):
        host.cli("overnight", "resume", status=None)
        retry = host.wait_event("job", "resume-retry", count=count)
        due = datetime.fromisoformat(host.wait_state("job", "paused", session=session)["paused_until"])
        assert round((due.timestamp() - seconds_of(retry)) / 60) == minutes
    host.cli("overnight", "resume", status=None)

    assert host.wait_told("job", "resume-failed") == ["paused", "resume-failed"]
    assert host.told("job")[-1]["priority"] == "error"
    host.wait_state("job", "failed")
    assert "no answer" in host.cli("why", "job").stdout


@pytest.mark.long
def test_an_old_answer_in_a_conversation_that_args_choose_does_not_pass_for_a_resume(agent_host):
    host = agent_host
    claude = host.account("claude-code")
    task = script(claude.shell("ls"), {"state": SPENT})
    keys = {"resume_prompt": "resume " + script({"until": "answer"})}
    host.install(PAUSE, claude.harness("a", first_prompt=task, **keys))
    session = host.wait_state("a", "paused")["session"]
    host.reload(PAUSE, claude.harness("a", args=["--continue"], **keys))
    claude.update(wall=None, five_hour=None)
    host.cli("overnight", "resume")

    claude.wait_calls(1, "resume ")
    host.wait_state("a", "running", activity="working", session=session)
    host.cli("tick")
    assert host.events("a", "resumed") == []
    claude.update(answer=True)
    host.wait_event("a", "resumed")


@pytest.mark.long
def test_doctor_calls_a_pause_stale_once_it_has_outlived_its_reset(host):
    window = {"utilization": 98, "resets_at": "2027-01-04T12:00:00Z"}
    host.write(".claude.json", json.dumps({"cachedUsageUtilization": {"utilization": {"five_hour": window}}}))
    host.install(PAUSE, agent("job", "/bin/true", prompt="work"))
    assert host.wait_state("job", "paused")["pause"]["lower_bound"]
    host.cli("overnight", "cancel")
    assert ("limit-pause-stale", "job") not in host.findings()
    host.set_clock("12:02")
    assert "overnight resume" in host.findings()["limit-pause-stale", "job"]["hint"]
