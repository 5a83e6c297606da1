"""A harness's worktree, with the real git."""

import os
import shutil
import signal

import pytest
from checkouts import commit, git, spawner_in, write

from harnessgen.controller.agents.codex import settings
from harnessgen.controller.base.errors import Refusal
from harnessgen.controller.git.program import Git
from harnessgen.controller.model.config import Harness
from harnessgen.controller.model.program_config import Place
from harnessgen.controller.store import catalog, worktrees
from harnessgen.controller.unit import including, worktree
from harnessgen.controller.views.checkout import checkout_of
from harnessgen.controller.views.doctor import harnesses


@pytest.fixture(autouse=True)
def no_sync(monkeypatch):
    monkeypatch.setattr(Git, "sync", lambda self: None)


@pytest.fixture
def repo(tmp_path):
    (tmp_path / "repo/web").mkdir(parents=True)
    (tmp_path / "repo/web/page").write_text("first")
    for arguments in (["init"], ["add", "."], ["commit", "-m", "First"]):
        git(tmp_path / "repo", *arguments)
    return tmp_path / "repo"


@pytest.fixture
def told():
    return []


@pytest.fixture
def ready(paths, told):
    def make(workdir, name="a", **options):
        tree = worktrees.of(paths, Harness(name=name, workdir=workdir, worktree=True))
        told.append(worktree.make_ready(tree, spawner_in(paths), **options))
        return tree

    return make


def test_every_name_gets_a_branch_and_a_folder_of_its_own(repo, ready):
    names = ["shop", "shop/web", "a b", "a-b", "a:b", "..a.", "a.lock", "a@{1}", "@", "é $(x) ~^\\", "n" * 200]
    trees = [ready(repo, name) for name in names]
    assert [git(tree.folder, "symbolic-ref", "HEAD") for tree in trees] == [f"refs/heads/{t.branch}" for t in trees]
    assert len({tree.branch for tree in trees}) == len({tree.folder for tree in trees}) == len(names)
    assert (trees[0].branch, git(repo, "status", "--porcelain")) == ("harness/shop", "")


def test_changes_stay_and_a_deleted_one_comes_back_with_its_commits(repo, ready, tmp_path):
    git(repo, "worktree", "add", tmp_path / "on-a-stick")
    shutil.rmtree(tmp_path / "on-a-stick")
    tree = ready(repo / "web")
    (tree.workdir / "page").write_text("changed")
    assert (ready(repo / "web").workdir / "page").read_text() == "changed"
    git(tree.folder, "commit", "-am", "Second")
    shutil.rmtree(tree.folder)
    assert (ready(repo / "web").workdir / "page").read_text() == "changed"
    assert (repo / "web/page").read_text() == "first" and "on-a-stick" in git(repo, "worktree", "list")


def test_a_checkout_that_was_cut_short_is_made_again_but_the_user_s_own_lock_means_nothing(repo, ready):
    tree = ready(repo)
    (tree.folder / "web/page").write_text("")
    git(repo, "worktree", "lock", tree.folder)
    assert (ready(repo).folder / "web/page").read_text() == ""
    git(repo, "worktree", "unlock", tree.folder)
    git(repo, "worktree", "lock", "--reason", worktree.UNFINISHED, tree.folder)
    assert (ready(repo).folder / "web/page").read_text() == "first"


def test_what_cannot_be_done_is_refused_and_nothing_is_lost(repo, ready, tmp_path, paths):
    assert worktrees.of(paths, Harness(name="a", workdir=tmp_path, worktree=True)) is None
    (repo / "untracked").mkdir()
    with pytest.raises(Refusal, match="is not committed"):
        ready(repo / "untracked")
    git(repo, "checkout", "-b", "harness/taken")
    with pytest.raises(Refusal, match="already"):
        ready(repo, "taken")

    tree = ready(repo)
    shutil.rmtree(repo / ".git")
    git(repo, "init")
    with pytest.raises(Refusal, match="no longer a worktree"):
        ready(repo)
    with pytest.raises(Refusal, match="no commit"):
        ready(repo, "other")
    assert (tree.folder / "web/page").exists()


