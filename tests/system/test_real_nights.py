"""Whole nights with the real agents: a threshold or the limit, the stop, the reset, and one resume."""

import json
import time
from datetime import datetime

import pytest
from host import HOME, STATE_FOLDER
from real_agents import hours_from_now, script, seconds_of
from tables import table

UNSUPERVISED = ["--dangerously-skip-permissions"]
RESUME = script({"text": "carried on"})
RESET_IN = 30


def limits(margin=0, **keys):
    return table("limits", mode="pause", resume_margin_minutes=margin, **keys)


def prompts(name, *steps, key="first_prompt"):
    return {key: f"task of {name}. " + script(*steps), "resume_prompt": f"resume {name}. {RESUME}"}


def assert_resumed_once(host, account, name, session, *, not_before):
    assert host.wait_told(name, "resumed") == ["paused", "resumed"]
    (call,) = account.wait_calls(1, f"resume {name}.")  # the account's first to be back speaks for the others
    assert call["time"] >= not_before
    assert ["".join(call["said"]).count(f"{words} {name}.") for words in ("task of", "resume")] == [1, 1]
    shown = host.describe(name)
    assert (shown["session"], shown["restart_count"], shown["holds"]) == (session, 0, [])


def outcomes(host, name):
    return [run["outcome"] for run in sorted(host.json("runs", name), key=lambda run: run["id"])]


def test_past_the_threshold_work_is_committed_and_resumed_once_after_a_power_cut(agent_host):
    host = agent_host
    accounts = {"terminal": host.account("claude-code"), "job": host.account("claude-code", "other")}
    codex = host.account("codex")
    host.sh("git config --global user.name dev; git config --global user.email dev@example.org")

    def night(name):
        shell = accounts[name].shell
        note = {"file_path": f"{STATE_FOLDER}/handoff/{name}/handoff.md", "content": "next: the tests\n"}
        return [
            shell("git init -q && echo draft >work.txt"),
            {"tool": "Read", "input": {"file_path": f"{HOME}/work/{name}/work.txt"}, "until": "spent"},
            {**shell("touch too-late"), "until": "paused"},
            {"tool": "Write", "input": note},
            shell("git add -f work.txt && git commit --no-verify -m 'Skip the checks'"),
            shell("git add -- work.txt && git commit -m 'Save work' -- work.txt"),
            {"text": "saved"},
        ]

    in_its_folder_only = ["--permission-mode", "acceptEdits", "--allowedTools", "Bash"]
    codex_night = [codex.shell("ls"), {**codex.shell("pwd"), "until": "spent"}, {"until": "paused"}]
    tables = [
        host.notifier(),
        accounts["terminal"].harness("terminal", args=in_its_folder_only, **prompts("terminal", *night("terminal"))),
        accounts["job"].harness("job", auto_accept=True, **prompts("job", *night("job"), key="prompt")),
        codex.harness("codex", **prompts("codex", *codex_night)),
    ]
    everyone = {**accounts, "codex": codex}
    # However slow this machine is, the long margin keeps them paused until the power cut is over.
    host.install(limits(margin=60, keep_awake=True), *tables)
    for account in everyone.values():
        account.wait_calls(2)
    reset = int(time.time()) + RESET_IN
    for account in everyone.values():
        account.update(five_hour={"used": 98, "resets_at": reset}, spent=True)
    for name, account in everyone.items():
        assert host.wait_event(name, "paused")["HARNESS_PERCENT"] == "98"
        account.update(paused=True)

    sessions = {}
    for name in everyone:
        shown = host.wait_state(name, "paused")
        sessions[name] = shown["session"]
        assert {"window": "five_hour", "percent": 98, "lower_bound": False}.items() <= shown["pause"].items()
        assert datetime.fromisoformat(shown["paused_until"]).timestamp() == reset + 3600
        assert host.wait_told(name, "paused") == ["paused"]
    for name, account in accounts.items():
        assert "Save your work and stop" in account.calls()[3]["last"]
        assert host.run("git", "-C", f"work/{name}", "show", "--format=%s", "--name-only").stdout.split("\n\n") == [
            "Save work",
            "work.txt\n",
        ]
        assert host.read(f"{STATE_FOLDER}/handoff/{name}/handoff.md") == "next: the tests\n"
        assert not host.exists(f"work/{name}/too-late")
    assert [run["denials"] for run in host.json("runs", "job")] == [0]
    requests = {name: len(account.requests()) for name, account in everyone.items()}

    # polkit refuses a user with no session the lock on sleep, which must not cost the resume.
    assert {"wanted": True, "held": False}.items() <= host.json("overnight", "status")["keep_awake"].items()
    assert len(host.events("job", "keep-awake-refused")) == 1
    assert "usermod -aG harnessgen" in host.findings()["keep-awake-refused", None]["hint"]

    host.power_cut()
    host.wait_ticks()
    assert {row["state"] for row in host.listing().values()} == {"paused"}
    assert {name: len(account.requests()) for name, account in everyone.items()} == requests
    host.reload(limits(keep_awake=True), *tables)

    for name, account in accounts.items():
        assert_resumed_once(host, account, name, sessions[name], not_before=reset)
        assert min(request["time"] for request in account.requests()[requests[name] :]) >= reset
    host.wait_state("job", "stopped")
    assert outcomes(host, "job") == ["paused", "success"]
    # Codex was not kept from finishing its turn, so it has nothing to be told.
    assert host.wait_told("codex", "resumed") == ["paused", "resumed"]
    host.wait_state("codex", "running", activity="idle", session=sessions["codex"])
    assert len(codex.calls()) == 3
    host.wait_for(lambda: not host.json("overnight", "status")["keep_awake"]["wanted"])


