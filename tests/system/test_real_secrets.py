"""A real agent quotes its project's secrets, fails a check, and has its blocked task taken back."""

import json

from real_agents import script

PASSWORD, KEY, TOKEN = "made-up-7", "made-up-mail-key", "ghp_" + "a1B2" * 9


def test_secrets_are_masked_everywhere_and_a_checks_output_is_not_shredded(agent_host):
    host, claude = agent_host, agent_host.account("claude-code")
    host.write("settings.env", "DEBUG=true # for now\nNODE_ENV=test\n")
    args = ["--permission-mode=acceptEdits", "--allowedTools=Bash"]
    agent = claude.harness("a", args=args, first_prompt="Hello.", env_file=[claude.env_file, "~/settings.env"])
    host.write("work/a/.env", f"DATABASE_URL=postgres://shop:{PASSWORD}@db/shop\nMAIL_KEY={KEY}\n")
    host.write("said", f"{PASSWORD} {KEY} {TOKEN}")
    host.install(host.notifier(), agent)

    check = "test -e tried || { touch tried; echo tests/test_login.py: $DEBUG $(cat ~/said); exit 1; }"
    host.cli(
        "send", "a", script(claude.shell("touch made"), {"text": f"I used {PASSWORD} {KEY} {TOKEN}"}), "--check", check
    )
    host.wait_event("a", "task-end", HARNESS_OUTCOME="done")
    assert any("tests/test_login.py: true *** *** ***" in call["last"] for call in claude.calls())

    host.cli("send", "a", script(claude.shell('harnessgen ask "May I use $(cat ~/said)?" --blocking')))
    host.wait_event("a", "task-blocked")
    host.wait_told("a", "ask")

    commands = (["report"], ["asks", "--all"], ["capture", "a", "--lines", "200"], ["logs", "a", "--conversation"])
    shown = [*(host.cli(*each).output for each in commands), json.dumps(host.told("a")), json.dumps(host.journal())]
    assert [text for text in shown if "*** *** ***" not in text] == []
    assert not [secret for secret in (PASSWORD, KEY, TOKEN) if secret in "".join(shown)]

    host.cli("tasks", "--cancel", "2")
    assert "is closed" in host.cli("answer", "1", "Yes", status=1).stderr
