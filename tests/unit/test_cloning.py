"""The clone that a confined harness works in, with the real git and real namespaces."""

import contextlib
import shutil
from itertools import count

import pytest
from checkouts import commit, git, write
from workshop import Workshop

from harnessgen.controller.git import clone_settings, stale_locks
from harnessgen.controller.git.program import Git
from harnessgen.controller.unit import cloning
from harnessgen.controller.views import commits

pytestmark = [pytest.mark.usefixtures("journalled", "no_syncs"), pytest.mark.slow]
COMMIT = "git add -A; git commit -qm"


@pytest.fixture
def shop(paths, tmp_path, monkeypatch):
    monkeypatch.setattr(Git, "sync", lambda git: None)
    monkeypatch.setattr(stale_locks, "STALE_AFTER", 0.05)
    return Workshop(paths, tmp_path / "repo", confine=True)


def test_nothing_that_it_plants_is_run_by_its_owner_s_git_or_by_ours(shop):
    agent, mark = shop.agent(), shop.outside / "ran"
    planted = f"""
        printf '#!/bin/sh\\ntouch {mark}\\ncat\\n' >.git/run; chmod +x .git/run; run=$PWD/.git/run
        for hook in pre-commit post-commit post-checkout reference-transaction post-index-change pre-auto-gc; do
            cp $run .git/hooks/$hook
        done
        for key in core.fsmonitor filter.x.clean filter.x.smudge diff.x.textconv merge.x.driver gpg.program \\
            uploadpack.packObjectsHook core.alternateRefsCommand core.sshCommand core.pager; do
            git config $key $run
        done
        git config commit.gpgSign true; echo '* filter=x diff=x merge=x' >.gitattributes; echo 1 >x"""
    assert agent.do(shop.task(), planted).findings.commits
    agent.do(shop.task(check="false"), "echo 2 >x")
    agent.place.arrange(None)
    shop.agent()
    assert commits.uncommitted(agent.folder) == 0
    git(shop.repo, "merge", "harness/a"), git(shop.repo, "status"), git(shop.repo, "log", "-p")
    assert not mark.exists()
    agent.sh("echo 3 >x; git add x")
    assert mark.exists()


def test_it_cannot_change_its_owner_s_repository_or_read_their_checkout(shop):
    agent = shop.agent()
    write(shop.repo, {"private": ""})
    agent.sh(f"! cat {shop.repo}/private; ! cat {shop.repo}/.git/config; rm -rf {shop.repo} || :")
    agent.sh(f"git branch -D {shop.own}; git reflog expire --expire=now --all; git gc -q --prune=now")
    git(shop.repo, "fsck", "--strict")
    assert (shop.repo / "private").exists() and git(shop.repo, "log", "--format=%s", shop.own) == "Work"


@pytest.mark.parametrize(
    ("script", "check"),
    [
        ("rm -rf .git/refs", ""),
        (f"{COMMIT} Lost; rm -rf .git/objects/??", ""),
        ("rm -rf .git; git init -q", ""),
        ("find . -mindepth 1 -delete; touch left", ""),
        ("true", "rm -rf .git"),
    ],
)
def test_a_clone_that_is_destroyed_fails_its_task_and_is_made_again(shop, script, check):
    agent = shop.agent(setup="mkdir node_modules")
    agent.do(shop.task(), "touch first")
    assert agent.do(shop.task(check=check), f"touch left; {script}").findings.is_destroyed
    agent = shop.agent(setup="mkdir node_modules")
    assert "destroyed-1" in agent.told and (agent.tree.beside("left") / "destroyed-1/left").exists()
    agent.do(shop.task(), "test -e first -a -e node_modules; touch next")
    assert shop.files("harness/a") == {"first", "next"}


def test_its_owner_s_identity_hooks_and_ignore_rules_hold_in_it_and_no_credential_does(shop, tmp_path):
    write(tmp_path, {"identity": "[user]\nname = Work\nemail = work@example.org\n", "ignored": "global\n"})
    write(shop.repo, {".git/hooks/pre-commit": "#!/bin/sh\ntest ! -e forbidden\n", ".git/info/exclude": "local\n"})
    (shop.repo / ".git/hooks/pre-commit").chmod(0o755)
    settings = {f"includeIf.gitdir:{shop.repo}/.path": tmp_path / "identity", "core.excludesFile": tmp_path / "ignored"}
    settings |= {
        "remote.origin.url": "https://me:SECRET@example.org/a",
        "http.extraHeader": "SECRET",
        "gh.token": "SECRET",
        "openai.apiKey": "SECRET",
    }
    for key, value in settings.items():
        git(shop.repo, "config", key, value)
    agent = shop.agent()
    agent.do(
        shop.task(), "touch x local global forbidden; git add .; ! command git commit -qm No; git rm -qf forbidden"
    )
    agent.do(shop.task(), "touch y; git add .; command git commit -qm Own")
    assert git(shop.repo, "log", "-2", "--format=%an", "harness/a").split() == ["Work", "Work"]
    assert shop.files("harness/a") == {"x", "y"}
    assert agent.sh("git remote get-url origin") == "https://example.org/a" and "SECRET" not in agent.sh(
        "git config -l"
    )


