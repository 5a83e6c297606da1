"""The README's first screen, on a host that has only an agent, and what `doctor --tonight` sees coming."""

import json
import re
import time
from datetime import UTC, datetime, timedelta

import artifacts
import pytest
from host import CONFIG, HOME
from host_fixtures import free_of_tracebacks
from mock_setup import TOKEN
from real_agents import AgentHost, hours_from_now
from tables import table
from user_terminal import Terminal

APP = f"{HOME}/src/app"
COMMIT = "git -c user.name=dev -c user.email=dev@example.org commit -qm First"


@pytest.fixture
def new_machine(source, agent_programs):
    binds = [f"{source}:/mnt/source", f"{artifacts.wheelhouse()}:{artifacts.WHEELHOUSE}"]
    with free_of_tracebacks(AgentHost("bookworm", resident=True, binds=binds)) as host:
        host.program = f"{HOME}/.local/bin/harnessgen"
        yield host


def tonight(host, *options, status=None):
    answer = host.json("doctor", "--tonight", *options, status=status)
    found = {(each["id"], each["harness"]) for each in answer["findings"]}
    return found, {each["harness"]: each["ready"] for each in answer["tonight"]}


def takes_yes(terminal):
    """Claude Code's dialog drops keys that come soon after it opens, and goes back to No. Down would wrap around."""
    terminal.press("End")
    time.sleep(1)  # its guard goes by time, and the screen does not show when that is over
    if not re.search(r"❯ .*Yes", terminal.screen()):  # noqa: RUF001
        return False
    terminal.press("Enter")
    terminal.wait_match(r"auto mode on|❯ No")  # noqa: RUF001
    return "auto mode on" in terminal.screen()


def test_three_commands_and_the_agents_own_dialogs_make_a_night(new_machine):
    host = new_machine
    claude = host.account("claude-code")
    host.sh(f"git init -q {APP} && cd {APP} && echo .env | tee .gitignore >.env && git add . && {COMMIT}")
    host.write(".claude.json", '{"hasCompletedOnboarding": true}')  # its very first start needs the internet
    signed_in = {
        "ANTHROPIC_BASE_URL": f"http://127.0.0.1:{claude.port}",
        "CLAUDE_CODE_OAUTH_TOKEN": TOKEN,
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    }
    host.systemctl("set-environment", *(f"{key}={value}" for key, value in signed_in.items()))
    commands = re.search(r"```sh\n(.*?)```", (artifacts.ROOT / "README.md").read_text(), re.S)[1]
    install, add, send, _, review, _, accept = commands.replace("make test", "test -e made").splitlines()
    add = re.sub("--hours '.*?'", f"--hours '{hours_from_now(2, 6)}'", add)

    host.sh(f"cd /mnt/source && {install}", env=artifacts.OFFLINE)
    terminal = Terminal(host, f"PATH=~/.local/bin:$PATH; {add.partition('#')[0]}", columns=150, rows=60)
    terminal.wait_text("No, exit")
    host.wait_for(lambda: takes_yes(terminal), "its trust dialog to take Yes")
    terminal.press("-l", "/exit")
    terminal.wait_text("/exit")
    terminal.press("Enter")
    terminal.wait_text("[exit 0]")
    assert claude.calls() == [] and "will not work" not in terminal.screen()
    assert ("nothing-to-do", "app") in tonight(host, status=1)[0]

    host.write(f"{APP}/TODO.md", "- [ ] Make a file\n")
    host.sh(f"PATH=~/.local/bin:$PATH; cd {APP}; {send}")
    found, ready = tonight(host, status=0)
    assert ready == {"app": True}
    assert found == {("check-fails", "app"), ("git-identity-missing", "app"), ("notifications-unsent", None)}
    assert claude.calls() == []

    host.write(f"{APP}/.worktreeinclude", ".env\n")
    checkout = host.describe("app")["worktree"]["folder"]
    write = {"tool": "Write", "input": {"file_path": f"{checkout}/made", "content": "x"}}
    claude.update(queue=[write, {"text": "Done."}])
    end = (datetime.now(UTC) + timedelta(hours=1)).replace(second=0, microsecond=0)
    host.cli("start", "app", "--until", f"{end:%H:%M}")
    assert datetime.fromisoformat(host.describe("app")["lease_until"]) == end
    host.wait_for(lambda: host.json("tasks", "app", "--all")[0]["state"] == "done", "the task to be done")
    assert host.exists(f"{checkout}/made") and host.exists(f"{checkout}/.env") and not host.exists(f"{APP}/made")
    assert checkout.startswith(f"{HOME}/.local/share/harnessgen/worktrees/")
    assert ("not-trusted", "app") not in tonight(host)[0]
    assert "1 task done" in host.cli("report").stdout
    status = host.json("status")
    assert (status["needs_you"], [row["state"] for row in status["harnesses"]]) == ([], ["running"])
    assert "Make a file" in host.sh(f"PATH=~/.local/bin:$PATH; {review}").stdout
    host.sh(f"PATH=~/.local/bin:$PATH; {accept}")
    assert host.exists(f"{APP}/made")

    declined = Terminal(host, f"mkdir other && cd other && {host.program} add other --hours 03:00-03:01", rows=60)
    declined.wait_text("No, exit")
    host.wait_for(lambda: declined.press("Escape") or "will not work" in declined.screen(), "it to be declined")
    declined.wait_text("[exit 0]")


