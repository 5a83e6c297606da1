"""What it takes to make a worktree ready, in a unit."""

from tables import FOREVER, harness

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
