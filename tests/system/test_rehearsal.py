"""`doctor --tonight` with the real agents: what it finds by trying, and that the trying leaves and costs nothing."""

import json
import re

import pytest
from host import CONFIG, HOME, STATE_FOLDER
from real_agents import hours_from_now, script
from rehearsals import ALONE, CLAUDE, CODEX, CRUSH, IDENTITY, OPENCODE, Verdict, for_tonight, repository
from test_real_dialogs import send, wait_task
from user_terminal import Terminal

from harnessgen.controller.agents.registry import AGENTS

SAID = {"text": "said"}
CONVERSATIONS = """
find . -name '*.jsonl' -path '*/projects/*' -o -name 'rollout-*'
for file in $(find . -name opencode.db -o -name crush.db); do
    python3 -c 'import sqlite3, sys
db = sqlite3.connect(sys.argv[1])
print(*db.execute("select id from session" + "s" * ("crush" in sys.argv[1])), end="")' $file
done
"""


@pytest.fixture
def host(agent_host):
    agent_host.sh(IDENTITY)
    return agent_host


def calls_to_a_model(*accounts):
    return [each for account in accounts for each in account.requests() if each["method"] == "POST"]


def answer(host, command, *, at, keys, until):
    """Carries out a fix that opens an agent at a dialog."""
    terminal = Terminal(host, command, columns=150, rows=50)
    terminal.wait_text(at)
    host.wait_for(lambda: until in terminal.screen() or terminal.press(*keys), f"{at} to be answered")
    terminal.close()


@pytest.mark.core
def test_every_agent_is_started_as_its_unit_would_and_that_leaves_and_costs_nothing(host):
    accounts = {name: host.account(name) for name in ALONE}
    tables = []
    for name, account in accounts.items():
        # Its own args hold a prompt, which must reach no model either.
        prompt = {CRUSH: [], OPENCODE: ["--prompt", "Spend."]}.get(name, ["--", "Spend."])
        in_a_clone = {"workdir": repository(host, f"src/{name}"), "worktree": name != CRUSH, "confine": True}
        tables.append(for_tonight(account, name, args=[*ALONE[name], *prompt], **in_a_clone))
        job = {"prompt": "Spend.", "auto_accept": True, "operating_hours": hours_from_now(2, 6)}
        tables.append(account.harness(f"{name}-job", **job))
    host.sh(f"sed -i /NONESSENTIAL/d {accounts[CLAUDE].env_file}")  # so that it calls a model as it starts
    host.install(*tables)
    assert not any(each["rehearsed"] for each in Verdict(host, "--quick").of.values())
    assert not host.exists(".local/share/harnessgen/worktrees")
    before = host.read(f"{STATE_FOLDER}/state.json"), host.read(".codex/config.toml")

    verdict = Verdict(host)
    assert verdict.ids("error", "warning") == {}
    assert all(each["rehearsed"] for each in verdict.of.values())
    assert [verdict.of[name]["permission_mode"] for name in accounts] == ["auto", "never", "allow", "yolo"]
    assert [verdict.of[name]["hooks_answered"] for name in accounts] == [True, True, True, None]
    assert all(verdict.of[name]["version"] in AGENTS[name].tested for name in accounts)
    assert calls_to_a_model(*accounts.values()) == [] and host.sh(CONVERSATIONS).stdout == ""
    assert (host.read(f"{STATE_FOLDER}/state.json"), host.read(".codex/config.toml")) == before
    assert host.systemctl("list-units", "--all", "--no-legend", "harnessgen-rehearsal*").stdout == ""
    assert host.sh("pgrep -u dev 'claude|codex|opencode|crush|tmux'", status=1).stdout == ""

    # The control: a start does call a model, with no turn.
    host.reload(host.read(CONFIG).replace(', "--", "Spend."', "", 1))
    assert "claude-code: its config has changed since its last rehearsal" in host.cli("status").stdout
    host.cli("start", CLAUDE, "--for", "1h")
    host.wait_for(lambda: calls_to_a_model(accounts[CLAUDE]), "its own call")
    assert accounts[CLAUDE].calls() == []


