"""`add` leaves the config as it was, with one more table, or else changes nothing."""

import os
import re
import resource
import tomllib
from pathlib import Path

import pytest
from checkouts import commit, git, write

from harnessgen.controller.agents.interface import Invocation
from harnessgen.controller.agents.registry import AGENTS
from harnessgen.controller.base.errors import Refusal
from harnessgen.controller.base.files import append_whole
from harnessgen.controller.commands import adding, proposals
from harnessgen.controller.commands.adding import add
from harnessgen.controller.config.load import load_config
from harnessgen.controller.model.program_config import Place

OLD = '# mine\n[harness.old]\nharness = "generic"\nargs = ["-c", "true"]'


@pytest.mark.parametrize("adapter", AGENTS)
def test_what_it_chooses_loads_with_no_warning(paths, tmp_path, adapter):
    paths.config.write_text("")
    add(paths, "app", adapter, "Mon-Fri 22:00-07:00", tmp_path)
    loaded = load_config(paths.config, AGENTS)
    assert (loaded.errors, loaded.warnings) == ([], [])
    harness = loaded.config.harnesses["app"]
    assert (harness.enabled, harness.unattended.mode, harness.workdir) == (True, True, tmp_path)
    assert harness.has_budget, "nothing shows that it has a subscription"


@pytest.fixture(autouse=True)
def environment(tmp_path, monkeypatch):
    """The unit's. Its program says that it has signed in as the variable LOGIN says."""
    variables, program = {}, tmp_path / "agent"
    program.write_text('#!/bin/sh\n[ -n "$LOGIN" ] && echo "Logged in using $LOGIN" >&2')
    program.chmod(0o700)

    def invocation_of(paths, harness):
        place = Place(workdir=harness.workdir, home=tmp_path, env={})
        return Invocation(paths=paths, harness=harness, place=place, program=str(program), environment=variables)

    monkeypatch.setattr(adding, "invocation_of", invocation_of)
    return variables


PRICES = "[budget.prices.m]\ninput_per_mtok = 1\noutput_per_mtok = 2"


@pytest.mark.parametrize(
    ("adapter", "variables", "before", "dollars", "tokens", "keep_awake"),
    [
        ("claude-code", {"ANTHROPIC_API_KEY": "made-up"}, "", 20, None, False),
        ("claude-code", {"CLAUDE_CODE_USE_BEDROCK": "1", "CLAUDE_CODE_OAUTH_TOKEN": "made-up"}, "", 20, None, False),
        ("claude-code", {"CLAUDE_CODE_OAUTH_TOKEN": "made-up"}, "", None, None, True),
        ("claude-code", {"ANTHROPIC_API_KEY": "made-up"}, "[budget]\ndaily_cost_usd = 50", None, None, False),
        ("codex", {"CODEX_API_KEY": "made-up"}, PRICES, 20, None, False),
        ("codex", {"LOGIN": "an API key"}, "", None, 30_000_000, False),
        ("codex", {"LOGIN": "ChatGPT"}, "", None, None, True),
        ("crush", {}, "", 20, None, False),
        ("opencode", {"ANTHROPIC_API_KEY": "made-up"}, "", 20, None, False),
        # A subscription's tokens have no price, so under a cap in dollars its first answer would end the night.
        ("opencode", {}, "", None, 30_000_000, True),
        ("codex", {}, PRICES, None, 30_000_000, True),
        ("claude-code", {}, "", 20, None, True),
    ],
)
def test_what_pays_for_each_token_gets_a_cap(
    paths, tmp_path, environment, adapter, variables, before, dollars, tokens, keep_awake
):
    paths.config.write_text(before)
    environment |= variables
    harness = add(paths, "app", adapter, None, tmp_path).harness
    assert (harness.daily_cost_usd, harness.daily_tokens, harness.limits.keep_awake) == (dollars, tokens, keep_awake)


def test_with_room_for_half_the_table_nothing_changes(tmp_path):
    config = tmp_path / "harness.toml"
    config.write_text(OLD)
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (len(OLD) + 50, before[1]))
    try:
        with pytest.raises(OSError), config.open("ab", buffering=0) as file:
            append_whole(file, b"x" * 100, durable=True)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
    assert config.read_text() == OLD


@pytest.mark.parametrize("before", [OLD, OLD + "\n", OLD.replace("\n", "\r\n") + "\r\n", "\ufeff" + OLD + " # last"])
def test_the_rest_of_a_linked_file_is_untouched(paths, tmp_path, before):
    real = tmp_path / "dotfiles.toml"
    real.write_bytes(before.encode())
    paths.config.symlink_to(real)
    add(paths, "app", "codex", None, tmp_path)
    after = real.read_bytes().decode()
    assert paths.config.is_symlink() and after.startswith(before)
    assert after.count("\r\n") in (0, after.count("\n"))
    assert list(load_config(paths.config, AGENTS).config.harnesses) == ["old", "app"]


def test_a_name_and_a_folder_stay_text(paths, tmp_path):
    paths.config.write_text("")
    (folder := tmp_path / 'a "b" \\ é 🙂').mkdir()
    add(paths, "my.app", "codex", None, folder)
    assert tomllib.loads(paths.config.read_text())["harness"]["my.app"]["workdir"] == str(folder)


def test_what_the_user_chose_for_all_is_not_overridden(paths, tmp_path):
    paths.config.write_text('[limits]\nmode = "warn"\n[defaults.args]\ncodex = ["--search"]\n')
    harness = add(paths, "app", "codex", None, tmp_path).harness
    assert (harness.limits.mode, harness.args) == ("warn", ("--search",))


