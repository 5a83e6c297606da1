"""A real agent's turn goes on, once, whatever cut it; and never once its owner has stopped it."""

import time
from fnmatch import fnmatch

import pytest
from host import HOME, STATE_FOLDER
from real_agents import hours_from_now, script
from tables import table

from harnessgen.controller.store import catalog

RESUMED = "Your last turn was cut short by"
UNSUPERVISED = {"claude-code": ["--dangerously-skip-permissions"], "codex": []}


def resumes(account, name):
    """The resume prompts in a harness's conversation, as of its last model call."""
    said = "".join(account.calls(f"task of {name}.")[-1]["said"])
    return [text.partition(".")[0].strip() for text in said.split(RESUMED)[1:]]


def test_a_turn_goes_on_once_after_a_kill_a_lost_terminal_a_reboot_a_power_cut_and_the_brake(agent_host):
    host = agent_host
    accounts = {adapter: host.account(adapter) for adapter in UNSUPERVISED}
    finished = {adapter: host.account(adapter, f"{adapter}-done") for adapter in UNSUPERVISED}
    tables = []
    for name, account in accounts.items():
        # Each resumed turn gets one answer, and then waits for the next cut.
        account.update(queue=[account.shell("ls"), {"until": "never"}] * 8)
        tables.append(account.harness(name, args=UNSUPERVISED[name], first_prompt=f"task of {name}."))
        tables.append(finished[name].harness(f"{name}-done", first_prompt=f"finished by {name} " + script({})))
    host.install(*tables)

    def wait_for_turn(number):
        for account in accounts.values():
            account.wait_calls(2 * number + 2)
        return {name: host.wait_state(name, "running", activity="working")["session"] for name in accounts}

    sessions = wait_for_turn(0)
    for name, account in finished.items():
        account.wait_calls(1)
        host.wait_state(f"{name}-done", "running", activity="idle")

    def kill():
        host.run("kill", "-KILL", *(host.pid(each) for name in accounts for each in (name, f"{name}-done")))

    def lose_the_terminal():
        host.systemctl("stop", *(f"harnessgen-terminal@{name}.service" for name in accounts))

    def brake():
        host.cli("brake", "on")
        assert "The brake cut a turn of claude-code, codex;" in host.cli("brake", "off").stdout
        for name in accounts:
            host.wait_state(name, "running", activity="idle", cut_turn={"by": "brake", "resumes": False})
        host.cli("brake", "off", "--resume")

    crash = "a crash, a kill or the loss of its terminal"
    cuts = {
        kill: crash,
        lose_the_terminal: crash,
        host.reboot: "a logout or a reboot",
        host.power_cut: "a power cut or a crash of the machine",
        brake: "the brake",
    }
    for number, cut in enumerate(cuts, 1):
        cut()
        assert wait_for_turn(number) == sessions
        for name, account in accounts.items():
            assert resumes(account, name) == list(cuts.values())[:number]

    host.cli("stop", "claude-code")
    host.systemctl("stop", "harness@codex")
    host.cli("start", *accounts)
    for name, account in accounts.items():
        host.wait_state(name, "running", activity="idle", session=sessions[name])
        assert host.sh(f"readlink /proc/{host.pid(name)}/fd/0").stdout.startswith("/dev/pts/")  # and so no prompt
        assert (len(account.calls()), len(finished[name].calls())) == (2 * len(cuts) + 2, 1)
    assert host.journal(HARNESS_EVENT="needs-input") == []  # an agent on its way out waits for nobody
    assert_every_file_is_declared(host)


def assert_every_file_is_declared(host):
    for folder, root in (("state", STATE_FOLDER), ("runtime", "/run/user/1000/harnessgen")):
        patterns = [file.pattern for file in catalog.FILES if file.folder == folder]
        found = host.run("find", root, "!", "-type", "d", "!", "-name", ".*.new", "-printf", "%P\\n").stdout.split()
        assert found and [path for path in found if not any(fnmatch(path, each) for each in patterns)] == []