def test_what_would_stop_claude_code_is_seen_and_each_fix_mends_it(host):
    claude, out = host.account(CLAUDE), host.account(CLAUDE, "out")
    claude.trust(f"{HOME}/src")
    mcp = """echo '{"mcpServers": {"a": {"command": "cat"}}}' >.mcp.json"""
    no_auto = ["--settings", json.dumps({"permissions": {"disableAutoMode": "disable"}})]
    tables = [
        for_tonight(claude, "worktree", workdir=repository(host, "src/a"), worktree=True, args=[]),
        for_tonight(claude, "haiku", args=[*ALONE[CLAUDE], "--model", "claude-haiku-4-5"]),
        for_tonight(claude, "no-auto", args=[*ALONE[CLAUDE], *no_auto], unattended={"permission_timeout": "10m"}),
        for_tonight(claude, "manual", args=["--permission-mode", "manual"]),
        for_tonight(claude, "inside", workdir=repository(host, "src/b"), trusted=False),
        for_tonight(claude, "mcp", workdir=repository(host, "src/c", mcp)),
        for_tonight(claude, "typo", args=["--permision-mode", "auto"]),
        for_tonight(out, "out"),
        for_tonight(out, "mantle", env_file=[out.env_file, f"{HOME}/mantle.env"]),
    ]
    host.sh(f"mv {out.env_file} token.env; grep -v OAUTH token.env >{out.env_file}")
    host.write("mantle.env", "CLAUDE_CODE_USE_MANTLE=1\n")
    host.install(*tables)
    verdict = Verdict(host)
    assert verdict.ids() == {
        **{name: {"asks-permission"} for name in ("haiku", "no-auto", "manual")},
        **{name: {"not-trusted"} for name in ("inside", "mcp")},
        "typo": {"start-fails"},
        "out": {"not-signed-in"},
    }
    assert "New MCP server found in this project: a" in verdict.finding("mcp", "not-trusted")["detail"]
    assert "unknown option '--permision-mode'" in verdict.finding("typo", "start-fails")["detail"]
    assert "its last rehearsal failed: it waits at a dialog" in host.cli("send", "mcp", "Work.").stderr
    assert "rehearsal" not in host.cli("send", "worktree", "Work.").stderr
    quick = Verdict(host, "--quick")
    assert (quick.of["worktree"]["ready"], quick.of["mcp"]["ready"]) == (True, False)

    answer(host, verdict.fix("inside", "not-trusted"), at="No, exit", keys=["End", "Enter"], until="auto mode on")
    answer(host, verdict.fix("mcp", "not-trusted"), at="New MCP server", keys=["Enter"], until="auto mode on")
    host.sh(f"cp token.env {out.env_file}")
    args = verdict.finding("manual", "asks-permission")["hint"].removeprefix("set ")
    config = re.sub(r"(?m)^args = .*(manual|haiku|disableAutoMode|permision).*$", args, host.read(CONFIG))
    host.reload(config[: config.index("[harness.mantle]")])
    assert Verdict(host).ids() == {} and "rehearsal" not in host.cli("status").stdout

    host.reload(tables[0])
    host.root("mkdir", "/etc/claude-code")
    for managed, id in (({"disableSideloadFlags": True}, "start-fails"), (ONLY_PLUGINS, "hooks-silent")):
        host.root("dd", "of=/etc/claude-code/managed-settings.json", input=json.dumps(managed))
        assert Verdict(host).ids() == {"worktree": {id}}
    host.root("rm", "/etc/claude-code/managed-settings.json")
    assert Verdict(host).ids() == {}


ONLY_PLUGINS = {"strictPluginOnlyCustomization": True}


@pytest.mark.long
def test_what_would_stop_the_other_agents_is_seen_and_each_fix_mends_it(host):
    codex, keyed, opencode = host.account(CODEX), host.account(CODEX, "keyed"), host.account(OPENCODE)
    host.write("old/codex", '#!/bin/sh\necho "codex-cli 0.142.5"\n', executable=True)
    host.write(
        "new/codex",
        '#!/bin/sh\n[ "$1" = --version ] && exec echo codex-cli 9.0.0\nexec /usr/local/bin/codex "$@"\n',
        executable=True,
    )
    tables = [
        for_tonight(keyed, "key-only"),
        for_tonight(codex, "no-key", env_file=f"{HOME}/none.env"),
        for_tonight(codex, "old", cmd=f"{HOME}/old/codex"),
        for_tonight(codex, "new", cmd=f"{HOME}/new/codex"),
        for_tonight(codex, "no-namespaces"),
        for_tonight(opencode, "no-provider", env_file=f"{HOME}/none.env"),
    ]
    host.sh(f"touch none.env; mv {keyed.folder}/config.toml keyed.toml; echo CODEX_API_KEY=made-up >>{keyed.env_file}")
    drop_in = ".config/systemd/user/harness@no-namespaces.service.d/own.conf"
    host.write(drop_in, "[Service]\nRestrictNamespaces=~user\nExecStartPre=touch %h/ran\n")
    host.install(*tables)
    verdict = Verdict(host)
    assert verdict.ids() == {
        **{name: {"not-signed-in"} for name in ("key-only", "no-key", "no-provider")},
        "old": {"start-refused"},
        "no-namespaces": {"sandbox-fails"},
    }
    assert "Sign in with ChatGPT" in verdict.finding("key-only", "not-signed-in")["detail"]
    assert "MOCK_API_KEY" in verdict.finding("no-key", "not-signed-in")["detail"]
    assert "bwrap" in verdict.finding("no-namespaces", "sandbox-fails")["detail"] and not host.exists("ran")
    assert "codex 9.0.0" in verdict.finding("new", "version-untested")["detail"]
    assert "Codex 0.142.5 refuses" in host.cli("start", "old", "--for", "1h", status=1).output

    host.cli("stop", "old")
    host.sh(
        f"cat {codex.env_file} {opencode.env_file} >none.env; mv keyed.toml {keyed.folder}/config.toml; rm {drop_in}"
    )
    host.systemctl("daemon-reload")
    assert Verdict(host).ids() == {}
    host.sh("echo >>new/codex")
    assert "new: its agent's version has changed" in host.cli("send", "new", "Work.").stderr


