"""Tasks, answers and idle prompts, with the real Claude Code and Codex side by side on one host."""

import json
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from host import HOME, unit
from real_agents import script
from tables import harness

AUTONOMOUS = {
    "claude-code": {"args": ["--dangerously-skip-permissions"]},
    "codex": {"args": ["--sandbox=workspace-write", "--ask-for-approval=never"], "allow_commits": True},
}
GIT = "git config --global user.name Test; git config --global user.email test@example.invalid"


ENDED = "done done unchanged unchanged unchanged"  # the last three only talk


def in_parallel(function, values):
    with ThreadPoolExecutor() as pool:
        return list(pool.map(function, values))


def tasks(host, name):
    return host.json("tasks", name, "--all")


def wait_states(host, name, states):
    seen = []

    def matches():
        seen[:] = tasks(host, name)
        return [task["state"] for task in seen] == states.split()

    try:
        host.wait_for(matches, f"the tasks of {name} to be {states}")
    except AssertionError as error:
        raise AssertionError(f"{error}\n{seen}") from None
    return seen


def times_said(account, text):
    """The most often that any one model call was told this."""
    calls = account.calls(text)
    return max((sum(each.count(text) for each in call["said"]) for call in calls), default=0)


@pytest.mark.core
def test_a_night_of_five_tasks_through_a_failed_check_an_ask_a_limit_a_close_and_a_power_cut(agent_host):
    host = agent_host
    accounts = {name: host.account(name) for name in AUTONOMOUS}
    limits = {"mode": "pause", "resume_margin_minutes": 0}
    keys = {"limits": limits, "operating_hours": "00:00-24:00", "hours_shutdown_timeout": "1s"}
    tables = [account.harness(name, **AUTONOMOUS[name], **keys) for name, account in accounts.items()]
    host.sh(f"{GIT}; for each in work/*; do git -C $each init -q; git -C $each commit -qm Begin --allow-empty; done")
    host.install(host.notifier(), *tables)

    def evening(name):
        account, shell = accounts[name], accounts[name].shell
        host.write(f"mend-{name}", script(shell("mv broken mended"), {"text": "mended"}))
        items = [
            script(shell("touch one && git add one && git commit -qm 'Add one'"), {"text": "committed"}),
            script(shell(f"cp ~/mend-{name} broken"), {"text": "broke it"}),
            script(shell("harnessgen ask 'Drop the table?' --blocking --recommend Keep"), {"text": "asked"}),
            script(shell("true") | {"until": "midnight"}),
            script(*[{"until": "dawn"}] * 4),  # Claude Code adds a reply of its own at each resume
        ]
        listed = "".join(f"- [ ] Task number {n}.\n  {item}\n" for n, item in enumerate(items, 1))
        host.write(f"{name}.md", f"# Tonight\n\n- [x] Long done\n{listed}")
        host.cli("send", name, "--file", f"{name}.md", "--each", "--check", "! cat broken 2>/dev/null")
        for count in range(1, 5):
            host.wait_event(name, "task-start", count=count)
        wait_states(host, name, "done done blocked running queued")
        account.wait_calls(1, "Task number 4.")
        account.update(midnight=True, wall="five_hour", five_hour={"used": 100, "resets_in": 20})
        host.wait_event(name, "paused")
        host.wait_event(name, "pause-end")
        account.wait_calls(1, "Task number 5.")

        host.cli("hold", name, "--for", "1h")
        host.wait_down(name)
        calls = len(account.calls())
        (ask,) = (each for each in host.json("asks") if each["harness"] == name)
        assert "as " + name + " is on hold" in host.cli("answer", ask["id"], "--recommendation").stdout
        host.cli("start", name)
        account.wait_calls(calls + 1)

    in_parallel(evening, accounts)
    host.power_cut()

    def dawn(name):
        account = accounts[name]
        host.wait_for(lambda: times_said(account, "a power cut"), "the resume")
        account.update(dawn=True)
        ended = wait_states(host, name, ENDED)
        assert [times_said(account, f"Task number {number}.") for number in range(1, 6)] == [1] * 5
        assert [[each["subject"] for each in task["commits"]] for task in ended] == [["Add one"], [], [], [], []]
        assert [task["summary"] for task in ended[:2]] == ["committed", "mended"]
        assert account.calls("The user has answered: Keep") and len(host.events(name, "task-start")) == 5
        assert "attention" not in host.describe(name)

    in_parallel(dawn, accounts)
    for night in host.json("report")["harnesses"]:
        assert [task["state"] for task in night["tasks"]] == ENDED.split()
        assert [each["subject"] for each in night["commits"]] == ["Add one"] and night["last_message"]
    assert [ask["delivered"] for ask in host.json("asks", "--all")] == [True, True]


