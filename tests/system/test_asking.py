"""Asks and the morning report, on real systemd and with the real Claude Code."""

import pytest
from host import HOME, STATE_FOLDER, is_near
from real_agents import script
from tables import after, harness, job, table
from user_terminal import Terminal

AUTONOMOUS = ["--dangerously-skip-permissions"]


def dialog(text, *labels):
    options = [{"label": label, "description": "an option"} for label in labels]
    question = {"question": text, "header": "Choice", "multiSelect": False, "options": options}
    return {"tool": "AskUserQuestion", "input": {"questions": [question]}}


def asks(host):
    return {each["question"]: each for each in host.json("asks", "--all")}


def wait_notified(host, text):
    host.wait_for(lambda: any(text in each["message"] for each in host.told("a")), f"a notification of {text}")


def test_claude_code_asks_both_ways(agent_host):
    host, claude = agent_host, agent_host.account("claude-code")
    steps = script(
        claude.shell("harnessgen ask 'Tabs?' --recommend spaces"),
        dialog("Which DB?", "SQLite (Recommended)", "Postgres"),
        claude.shell("harnessgen ask 'Deploy?' --recommend yes --blocking --wait"),
        dialog("Which colour?", "Teal", "Ochre"),
        claude.shell("harnessgen ask 'Licence?'"),
        {"text": "done"},
    )
    keys = {"args": AUTONOMOUS, "first_prompt": steps, "resume": False, "unattended": {"mode": "on"}}
    host.install(host.notifier(), claude.harness("a", **keys))

    first, by_command, by_dialog = claude.wait_calls(3)
    assert "running unattended under harnessgen" in "".join(first["context"])
    assert "(auto-accepted overnight) spaces" in by_command["last"]
    assert "(auto-accepted overnight) SQLite (Recommended)" in by_dialog["last"]

    wait_notified(host, "Deploy?")
    terminal = Terminal(host, "harnessgen attach a")  # with nobody there, the next dialog would not be shown
    terminal.wait_text("Deploy?")
    host.cli("answer", asks(host)["Deploy?"]["id"], "Only to staging")
    assert "Only to staging" in claude.wait_calls(4)[3]["last"]

    wait_notified(host, "Which colour?")
    terminal.wait_text("2. Ochre")
    host.wait_for(lambda: len(claude.calls()) > 4 or terminal.press("Enter"), "the dialog to take a key")
    claude.wait_calls(6)
    assert {question: (each["actor"], each["delivered"]) for question, each in asks(host).items()} == {
        "Tabs?": ("overnight", True),
        "Which DB?": ("overnight", True),
        "Deploy?": ("operator", True),
        "Which colour?": ("operator", True),
        "Licence?": (None, False),
    }
    assert asks(host)["Which colour?"]["answer"] == "Teal"

    host.wait_event("a", "conversation")
    host.cli("stop", "a")  # or it would be handed the answer at once
    host.cli("answer", asks(host)["Licence?"]["id"], "Keep it MIT")
    host.reload(claude.harness("a", **keys | {"first_prompt": "Good morning"}))
    host.cli("start", "a")
    (morning,) = claude.wait_calls(1, "Good morning")
    assert "".join(morning["context"]).count("The user has answered: Keep it MIT") == 1

    def night():
        return host.json("report")["harnesses"][0]

    # The mock charges 15 tokens a call, and there were two conversations.
    host.wait_for(lambda: night()["tokens"] == 7 * 15, "the tokens of both conversations")
    assert [each["question"] for each in night()["rulings"]] == ["Tabs?", "Which DB?"]


