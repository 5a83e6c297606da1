"""The phone, with a real ntfy server and the real agents."""

import time

import pytest
from host import STATE_FOLDER
from ntfy_server import CACHE, LISTENER, Ntfy, installed, labels
from real_agents import script
from rehearsals import CLAUDE, CODEX, IDENTITY, OPENCODE, repository
from test_phone import keeps_its_secrets
from test_real_dialogs import wait_task
from test_real_permissions import MANUAL, prompt_for

SAID = {"text": "said"}


@pytest.fixture
def binds(can_boot):
    return [installed()]


@pytest.mark.long
def test_a_prompt_is_settled_only_by_its_own_button_and_allowed_only_if_it_is_shown_whole(agent_host):
    host, phone = agent_host, Ntfy(agent_host)
    claude, codex, opencode = map(host.account, (CLAUDE, CODEX, OPENCODE))
    write = {"tool": "Write", "input": {"file_path": "/home/dev/written", "content": "x"}}
    commands = ("touch ~/one", "touch ~/two", "touch ~/two made-up-token", f"touch ~/long {'f' * 200} {'g' * 200}")
    outside = {"tool": "exec_command", "input": {"cmd": "touch ~/codex", "sandbox_permissions": "require_escalated"}}
    host.install(claude.harness("a", args=MANUAL), codex.harness("b"), opencode.harness("c"))
    phone.subscribe("--allow")
    id = host.json("send", "a", "Touch things\n" + script(*map(claude.shell, commands), write, SAID))["id"]
    host.cli("send", "b", script(outside, SAID))
    host.cli("send", "c", script(opencode.shell("touch ~/opencode"), SAID))

    one = phone.wait_shown("It asks for Bash: touch ~/one")
    assert labels(one) == ["Deny", "Allow"] and one["message"].startswith(f'Task {id} "Touch things"\n')
    host.cli("deny", "a")
    two = phone.wait_shown("It asks for Bash: touch ~/two\n")
    phone.wait_cleared(one)
    phone.tap(one, "Allow")
    phone.wait_shown("Nothing was done: that prompt is over")
    assert not host.exists("one") and not host.exists("two")
    phone.tap(two, "Allow")
    host.wait_for(lambda: host.exists("two"))
    host.wait_event("a", "permission-allowed", HARNESS_REASON="phone")
    for words in ("It asks for Bash: touch ~/two ***", "It asks for Bash: touch ~/long", "It asks for Write"):
        assert labels(message := phone.wait_shown(words)) == ["Deny"]
        phone.tap(message, "Deny")
    host.wait_event("a", "permission-denied", count=3, HARNESS_REASON="phone")
    assert not host.exists("long") and not host.exists("written")

    phone.tap(phone.wait_shown("exec_command: touch ~/codex"), "Allow")
    host.wait_for(lambda: host.exists("codex"))
    last = phone.wait_shown("It asks for bash: touch ~/opencode")
    phone.subscribe()
    phone.tap(last, "Allow")
    phone.wait_shown("allowing from the phone has been turned off")
    prompt_for(host, "c", "touch ~/opencode")
    phone.tap(last, "Deny")
    host.wait_event("c", "permission-denied", HARNESS_REASON="phone")


def test_a_failed_task_is_retried_once_and_a_power_cut_reaches_the_phone(agent_host, request):
    host, phone, claude = agent_host, Ntfy(agent_host), agent_host.account(CLAUDE)
    host.sh(IDENTITY)
    keys = {"workdir": repository(host, "app"), "worktree": True, "confine": True}
    host.install(claude.harness("a", args=["--allowedTools", "Bash"], **keys))
    phone.subscribe()
    seen = host.cli("shell", "a", "--", "sh", "-c", f"cat {STATE_FOLDER}/phone/*; harnessgen phone; env", status=None)
    assert "No such file" in seen.output and "harnessgen-" + phone.topic[-32:] not in seen.output
    assert phone.delayed() == []

    gives_up = [claude.shell("harnessgen done --failed 'No access.'"), SAID]
    claude.update(queue=gives_up * 2)
    id = host.json("send", "a", "Move the database\nto made-up-token")["id"]
    first = phone.wait_shown(f'Task {id} "Move the database" failed')
    assert (labels(first), first["title"].partition(" (")[0]) == (["Retry"], f"a: task {id} failed")
    phone.tap(first, "Retry")
    phone.tap(first, "Retry")
    phone.wait_shown(f"Task {id} is queued again")
    second = phone.wait_shown(f'Task {id} "Move the database" failed')
    host.cli("reject", id)
    phone.wait_cleared(second)
    phone.tap(second, "Retry")
    phone.wait_shown(f"Nothing was done: task {id} has had your verdict")
    assert len(claude.calls()) == 4

    def start_a_task(flag):
        sent = host.json("send", "a", script(claude.shell(f"touch {flag}"), SAID | {"until": flag}))["id"]
        host.wait_for(lambda: host.describe("a").get("activity") == "working" and phone.delayed(), "an alarm")
        return sent

    done = start_a_task("first")
    claude.update(first=True)
    wait_task(host, "a", done, "done")
    host.wait_for(lambda: not phone.delayed(), "the alarm to be cancelled")
    keeps_its_secrets(host)

    start_a_task("second")
    phone.stop()
    host.root("rm", CACHE)
    phone.restart()
    host.wait_for(phone.delayed, "the alarm that the server forgot to be set again")
    host.systemctl("mask", LISTENER)  # the server is on this host too, and must hear no more from it
    host.power_cut()
    cut_at = time.time()
    (alarm,) = phone.delayed()
    assert 0 < alarm["time"] - cut_at < 29.5 * 60 and phone.showing("gone silent") == []
    if not request.config.getoption("--long"):
        phone.let_time_pass()
    told = host.wait_for(lambda: phone.showing("has gone silent"), timeout=30 * 60)[0]
    assert told["message"].startswith("a had work in hand") and told["priority"] == 4
    print(f"told after {time.time() - cut_at:.0f} s")