def test_a_hook_that_is_a_link_runs_until_its_owner_removes_it(shop):
    write(shop.repo, {"scripts/refuse": "#!/bin/sh\nexit 1\n"})
    (shop.repo / "scripts/refuse").chmod(0o755)
    (hook := shop.repo / ".git/hooks/pre-commit").symlink_to("../../scripts/refuse")
    hook.with_name("pre-push").symlink_to("nowhere")
    assert shop.agent().sh("git commit -qm No --allow-empty || echo refused") == "refused"
    hook.unlink()
    shop.agent().sh("git commit -qm Yes --allow-empty")


def prune(shop):
    git(shop.repo, "reflog", "expire", "--expire=now", "--all"), git(shop.repo, "gc", "-q", "--prune=now")


def test_its_owner_may_delete_a_branch_or_rewrite_all_history_and_then_prune(shop):
    git(shop.repo, "switch", "-c", "feature"), commit(shop.repo, {"feature": ""}), git(shop.repo, "switch", "-")
    commit(shop.repo, {"leaked": ""})
    (agent := shop.agent()).do(shop.task(), "touch one")
    git(shop.repo, "branch", "-D", "feature"), prune(shop)
    assert agent.do(shop.task(), "git log --all; git gc -q; touch two").findings.commits
    agent.place.arrange(None)
    git(shop.repo, "reset", "--hard", "HEAD^")
    for ref in git(shop.repo, "for-each-ref", "--format=%(refname)").split():
        git(shop.repo, "update-ref", ref, "HEAD")
    prune(shop)
    assert shop.agent().do(shop.task(), "touch three").findings.commits and shop.files("harness/a") == {"three"}


def test_a_sparse_partial_repository_needs_no_remote(shop, tmp_path):
    git(commit(shop.repo, {"large/file": "1"}), "config", "uploadpack.allowFilter", "true")
    git(tmp_path, "clone", "--filter=blob:none", "--sparse", f"file://{shop.repo}", "sparse")
    shop.repo = tmp_path / "sparse"
    assert shop.agent().do(shop.task(), "test ! -e large; touch x").findings.commits
    assert shop.files("harness/a") == {"large/file", "x"}


def test_a_reset_outside_a_task_takes_no_task_off_the_landing_branch(shop):
    (agent := shop.agent()).do(shop.task("One"), "touch one")
    agent.place.arrange(None)
    agent.sh(f"git reset -q --hard {shop.own}; touch mine; {COMMIT} Mine")
    agent.place.fetch()
    assert shop.subjects("harness/a") == ["One"] and shop.files("harness-saved/a") == {"mine"}


def test_settings_are_written_as_git_reads_them(tmp_path):
    settings = [("a.b", ' "x" \\ #;\n\ty '), ('url.https://a.b/"c\\.insteadof', ""), ("a.b", "again")]
    (tmp_path / "config").write_text(clone_settings.as_text(settings))
    listed = Git(tmp_path).run("config", "--file", "config", "--list", "-z").split("\0")[:-1]
    assert [each.partition("\n")[::2] for each in listed] == settings


def test_its_commits_are_signed_as_they_are_fetched(shop, tmp_path):
    write(tmp_path, {"gpg": '#!/bin/sh\ncat >/dev/null; printf "\\n[GNUPG:] SIG_CREATED \\n" >&2; echo signed-outside'})
    (tmp_path / "gpg").chmod(0o755)
    for key, value in {
        "commit.gpgSign": "true",
        "gpg.program": tmp_path / "gpg",
        "user.name": "D",
        "user.email": "d@d",
    }.items():
        git(shop.repo, "config", key, value)
    agent = shop.agent()
    for name in ("by-hand", "again"):
        agent.sh(f"touch {name}; {COMMIT} {name}")
        agent.place.fetch()
    agent.do(shop.task("Task"), f"touch x; {COMMIT} X; touch y")
    assert shop.subjects("harness/a") == ["by-hand", "again", "X", "Task"]
    assert git(shop.repo, "log", "--format=raw", "main..harness/a").count("signed-outside") == 4