@pytest.mark.long
def test_a_close_at_a_permission_prompt_is_resumed_and_a_stopped_one_shot_is_not(agent_host):
    host = agent_host
    claude, codex = host.account("claude-code"), host.account("codex")
    accounts = {"claude": claude, "codex": codex}
    needs_approval = {
        "claude": claude.shell("touch made"),
        "codex": {
            "tool": "exec_command",
            "input": {"cmd": "touch made", "sandbox_permissions": "require_escalated", "justification": "test"},
        },
    }
    asking = {"claude": ["--permission-mode", "manual"], "codex": ["--sandbox", "read-only", "-a", "on-request"]}

    def config(hours, task):
        keys = {"operating_hours": hours, "hours_shutdown_timeout": "2s"}
        return [
            each
            for name, account in accounts.items()
            for each in (
                account.harness(
                    name, args=asking[name], first_prompt=f"task of {name}. " + script(needs_approval[name]), **keys
                ),
                account.harness(f"{name}-job", prompt=task),
            )
        ]

    old, new = "the old job " + script({"until": "never"}), "the new job " + script({})
    host.install(*config(hours_from_now(-1, 2), old))
    sessions = {name: host.wait_state(name, "running", activity="waiting")["session"] for name in accounts}
    for name, account in accounts.items():
        account.wait_calls(1, "the old job")
        host.wait_for(lambda name=name: "session" in host.describe(f"{name}-job"))
        host.cli("stop", f"{name}-job")

    host.reload(*config(hours_from_now(3, 5), new))
    for name in accounts:
        assert host.wait_state(name, "off-hours")["cut_turn"]["resumes"]
    host.reload(*config(hours_from_now(-1, 2), new))

    for name, account in accounts.items():
        account.wait_calls(1, RESUMED)
        assert len(resumes(account, name)) == 1 and host.describe(name)["session"] == sessions[name]
        host.cli("start", f"{name}-job")
        host.wait_state(f"{name}-job", "stopped", last_outcome="success")
        assert [run["outcome"] for run in host.json("runs", f"{name}-job")] == ["cancelled", "success"]
        assert [len(account.calls(words)) for words in ("the old job", "the new job")] == [1, 1]


@pytest.mark.long
def test_a_pause_holds_a_newcomer_repeats_no_finished_work_and_ends_with_the_controller_down(agent_host):
    host = agent_host
    claude = host.account("claude-code")
    auto = ["--permission-mode", "auto"]

    def config(margin, *names, task="task"):
        return [
            table("limits", mode="pause", resume_margin_minutes=margin),
            claude.harness("done", args=auto, resume=False, first_prompt="task of done. " + script({})),
            *(claude.harness(name, args=auto, first_prompt=f"{task} of {name}. " + script({})) for name in names),
        ]

    claude.trust(f"{HOME}/work/done", f"{HOME}/work/new")
    reset = int(time.time()) + 35
    claude.update(five_hour={"used": 98, "resets_at": reset})
    host.install(*config(60))
    host.wait_event("done", "paused")
    host.reload(*config(60, "new"))
    session = host.wait_state("done", "paused")["session"]
    host.wait_state("new", "paused")
    assert len(claude.calls()) == 1

    host.stop_controller()
    host.wait_for(lambda: time.time() > reset, "the reset")
    host.write_config(*config(0, "new"))
    host.cli("start", "done", "new")
    claude.wait_calls(1, "task of new.")
    host.wait_state("done", "running", activity="idle", session=session)
    assert len(claude.calls("task of done.")) == 1

    host.systemctl("start", "harnessgen.timer")
    session = host.wait_for(lambda: host.describe("new").get("session"))
    host.reload(*config(0, "new", task="another task"))
    host.wait_state("new", "running", config_changed=False, first_prompt_unsent=True)
    assert "harnessgen restart --fresh new" in host.cli("list").stdout
    host.cli("restart", "--fresh", "new")
    claude.wait_calls(1, "another task of new.")
    host.wait_for(lambda: host.describe("new").get("session") not in (None, session))
    assert "first_prompt_unsent" not in host.describe("new")
