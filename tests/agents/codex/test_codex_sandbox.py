"""When Codex is given a folder to write in."""

from pathlib import Path

import pytest

from harnessgen.controller.agents.codex import sandbox
from harnessgen.controller.agents.registry import AGENTS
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
    monkeypatch.setattr(sandbox, "SYSTEM_FOLDER", tmp_path / "etc")
    place = Place(workdir=tmp_path / "work", home=tmp_path)
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text.replace("WORK", str(place.workdir)))
    given = AGENTS["codex"].with_writable(args.replace("+", "").split(), Path("/asks"), place)
    assert given == args.replace("+", "--add-dir=/asks").split()
