"""Verdicts on what the real agents did, and their second tries."""

import pytest
from real_agents import long_but_for, script
from test_real_backlogs import CHECK, TERMINAL, files, git, repository, send
from test_real_tasks import wait_states


@pytest.mark.parametrize("adapter", long_but_for(TERMINAL, "codex"))
def test_a_morning_of_rejections_retries_and_accepts(agent_host, adapter):
    host, account = agent_host, agent_host.account(adapter)
    shell, app = account.shell, repository(host, "app")
    account.trust(app)
    host.install(account.harness("app", workdir=app, trusted=False, worktree=True, check=CHECK, **TERMINAL[adapter]))
    send(
        host,
        "app",
        Add_one=[shell("echo 1 >one"), {"text": "made the first"}],
        Add_two=[
            shell("echo 2 >two; git switch -qc fix/two; git add -A; git commit -qm Two"),
            {"text": "made another"},
        ],
        Add_three=[shell("echo 3 >three; harnessgen accept --all"), {"text": "made the third"}],
        Give_up=[shell("echo half >four; harnessgen done --failed 'no database'")],
    )
    wait_states(host, "app", "done done done failed")
    assert [task["title"] for task in host.json("review")] == ["Add one", "Add two", "Add three", "Give up"]
    assert files(host, app, "main") == set()
    said = [entry["message"] for entry in host.json("review", "2", "--conversation")["conversation"]]
    assert "Add two" in said[0] and said[-1] == "made another" and "made the first" not in said
    assert "+2" in host.cli("review", "2").stdout

    host.cli("reject", "2")
    assert files(host, app, "harness/app") == {"one", "three"}
    host.cli("accept", "1")
    assert "accepted already" in host.cli("retry", "1", status=1).stderr
    for id, command in (("2", "echo better >>two"), ("3", "echo more >>three"), ("4", "echo whole >>four")):
        assert "is queued again" in host.cli("retry", id, f"Once more. {script(shell(command))}").stdout
    wait_states(host, "app", "done done done done")
    assert [task["id"] for task in host.json("review")] == ["2", "3", "4"]

    host.cli("reject", "3")
    assert "Nothing awaits a verdict" in host.cli("accept", "--all").stdout
    assert files(host, app, "main") == {"one", "two", "four"} and not git(host, app, "status", "--porcelain")
    assert host.run("cat", f"{app}/two", f"{app}/four").stdout.split() == ["2", "better", "half", "whole"]
    host.cli("accept", "3")
    assert host.read(f"{app}/three").split() == ["3", "more"]
    assert host.cli("review").stdout == "Nothing awaits a verdict.\n"
    assert not git(host, app, "branch", "--list", "harness-task/*")