@pytest.mark.long
def test_add_and_start_say_what_is_wrong_and_change_nothing_by_halves(agent_host):
    host, later = agent_host, {"operating_hours": hours_from_now(2, 6)}
    claude = host.account("claude-code", "own")
    auto = {"args": ["--permission-mode", "auto"], "first_prompt": "go", **later}
    host.sh(f"mkdir -p new {APP}/web && cd {APP} && git init -q && touch web/page && git add . && {COMMIT}")
    host.account("codex").trust(f"{HOME}/elsewhere")
    host.write("dies", "#!/bin/sh\nsleep 1\nexit 3\n", executable=True)
    host.install(
        host.notifier(),
        claude.harness("good", **auto),
        *(claude.harness(name, workdir=f"{HOME}/new", **auto) for name in ("one", "other")),
        claude.harness("gone", cmd="/nowhere/claude", **auto),
        claude.harness("dying", cmd=f"{HOME}/dies", enabled=False, **auto),
        table("harness.no-hours", harness="generic", args=["-c", "sleep inf"]),
    )
    found, ready = tonight(host, "--quick", status=1)
    assert [name for name in ready if ready[name]] == ["good", "one", "other"]
    assert found == {("workdir-shared", "one"), ("workdir-shared", "other"), ("program-missing", "gone")} | {
        ("hours-never-start", "dying")
    }
    assert "good may work, from" in host.cli("doctor", "--tonight", "--quick", status=1).stdout

    died = host.cli("start", "dying", status=1).output
    assert "status 3" in died and "is running" not in died
    host.cli("stop", "dying")
    for option in (["--for", "1h"], ["--until", "23:59"]):
        assert "harnessgen start no-hours" in host.cli("start", "no-hours", *option, status=1).stderr
    assert "is past" in host.cli("start", "good", "--until", "2020-01-01T00:00Z", status=2).stderr

    before = host.read(CONFIG)
    assert "already" in host.cli("add", "good", "--workdir", "new", status=1).stderr
    assert host.read(CONFIG) == before
    for agent in ("codex", "crush", "opencode"):
        add = ("add", agent, "--agent", agent, "--hours", later["operating_hours"])
        assert "holds your home folder" in host.cli(*add, status=1).stderr
        said = host.cli(*add, "--workdir", "new").stdout
        assert f"fix: run `harnessgen shell {agent} -- {agent}" in said, said
        assert host.describe(agent)["enabled"] and "confinement" in host.describe(agent)
    add = ("--agent", "codex", "--hours", later["operating_hours"], "--workdir", f"{APP}/web")
    assert "[not-trusted] apart: it waits at a dialog" in host.cli("add", "apart", *add, "--no-confine").stdout
    assert "worktree" in host.describe("apart") and "confinement" not in host.describe("apart")
    host.cli("add", "in-place", *add, "--no-worktree")
    assert "worktree" not in host.describe("in-place")
    assert json.loads(host.cli("check", "--json").stdout)

    host.write(CONFIG, before + "\n[harness.typo]\nharness = 'codex'\nenabled = 'maybe'\n")
    host.cli("reload", status=1)
    assert "enabled" in host.cli("list").stderr
    assert "enabled" in host.cli("status").stdout.partition("NAME")[0]

    # The config lies on a disk whose last block has room for half a table.
    host.run("mkdir", "small")
    host.root("mount", "-t", "tmpfs", "-o", "size=4k,uid=1000,gid=1000", "tmpfs", f"{HOME}/small")
    host.write("small/harness.toml", before := "#" * 3990 + "\n")
    host.run("ln", "-sf", f"{HOME}/small/harness.toml", CONFIG)
    assert "No space left" in host.cli("add", "half", *add, status=1).stderr
    assert host.read(CONFIG) == before and "half" not in host.listing()
