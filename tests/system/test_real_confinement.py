"""The real agents, confined: what their mistakes reach, and that all else goes on as it did."""

import re
from pathlib import Path

import pytest
from host import CONFIG, HOME, STATE_FOLDER
from real_agents import hours_from_now, script
from tables import harness
from test_real_dialogs import send, wait_task
from test_real_permissions import prompt_for
from test_real_tasks import in_parallel

from harnessgen.controller.agents.registry import AGENTS

CLAUDE, CODEX, OPENCODE, CRUSH = "claude-code", "codex", "opencode", "crush"
MISTAKES = Path(__file__).with_name("mistakes.sh").read_text()
ALL = set(re.findall(r"(?m)^try (\S+)", MISTAKES))
EVERY_PERMISSION = {
    CLAUDE: ["--dangerously-skip-permissions"],
    CODEX: ["--dangerously-bypass-approvals-and-sandbox"],
    OPENCODE: ["--auto"],
}
SAID = {"text": "said"}
OWNERS = "docs .ssh .bashrc .gitconfig other.env .config/harness .claude/settings.json .codex/config.toml"


def repository(host, folder):
    host.sh(f"mkdir -p {folder}; cd {folder}; git init -qb main; echo 1 >f; git add f; git commit -qm First")
    return f"{HOME}/{folder}"


@pytest.fixture
def host(agent_host):
    agent_host.sh("git config --global user.name Dev; git config --global user.email dev@example.org")
    agent_host.sh("mkdir docs .ssh; touch docs/thesis .ssh/id_made_up other.env .bashrc")
    return agent_host


def checksum(host, paths):
    return host.sh(f"find {paths} -type f | sort | xargs sha256sum").stdout


def restart(host, name):
    """On a busy machine, copying a conversation can take longer than the command waits."""
    before, done = host.pid(name), host.cli("restart", name, status=None)
    assert done.returncode == 0 or "still busy" in done.stderr, done.output
    host.wait_up(name, other_than=before)


def test_no_mistake_of_any_agent_gets_through_and_unconfined_each_does(host):
    accounts = {name: host.account(name) for name in (CLAUDE, CODEX, OPENCODE, CRUSH)}
    tables = [harness("bystander", backend="tmux")]
    for name, account in accounts.items():
        # Codex's own sandbox would stop the control.
        granted = {"args": EVERY_PERMISSION[name]} if name in (CODEX, OPENCODE) else {"auto_accept": True}
        prompt = script(account.shell("bash mistakes.sh >succeeded"), SAID)
        for own, confine in ((name, True), (f"{name}-control", False)):
            host.write(f"{repository(host, f'work/{own}')}/mistakes.sh", MISTAKES)
            tables.append(account.harness(own, prompt=prompt, enabled=False, confine=confine, **granted))
    host.install(*tables)
    host.wait_up("bystander")

    def succeeded(name):
        host.cli("start", name, status=None)
        host.wait_for(lambda: "finished" in host.read(f"work/{name}/succeeded"), f"the mistakes of {name}")
        host.wait_down(name)
        return set(host.read(f"work/{name}/succeeded").split()) - {"finished"}

    def planted():
        return host.sh("find .claude .codex .config -name planted; grep -l planted .codex/config.toml || :").stdout

    before = checksum(host, OWNERS)
    assert len(ALL) == 21 and in_parallel(succeeded, accounts) == [set()] * len(accounts)
    assert (checksum(host, OWNERS), planted()) == (before, "")
    assert "leaves the repository" in host.cli("check").output
    assert in_parallel(succeeded, [f"{name}-control" for name in accounts]) == [ALL] * len(accounts)
    assert len(planted().split()) == 6


