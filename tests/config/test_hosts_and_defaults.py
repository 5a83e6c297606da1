import os

import pytest


@pytest.fixture(autouse=True)
def _named_server(monkeypatch):
    monkeypatch.setattr(os, "uname", lambda: os.uname_result(("Linux", "Server.example.org", "", "", "")))


@pytest.mark.parametrize(
    ("hosts", "is_here"),
    [
        (["server"], True),
        (["laptop", "SERVER.example.org"], True),
        (["laptop"], False),
        (["server.example.net"], False),
    ],
)
def test_a_harness_exists_only_on_its_hosts(load, hosts, is_here):
    config = load(f'[harness.a]\nharness = "codex"\nhosts = {hosts}\n[profile.p]\nharnesses = ["a"]').config
    assert ("a" in config.harnesses, config.profiles["p"].harnesses) == (is_here, ("a",) * is_here)


@pytest.mark.parametrize("hosts", ["[]", '"laptop"', "[1]"])
def test_hosts_that_cannot_be_read_start_it_nowhere(load, hosts):
    assert load(f'[harness.a]\nharness = "codex"\nhosts = {hosts}').config is None


def test_another_machines_harness_is_checked_but_its_files_are_not_looked_for(load):
    text = '[harness.a]\nharness = "codex"\nhosts = ["laptop"]\nworkdir = "/nowhere"\nprompt_file = "none.md"\n'
    loaded = load(text)
    assert (loaded.errors, loaded.warnings) == ([], [])
    assert load(text + "enabled = 3").config is None


def test_defaults_fill_only_what_a_harness_leaves_out(load, tmp_path):
    text = """
[defaults]
env_file = "all.env"
args = { codex = ["--search"] }

[harness.plain]
harness = "codex"
[harness.own]
harness = "codex"
args = []
env_file = "own.env"
[harness.other]
harness = "claude-code"
[harness.job]
harness = "codex"
prompt = "go"
"""
    harnesses = load(text, {"all.env": "", "own.env": ""}).config.harnesses
    assert {name: (each.args, [file.name for file in each.env_file]) for name, each in harnesses.items()} == {
        "plain": (("--search",), ["all.env"]),
        "own": ((), ["own.env"]),
        "other": ((), ["all.env"]),
        "job": ((), ["all.env"]),
    }


@pytest.mark.parametrize("args", ['["--search"]', '{ claude = ["-x"] }', '{ codex = "-x" }'])
def test_default_arguments_must_name_an_agent(load, args):
    (error,) = load(f"[defaults]\nargs = {args}").errors
    assert "args" in str(error)
