"""Questions, plans, full contexts, denials and standing instructions, with the three real agents side by side."""

import json

import pytest
from artifacts import VENV
from real_agents import script
from test_real_tasks import in_parallel
from user_terminal import Terminal

CLAUDE, CODEX, OPENCODE = "claude-code", "codex", "opencode"
ARGS = {CLAUDE: ["--permission-mode", "acceptEdits"], CODEX: ["--sandbox=workspace-write"], OPENCODE: []}
UNATTENDED = {"mode": "on", "permission_timeout": "1s"}
FULL = {"status": 400, "error": {"code": "context_length_exceeded", "message": "prompt is too long: 3 tokens > 2"}}
SAID = {"text": "said"}
COUNT = """
import sys
from pathlib import Path
from harnessgen.controller.agents.registry import AGENTS
from harnessgen.controller.base.paths import Paths
from harnessgen.controller.facts import listening, transcripts
from harnessgen.controller.store import last_good, state_file
paths, name = Paths.from_environment(), sys.argv[1]
harness, record = last_good.read(paths).find(name), state_file.StateFile(paths).read().state.record(name)
place, session = listening.last_place(harness, record), record.conversation.session
end = transcripts.read_transcript(AGENTS[harness.adapter], harness, place, session, sought=None, words=True)
print([end.calls, end.denied])
"""


def question(adapter, text, *labels):
    options = [{"label": label, "description": "an option"} for label in labels or ("Teal", "Ochre")]
    given = {"question": text, "header": "Choice", "multiSelect": False, "options": options}
    if adapter == CODEX:
        given = {"title": text, "options": [option["label"] for option in options]}
    tool = {CLAUDE: "AskUserQuestion", CODEX: "request_user_input_async", OPENCODE: "question"}[adapter]
    return {"tool": tool, "input": {"questions": [given]}}


def making(account, file):
    return account.shell(f"echo made >{file}")


def forbidden(account):
    if account.adapter != CODEX:
        return account.shell("touch ~/outside")
    return {"tool": "exec_command", "input": {"cmd": "touch ~/outside", "sandbox_permissions": "require_escalated"}}


def send(host, name, *steps):
    """The task's text names the harness, as a model API may serve several."""
    return host.json("send", name, f"Task of {name}. {script(*steps)}")["id"]


def wait_task(host, name, id, state):
    def found():
        return next(each for each in host.json("tasks", name, "--all") if each["id"] == id)

    host.wait_for(lambda: found()["state"] not in ("queued", "running", "blocked") or found()["state"] == state, state)
    assert found()["state"] == state, found()
    return found()


def open_asks(host, name, saying):
    def found():
        return [each for each in host.json("asks") if each["harness"] == name and saying in each["question"]]

    return host.wait_for(found, f"{name} to ask {saying}")


def counts(host, name):
    return json.loads(host.run(f"{VENV}/bin/python", "-c", COUNT, name).stdout)