def test_codex_trusts_a_worktree_as_it_does_the_repository(repo, ready, tmp_path):
    place = Place(workdir=ready(repo / "web").workdir, home=tmp_path)
    assert not settings.read_files([], place).trusted
    (tmp_path / ".codex").mkdir()
    (tmp_path / ".codex/config.toml").write_text(f'[projects."{repo}"]\ntrust_level = "trusted"\n')
    assert settings.read_files([], place).trusted


def test_one_in_the_state_folder_stays_there_until_it_is_deleted(repo, ready, paths, told):
    new = ready(repo).folder
    assert new.is_relative_to(paths.data)
    old = catalog.EARLIER_WORKTREE.parent(paths) / new.name
    old.parent.mkdir()
    git(repo, "worktree", "move", new, old)
    commit(old, {"work": ""})
    assert ready(repo).folder == old
    shutil.rmtree(paths.state)
    assert ready(repo).folder == new and (new / "work").exists()
    assert "again, as it was gone, on its branch harness/a" in told[-1]


def test_after_a_rename_it_goes_on_from_the_old_branch(repo, ready, told):
    commit(ready(repo).folder, {"work": ""})
    assert (ready(repo, "b", start_from="harness/a").folder / "work").exists() and "cut from harness/a" in told[-1]
    assert not (ready(repo, "c", start_from="harness/gone").folder / "work").exists()
    git(repo, "branch", "harness/d")
    assert not (ready(repo, "d", start_from="harness/a").folder / "work").exists()


@pytest.mark.parametrize("branch", ["harness", "harness-task", "harness-saved", "harness/a/old"])
def test_a_branch_in_the_way_is_named_with_the_fix(repo, ready, paths, branch):
    git(repo, "branch", branch)
    with pytest.raises(Refusal, match=f"git branch -m {branch} "):
        ready(repo)
    (finding,) = harnesses.launch(paths, Harness(name="a", workdir=repo, worktree=True), os.environ["PATH"])
    assert finding.id == "worktree-impossible"
    git(repo, "branch", "-m", branch, f"my-{branch}")
    ready(repo)


def test_a_hook_that_fails_or_leaves_a_child_does_not_stop_the_start(repo, ready, told):
    git(repo, "config", "core.hooksPath", "hooks")
    write(repo, {"hooks/post-checkout": 'echo "$@" > seen; sleep 600 & echo $! > child; no-such-program'})
    (repo / "hooks/post-checkout").chmod(0o700)
    tree = ready(repo)
    os.kill(int((tree.folder / "child").read_text()), signal.SIGKILL)
    assert (tree.folder / "seen").read_text().split() == ["0" * 40, git(repo, "rev-parse", "HEAD"), "1"]
    assert "hook exited with 127" in told[-1] and "no-such-program" in told[-1]
    assert "locked" not in git(repo, "worktree", "list")
    assert ready(repo) and told[-1] == ""


def files_in(tree):
    return set(git(tree.folder, "ls-files", "-z", "--others").split("\0")[:-1])


def test_what_is_both_named_and_ignored_is_copied_in(repo, ready, tmp_path):
    commit(repo, {".gitignore": "*.env\nkeys/\nnode_modules\n*.log\nnested\n"})
    copied = {".env", "web/.env", ":é \n.env", "keys/deep/run", "self/.gitignore", "self/a"}
    write(repo, dict.fromkeys((*copied, "prod.env", "draft", "a.log", "node_modules/x/.env", "../shared"), "*"))
    write(repo, {".worktreeinclude": "\ufeff# ours\r\n*.env\r\n!prod.env\r\n/keys/\nself\ndraft\nweb/page\nnested"})
    write(repo, {"web/page": "not committed"})
    commit(repo / "nested", {".env": ""})
    (repo / "keys/deep/run").chmod(0o750)
    (repo / "keys").chmod(0o700)
    (repo / "in.env").symlink_to(".env")
    (repo / "out.env").symlink_to("../shared")
    tree = ready(repo / "web")
    assert files_in(tree) == {*copied, "in.env", "out.env"} and not git(tree.folder, "status", "--porcelain")
    assert [(tree.folder / name).stat().st_mode & 0o777 for name in ("keys", "keys/deep/run")] == [0o700, 0o750]
    assert [(tree.folder / name).resolve() for name in ("in.env", "out.env")] == [
        tree.folder / ".env",
        tmp_path / "shared",
    ]


