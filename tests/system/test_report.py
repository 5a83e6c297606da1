"""The report, the daily notification and `logs --conversation`, on real systemd."""

import json
import re

import pytest
from real_agents import script
from tables import harness, table
from user_terminal import Terminal

COMMIT = "git -c user.name=T -c user.email=t@example.org commit -q"
SECRET = "made-up-secret-of-the-report"
WORK = 4  # seconds


@pytest.mark.long
def test_each_agents_night_is_told_though_the_controller_was_down_and_the_power_was_cut(agent_host):
    host = agent_host
    claude, codex, crush = map(host.account, ("claude-code", "codex", "crush"))
    host.write("secret.env", f"TOKEN={SECRET}\n")
    host.write(
        "work.sh",
        f'sleep {WORK}; seq 3 >made; git add made; {COMMIT} -m "Use $TOKEN $(printf "\\033[2J")now"; touch left',
    )
    accounts, tables = {"claude": claude, "codex": codex, "crush": crush}, [harness("bystander")]
    for name, account in accounts.items():
        prompt = script(account.shell("sh ~/work.sh"), {"text": f"All done.\nThe key is {SECRET}."})
        keys = {
            "claude": {"first_prompt": prompt, "args": ["--permission-mode=acceptEdits", "--allowedTools=Bash"]},
            "codex": {"first_prompt": prompt, "args": ["--dangerously-bypass-approvals-and-sandbox"]},
            "crush": {"prompt": prompt, "auto_accept": True, "restart": "no"},
        }[name]
        tables.append(account.harness(name, env_file=[account.env_file, "~/secret.env"], **keys))
        earlier = "GIT_COMMITTER_DATE=$(date -R -d '1 hour ago')"
        host.sh(f"cd work/{name}; git init -qb main; {earlier} {COMMIT} --allow-empty -m Old")
    claude.update(seven_day={"used": 40, "resets_in": 86400})
    host.install(*tables)
    for name in ("claude", "codex"):
        host.wait_up(name)
    host.systemctl("stop", "harnessgen.timer", "harnessgen.service")

    def nights():
        return {night["name"]: night for night in host.json("report")["harnesses"]}

    def conversations():
        return {name: host.json("logs", name, "--conversation") for name in accounts}

    for account in accounts.values():
        account.wait_calls(2)
    before = host.wait_for(
        lambda: (found := nights()) and all(found[name]["last_message"] for name in accounts) and found
    )
    said = conversations()
    for name in accounts:
        assert [entry["kind"] for entry in said[name]] == ["prompt", "call", "result", "words"], name
        assert said[name][-1]["message"] == before[name]["last_message"] == "All done.\nThe key is ***."
        assert [commit["subject"] for commit in before[name]["commits"]] == ["Use *** now"]
        assert (before[name]["uncommitted"], before[name]["lines"]) == (1, {"added": 3, "removed": 0})
        assert before[name]["worked_seconds"] >= WORK

    top = Terminal(host, "LANG=C.UTF-8 harnessgen top", columns=100, rows=40)
    top.wait_text("bystander is running")
    top.press("Down")
    top.wait_text("The key is ***")
    top.press("o")
    top.wait_text("r reads again")
    host.wait_for(lambda: top.press("PageUp") or "Launching its program" in top.screen(), "the log above its screen")
    top.press("c")
    top.wait_text("Bash sh ~/work.sh")
    top.close()

    follower = Terminal(host, "harnessgen logs claude --conversation --follow -n 1")
    follower.wait_text("All done.")
    host.systemctl("start", "harnessgen.timer")
    claude.update(seven_day={"used": 52, "resets_in": 86400})
    host.cli("send", "claude", script({"text": "Good night."}), "--wait", status=1)
    follower.wait_text("agent  Good night.")
    follower.close()
    porting = "Port the importer\n" + script(claude.shell("echo more >>left"), {"text": "Ported."})
    host.cli("send", "claude", porting, "--check", "false", "--wait", status=1)
    host.wait_for(lambda: {"window": "seven_day", "from": 40, "to": 52} in nights()["claude"]["usage"])
    before, said = nights(), conversations()
    assert before["claude"]["cost_usd"] > 0 and before["codex"]["cost_usd"] is None

    host.run("journalctl", "--user", "--sync", status=None)
    host.power_cut()
    # Once it has resumed, Claude Code saves a total as it exits.
    Terminal(host, "until harnessgen attach claude; do sleep 1; done").wait_text("accept edits on")
    host.cli("stop", "--all")
    after = nights()
    for name in ("claude", "codex"):
        for field in ("commits", "tasks", "last_message", "cost_usd", "usage"):
            assert after[name][field] == before[name][field], (name, field)
        assert abs(after[name]["worked_seconds"] - before[name]["worked_seconds"]) <= 1
        assert after[name]["idle_seconds"] > 0
        assert host.json("logs", name, "--conversation")[: len(said[name])] == said[name]

    text = host.cli("report").stdout
    assert after["claude"]["runs"] == [] and "machine-off" not in text
    assert re.search(r"claude +·+[▃▇] +worked \w+, idle \w+ +weekly 40% → 52%, .*\$", text)
    assert text.count("main: 1 commit, +3 -0; 1 file uncommitted") >= 2 and "Quiet: bystander (stopped)" in text
    assert '1 task unchanged, 1 failed: "Port the importer" (false)' in text
    assert text.startswith("Needs you now\n") and "see `harnessgen review 2`\n2 tasks await review" in text
    assert '(it said: "Good night.")\n    see `harnessgen review 1`' in text
    assert 'claude: task 2 failed: "Port the importer" (its check failed 4 times' in text
    assert SECRET not in text and "\x1b" not in text
    assert "no agent" in host.cli("logs", "bystander", "--conversation", status=1).stderr
    assert "did you mean 'claude'" in host.cli("report", "claud", status=1).stderr


@pytest.mark.both_modes
def test_the_report_is_sent_once_a_day_and_late_after_the_machine_was_off(host):
    daemon = table("daemon", report_at="10:30", notify_command=["sh", "-c", "cat >>told.jsonl"])
    host.install(daemon, harness("a"))
    host.wait_up("a")

    def reports():
        told = map(json.loads, host.read("told.jsonl").split("\n")[:-1])
        return [each["message"] for each in told if each["event"] == "report"]

    host.cli("ask", "Ship <b>it</b>?", "--blocking", "--harness", "a")
    host.set_clock("10:29:58")
    (first,) = host.wait_for(reports, "the first report")
    assert "Since Sun 2027-01-03 10:30 UTC: 1 thing needs you.\n" in first and "Ship <b>it</b>?\n" in first
    assert first.endswith("\nQuiet: a (running)")

    host.power_cut(at="Thu 08:00")
    host.wait_for(lambda: len(reports()) > 1, "the late report")
    host.cli("tick")
    host.systemctl("start", "harnessgen-report.service")
    assert len(host.journal(HARNESS_EVENT="report")) == 2
    assert "Since Mon 2027-01-04 10:30 UTC: 1 thing needs you." in reports()[1]
    assert host.json("report", "a", "--since", "yesterday")["since"] == "2027-01-06T00:00:00Z"
