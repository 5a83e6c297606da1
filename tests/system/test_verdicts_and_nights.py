"""Twenty set-ups, half of them broken: each is rehearsed, and then has a real night. Two of them, without --long."""

import json

import pytest
from host import HOME
from real_agents import script
from rehearsals import CLAUDE, CODEX, CRUSH, IDENTITY, OPENCODE, Verdict, for_tonight, repository

SETTINGS, TOML, OPENCODES = "$own/settings.json", "$own/config.toml", "$own/opencode/opencode.json"
ONE_SHOT = {"prompt": "Nothing.", "auto_accept": True, "restart": "no"}
MODEL = "anthropic/claude-sonnet-4-5"


def put(file, value):
    return f"mkdir -p $(dirname {file}); cat >{file} <<'END'\n{json.dumps(value)}\nEND\n:"


def first_in_toml(line):
    return f"sed -i '1i {line}' {TOML}"


# Each has its agent, a script that is run in its repository before the commit, and its keys.
WORKING = {
    "own-hooks": (
        CLAUDE,
        put(SETTINGS, {"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "exit 1"}]}]}}),
        {},
    ),
    "approved-mcp": (
        CLAUDE,
        put(".mcp.json", {"mcpServers": {"a": {"command": "false"}}})
        + ";"
        + put(SETTINGS, {"enableAllProjectMcpServers": True}),
        {},
    ),
    "key-helper": (CLAUDE, put(SETTINGS, {"apiKeyHelper": "echo made-up"}) + "; sed -i /OAUTH/d $env", {}),
    "no-bubblewrap": (CLAUDE, put(SETTINGS, {"sandbox": {"enabled": True}}), {}),
    "claude-job": (CLAUDE, ":", ONE_SHOT | {"model": "claude-haiku-4-5"}),
    "profile": (
        CODEX,
        """echo 'approval_policy = "never"' >$own/night.config.toml""",
        {"args": ["--profile", "night"]},
    ),
    "dead-mcp": (CODEX, f"""printf '[mcp_servers.a]\\ncommand = "false"\\n' >>{TOML}""", {}),
    "codex-job": (CODEX, ":", ONE_SHOT),
    "commented": (OPENCODE, f"sed -i '1i // mine' {OPENCODES}", {}),
    "crush-job": (CRUSH, ":", ONE_SHOT),
}
BROKEN = {
    "bad-settings": (CLAUDE, f"""echo '{{"model": "sonnet",,' >{SETTINGS}""", {}),
    "unwarned": (CLAUDE, put(SETTINGS, {}), {"args": ["--dangerously-skip-permissions"]}),
    "outside-import": (CLAUDE, "echo Be brief. >~/notes.md; echo @~/notes.md >CLAUDE.md", {"confine": False}),
    "api-key": (CLAUDE, "echo ANTHROPIC_API_KEY=sk-ant-made-up-0123456789abcdefghijklmnop >>$env", {}),
    "needs-sandbox": (CLAUDE, put(SETTINGS, {"sandbox": {"enabled": True, "failIfUnavailable": True}}), {}),
    "old-wire-api": (CODEX, f"sed -i s/responses/chat/ {TOML}", {}),
    "needed-mcp": (CODEX, f"""printf '[mcp_servers.a]\\ncommand = "false"\\nrequired = true\\n' >>{TOML}""", ONE_SHOT),
    "new-hook": (
        CODEX,
        put("$own/hooks.json", {"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "true"}]}]}}),
        {},
    ),
    "no-such-model": (OPENCODE, put(OPENCODES, {"model": "anthropic/claude-typo"}), {}),
    "bad-key": (OPENCODE, put(OPENCODES, {"model": MODEL, "permission": {"bash": "yes"}}), {}),
}


GROUPS = [[*WORKING, *BROKEN][start::4] for start in range(4)]


@pytest.mark.long
@pytest.mark.parametrize("names", GROUPS, ids=lambda group: group[0])
def test_the_verdict_is_what_the_night_then_does(agent_host, names):
    host, tables, steps = agent_host, [], {}
    host.sh(IDENTITY)
    for name in names:
        adapter, prepare, keys = (WORKING | BROKEN)[name]
        account = host.account(adapter, name)
        keys = {"workdir": f"{HOME}/src/{name}", "worktree": True, "confine": True, **keys}
        tables.append(for_tonight(account, name, **keys))
        apart = "sed -i '/^XDG_DATA_HOME/s,$,/data,' $env"  # from its settings, as a confined OpenCode needs
        repository(host, f"src/{name}", f"own={account.folder} env={account.env_file}; {apart}; {prepare}")
        steps[name] = script(account.shell("echo 1 >made"), {"text": "said"})
    host.install(*tables)
    for name in names:
        host.cli("send", name, steps[name], "--check", "test -e made")
    verdict = Verdict(host)
    print(
        *(
            f"\n{each['harness']} [{each['id']}] {each['detail']}"
            for each in verdict.findings
            if each["id"] != "check-fails"
        )
    )
    assert "start-refused" not in json.dumps(verdict.findings)  # which would be our doing, and not the set-up's
    assert "klmnop" not in json.dumps(verdict.findings)

    def night(name):
        def outcome():
            state, row = host.json("tasks", name, "--all")[0]["state"], host.describe(name)
            is_stuck = row.get("attention") or row["state"] == "failed"
            return state if state not in ("queued", "running") else is_stuck and "stuck"

        host.cli("start", name, "--for", "1h", status=None)
        ended = host.wait_for(outcome, f"the night of {name}")
        host.cli("stop", name)
        return ended == "done"

    found = {name: (verdict.of[name]["ready"], night(name)) for name in names}
    assert found == {name: (name in WORKING,) * 2 for name in names}