def test_a_later_line_brings_its_file_and_replaces_none(repo, ready, told):
    commit(repo, {".gitignore": "*.env", ".worktreeinclude": "a.env\n"})
    write(repo, {"a.env": "mine", "b.env": "mine"})
    tree = ready(repo)
    write(tree.folder, {"a.env": "the agent's"})
    write(repo, {".worktreeinclude": "*.env"})
    assert (ready(repo).folder / "a.env").read_text() == "the agent's" and told[-1] == "Copied in b.env."
    (tree.folder / "b.env").unlink()
    assert files_in(ready(repo)) == {"a.env"}
    shutil.rmtree(tree.folder)
    assert files_in(ready(repo)) == {"a.env", "b.env"}


def test_nothing_is_copied_where_it_would_be_committed_or_through_a_link(repo, ready, told, tmp_path):
    (tmp_path / "elsewhere").mkdir()
    (repo / "conf").symlink_to(tmp_path / "elsewhere")
    commit(repo, {})
    (repo / "conf").unlink()
    write(repo, {".gitignore": ".env", ".worktreeinclude": ".env", ".env": "", "conf/.env": ""})
    tree = ready(repo)
    assert not files_in(tree) and "Left out .env" in told[-1] and not any((tmp_path / "elsewhere").iterdir())
    commit(tree.folder, {".gitignore": ".env"})
    assert files_in(ready(repo)) == {".env"}


@pytest.mark.parametrize("step", ["_copy", "_put"])
@pytest.mark.parametrize("is_new", [True, False])
def test_copying_that_is_cut_short_is_made_good(repo, ready, monkeypatch, step, is_new):
    commit(repo, {".gitignore": "*.env"})
    if not is_new:
        ready(repo)
    write(repo, {".worktreeinclude": "*.env", "a.env": "whole", "b.env": "whole"})
    real = getattr(including, step)

    def cut(*arguments):
        real(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(including, step, cut)
        ready(repo)
    tree = ready(repo)
    assert [file.read_text() for file in tree.folder.glob("*.env")] == ["whole", "whole"]
    assert not tree.beside("copying").exists()


@pytest.mark.parametrize(("data", "cause"), [(".env".encode("utf-16"), "not UTF-8"), (b".env\rkeys\r", "CR alone")])
def test_a_list_that_git_would_misread_is_refused(repo, ready, data, cause):
    (repo / ".worktreeinclude").write_bytes(data)
    with pytest.raises(Refusal, match=f"worktreeinclude: .*{cause}"):
        ready(repo)


def test_the_branch_that_is_shown_is_the_one_that_is_out(repo, ready, paths):
    def shown():
        checkout = checkout_of(paths, Harness(name="a", workdir=repo, worktree=True))
        return checkout.as_json()["branch"], checkout.in_words().partition(", ")[2]

    assert shown() == (None, "to be made on harness/a")
    folder = ready(repo).folder
    assert shown() == ("harness/a", "on harness/a")
    git(folder, "switch", "-c", "fix/login")
    assert shown() == ("fix/login", "on fix/login; finished work is on harness/a")
    git(folder, "switch", "--detach")
    assert shown() == (None, f"detached at {git(folder, 'rev-parse', 'HEAD')[:12]}; finished work is on harness/a")
    shutil.rmtree(repo / ".git/worktrees")
    assert shown() == (None, "which git cannot read")
