"""The real OpenCode. A start of it takes seconds of CPU, so each harness here goes through several cases."""

import json

import pytest
from host import HOME, unit
from real_agents import hours_from_now, script
from user_terminal import Terminal

AN_ANSWER = (10 * 3 + 5 * 15) / 1e6  # dollars, at OpenCode's prices for the model
PAUSE = {"mode": "pause", "resume_margin_minutes": 0}
OPEN, CLOSED = (-1, 3), (3, 4)


def prompt_for(host, name, words):
    def shown():
        found = host.describe(name)
        return words in found.get("permission", {}).get("text", "") and found

    return host.wait_for(shown, f"{name} to ask for {words}")


def wait_tasks(host, name, states):
    def matches():
        return [task["state"] for task in host.json("tasks", name, "--all")] == states.split()

    host.wait_for(matches, f"the tasks of {name} to be {states}")


def subagent(*steps):
    return {"tool": "task", "input": {"description": "help", "prompt": script(*steps), "subagent_type": "general"}}


@pytest.mark.core
def test_a_terminal_is_asked_for_permission_takes_tasks_and_loses_no_turn(agent_host):
    host, opencode = agent_host, agent_host.account("opencode")
    shell = opencode.shell
    both = shell("touch two made-up-token") | {"also": [{"command": "touch three"}]}
    first = "the first\ttask.\n" + script(subagent(shell("touch one")), both)
    keys = {"first_prompt": first, "resume_prompt": "go on. " + script(*[{"until": "dawn", "text": "at last"}] * 3)}
    host.install(host.notifier(), opencode.harness("a", **keys))

    # A subagent's prompt, and then two at once. OpenCode would end the turn at the denial of one of those.
    asked = prompt_for(host, "a", "bash: touch one")
    assert (asked["activity"], asked["attention"]["kind"]) == ("waiting", "permission")
    host.wait_told("a", "needs-input")
    host.cli("allow", "a")
    prompt_for(host, "a", "touch t")
    host.cli("deny", "a", "Not that")
    opencode.wait_calls(1, "They said: Not that")
    session = host.wait_state("a", "running", activity="idle")["session"]
    assert [file for file in ("one", "two", "three") if host.exists(f"work/a/{file}")] == ["one"]

    host.reload(host.notifier(), opencode.harness("a", unattended={"permission_timeout": "1s"}, **keys))
    pid = host.pid("a")
    host.cli("send", "a", "second. " + script(shell("touch unasked"), {"text": "left undone"}))
    assert "Nobody is there" in opencode.wait_calls(2, "second.")[1]["last"]
    wait_tasks(host, "a", "failed")
    assert host.pid("a") == pid and not host.exists("work/a/unasked")

    # Each of these cuts the turn, and SIGTERM leaves the same rows as Esc.
    host.cli("send", "a", "third. " + script(shell("sleep 900")))
    host.wait_for(lambda: host.describe("a").get("tool") == "bash sleep 900")
    host.systemctl("kill", "--signal=KILL", unit("a"))
    opencode.wait_calls(1, "go on.")
    host.reboot()
    opencode.wait_calls(2, "go on.")
    opencode.update(dawn=True)
    wait_tasks(host, "a", "failed unchanged")
    assert host.describe("a")["session"] == session
    conversation = host.cli("logs", "a", "--conversation").stdout
    assert all(words in conversation for words in ("the first", "sleep 900", "left undone", "at last"))

    host.cli("send", "a", "fourth. " + script({"until": "never"}))
    opencode.wait_calls(1, "fourth.")
    terminal = Terminal(host, "harnessgen attach a", columns=150)
    terminal.wait_text("fourth.")
    terminal.press("Escape")
    terminal.wait_text("again to interrupt")
    terminal.press("Escape")
    host.wait_for(lambda: host.describe("a")["activity"] == "idle")
    host.cli("restart", "a")
    wait_tasks(host, "a", "failed unchanged cancelled")
    host.wait_state("a", "running", activity="idle", session=session)
    assert len(opencode.calls("fourth.")) == 1
    assert "made-up-token" not in json.dumps([host.told("a"), host.json("events"), conversation])