@pytest.mark.parametrize(
    ("before", "name", "hours", "folder", "cause"),
    [
        (OLD, "old", None, ".", "already"),
        (OLD + '\nhosts = ["another"]', "old", None, ".", "already"),
        (OLD + "\nenabled = 3", "app", None, ".", "has an error"),
        ('harness = { old = { harness = "codex" } }', "app", None, ".", "would have an error"),
        (OLD, "app", "at night", ".", "night"),
        (OLD, "app", None, "missing", "not a folder"),
    ],
)
def test_a_refusal_changes_nothing(paths, tmp_path, before, name, hours, folder, cause):
    paths.config.write_text(before)
    with pytest.raises(Refusal, match=cause):
        add(paths, name, "codex", hours, tmp_path / folder)
    assert paths.config.read_text() == before
    assert not list(tmp_path.glob(".add-*"))


def test_in_a_config_that_machines_share_it_is_for_this_one(paths, tmp_path):
    paths.config.write_text(OLD + '\nhosts = ["another"]')
    assert add(paths, "app", "codex", None, tmp_path)[1].hosts == (os.uname().nodename,)


@pytest.mark.parametrize("adapter", AGENTS)
def test_in_a_repository_it_gets_a_worktree_and_its_proposals_load(paths, tmp_path, adapter):
    paths.config.write_text("")
    repo = commit(tmp_path / "repo", {"package.json": '{"scripts": {"test": "jest"}}', "package-lock.json": "{}"})
    _, harness, notes = add(paths, "app", adapter, None, repo)
    assert (harness.worktree, harness.setup, harness.check, notes) == (True, None, None, [])
    assert bool(harness.allow_commits) == (adapter == "codex")
    paths.config.write_text(re.sub(r"# (\w+ = )", r"\1", paths.config.read_text()))
    loaded = load_config(paths.config, AGENTS)
    assert (loaded.errors, loaded.warnings) == ([], [])
    assert (loaded.config.harnesses["app"].setup, loaded.config.harnesses["app"].check) == ("npm ci", "npm test")
    table, harness, _ = add(paths, "plain", adapter, None, repo, worktree=False)
    assert not harness.worktree and "# setup" not in table and "# check" in table


def test_it_names_what_the_checkout_will_lack(paths, tmp_path):
    paths.config.write_text("")
    repo = commit(tmp_path / "repo", {".gitignore": ".env*\nnode_modules", "TODO.md": "", "web/a": ""})
    ignored = (".env", ".env.example", "web/.env.local", "api/.env.test", "node_modules/x/.env")
    write(repo, {"TODO.md": "more", "new\x1b": "", ".worktreeinclude": "/.env", **dict.fromkeys(ignored, "")})
    uncommitted, absent, copied = add(paths, "app", "codex", None, repo).notes
    assert uncommitted.endswith(": TODO.md, new\\x1b.")
    assert "ignored api/.env.test, web/.env.local. " in absent and f"{repo}/.worktreeinclude" in absent
    assert "gets .env, " in copied


def test_where_no_worktree_could_start_it_writes_none(paths, tmp_path):
    paths.config.write_text("")
    git(tmp_path, "init", repo := tmp_path / "repo")
    _, harness, (note, exposed) = add(paths, "a", "codex", None, repo)
    assert not harness.worktree and "no commit" in note and f"{repo} itself is exposed" in exposed
    write(commit(repo, {}), {"new/file": ""})
    _, harness, (note,) = add(paths, "b", "codex", None, repo / "new", confine=False)
    assert not harness.worktree and "not committed" in note
    git(repo, "branch", "harness")
    with pytest.raises(Refusal, match=r"git branch -m harness .*--no-worktree"):
        add(paths, "c", "codex", None, repo)


def test_it_confines_unless_told_not_to_and_changes_nothing_where_it_cannot(paths, tmp_path, monkeypatch):
    paths.config.write_text("")
    assert add(paths, "a", "codex", None, tmp_path).harness.confine
    with pytest.raises(Refusal, match=r"holds your home folder.*--no-confine"):
        add(paths, "b", "codex", None, Path.home())
    monkeypatch.setattr(adding.confinement, "refusal", lambda paths: Refusal("refused", hint="run `this`"))
    with pytest.raises(Refusal, match=r"run `this`; or pass --no-confine"):
        add(paths, "b", "codex", None, tmp_path)
    assert "confine" not in add(paths, "b", "codex", None, Path.home(), confine=False).table


NO_TESTS = '{"scripts": {"test": "echo Error: no test specified && exit 1"}}'
PROJECTS = {
    "nothing known": ({"README.md": "x"}, "", ""),
    "npm's placeholder": ({"package.json": NO_TESTS, "yarn.lock": "x"}, "yarn install --frozen-lockfile", ""),
    "a broken manifest": ({"package.json": '{"scripts": 1}', "package-lock.json": "x"}, "npm ci", ""),
    "a workspace": (
        {"package.json": '{"scripts": {"test": "x"}}', "../pnpm-lock.yaml": "x"},
        "pnpm install --frozen-lockfile",
        "pnpm test",
    ),
    "uv": ({"uv.lock": "x", "pyproject.toml": "[tool.pytest.ini_options]"}, "uv sync --locked", "uv run pytest"),
    "make comes first": ({"Makefile": "all:\ntest: all\n", "Cargo.toml": "x"}, "", "make test"),
    "a variable is no target": ({"Makefile": "test := 1\n", "go.mod": "x"}, "", "go test ./..."),
    "submodules": ({"../.gitmodules": "x"}, "git submodule update --init --recursive", ""),
}


@pytest.mark.parametrize(("files", "setup", "check"), PROJECTS.values(), ids=list(PROJECTS))
def test_what_it_proposes(tmp_path, files, setup, check):
    write(workdir := tmp_path / "app", files)
    assert (proposals.setup_for(workdir, tmp_path), proposals.check_for(workdir, tmp_path)) == (setup, check)