def test_no_dialog_takes_the_night_and_each_answer_arrives(agent_host):
    host = agent_host
    accounts = {name: host.account(name) for name in ARGS}
    tables = [each.harness(name, args=ARGS[name], unattended=UNATTENDED) for name, each in accounts.items()]
    host.install(host.notifier(), *tables)

    def night(name):
        account = accounts[name]
        routine = question(name, "Which DB?", "SQLite (Recommended)", "Postgres")
        # Codex's turn cannot be ended for it, so there the model does as it is told.
        asking = [question(name, "Which colour?"), SAID if name == CODEX else making(account, "guessed")]
        planning = [{"tool": "EnterPlanMode"}, {"tool": "ExitPlanMode"}, asking[1]]
        scripts = [[routine, *asking], *{CLAUDE: [planning], CODEX: [asking], OPENCODE: []}[name]]
        blocked = [send(host, name, *steps) for steps in scripts]
        mixed = [forbidden(account), account.shell("false"), making(account, "next"), SAID]
        wait_task(host, name, send(host, name, *mixed), "done")
        assert host.exists(f"work/{name}/next") and not host.exists(f"work/{name}/guessed")
        assert counts(host, name) == [3, 1]
        first, second, *_ = account.calls()
        assert "done --failed 'REASON'" in first["standing"] and " ask 'QUESTION'" in first["standing"]
        assert name == CLAUDE or "(auto-accepted overnight) SQLite" in second["last"]  # test_asking.py has Claude's

        waiting = open_asks(host, name, "")
        assert len(waiting) == len(blocked) == host.wait_told(name, "ask").count("ask")
        assert any("carry out this plan" in each["question"] for each in waiting) == (name == CLAUDE)
        for id, ask in zip(blocked, sorted(waiting, key=lambda each: int(each["id"])), strict=True):
            wait_task(host, name, id, "blocked")
            host.cli("answer", ask["id"], f"Yes. {script(making(account, f'answered-{id}'), SAID)}")
        for id in blocked:
            wait_task(host, name, id, "done")
            assert host.exists(f"work/{name}/answered-{id}")

    def evening(name):
        """Someone is there when it asks. One dialog is answered from a shell, and they leave at the other."""
        account, terminal = accounts[name], Terminal(host, f"harnessgen attach {name}")
        terminal.wait_text("said")
        id = send(host, name, question(name, "Which shade?"), question(name, "Which finish?"), SAID)
        (shade,) = open_asks(host, name, "Which shade?")
        terminal.wait_text("Ochre")
        host.cli("answer", shade["id"], "A pale one")
        (finish,) = open_asks(host, name, "Which finish?")
        assert shade["dialog"] and finish["dialog"] and "A pale one" in account.calls()[-1]["last"]
        terminal.close()
        wait_task(host, name, id, "blocked")
        assert [each["id"] for each in open_asks(host, name, "")] == [finish["id"]]

    in_parallel(night, accounts)
    assert all(ask["delivered"] for ask in host.json("asks", "--all")) and not host.exists("outside")
    in_parallel(evening, (CLAUDE, OPENCODE))


@pytest.mark.long
def test_a_full_context_is_tried_once_more_and_one_shots_need_no_permission_to_say_done(agent_host):
    host = agent_host
    accounts = {name: host.account(name) for name in ARGS}
    claude, codex = host.account(CLAUDE, "full"), host.account(CODEX, "queue")
    # With neither auto_accept nor rules of their own, Claude Code and OpenCode may only read.
    keys = {"prompt": "Begin", "restart": "no", "enabled": False, "unattended": {"mode": "on"}}
    tables = [account.harness(name, **keys) for name, account in accounts.items()]
    host.write(".config/opencode/opencode.json", json.dumps({"model": "anthropic/claude-sonnet-4-5"}))
    claude.update(fail=FULL)
    host.write(
        ".codex/config.toml",
        f'developer_instructions = "Be brief under harnessgen."\n{host.read(".codex/config.toml")}',
    )
    host.install(*tables, claude.harness("full", first_prompt="Begin"), codex.harness("queue", args=ARGS[CODEX]))
    # Its summary is written, which is no answer, and the request after it is too long again.
    too_long, following = send(host, "queue", FULL), send(host, "queue", making(codex, "next"), SAID)

    def one_shot(name):
        account = accounts[name]

        def run(state, *steps):
            account.update(queue=steps)  # not in the task, which a compaction would lose
            id = send(host, name)
            host.cli("start", name)
            wait_task(host, name, id, state)

        done = account.shell("harnessgen done 'Nothing to change'")
        denied = account.shell("harnessgen done >~/outside") if name == OPENCODE else forbidden(account)
        # Codex compacts at the next prompt. OpenCode does so by itself, and is stopped if that has not helped.
        full = {CLAUDE: [FULL], CODEX: [FULL, {"text": "A summary"}], OPENCODE: [FULL, FULL]}[name]
        run("done", *full, done, denied, *[SAID] * (name != OPENCODE))
        assert account.calls("a full context window") and len(host.events(name, "turn-failed")) == 1
        assert counts(host, name) == [2, 1] and not host.exists("outside")
        assert "done --failed 'REASON'" in account.calls()[0]["standing"]
        assert ("Be brief" in account.calls()[0]["standing"]) == (name == CODEX)

        host.wait_down(name)
        if name == CLAUDE:
            run("failed", denied, SAID)
        elif name == CODEX:
            run("blocked", question(name, "Which colour?"), SAID)
        else:
            run("done", FULL, done, SAID)  # by itself it would exit 1

    in_parallel(one_shot, accounts)
    wait_task(host, "queue", too_long, "failed")
    wait_task(host, "queue", following, "done")
    for name in ("full", "queue"):
        host.wait_event(name, "turn-failed", count=2)
        assert ["tried again" in each["MESSAGE"] for each in host.events(name, "turn-failed")] == [True, False]
    assert "too long" in host.describe("full")["attention"]["detail"]