def test_a_sandboxed_codex_asks_wakes_the_user_once_and_is_told_the_answer(agent_host):
    host, codex = agent_host, agent_host.account("codex")
    writing = ["--sandbox", "workspace-write"]
    list_hidden = f"find {STATE_FOLDER}/asks -maxdepth 1 -type d -name '.*' | xargs -n1 basename | sort"

    def task(name):
        asking = "harnessgen ask 'DB?' --recommend SQLite; harnessgen ask 'Ship?' --blocking"
        command = f"{list_hidden} >hidden; touch {STATE_FOLDER}/STOP; {asking}"
        return f"task of {name}. " + script(codex.shell(command), {"text": "done"})

    def routine(word):
        return script(codex.shell(f"harnessgen ask Next --recommend {word}"), {"text": "done"})

    def job(prompt):
        return codex.harness("job", prompt=prompt, auto_accept=True)

    common = [
        host.notifier(),
        table("unattended", mode="on"),
        codex.harness("term", first_prompt=task("term"), args=writing),
    ]
    host.install(
        *common, job(task("job")), codex.harness("reader", first_prompt=task("reader"), args=["-s", "read-only"])
    )
    assert "/harnessgen/asks must be writable" in codex.wait_calls(2, "task of reader")[1]["last"]
    for name in ("job", "term"):
        assert "(auto-accepted overnight) SQLite" in codex.wait_calls(2, f"task of {name}")[1]["last"]
        host.wait_told(name, "ask")
        host.wait_event(name, "ask-answered")
    assert not host.exists(f"{STATE_FOLDER}/STOP")

    host.wait_event("term", "conversation")
    host.wait_down("job")
    # Whatever a sandbox shows in the shared folder must outlast its command, or other Codexes would refuse turns.
    during = host.read("work/job/hidden")
    assert ".git" in during.split() and during == host.sh(list_hidden).stdout
    common.append(codex.harness("reader", args=writing))  # its conversation began read-only
    resuming = ["exec", "--skip-git-repo-check", *writing, "resume", "--last", routine("resumed")]
    host.reload(
        *common, job("Good morning"), codex.harness("again", workdir=f"{HOME}/work/job", args=resuming, restart="no")
    )
    assert "(auto-accepted overnight) resumed" in codex.wait_calls(2, "--recommend resumed")[1]["last"]
    host.wait_down("again")

    host.run("sync")
    host.power_cut()
    for name in ("term", "reader"):
        host.wait_up(name)
        host.type_prompt(name, routine(f"reopened-{name}"), ready=f"task of {name}")
        reopened = codex.wait_calls(2, f"--recommend reopened-{name}")[1]
        assert f"task of {name}" in "".join(reopened["said"])
        assert f"(auto-accepted overnight) reopened-{name}" in reopened["last"]
    host.wait_event("term", "ask-answered", count=2)
    assert [[each["event"] for each in host.told(name)].count("ask") for name in ("job", "term")] == [1, 1]

    (id,) = (each["id"] for each in host.json("asks") if each["harness"] == "job")
    host.cli("answer", id, "Only to staging")
    host.cli("restart", "job")
    codex.wait_calls(1, "The user has answered: Only to staging")


@pytest.mark.both_modes
def test_asks_outlive_a_power_cut_and_the_report_tells_the_night(host):
    asking = (
        "harnessgen ask 'DB?' --recommend SQLite; harnessgen ask 'Ship?' --blocking --default no; "
        "harnessgen answer 2 yes 2>refused; exec sleep infinity"
    )
    others = [
        harness("office", operating_hours="09:00-13:00"),
        harness("crasher", f"{after('go')}; exit 3", restart="no"),
        job("nightly", schedule="0 12 * * *"),
    ]
    host.install(harness("asker", asking, restart="no"), *others)
    assert "a harness may not answer an ask" in host.wait_for(lambda: host.read("refused"))
    host.set_clock("11:00")
    host.write("go", "")
    host.wait_event("crasher", "failed")
    host.set_clock("12:00")
    host.wait_event("nightly", "run-end")
    host.set_clock("13:00")
    host.wait_down("office")
    host.run("journalctl", "--user", "--sync", status=None)
    host.power_cut(at="15:00")
    host.wait_starts("asker", 2)
    assert [each["question"] for each in host.json("asks")] == ["DB?", "Ship?"]

    host.cli("stop", "asker")
    host.run("systemd-run", "--user", "flock", f"{STATE_FOLDER}/asks/asks.lock", "sh", "-c", "touch ~/held; sleep 6")
    host.wait_for(lambda: host.exists("held"), "a holder of the lock that will write nothing")
    host.write_config(harness("asker", asking, restart="no"), table("harness.asker.unattended", mode="on"), *others)
    host.wait_event("asker", "ask-answered", HARNESS_ACTOR="overnight")

    host.write(f"{STATE_FOLDER}/handoff/asker/handoff.md", "Next: \x1b[31mthe parser\n")
    host.run("ln", "-s", "/etc/passwd", f"{STATE_FOLDER}/handoff/asker/link.md")
    host.run("touch", f"{STATE_FOLDER}/handoff/asker/handoff.md", "--date=2027-01-04 14:00Z")
    report = host.json("report")
    nights = {night["name"]: night for night in report["harnesses"]}
    assert {(need["id"], need["harness"]) for need in report["needs_you"]} == {
        ("harness-failed", "crasher"),
        ("ask-open", "asker"),
    }
    assert {name: [span["state"] for span in night["timeline"]] for name, night in nights.items()} == {
        "asker": ["running", "machine-off", "running", "stopped"],
        "office": ["running", "off-hours"],
        "crasher": ["running", "failed"],
        "nightly": ["running", "armed"],
    }
    assert is_near(nights["office"]["timeline"][1]["from"], "13:00")
    assert is_near(nights["asker"]["timeline"][1]["from"], "13:00")
    assert [close["close"] for close in nights["office"]["closes"]] == ["unavailable"]
    assert [run["outcome"] for run in nights["nightly"]["runs"]] == ["success"]
    assert [ruling["answer"] for ruling in nights["asker"]["rulings"]] == ["(auto-accepted overnight) SQLite"]
    assert [note["text"] for note in nights["asker"]["handoff"]] == ["Next: the parser"]

    text = host.cli("report", "--since", "12:30", "--verbose").stdout
    assert text.startswith("Needs you now") and "harnessgen answer 2 --default" in text
    assert "office is off-hours (off-hours 2h" in text and "running 30m" in text and "Run 1" not in text

    host.set_clock("Thu 10:05")
    assert ("ask-stale", "asker") in host.findings()