ODD = ["/clear", "!touch ran", "-h 'a' \"b\" $(touch ran) `c`\n\n  second line é\\n"]


@pytest.mark.core
@pytest.mark.long
def test_an_idle_agent_takes_any_text_in_the_same_process_and_a_person_comes_first(agent_host):
    host = agent_host
    accounts = {name: host.account(name) for name in AUTONOMOUS}
    host.install(*(each.harness(name, first_prompt="Hello.", **AUTONOMOUS[name]) for name, each in accounts.items()))

    def use(name):
        account = accounts[name]
        account.wait_calls(1)
        pid = host.wait_state(name, "running", activity="idle")["pid"]
        for text in ODD[:: 1 if name == "claude-code" else 2]:
            assert host.json("send", name, "-", "--wait", input=text, status=1)["state"] == "unchanged"
            assert any(text.strip() in said for said in account.calls()[-1]["said"][-2:])
        check = f"grep -q harness@{name}.service /proc/self/cgroup && test $PWD = {HOME}/work/{name}"
        host.cli("send", name, "Check it. " + script(account.shell("touch checked")), "--check", check, "--wait")
        assert host.pid(name) == pid and not host.exists(f"work/{name}/ran")

        host.cli("send", name, "Long one. " + script({"until": "never"}))
        host.cli("send", name, "After it. " + script({}))
        account.wait_calls(1, "Long one.")
        host.run("tmux", "-S", f"/run/user/1000/harnessgen/tmux-{name}", "send-keys", "Escape")
        host.wait_for(lambda: host.describe(name).get("attention", {}).get("kind") == "turn-cut", "the Esc")
        assert "interrupted in its terminal" in host.cli("tasks", name).stdout and not account.calls("After it.")
        host.cli("restart", name)
        host.wait_for(
            lambda: [task["state"] for task in tasks(host, name)[-2:]] == ["cancelled", "unchanged"], "the rest"
        )

        session = host.describe(name)["session"]
        host.cli("send", name, "--new", "--wait", "!Afresh.", status=1)
        assert host.describe(name)["session"] != session
        assert "Hello." not in json.dumps(account.calls("!Afresh.")[-1]["said"])

        terminal = host.type_prompt(name, "By hand.", ready="ok")
        account.wait_calls(1, "By hand.")
        attached = time.time()
        host.wait_for(lambda: time.time() > attached + 1, "the next second, as tmux tells no finer")
        terminal.press("-l", "half a dra")
        terminal.wait_text("half a dra")
        terminal.close()
        host.wait_state(name, "running", activity="idle")
        assert "nobody has typed" in host.cli("send", name, "Not yet.").stdout

    in_parallel(use, accounts)


STEPS = {"checking": "codex", "offered": "codex", "queued": "codex", "piped": "claude-code", "unseen": "claude-code"}


@pytest.mark.long
def test_a_task_is_begun_once_whatever_is_killed_at_whichever_step_of_its_hand_over(agent_host):
    """Each harness is frozen at one step, and then all meet the same fate."""
    host = agent_host
    accounts = {name: host.account(name) for name in AUTONOMOUS}
    host.install(*(accounts[kind].harness(name, first_prompt="Hello.") for name, kind in STEPS.items()))

    def processes(name, program):
        listed = host.read(f"/sys/fs/cgroup{host.property(name, 'ControlGroup')}/cgroup.procs").split()
        return [pid for pid in listed if host.read(f"/proc/{pid}/comm").strip() == program]

    def freeze_each_at_its_step(text):
        for name in STEPS:
            host.wait_for(lambda name=name: "session" in host.wait_state(name, "running", activity="idle"))
        working = script(accounts["codex"].shell("touch made"))
        host.cli(
            "send",
            "checking",
            f"{text} checking. {working}",
            "--check",
            "touch began; until [ -e go ]; do sleep 0.2; done",
        )
        host.wait_for(lambda: host.exists("work/checking/began"))
        host.stop_controller()
        frozen = [*processes("offered", "sh"), *processes("queued", "codex"), *processes("piped", "claude")]
        host.run("kill", "-STOP", *frozen)
        for name in ("offered", "queued", "piped"):
            assert "begins now" in host.cli("send", name, f"{text} {name}.").stdout
        host.wait_for(lambda: '"status": 0' in host.read("/run/user/1000/harnessgen/harnesses/queued/report.json"))
        host.cli("send", "unseen", f"{text} unseen.")
        accounts["claude-code"].wait_calls(1, f"{text} unseen.")
        return frozen

    def lose_the_controller(frozen):
        host.run("kill", "-CONT", *frozen)

    def kill_the_agents(frozen):
        host.systemctl("kill", "--signal=KILL", *map(unit, STEPS))

    for count, fate in enumerate((lose_the_controller, kill_the_agents, lambda frozen: host.power_cut()), 1):
        fate(freeze_each_at_its_step(f"Round {count}"))
        host.sh("touch work/checking/go; systemctl --user start harnessgen.timer")
        for name, kind in STEPS.items():
            host.wait_event(
                name, "task-end", count=count, HARNESS_OUTCOME="done" if name == "checking" else "unchanged"
            )
            assert times_said(accounts[kind], f"Round {count} {name}.") == 1
        host.sh("rm work/checking/*")
    assert [times_said(accounts[kind], f" {name}.") for name, kind in STEPS.items()] == [3] * len(STEPS)


