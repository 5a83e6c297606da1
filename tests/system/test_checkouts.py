"""What it takes to make a worktree ready, in a unit."""

from host import HOME
from real_agents import script
from tables import FOREVER, after, harness

REPOSITORY = """
git init -q repo && cd repo && echo 1 >uv.lock && echo .env | tee .gitignore >.worktreeinclude && git add .
git -c user.name=dev -c user.email=dev@example.org commit -q -m First && echo API_TOKEN=made-up-for-this >.env
"""
IN_A_CHECKOUT = {"workdir": "~/repo", "worktree": True}


def test_it_starts_whatever_the_hook_does_and_describe_names_the_branch_that_is_out(host):
    host.sh(REPOSITORY)
    host.write("repo/.git/hooks/post-checkout", "#!/bin/sh\nsleep infinity &\nno-such-program\n", executable=True)
    host.install(harness("a", f"git -c core.hooksPath=none switch -c fix/login; {FOREVER}", **IN_A_CHECKOUT))
    assert "Copied in .env. Its post-checkout hook exited with 127" in host.wait_event("a", "worktree")["MESSAGE"]
    host.wait_for(lambda: ", on fix/login; " in host.cli("describe", "a").stdout, "its own branch")
    assert ".local/share/harnessgen/worktrees stay" in host.cli("uninstall").stdout


def test_setup_runs_when_it_is_due_and_a_failure_keeps_the_harness_from_starting(host):
    host.sh(REPOSITORY)
    counted = f"echo >>~/runs; {after('go')}"
    host.install(harness("a", setup=counted, enabled=False, **IN_A_CHECKOUT))
    host.systemctl("start", "--no-block", "harness@a")
    host.wait_for(lambda: host.exists("runs"), "its setup")
    host.cli("stop", "a")
    assert host.starts("a") == 0
    host.run("touch", "go")
    host.cli("start", "a")
    host.cli("restart", "a")
    assert host.read("runs") == "\n" * 2
    host.write(f"{host.describe('a')['worktree']['folder']}/uv.lock", "2")
    host.cli("restart", "a")
    assert host.read("runs") == "\n" * 3

    host.reload(harness("a", setup="cat .env; exit 3", enabled=False, **IN_A_CHECKOUT))
    assert "its setup exited with status 3: API_TOKEN=***" in host.cli("restart", "a", status=1).stderr
    attention = host.describe("a")["attention"]
    assert attention["kind"] == "cannot-start" and "API_TOKEN=***" in attention["detail"]


def test_idle_prompts_that_commit_only_in_a_submodule_are_progress(agent_host):
    host, git = agent_host, "git -c user.name=dev -c user.email=dev@example.org"
    claude = host.account("claude-code")
    host.sh(REPOSITORY)
    host.sh("git init -q top && cd top && git -c protocol.file.allow=always submodule add -q ~/repo lib")
    prompt = script(claude.shell(f"{git} -C lib commit --allow-empty -m More"), {"text": "Committed."})
    keys = {"args": ["--dangerously-skip-permissions"], "idle_prompt": prompt, "max_idle_prompts": 6}
    host.install(claude.harness("a", workdir=f"{HOME}/top", **keys))
    # Three in a row that change nothing would end them.
    host.wait_for(lambda: int(host.sh("git -C top/lib rev-list --count HEAD").stdout) > 5, "five commits", timeout=180)