@pytest.mark.long
def test_the_checkout_setup_commit_and_checks_are_tried_and_work_in_hand_is_left_alone(host):
    claude, with_env = host.account(CLAUDE), "echo .env >.gitignore; echo API_URL=x >.env"
    names = ("branch", "hook", "env", "setup", "tool", "signed", "busy", "own")
    folders = {name: repository(host, f"src/{name}", with_env) for name in names}
    keys = {
        "env": {"check": ". ./.env"},
        "setup": {"setup": "echo no such package; test -e ~/package"},
        "tool": {"check": "echo >>~/runs; touch litter; lint"},
        "own": {"check": "echo >>f", "worktree": False},
        "busy": {"check": "echo >>f; git add f; test -e draft", "confine": True},
    }
    host.sh("git -C src/branch branch harness; git -C src/signed config commit.gpgSign true")
    host.write("src/hook/.git/hooks/post-checkout", "#!/bin/sh\nexit 1\n", executable=True)
    host.install(
        *(for_tonight(claude, name, workdir=folders[name], **{"worktree": True} | keys.get(name, {})) for name in names)
    )
    for text in ("One.", "Two."):
        host.cli("send", "tool", text)
    host.cli("send", "hook", "Write new.sh.", "--check", "./new.sh")
    id = send(host, "busy", claude.shell("touch draft"), SAID | {"until": "go"})
    host.cli("start", "busy", "--for", "1h")
    claude.wait_calls(2)
    pid = host.pid("busy")

    verdict = Verdict(host)
    assert verdict.ids() == {
        **{name: {"check-cannot-run"} for name in ("env", "tool")},
        "branch": {"worktree-impossible"},
        "setup": {"setup-fails"},
    }
    assert verdict.ids("warning") == {"hook": {"check-fails"}, "signed": {"signing-fails"}}
    assert "no such package" in verdict.finding("setup", "setup-fails")["detail"]
    assert "lint: not found" in verdict.finding("tool", "check-cannot-run")["detail"] and host.read("runs") == "\n"
    checkout = host.describe("tool")["worktree"]["folder"]
    assert (
        host.sh(f"git -C {checkout} status -sb; git -C src/tool for-each-ref '*/*/rehearsal*' '*/*/harness-*/*'").stdout
        == "## harness/tool\n"
    )
    assert host.read("src/own/f") == "1\n"
    busy = host.describe("busy")["worktree"]["folder"]
    assert (host.read(f"{busy}/f"), host.pid("busy"), verdict.of["busy"]["permission_mode"]) == ("1\n", pid, "auto")
    claude.update(go=True)
    wait_task(host, "busy", id, "done")

    host.sh(f"{verdict.fix('env', 'check-cannot-run')}; cd src/signed; {verdict.fix('signed', 'signing-fails')}")
    host.sh(f"cd src/branch; {verdict.fix('branch', 'worktree-impossible')}; touch ~/package")
    host.write(".local/bin/lint", "#!/bin/sh\n", executable=True)
    assert Verdict(host).ids("error", "warning") == {"hook": {"check-fails"}}


def test_a_start_the_brake_and_ctrl_c_each_end_a_rehearsal(host):
    claude = host.account(CLAUDE)
    check = "touch litter ~/began; test -e ~/quick || exec sleep 9999"
    host.install(for_tonight(claude, "a", workdir=repository(host, "src/a"), worktree=True, check=check))

    def rehearsing():
        host.sh("rm -f began")
        terminal = Terminal(host, "harnessgen doctor --tonight", columns=200)
        terminal.wait_text("waiting for a (`touch litter")
        host.wait_for(lambda: host.exists("began"))
        return terminal

    def is_over():
        return host.sh("pgrep -f '^sleep 9999'", status=None).stdout == ""

    terminal = rehearsing()
    assert "another command is rehearsing it" in host.cli("doctor", "--tonight", status=1).stdout
    terminal.press("C-c")
    terminal.wait_text("[exit ")
    assert is_over()
    terminal = rehearsing()
    host.cli("brake", "on")
    terminal.wait_text("cut short")
    assert "brake-on" in host.cli("doctor", "--tonight", status=1).stdout and is_over()
    host.cli("brake", "off")

    terminal = rehearsing()
    host.sh("touch quick")
    id = host.json("send", "a", script(claude.shell("touch made"), SAID))["id"]
    host.cli("start", "a", "--for", "1h")
    terminal.wait_text("cut short")
    wait_task(host, "a", id, "done")
    assert (
        host.sh("git -C src/a ls-tree --name-only harness/a; git -C src/a branch -l 'harness-saved/*'").stdout
        == "f\nmade\n"
    )