@pytest.mark.long
def test_the_fallback_one_shots_idle_prompts_and_bad_input(agent_host):
    host = agent_host
    claude, codex, crush = map(host.account, ("claude-code", "codex", "crush"))
    done = script(codex.shell("harnessgen done 'Nothing is left'"), {})
    host.install(
        host.notifier(),
        claude.harness("plain", args=["--settings", '{"disableAllHooks": true}']),
        claude.harness("looper", idle_prompt="More.", done_when=["test", "-e", "finished"]),
        codex.harness("finisher", idle_prompt=done, **AUTONOMOUS["codex"]),
        claude.harness("once", prompt="Own prompt.", auto_accept=True, enabled=False),
        codex.harness("nightly", prompt="Own prompt.", schedule="@yearly", auto_accept=True, enabled=False),
        crush.harness("screen", enabled=False),
        crush.harness("crushed", prompt="Own prompt.", auto_accept=True, enabled=False),
        harness("sleeper"),
    )
    host.write("binary", "a\0b")
    host.write("many.md", "- again\n" * 1001)
    refusals = {
        "is empty": ["send", "plain", " "],
        "not text": ["send", "plain", "--file", "binary"],
        "No such file": ["send", "plain", "--file", "away"],
        "a queue holds 1,000": ["send", "plain", "--each", "--file", "many.md"],
        "takes no prompt": ["send", "screen", "x"],
        "is no agent": ["send", "sleeper", "x"],
        "there is no task": ["tasks", "--cancel", "1"],
    }
    for problem, words in refusals.items():
        (line,) = host.cli(*words, status=1).output.splitlines()
        assert problem in line
    assert host.json("tasks", "--all") == []

    pid = host.wait_state("plain", "running", activity="idle")["pid"]
    host.cli("send", "plain", "--wait", "/by restart", status=1)
    assert host.pid("plain") != pid and times_said(claude, "/by restart") == 1

    host.wait_told("looper", "stalled")
    host.wait_told("finisher", "done")
    assert (times_said(claude, "More."), times_said(codex, "harnessgen done '")) == (3, 1)
    assert host.wait_event("finisher", "done")["MESSAGE"].endswith("Nothing is left")
    assert "Nothing is left" not in str(host.told("finisher"))
    host.sh("touch work/looper/finished; harnessgen start looper")
    host.wait_event("looper", "done", HARNESS_REASON="done_when")

    second_time = "test -e tried || { touch tried; echo $MOCK_API_KEY $CLAUDE_CODE_OAUTH_TOKEN not yet; exit 3; }"
    for name, account in (("once", claude), ("nightly", codex)):
        host.cli("send", name, f"Task of {name}. {script(account.shell('touch made'))}", "--check", second_time)
    assert (
        "`harnessgen start crushed`"
        in host.cli("send", "crushed", f"Task of crushed. {script(crush.shell('touch made'))}").stdout
    )
    host.cli("start", "once", "crushed")
    for name in ("once", "nightly", "crushed"):
        host.wait_event(name, "task-end", HARNESS_OUTCOME="done")
    for name, account in (("once", claude), ("nightly", codex)):
        assert times_said(account, f"Task of {name}.") == times_said(account, "*** not yet") == 1
    host.wait_state("once", "stopped")
    assert [tasks(host, name)[0]["summary"] for name in ("once", "nightly", "crushed")] == ["ok"] * 3
    assert not any(account.calls("Own prompt.") for account in (claude, codex, crush))
