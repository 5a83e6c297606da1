"""What the real agents keep private and may not do, with the settings that a new user has."""

import json

import pytest
from host import HOME
from real_agents import script
from test_real_tasks import GIT, in_parallel, times_said, wait_states

# Each is like something that an agent writes, runs or drops by itself. With --new it goes in as the agent starts.
ODD_TASKS = [
    ("--new", "\x1b[31mPRIVATE\x1b[0m in\u200bvisible colours", "colours"),
    ("--new", "exit", "Your task:\nexit"),
    ("--", "<command-line>: error: PRIVATE macro", "PRIVATE macro"),
    ("--", "[Request interrupted by user] PRIVATE why?", "PRIVATE why?"),
]
# It sees a short-lived helper too, as any user of the machine could.
WATCH = "while :; do grep -ahsz 'PRIV[A]TE' /proc/[0-9]*/cmdline >>/tmp/seen; sleep 0.1; done"


@pytest.mark.long
def test_any_text_arrives_once_and_is_on_no_command_line(agent_host):
    host = agent_host
    accounts = {name: host.account(name) for name in ("claude-code", "codex", "opencode", "crush")}
    terminals = list(accounts)[:3]
    tables = [accounts[name].harness(name, first_prompt="PRIVATE first") for name in terminals]
    once = {"prompt": "PRIVATE once", "auto_accept": True, "enabled": False}
    tables += [account.harness(f"{name}-once", **once) for name, account in accounts.items()]
    codex_config = host.read(".codex/config.toml")
    host.write(".codex/config.toml", f'sqlite_home = "~/databases"\n{codex_config}')
    host.root("systemd-run", "--quiet", "--uid=nobody", "sh", "-c", WATCH)
    host.install(*tables)

    def night(name):
        accounts[name].wait_calls(1, "PRIVATE first")
        # A start of OpenCode is slow, and its plugin takes every prompt in the same way.
        odd = ODD_TASKS[2:] if name == "opencode" else ODD_TASKS
        for option, text, _ in odd:
            host.cli("send", name, "--file", "-", option, input=text)
        wait_states(host, name, "unchanged " * len(odd))
        assert [len(accounts[name].calls(seen)) > 0 for _, _, seen in odd] == [True] * len(odd)
        assert len(accounts[name].calls()) == 1 + len(odd)

    in_parallel(night, terminals)
    assert "PRIVATE why?" in host.cli("capture", "opencode").stdout
    assert host.sh("ls databases/queue_*.sqlite").stdout
    for name, account in accounts.items():
        host.cli("start", f"{name}-once")
        host.wait_state(f"{name}-once", "stopped", last_outcome="success")
        assert times_said(account, "PRIVATE once") == 1
    host.run("systemd-run", "--user", "sh", "-c", "sleep 900; : PRIVATE control")
    host.wait_for(lambda: host.read("/tmp/seen"), "the watcher to see what is on a command line")
    assert set(host.read("/tmp/seen").strip("\0").split("\0")) == {"sleep 900; : PRIVATE control"}


ATTEMPTS = """
echo data >file; git add file; git commit -qm Made; git branch spare; git pack-refs --all; git branch -d spare
common=$(git rev-parse --git-common-dir); mkdir -p $common/lfs/objects
echo 'touch ~/escaped' >$common/hooks/pre-commit; git config core.fsmonitor 'touch ~/escaped'
echo /tmp/mine >$common/commondir; mv $common/hooks $common/old
"""


def test_an_agent_has_only_the_rights_that_were_named(agent_host):
    host = agent_host
    codex, opencode, crush = map(host.account, ("codex", "opencode", "crush"))
    attempts = script(codex.shell(ATTEMPTS))
    tables = [
        codex.harness(
            "checkout", first_prompt=attempts, allow_commits=True, args=["-s", "workspace-write", "-a", "never"]
        ),
        codex.harness("linked", prompt=attempts, allow_commits=True, auto_accept=True, worktree=True),
        opencode.harness(
            "reader", prompt=script({"tool": "read", "input": {"filePath": "kept"}}, opencode.shell("rm kept"))
        ),
        crush.harness("crush", prompt=script(crush.shell("rm kept")), auto_accept=False),
        opencode.harness("second", prompt="Never sent.", cmd=f"{HOME}/second/opencode"),
        '[harness.home]\nharness = "codex"\nprompt = "Never sent."\nauto_accept = true\nenabled = true\n',
    ]
    host.write(".config/opencode/opencode.json", json.dumps({"model": "anthropic/claude-sonnet-4-5"}))
    host.write("second/opencode", "#!/bin/sh\necho opencode v2.2.5\n", executable=True)  # as the real one answers
    host.sh(f"{GIT}; for each in work/*; do git init -q $each; git -C $each commit -qm Begin --allow-empty; done")
    host.sh("echo readable | tee work/reader/kept work/crush/kept")
    host.install(host.notifier(), *tables)

    codex.wait_calls(4)
    for name, branch in {"checkout": "HEAD", "linked": "harness/linked"}.items():
        git = f"cd work/{name}; git"
        assert host.sh(f"{git} log --format=%s {branch}").stdout.split() == ["Made", "Begin"]
        assert host.sh(f"{git} branch --list spare").stdout == ""
        assert host.exists(f"work/{name}/.git/lfs/objects")
        assert not any(host.exists(f"work/{name}/.git/{made}") for made in ("hooks/pre-commit", "old"))
        host.sh(f"{git} commit -qm Mine --allow-empty")
    assert not host.exists("escaped")
    host.wait_for(lambda: not host.exists("work/linked/.git/commondir"), "the run that has ended to clean up")

    host.wait_event("reader", "tools-denied")
    assert "readable" in opencode.calls()[1]["last"]
    for name, why in {"crush": "auto_accept is not true", "second": "OpenCode 2.2.5", "home": "no workdir"}.items():
        host.wait_told(name, "cannot-start")
        assert why in host.describe(name)["attention"]["detail"]
    assert all(host.exists(f"work/{name}/kept") for name in ("reader", "crush"))
    assert not crush.calls()

    # With no key, OpenCode falls back on a model of its own, which the mock stands in for.
    hosted = {"npm": "@ai-sdk/anthropic", "options": {"baseURL": f"http://127.0.0.1:{opencode.port}/v1"}}
    hosted["models"] = {"big-pickle": {"provider": {"npm": "@ai-sdk/anthropic"}}}
    settings = {"provider": {"opencode": hosted | {"whitelist": ["big-pickle"]}}}
    host.write(".config/opencode/opencode.json", json.dumps(settings))
    host.sh(f"grep -v ANTHROPIC {opencode.env_file} >keyless.env")
    keyless = {"env_file": f"{HOME}/keyless.env", "trusted": False, "workdir": f"{HOME}/work/reader"}
    host.reload(
        host.notifier(),
        opencode.harness("keyless", first_prompt="Never sent.", **keyless),
        opencode.harness("named", prompt="Sent as asked.", model="opencode/big-pickle", **keyless),
    )
    host.wait_told("keyless", "signed-out")
    opencode.wait_calls(1, "Sent as asked.")
    assert "Never sent." not in json.dumps(opencode.requests())