@pytest.mark.long
def test_a_terminal_meets_a_stall_a_close_the_wind_down_the_limit_and_an_error(agent_host):
    host, opencode = agent_host, agent_host.account("opencode")
    shell = opencode.shell
    note = f"{HOME}/.local/state/harnessgen/handoff/a/handoff.md"
    first = "begin. " + script(
        shell("until [ -e ~/enough ]; do sleep 900; done"),
        shell("mkdir too-late"),
        {"tool": "write", "input": {"filePath": note, "content": "half done"}},
        {"text": "saved", "until": "seen"},
    )
    resume = "go on. " + script(shell("touch made"), {"text": "all done", "until": "reset"})

    def config(hours):
        keys = {"args": ["--auto"], "first_prompt": first, "resume_prompt": resume, "limits": PAUSE}
        keys["hours_shutdown_timeout"] = "50s"  # a wind-down takes at most the second half of a run
        table = opencode.harness(
            "a", operating_hours=hours_from_now(*hours), wind_down="1h", stall_timeout="3s", **keys
        )
        return host.notifier(), table

    host.install(*config(OPEN))
    sleeper = host.wait_for(
        lambda: host.run("pgrep", "-fx", "sleep 900", status=None).stdout.strip(), "its tool to run"
    )
    host.wait_told("a", "stalled")
    stalled = host.wait_for(lambda: "attention" in (found := host.describe("a")) and found, "the stall to stand")
    assert "in bash until [ -e" in stalled["attention"]["detail"]

    host.reload(*config(CLOSED))
    host.wait_for(lambda: host.exists("/run/user/1000/harnessgen/warnings/a/wind-down"), "the wind-down")
    host.run("touch", "enough")
    host.run("kill", sleeper)
    assert "Save your work and stop" in opencode.wait_calls(4)[2]["last"]
    host.wait_state("a", "closing", activity="working")
    opencode.update(seen=True)
    host.wait_down("a")
    assert host.read(note) == "half done" and not host.exists("work/a/too-late")
    assert host.describe("a")["cut_turn"] == {"by": "wind-down", "resumes": True}

    opencode.update(wall="five_hour", five_hour={"used": 100, "resets_in": 3600})
    host.reload(*config(OPEN))
    assert "5-hour usage limit of anthropic" in host.wait_event("a", "paused")["MESSAGE"]
    host.wait_state("a", "paused")
    opencode.update(wall=None, reset=True)
    host.cli("overnight", "resume", "a")
    host.wait_for(lambda: host.exists("work/a/made"))
    host.wait_state("a", "running", activity="idle", session=stalled["session"])

    host.cli("send", "a", script({"status": 401, "error": {"message": "bad key sk-in-its-own-store"}}))
    host.wait_told("a", "signed-out")
    assert host.describe("a")["attention"]["detail"] == "the API answered 401"
    assert "sk-in-its-own-store" not in json.dumps([host.told("a"), host.json("events")])


@pytest.mark.core
@pytest.mark.long
def test_one_shots(agent_host):
    host, opencode, walled = agent_host, agent_host.account("opencode"), agent_host.account("opencode", "walled")
    shell = opencode.shell
    prompt = '-x "quoted" $HOME\n' + script(subagent(shell("true")), shell("touch made"), {"text": "all done"})
    model = "anthropic/claude-sonnet-4-5-20250929"
    host.write("pure.env", "OPENCODE_PURE=1\n")
    walled.update(wall="seven_day", seven_day={"used": 100, "resets_in": 5 * 3600 + 600})
    host.install(
        opencode.harness("whole", prompt=prompt, model=model, auto_accept=True, daily_cost_usd=1),
        walled.harness("walled", prompt=script({"text": "after the wall"}), limits=PAUSE),
        # Two that make one database at once may fail.
        walled.harness("unpaused", prompt="hello", enabled=False, limits={"mode": "off"}),
        opencode.harness("endless", prompt="endless " + script(*[shell("true")] * 9), max_turns=2, enabled=False),
        opencode.harness("denied", prompt=script(shell("touch made")), enabled=False),
        opencode.harness("pure", prompt="pure", env_file=f"{HOME}/pure.env", enabled=False),
    )

    host.wait_state("whole", "stopped", last_outcome="success")
    first = opencode.calls("quoted")[0]
    assert (first["said"], first["model"]) == ([prompt], "claude-sonnet-4-5-20250929")
    assert host.exists("work/whole/made")
    assert host.describe("whole")["cost_today_usd"] == pytest.approx(5 * AN_ANSWER, abs=AN_ANSWER / 2)
    assert "> bash touch made" in host.cli("logs", "whole").stdout

    assert "weekly usage limit of anthropic" in host.wait_event("walled", "long-wait")["MESSAGE"]
    host.wait_state("walled", "paused")
    host.cli("start", "unpaused")
    host.wait_state("unpaused", "failed", last_outcome="failed")
    walled.update(wall=None)
    host.cli("overnight", "resume", "walled")
    host.cli("start", "endless")
    host.wait_state("walled", "stopped", last_outcome="success")
    assert "carry on" in walled.calls("after the wall")[-1]["last"]

    host.cli("start", "denied")
    host.wait_state("endless", "failed", last_outcome="failed")
    assert "max_turns" in host.cli("logs", "endless").stdout
    assert len(opencode.calls("endless")) == 2
    assert "1 tool call denied" in host.wait_event("denied", "tools-denied")["MESSAGE"]
    assert not host.exists("work/denied/made")

    host.cli("start", "pure", status=None)
    assert "keeps harnessgen's plugin out" in host.wait_event("pure", "start-failed")["MESSAGE"]


@pytest.mark.long
def test_several_that_start_at_once_with_no_database_all_run(agent_host):
    host, opencode, names = agent_host, agent_host.account("opencode"), "abcd"
    host.install(*(opencode.harness(name, prompt=f"task of {name}.", auto_accept=True) for name in names))
    for name in names:
        ended = host.wait_for(lambda name=name: [run for run in host.json("runs", name) if run["ended_at"]])
        assert [run["outcome"] for run in ended] == ["success"], name