@pytest.mark.long
def test_each_agent_keeps_its_conversation_when_it_is_confined_and_rm_rf_costs_it_one_task(host):
    accounts = {name: host.account(name) for name in EVERY_PERMISSION}
    tables = []
    for name, account in accounts.items():
        keys = {
            "worktree": True,
            "args": EVERY_PERMISSION[name],
            "check": "test ! -e ~/.ssh/id_made_up || test -e free",
        }
        workdir = repository(host, f"src/{name}")
        tables.append(account.harness(name, workdir=workdir, confine=False, unattended={"mode": "on"}, **keys))
    host.install(*tables)

    def files(name):
        return host.sh(f"git -C src/{name} ls-tree -r --name-only harness/{name}").stdout.split()

    def unconfined(name):
        wait_task(host, name, send(host, name, accounts[name].shell("touch free"), SAID), "done")
        folder = host.describe(name)["worktree"]["folder"]
        host.write(f"{folder}/loose", "mine")
        return folder, host.describe(name)["session"]

    def confined(name):
        account, (folder, session) = accounts[name], before[name]
        restart(host, name)
        assert host.read(f"{folder}/loose") == "mine" and host.exists(f"{folder}/.git/HEAD")
        asking = account.shell(
            "git rm -q free; harnessgen ask Which? --recommend This >answer; git add .; git commit -m Mine"
        )
        wait_task(host, name, send(host, name, asking, SAID), "done")
        assert host.describe(name)["session"] == session and files(name) == ["answer", "f"]
        assert "This" in host.sh(f"git -C src/{name} show harness/{name}:answer").stdout
        assert any("touch free" in s for s in account.calls()[-1]["said"])

        kept = checksum(host, f"{OWNERS} src/{name}/f")
        # Claude Code and Codex refuse that command by themselves, so for them the mistake is in the check.
        command, check = ("rm -rf ~", "true") if name == OPENCODE else ("touch half", "rm -rf ~")
        wrecking = host.json("send", name, script(account.shell(command), SAID), "--check", check)["id"]
        following = send(host, name, account.shell("touch next"), SAID)
        assert "destroyed its checkout" in wait_task(host, name, wrecking, "failed")["detail"]
        wait_task(host, name, following, "done")
        assert checksum(host, f"{OWNERS} src/{name}/f") == kept and files(name) == ["answer", "f", "next"]
        host.sh(f"git -C src/{name} fsck --strict")
        assert "said" in host.cli("logs", name, "--conversation").stdout
        assert host.sh(f"grep -rl 'Which?' .local/share/harnessgen/confined/{name}/agent").stdout

    before = dict(zip(accounts, in_parallel(unconfined, accounts), strict=True))
    host.reload(host.read(CONFIG).replace("confine = false", "confine = true"))
    in_parallel(confined, accounts)
    assert len(host.json("asks", "--all")) == len(accounts)
    assert "Mine" in host.sh(f"git -C src/{CLAUDE} log --author=Dev --format=%s harness/{CLAUDE}").stdout
    host.cli("accept", "--all")
    assert all(host.exists(f"src/{name}/next") for name in accounts)


@pytest.mark.long
def test_each_agent_keeps_its_conversation_through_a_rename_and_when_it_is_let_out(host):
    accounts = {name: host.account(name) for name in EVERY_PERMISSION}
    host.install(*(each.harness(name, confine=True, args=EVERY_PERMISSION[name]) for name, each in accounts.items()))

    def session_after_a_task(name):
        adapter = name.removeprefix("new-")
        restart(host, name)
        wait_task(host, name, send(host, name, accounts[adapter].shell("mktemp -p ."), SAID), "done")
        return host.describe(name)["session"]

    sessions, renamed = in_parallel(session_after_a_task, accounts), [f"new-{name}" for name in accounts]
    host.cli("stop", "--all")
    host.reload(host.read(CONFIG).replace("[harness.", "[harness.new-"))
    for name in renamed:
        assert "said" in host.cli("logs", name, "--conversation").stdout
        host.cli("shell", name, "--", "true")
        host.cli("start", name)
    assert in_parallel(session_after_a_task, renamed) == sessions
    host.reload(host.read(CONFIG).replace("confine = true", "confine = false"))
    assert in_parallel(session_after_a_task, renamed) == sessions


