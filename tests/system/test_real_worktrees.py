"""The keys `wind_down` and `worktree`, with the real agents."""

import pytest
from host import HOME
from real_agents import hours_from_now, script

REPOSITORY = """
git config --global user.name dev; git config --global user.email dev@example.org
git init -q repo && mkdir repo/web && touch repo/web/page && git -C repo add . && git -C repo commit -q -m First
"""


def subjects(host, branch):
    return host.run("git", "-C", "repo", "log", "--format=%s", branch).stdout.splitlines()


@pytest.mark.long
def test_each_agent_saves_its_work_in_its_worktree_before_the_cut_and_goes_on_there(agent_host):
    host = agent_host
    claude, codex = host.account("claude-code"), host.account("codex")
    host.sh(REPOSITORY)
    for account in (claude, codex):
        account.trust(f"{HOME}/repo")
    open_now = hours_from_now(-1, 2)
    fired = {"schedule": "@yearly", "enabled": None, "timeout": "45s", "auto_accept": True}
    closing = {"operating_hours": open_now, "hours_shutdown_timeout": "40s"}
    harnesses = {
        "claude": (claude, "first_prompt", {**closing, "args": ["--dangerously-skip-permissions"]}),
        "codex": (codex, "first_prompt", {**closing, "allow_commits": True}),
        "claude-job": (claude, "prompt", {**closing, "auto_accept": True}),
        "codex-job": (codex, "prompt", {**fired, "allow_commits": True}),
    }

    def table(name, account, key, keys):
        steps = (
            account.shell("touch draft"),
            {**account.shell("touch too-late"), "until": name},
            account.shell("git add -- draft && git commit -m 'Save work' -- draft"),
            {"text": "saved"},
        )
        keys = {key: f"task of {name}. {script(*steps)}", "resume_prompt": f"resume {name}. {script({})}", **keys}
        return account.harness(name, workdir=f"{HOME}/repo/web", trusted=False, worktree=True, wind_down="1h", **keys)

    config = "".join(table(name, *row) for name, row in harnesses.items())
    host.install(config)
    host.cli("trigger", "codex-job")
    for name, (account, _, _) in harnesses.items():
        account.wait_calls(2, f"task of {name}.")
    host.reload(config.replace(open_now, hours_from_now(3, 4)))
    for name, (account, _, _) in reversed(harnesses.items()):
        host.wait_for(
            lambda name=name: host.exists(f"/run/user/1000/harnessgen/warnings/{name}/wind-down"), f"{name}'s marker"
        )
        account.update(**{name: True})
    sessions = {}
    for name, (account, _, _) in harnesses.items():
        assert "Save your work and stop" in account.wait_calls(4, f"task of {name}.")[2]["last"]
        assert subjects(host, f"harness/{name}") == ["Save work", "First"]
    for name in harnesses:
        host.wait_down(name)
        shown = host.describe(name)
        assert shown["cut_turn"] == {"by": "wind-down", "resumes": True}
        assert shown["worktree"]["branch"] == f"harness/{name}"
        sessions[name] = shown["session"]
    assert host.describe("codex-job")["last_outcome"] == "timed_out"
    assert not host.sh(f"git -C repo status --porcelain; find {HOME}/.local -name too-late").stdout

    # The user deletes two of them. Each comes back on its branch, with its conversation.
    host.run("rm", "-r", *(host.describe(name)["worktree"]["folder"] for name in ("claude", "codex")))
    host.reload(config)
    host.cli("trigger", "codex-job")
    for name, (account, _, _) in harnesses.items():
        account.wait_calls(1, f"resume {name}.")
        shown = host.describe(name)
        assert shown["session"] == sessions[name]
        assert host.exists(f"{shown['worktree']['folder']}/web/draft")