def test_submodules_need_no_network_and_large_files_go_both_ways(shop, tmp_path):
    git(
        shop.repo, "-c", "protocol.file.allow=always", "submodule", "add", commit(tmp_path / "lib", {"f": "lib"}), "lib"
    )
    git(shop.repo, "lfs", "install", "--local"), git(shop.repo, "lfs", "track", "*.bin")
    commit(shop.repo, {"old.bin": "old"})
    shutil.rmtree(tmp_path / "lib")
    agent = shop.agent(setup="git submodule update --init --recursive")
    agent.do(shop.task(), f"grep -q lib lib/f; grep -qx old old.bin; echo 1 >one.bin; {COMMIT} One; echo 2 >two.bin")
    assert "git-lfs" in shop.show("harness/a", "two.bin")
    shutil.rmtree(agent.folder)
    git(shop.repo, "merge", "harness/a")
    assert [(shop.repo / name).read_text() for name in ("one.bin", "two.bin")] == ["1\n", "2\n"]


def test_commits_outside_a_task_reach_the_landing_branch_whatever_has_become_of_that(shop):
    agent = shop.agent()
    agent.do(shop.task("Rejected"), "touch rejected")
    git(shop.repo, "branch", "-f", "harness/a", shop.own)
    agent.sh(f"touch one; {COMMIT} One; touch loose")
    agent.place.fetch(), agent.place.fetch()
    assert shop.subjects("harness/a") == ["One"]
    agent.place.arrange(None)
    assert agent.sh("git status -s; ls rejected || :") == "?? loose"
    agent.sh("git commit -q --amend -m Better")
    agent.place.fetch()
    assert shop.subjects("harness/a") == ["Better"]

    git(shop.repo, "switch", "harness/a"), commit(shop.repo, {"one": "theirs"}), git(shop.repo, "switch", "-")
    agent.sh(f"echo ours >one; {COMMIT} Conflict")
    agent.place.fetch()
    assert (shop.show("harness/a", "one"), shop.show("harness-saved/a", "one")) == ("theirs", "ours")


def test_a_branch_of_its_own_stays_and_its_owner_s_follow(shop):
    agent = shop.agent()
    agent.sh(f"git switch -qc fix; touch x; {COMMIT} X; git switch -q -")
    git(shop.repo, "branch", "fix/login"), git(commit(shop.repo, {"new": ""}), "tag", "v1")
    agent.do(shop.task(), f"git cat-file -e fix:x; git cat-file -e {shop.own}:new; git describe --tags")


def test_a_worktree_becomes_a_clone_in_mid_task_whenever_the_power_is_cut(shop, tmp_path, monkeypatch):
    class Cut(BaseException):
        pass

    def cutting(real):
        def call(*arguments, **keys):
            left[0] -= 1
            if left[0] == 0:
                raise Cut
            return real(*arguments, **keys)

        return call

    left = [-1]
    git(shop.repo, "-c", "protocol.file.allow=always", "submodule", "add", commit(tmp_path / "lib", {"f": ""}), "lib")
    commit(shop.repo, {})
    for name in ("remove", "sync_folder", "replace_file"):
        monkeypatch.setattr(cloning, name, cutting(getattr(cloning, name)))
    for step in count(1):
        name, task = f"a{step}", shop.task(landing=f"harness/a{step}")
        agent = shop.agent(name, confine=False)
        agent.place.arrange(task)
        agent.sh(
            f"git -c protocol.file.allow=always submodule update -q --init; touch x; {COMMIT} X; touch y z; git add y"
        )
        left[0] = step
        with contextlib.suppress(Cut):
            shop.agent(name)
        was_cut, left[0] = left[0] == 0, -1
        agent = shop.agent(name)
        assert agent.sh("git status -sb; git -C lib log --format=%s") == f"## {task.branch}\nA  y\n?? z\nWork", step
        agent.finish(task)
        assert {"x", "y", "z"} <= shop.files(f"harness/{name}")
        assert len(git(shop.repo, "worktree", "list").splitlines()) == 1
        if not was_cut:
            break
    assert step > 5


def test_a_clone_stays_one_when_the_key_is_turned_off(shop):
    shop.agent().sh("touch loose")
    agent = shop.agent(confine=False)
    assert agent.sh(f"ls loose; ls {shop.repo}/a") and agent.do(shop.task(), "touch x").findings.commits


def test_a_task_moves_between_a_clone_and_a_worktree_with_what_is_uncommitted(shop):
    (a, b), task = (shop.agent("a"), shop.agent("b", confine=False)), shop.task(landing="harness/p")
    for agent, name in ((a, "x"), (b, "y"), (a, "z")):
        agent.place.arrange(task)
        agent.sh(f"touch {name}")
    a.finish(task)
    assert shop.files("harness/p") == {"x", "y", "z"}
