"""When Codex is given a folder to write in."""

import os
import subprocess
from pathlib import Path

import pytest

from harnessgen.controller.agents.codex import settings
from harnessgen.controller.agents.codex.repository import commit_folders
from harnessgen.controller.agents.interface import Invocation
from harnessgen.controller.agents.registry import AGENTS
from harnessgen.controller.model.config import Harness
from harnessgen.controller.model.places import Place

USER, PROJECT = ".codex/config.toml", "work/.codex/config.toml"
WRITE, READ = 'sandbox_mode = "workspace-write"\n', 'sandbox_mode = "read-only"\n'
TRUST = '[projects."WORK"]\ntrust_level = "trusted"\n'

# name: (args, with + where the folder is to be added; files)
CASES = {
    "a one-shot": ("exec + --sandbox=workspace-write resume ID -- x", {USER: READ}),
    "a reopened terminal": ("resume + ID -s workspace-write", {}),
    "the user's own resume": ("--no-daemon resume + --last", {USER: WRITE}),
    "automatic review": ("+ --approve-for-me", {}),
    "a trusted folder's default": ("+ -- exec", {USER: TRUST}),
    "a folder not yet trusted": ("", {}),
    "read-only by option": ("-s read-only", {USER: WRITE}),
    "read-only by config": ("", {USER: READ + TRUST}),
    "read-only by profile": ("-p p", {USER: WRITE, ".codex/p.config.toml": READ}),
    "read-only by project": ("", {USER: WRITE + TRUST, PROJECT: READ}),
    "read-only by the system": ("", {USER: TRUST, "etc/config.toml": READ}),
    "read-only by override": ("-c sandbox_mode=read-only", {USER: WRITE}),
    "an untrusted project's wish": ("", {PROJECT: WRITE}),
    "a permission profile": ("", {USER: 'default_permissions = "mine"\n' + TRUST}),
    "an administrator's rules": ("-s workspace-write", {"etc/requirements.toml": ""}),
    "no sandbox": ("-s danger-full-access", {}),
    "a broken config": ("", {USER: "["}),
    "a service": ("app-server", {USER: WRITE}),
    "another machine": ("--cloud", {USER: WRITE}),
}


@pytest.mark.parametrize(("args", "files"), CASES.values(), ids=list(CASES))
def test_only_a_sandbox_that_takes_more_folders_is_given_one(args, files, tmp_path, monkeypatch):
    monkeypatch.setattr(settings, "SYSTEM_FOLDER", tmp_path / "etc")
    place = Place(workdir=tmp_path / "work", home=tmp_path)
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text.replace("WORK", str(place.workdir)))
    given = AGENTS["codex"].with_writable(args.replace("+", "").split(), Path("/asks"), place)
    assert given == args.replace("+", "--add-dir=/asks").split()


@pytest.mark.parametrize(("mode", "kept"), [("danger-full-access", False), ("read-only", True), ("", True)])
def test_auto_accept_only_widens_the_users_sandbox(paths, tmp_path, mode, kept):
    (tmp_path / ".codex").mkdir()
    (tmp_path / USER).write_text(f'sandbox_mode = "{mode}"')
    codex, harness = AGENTS["codex"], Harness(name="a", prompt="x", auto_accept=True)
    invocation = Invocation(paths=paths, harness=harness, place=Place(workdir=tmp_path / "work", home=tmp_path))
    assert ("--sandbox=workspace-write" in codex.with_access(codex.one_shot_args(harness, "x"), invocation)) is kept


def test_a_linked_worktree_commits_without_the_repositorys_hooks_or_config(tmp_path):
    commit = "git -c user.name=a -c user.email=a@example.org commit -q --allow-empty -m x"
    commands = f"git init -q main && cd main && mkdir inner && {commit} && git worktree add -q ../linked"
    subprocess.run(["sh", "-c", commands], cwd=tmp_path, check=True)
    git = tmp_path / "main/.git"
    narrow = [git / name for name in ("worktrees/linked", "objects", "refs", "logs")]
    assert commit_folders(tmp_path / "linked", os.environ) == narrow
    assert commit_folders(tmp_path / "main/inner", os.environ) == [git]
    assert commit_folders(tmp_path, os.environ) == commit_folders(tmp_path / "main", {"PATH": "/nowhere"}) == []


WARNINGS = [
    ({"prompt": "Fix it and commit."}, True),
    ({"first_prompt": "Commit it", "allow_commits": False}, False),
    ({"prompt": "Ask the committee"}, False),
    ({"args": ("--worktree",), "allow_commits": True}, True),
]


@pytest.mark.parametrize(("keys", "warned"), WARNINGS)
def test_a_commit_that_would_fail_is_warned_of(keys, warned):
    codex, harness = AGENTS["codex"], Harness(name="a", **keys)
    assert bool(codex.unsupported(harness) or codex.advice(harness)) is warned
