"""The copy in which a rehearsal runs `setup` and the checks shares nothing with the checkout."""

import subprocess

from checkouts import git

from harnessgen.controller.unit import rehearsing_work


def sh(script, *arguments, cwd):
    identity = 'git() { command git -c user.name=a -c user.email=a@b -c protocol.file.allow=always "$@"; }\n'
    return subprocess.run(["sh", "-c", identity + script, *arguments], cwd=cwd, capture_output=True).returncode


def test_nothing_that_is_done_in_it_reaches_a_worktree_s_submodule_or_environment(tmp_path):
    make = """set -e; for each in lib app; do git init -q $each; git -C $each commit --allow-empty -m First; done
    cd app; git submodule add ../lib; printf '.venv/\\n.env\\n' >.gitignore; git add .; git commit -m Second
    git worktree add ../live; cd ../live; git submodule update --init; git -C lib commit --allow-empty -m Work
    mkdir .venv made ../copy; touch .venv/pip made/x .env draft"""
    assert sh(make, cwd=tmp_path) == 0
    live, copy = tmp_path / "live", tmp_path / "copy"
    before = git(live, "status", "--porcelain"), git(live / "lib", "log", "--format=%s")
    assert sh(rehearsing_work._COPY, live, copy, cwd="/") == 0
    assert sh(rehearsing_work._WITHOUT_WHAT_WAS_BUILT, copy, "made/", cwd="/") == 0
    assert {each.name for each in copy.iterdir()} == {".git", ".gitignore", ".gitmodules", ".env", "draft", "lib"}
    sh("git submodule update --init; git add -A", cwd=copy)
    assert (git(live, "status", "--porcelain"), git(live / "lib", "log", "--format=%s")) == before


def test_a_copy_that_is_not_whole_fails(tmp_path):
    assert sh(rehearsing_work._COPY, tmp_path / "gone", tmp_path, cwd="/")