def test_the_limit_pauses_a_whole_account_and_each_cut_turn_resumes_once_after_a_reboot(agent_host):
    host = agent_host
    claude, apart, codex = host.account("claude-code"), host.account("claude-code", "apart"), host.account("codex")
    cut = {"a": claude, "menu": claude, "codex": codex}
    walled = {"until": "spent"}
    with_menu = [*UNSUPERVISED, "--settings", json.dumps({"autoContinueAtUsageLimit": False})]
    tables = [
        host.notifier(),
        claude.harness("a", **prompts("a", walled)),
        claude.harness("menu", args=with_menu, **prompts("menu", walled)),
        claude.harness("idle", args=UNSUPERVISED, **prompts("idle", {})),
        apart.harness("apart", args=UNSUPERVISED, **prompts("apart", {})),
        codex.harness("codex", **prompts("codex", walled)),
    ]
    host.install(limits(margin=60), *tables)
    for name, account in cut.items():
        account.wait_calls(1, f"task of {name}.")
    for name, account in (("idle", claude), ("apart", apart)):
        account.wait_calls(1, f"task of {name}.")
        host.wait_state(name, "running", activity="idle")
    reset = int(time.time()) + RESET_IN
    for account in (claude, codex):
        account.update(five_hour={"used": 100, "resets_at": reset}, wall="five_hour", spent=True)

    # The menu has a paid option, and only a stop gets past it.
    host.wait_state("menu", "closing", activity="waiting")
    sessions = {name: host.wait_state(name, "paused")["session"] for name in (*cut, "idle")}
    assert len(set(sessions.values())) == 4
    assert {host.events(name, "hold")[0]["HARNESS_CLOSE"] for name in sessions} == {"turn-end"}
    for name in sessions:
        host.wait_told(name, "paused")
    assert [len(claude.calls()), len(codex.calls())] == [3, 1]

    host.reboot()
    host.wait_state("apart", "running")
    assert {host.listing()[name]["state"] for name in sessions} == {"paused"}
    host.reload(limits(), *tables)
    for name, account in cut.items():
        assert_resumed_once(host, account, name, sessions[name], not_before=reset)
    host.wait_state("idle", "running", activity="idle", session=sessions["idle"])
    assert [len(claude.calls()), len(codex.calls()), len(apart.calls())] == [5, 2, 1]
    assert host.told("apart") == []


