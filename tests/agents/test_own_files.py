"""What a confined agent is given of its owner's files."""

import json
import os
import tomllib
from pathlib import Path

import pytest
from checkouts import write

from harnessgen.controller.agents import confinement, programs
from harnessgen.controller.agents.registry import AGENTS
from harnessgen.controller.base.errors import Refusal
from harnessgen.controller.model.config import Harness
from harnessgen.controller.store import own_folders

LOGIN = "made-up-login"
TOKEN = {"CLAUDE_CODE_OAUTH_TOKEN": "made-up"}


@pytest.fixture
def home(paths, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(home := tmp_path / "home"))
    state = {
        "theme": "light",
        "hasCompletedOnboarding": True,
        "primaryApiKey": LOGIN,
        "oauthAccount": {"emailAddress": LOGIN},
    }
    state["projects"] = {str(home / "app"): {"hasTrustDialogAccepted": True, "history": [LOGIN]}}
    files = {
        "app/f": "",
        ".claude.json": json.dumps(state),
        ".claude/CLAUDE.md": "Be brief.",
        ".codex/config.toml": f'model = "m"\n[projects."{home}/app"]\ntrust_level = "trusted"\n',
        ".codex/AGENTS.md": "Be brief.",
        ".config/opencode/opencode.json": "{}",
    }
    logins = (".claude/.credentials.json", ".codex/auth.json", ".local/share/opencode/auth.json")
    write(home, files | dict.fromkeys((*logins, ".local/share/crush/crush.json", ".npmrc", ".ssh/id"), LOGIN))
    return home


def furnished(paths, home, adapter):
    harness = Harness(name="a", adapter=adapter, workdir=home / "app", confine=True)
    programs.furnish(invocation := programs.invocation_of(paths, harness, "/bin/false", TOKEN, ()))
    return invocation, own_folders.of(paths, "a").agent


@pytest.mark.parametrize("adapter", AGENTS)
def test_no_login_is_copied_linked_or_in_view(paths, home, adapter):
    invocation, own = furnished(paths, home, adapter)
    view = confinement.view_of(paths, "a", programs.confinement_of(invocation.harness), {})
    shown = [mount.source for mount in view.mounts.values() if mount.source.startswith(str(home))]
    files = [
        *shown,
        *(f"{folder}/{name}" for top in (own, *shown) for folder, _, names in os.walk(top) for name in names),
    ]
    assert f"{home}/app/f" in files
    assert [file for file in files if Path(file).is_file() and LOGIN in Path(file).read_text()] == []


def test_claude_code_has_its_owner_s_settings_and_trust_and_keeps_its_own_login(paths, home):
    own = furnished(paths, home, "claude-code")[1]
    assert (own / "claude/CLAUDE.md").read_text() == "Be brief."
    state = json.loads((file := own / "claude/.claude.json").read_text())
    assert state["hasCompletedOnboarding"] and state["projects"] == {f"{home}/app": {"hasTrustDialogAccepted": True}}
    file.write_text(json.dumps(state | {"oauthAccount": "its own"}))
    (home / ".claude/CLAUDE.md").unlink()
    furnished(paths, home, "claude-code")
    assert json.loads(file.read_text()) == state | {"oauthAccount": "its own"} and state["theme"] == "light"
    assert not (own / "claude/CLAUDE.md").is_symlink()


def test_codex_follows_its_owner_s_config_and_is_trusted_only_where_theirs_is(paths, home):
    def config():
        return tomllib.loads((furnished(paths, home, "codex")[1] / "codex/config.toml").read_text())

    trusted = (home / ".codex/config.toml").read_text()
    (home / ".codex/config.toml").write_text('model = "first"\n[mcp_servers."a.b"]\nargs = ["é", "\\n"]\n')
    assert (config()["model"], config()["projects"]) == ("first", {})
    assert config()["mcp_servers"] == {"a.b": {"args": ["é", "\n"]}}
    (home / ".codex/config.toml").write_text(trusted)
    assert (config()["model"], [*config()["projects"]]) == ("m", [f"{home}/app"])


def test_opencode_is_given_a_folder_for_settings_if_there_is_none_but_never_one_with_a_login(paths, home):
    wanted = programs.config_of(Harness(name="a", adapter="opencode", workdir=home / "app", confine=True)).confinement
    view = confinement.view_of(paths, "a", wanted, {"XDG_CONFIG_HOME": str(home / "new")})
    assert str(home / "new/opencode") in set(view.folders) & set(view.mounts)
    with pytest.raises(Refusal, match="its settings and your login both"):
        confinement.view_of(paths, "a", wanted, {"XDG_CONFIG_HOME": str(home / ".local/share")})