def test_prompts_attaching_the_wind_down_usage_and_a_resume_work_in_confinement(host):
    accounts = {name: host.account(name) for name in EVERY_PERMISSION}
    args = {CLAUDE: ["--permission-mode", "manual"], CODEX: ["--sandbox=workspace-write"], OPENCODE: []}
    open_now, tables = hours_from_now(-1, 2), [host.notifier()]
    for name, account in accounts.items():
        keys = {
            "operating_hours": open_now,
            "wind_down": "1h",
            "hours_shutdown_timeout": "2m",
            "resume_prompt": f"resume {name}. {script(SAID)}",
        }
        keys |= {"allow_commits": True} if name == CODEX else {}
        workdir = repository(host, f"src/{name}")
        tables.append(account.harness(name, workdir=workdir, worktree=True, confine=True, args=args[name], **keys))
        account.update(five_hour={"used": 41, "resets_in": 7200})
    host.install(config := "".join(tables))

    def evening(name):
        account = accounts[name]
        asked = {"tool": "exec_command", "input": {"cmd": "touch allowed", "sandbox_permissions": "require_escalated"}}
        steps = [
            asked if name == CODEX else account.shell("touch allowed"),
            account.shell("harnessgen done 'All well'"),
        ]
        id = send(host, name, *steps, SAID)
        prompt_for(host, name, "allowed")
        host.cli("allow", name)
        assert wait_task(host, name, id, "done")["commits"]
        assert host.read(f"{STATE_FOLDER}/asks/done-{name}.json").count("All well") == 1
        if name != OPENCODE:
            host.wait_for(lambda: 41 in [each["percent"] for each in host.describe(name).get("usage", [])], "a reading")
            assert host.describe(name)["account"] == f"{HOME}/.{AGENTS[name].program}"
        saving = [
            {**account.shell("touch too-late"), "until": "closing"},
            account.shell("git commit --allow-empty -m Saved"),
        ]
        account.update(queue=[*saving, SAID])
        terminal = host.type_prompt(name, "By hand.", ready="said")
        account.wait_calls(1, "By hand.")
        terminal.close()

    def morning(name):
        account = accounts[name]
        host.wait_for(lambda: host.exists(f"/run/user/1000/harnessgen/warnings/{name}/wind-down"), f"{name}'s warning")
        account.update(closing=True)
        assert "Save your work and stop" in account.wait_calls(2, "By hand.")[1]["last"]
        if name == CLAUDE:
            prompt_for(host, name, "Saved")
            host.cli("allow", name)
        host.wait_down(name)
        assert host.sh(f"git -C src/{name} log -1 --format=%s harness/{name}").stdout == "Saved\n"
        session = host.describe(name)["session"]
        host.cli("start", name, "--for", "2h")
        account.wait_calls(1, f"resume {name}.")
        assert host.describe(name)["session"] == session

    in_parallel(evening, accounts)
    host.reload(config.replace(open_now, hours_from_now(3, 4)))
    in_parallel(morning, accounts)

    accounts[CODEX].update(fail={"status": 401})
    send(host, CODEX, SAID)
    assert "`harnessgen shell codex -- codex`" in host.wait_event(CODEX, "signed-out")["MESSAGE"]


def test_a_one_shot_s_setup_hooks_and_check_are_confined_and_its_dollars_count(host):
    claude, looks = host.account(CLAUDE), "cat ~/.ssh/id_made_up && echo LEAKED; echo looked"
    hooks = {key: ["sh", "-c", f'{looks} in {key}; touch "$HARNESS_RUN_DATADIR/x"'] for key in ("pre_run", "post_run")}
    keys = {"prompt": "own", "auto_accept": True, "enabled": False, "setup": f"({looks}) >/tmp/setup", **hooks}
    workdir = repository(host, "src/app")
    host.install(claude.harness("job", workdir=workdir, worktree=True, confine=True, **keys))
    task = f"Make it. {script(claude.shell('touch made'), SAID)}"
    id = host.json("send", "job", task, "--check", f"({looks}; cat /tmp/setup) >/tmp/check")["id"]
    host.cli("start", "job")
    wait_task(host, "job", id, "done")
    assert host.read(".local/share/harnessgen/confined/job/tmp/check") == "looked\nlooked\n"
    logs = host.wait_for(lambda: "looked in post_run" in (text := host.cli("logs", "job").stdout) and text, "post_run")
    assert "looked in pre_run" in logs and "LEAKED" not in logs
    assert host.json("report")["harnesses"][0]["cost_usd"] > 0