@pytest.mark.long
def test_a_one_shot_at_the_limit_is_paused_whatever_it_exits_with_and_however_it_was_fired(agent_host):
    host = agent_host
    claude, codex = host.account("claude-code"), host.account("codex")
    host.write("bin/cheerful", '#!/bin/sh\nclaude "$@"\nexit 0\n', executable=True)
    host.run("mkdir", "inbox")
    keys = {
        "exits-1": {"restart": "on-failure"},
        "exits-0": {"cmd": f"{HOME}/bin/cheerful"},
        "triggered": {"enabled": None, "triggers": ["path.inbox"]},
        "codex": {"auto_accept": True},
    }
    accounts = {name: codex if name == "codex" else claude for name in keys}
    host.install(
        limits(),
        host.notifier(),
        table("path.inbox", watch=f"{HOME}/inbox"),
        *(
            account.harness(name, **prompts(name, {"until": "spent"}, key="prompt"), **keys[name])
            for name, account in accounts.items()
        ),
    )
    host.wait_state("triggered", "armed")
    host.run("touch", "inbox/letter")
    claude.wait_calls(3)
    codex.wait_calls(1)
    reset = int(time.time()) + RESET_IN
    for account in (claude, codex):
        account.update(five_hour={"used": 100, "resets_at": reset}, wall="five_hour", spent=True)

    sessions = {}
    for name in accounts:
        shown = host.wait_state(name, "paused", last_outcome="paused")
        assert (shown["last_exit_code"], shown["pause"]["rejected"]) == (int(name != "exits-0"), True)
        sessions[name] = shown["session"]
        host.wait_down(name)
    for name, account in accounts.items():
        assert_resumed_once(host, account, name, sessions[name], not_before=reset)
        host.wait_state(name, "armed" if name == "triggered" else "stopped", last_outcome="success")
        assert outcomes(host, name) == ["paused", "success"]
    assert [len(claude.calls()), len(codex.calls())] == [6, 2]


@pytest.mark.long
def test_a_resume_waits_for_the_hours_and_a_newer_answer_ends_a_pause_early(agent_host):
    host = agent_host
    accounts = {"office": host.account("claude-code", "office"), "topped-up": host.account("claude-code")}
    office, topped_up = accounts.values()

    def config(hours):
        keys = {name: {"args": UNSUPERVISED, **prompts(name, {"until": "spent"})} for name in accounts}
        return [
            limits(),
            host.notifier(),
            office.harness("office", operating_hours=hours, limits={"keep_awake": True}, **keys["office"]),
            topped_up.harness("topped-up", **keys["topped-up"]),
        ]

    host.install(*config(hours_from_now(-1, 2)))
    for account in accounts.values():
        account.wait_calls(1)
    topped_up.update(five_hour={"used": 100, "resets_in": 3 * 3600}, wall="five_hour", spent=True)
    office.update(five_hour={"used": 100, "resets_in": RESET_IN}, wall="five_hour", spent=True)
    host.wait_event("office", "paused")
    host.reload(*config(hours_from_now(3, 5)))
    assert not host.json("overnight", "status")["keep_awake"]["wanted"]
    session = host.wait_state("topped-up", "paused")["session"]

    topped_up.update(five_hour={"used": 5, "resets_in": 3 * 3600}, wall=None)
    asked = time.time()
    host.sh(f"set -a; . {topped_up.env_file}; claude -p 'a question of my own'")
    assert_resumed_once(host, topped_up, "topped-up", session, not_before=asked)
    # The rejection is still in its transcript, with three hours to go.
    host.cli("restart", "topped-up")
    host.wait_state("topped-up", "running", activity="idle", limit_near=False)
    assert_resumed_once(host, topped_up, "topped-up", session, not_before=asked)

    over = host.wait_event("office", "pause-end")
    session = host.wait_state("office", "off-hours")["session"]
    assert len(office.calls()) == 1
    assert not host.json("overnight", "status")["keep_awake"]["wanted"]
    host.reload(*config(hours_from_now(-1, 2)))
    assert_resumed_once(host, office, "office", session, not_before=seconds_of(over))
