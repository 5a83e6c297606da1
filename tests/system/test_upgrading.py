"""An upgrade from each release, under running agents."""

import itertools
import json

import artifacts
import packages
import pytest
from host import CONTROLLER, STATE, STATE_FOLDER
from real_agents import script
from rehearsals import IDENTITY, repository
from tables import harness, table

VENV = "/opt/upgraded"
KINDS = ("deb", "wheel")


def pytest_generate_tests(metafunc):
    if metafunc.definition.get_closest_marker("parametrize"):  # it names its own
        return
    pairs = list(itertools.product(KINDS, artifacts.RELEASES))
    metafunc.parametrize(("kind", "release"), pairs if metafunc.config.getoption("--long") else pairs[-1:])


@pytest.fixture
def binds(kind, release, suite, run_folder, source, wheel):
    released = artifacts.once(run_folder / f"source-{release}", lambda folder: artifacts.copy_release(release, folder))
    if kind == "deb":
        old = artifacts.once(run_folder / f"deb-{release}", lambda folder: packages.build(released, folder, "deb"))
        new = packages.this_release(run_folder, source).deb
        needs = packages.dependencies(suite, new)
    else:
        old = artifacts.once(run_folder / f"wheel-{release}", lambda folder: artifacts.build_wheel(released, folder))
        new, needs = wheel, artifacts.wheelhouse(suite)
    return [f"{old}:/mnt/old", f"{new.parent}:/mnt/new", f"{needs}:/mnt/needs"]


def install_deb(host, folder):
    host.root("rm", "-f", "/usr/local/bin/harnessgen", "/etc/apt/sources.list")
    command = f"{packages.APT} install --reinstall {folder}/*.deb /mnt/needs/*.deb"
    assert "warning" not in host.root("sh", "-c", command, env=packages.ROOT_PATH).output


def install_wheel(host, folder):
    host.root("python3", "-m", "venv", "--without-pip", VENV)
    pip = f"{VENV}/bin/python $(ls /mnt/needs/pip-*.whl | tail -1)/pip install --compile"
    # Between releases the version's number is still that of the last.
    command = f"{pip} --force-reinstall --no-deps {folder}/*.whl && {pip} {folder}/*.whl"
    host.root("sh", "-c", command, env=artifacts.OFFLINE | {"PIP_FIND_LINKS": "/mnt/needs"})
    host.root("ln", "-sf", f"{VENV}/bin/harnessgen", "/usr/local/bin/harnessgen")


def test_an_upgrade_cuts_no_turn_restarts_each_agent_once_and_tells_of_a_config_that_it_refuses(
    agent_host, kind, release
):
    host, install = agent_host, install_deb if kind == "deb" else install_wheel
    claude, jobs, codex = host.account("claude-code"), host.account("claude-code", "jobs"), host.account("codex")
    install(host, "/mnt/old")
    assert host.cli("--version").stdout.split()[-1] == release
    works = script({**claude.shell("touch made"), "until": "go"}, {"text": "finished"})
    config = [
        host.notifier(),
        claude.harness("claude", args=["--dangerously-skip-permissions"], first_prompt=works, resume=False),
        codex.harness("codex", first_prompt="finishes " + script({"text": "finished", "until": "go"})),
        codex.harness("endless", first_prompt="endless " + script({"until": "never"})),
        jobs.harness("job", prompt=script({"text": "job done", "until": "go"})),
        harness("plain"),
        harness("stopped"),
    ]
    host.install(*config, table("budget", daily_cost="$5"))  # which was a warning
    host.cli("stop", "stopped")
    agents = ("claude", "codex", "endless", "job")
    for account, calls in ((claude, 1), (codex, 2), (jobs, 1)):
        account.wait_calls(calls)
    for name in agents:
        host.wait_for(lambda name=name: "session" in host.describe(name))
    host.cli("tick")
    before, controller = host.listing(), host.pid("harnessgen.service")

    install(host, "/mnt/new")
    host.wait_up("harnessgen.service", other_than=controller)
    host.wait_for(lambda: "start-check" in host.property("claude", "ExecCondition"), "the new units")
    host.wait_for(lambda: host.exists("told.jsonl") and "config-refused" in host.read("told.jsonl"), "to be told")
    assert "daily_cost" in host.read("told.jsonl")

    after = host.listing()  # which may have more fields
    assert {name: {key: row.get(key) for key in before[name]} for name, row in after.items()} == before
    assert [before[name]["activity"] for name in agents] == ["working"] * 4

    for account in (claude, codex, jobs):
        account.update(go=True)
    host.wait_state("job", "stopped", last_outcome="success")
    for name in ("claude", "codex"):
        host.wait_up(name, other_than=before[name]["pid"])
        host.wait_state(name, "running", activity="idle", session=before[name]["session"])
    assert host.exists("work/claude/made") and (len(claude.calls()), len(codex.calls("finishes"))) == (2, 1)

    host.cli("send", "claude", "a task " + script({}))
    assert "made" in "".join(claude.wait_calls(1, "a task")[0]["said"])
    assert [len(host.events(name, "upgrade-restart")) for name in agents] == [1, 1, 0, 0]
    assert [host.pid(name) for name in ("endless", "plain")] == [before[name]["pid"] for name in ("endless", "plain")]
    host.cli("brake", "on")
    host.wait_down("endless")


# The check goes on until the test lets it end, and leaves a file if it gets that far.
CHECK = "touch began; until [ -e ~/go ]; do sleep 0.2; done; touch passed"
IN_A_TURN, IN_A_CHECK = ("claude-turn", "codex-turn", "job-turn"), ("codex-check", "job-check")


def put_tasks_in_flight(host):
    """Returns each harness's account. All but the one that is blocked have a second task, which is queued."""
    claude, codex = host.account("claude-code"), host.account("codex")
    one_shot = {"prompt": "Own prompt.", "enabled": False}
    harnesses = {
        "claude-ask": (claude, {"args": ["--dangerously-skip-permissions"]}),
        "claude-turn": (claude, {}),
        "codex-turn": (codex, {}),
        "codex-check": (codex, {}),
        "job-turn": (codex, one_shot | {"schedule": "@yearly"}),
        "job-check": (claude, one_shot),
    }
    host.install(*(account.harness(name, **keys) for name, (account, keys) in harnesses.items()))
    asks = script(claude.shell("harnessgen ask 'Drop the table?' --blocking --recommend Keep"), {"text": "Asked."})
    host.cli("send", "claude-ask", f"First of claude-ask. {asks}", "--check", CHECK)
    for name in (*IN_A_TURN, *IN_A_CHECK):
        step = {"text": "Finished."} | ({"until": "go"} if name in IN_A_TURN else {})
        host.cli("send", name, f"First of {name}. {script(step)}", "--check", CHECK)
        host.cli("send", name, f"Second of {name}. {script({'text': 'Finished too.'})}")
    host.cli("start", "job-check")

    for name, (account, _) in harnesses.items():
        account.wait_calls(1, f"First of {name}.")
        host.wait_event(name, "task-start")
    for name in IN_A_CHECK:
        host.wait_for(lambda name=name: host.exists(f"work/{name}/began"), f"the check of {name}")
    host.wait_for(lambda: host.json("tasks", "claude-ask")[0]["state"] == "blocked", "the ask")
    return {name: account for name, (account, _) in harnesses.items()}


def earned(task):
    """None changes a file. Of one that had begun under the old release, that cannot be known."""
    return "unchanged" if task["state"] == "queued" else "done"


@pytest.mark.parametrize(("kind", "release"), [("wheel", "0.2.0")])
@pytest.mark.long
def test_tasks_that_are_queued_in_a_turn_blocked_or_in_a_check_are_each_done_once(agent_host, kind, release):
    host = agent_host
    install_wheel(host, "/mnt/old")
    assert host.cli("--version").stdout.split()[-1] == release
    accounts = put_tasks_in_flight(host)
    before, controller = host.json("tasks", "--all"), host.pid(CONTROLLER)
    assert [task["state"] for task in before] == ["blocked", *["running", "queued"] * 5]

    install_wheel(host, "/mnt/new")
    host.wait_up(CONTROLLER, other_than=controller)
    host.cli("tick")
    assert json.loads(host.read(STATE))["version"] > 2
    after = host.json("tasks", "--all")  # which may have more fields
    assert [{key: new.get(key) for key in old} for old, new in zip(before, after, strict=True)] == before

    host.run("touch", "go")
    for account in set(accounts.values()):
        account.update(go=True)
    host.cli("answer", host.json("asks")[0]["id"], "--recommendation")
    for task in before:
        end = host.wait_event(task["harness"], "task-end", HARNESS_TASK=task["id"])
        assert end["HARNESS_OUTCOME"] == earned(task), end["MESSAGE"]
    for name in ("job-turn", "job-check"):
        host.wait_down(name)
    host.cli("tick")

    ended = host.json("tasks", "--all")
    assert [task["state"] for task in ended] == [earned(task) for task in before]
    assert [task["summary"] for task in ended[1:]] == ["Finished.", "Finished too."] * 5
    for old, new in zip(before, ended, strict=True):
        kept = {key: value for key, value in old.items() if value and key not in ("state", "summary")}
        assert kept.items() <= new.items()
    assert [name for name in accounts if not host.exists(f"work/{name}/passed")] == []
    filed = host.sh(f"cat {STATE_FOLDER}/tasks/ended/*.json").stdout
    assert filed.count('"ended_at"') == len(before) and "failed_checks" not in filed and "crashes" not in filed

    for task in before:
        calls = accounts[task["harness"]].calls(task["text"])
        assert max("".join(call["said"]).count(task["text"]) for call in calls) == 1
    # One call for each task, and for the one that asked two more: after its tool, and with the answer.
    assert sum(len(account.calls()) for account in set(accounts.values())) == len(before) + 2
    assert len(accounts["claude-ask"].calls("The user has answered: Keep")) == 1


@pytest.mark.parametrize(("kind", "release"), [("deb", "0.2.0")])
@pytest.mark.long
def test_tasks_in_a_worktree_and_in_a_plain_folder_keep_their_uncommitted_work_through_apt(agent_host, kind, release):
    host, accounts = agent_host, {"tree": agent_host.account("claude-code"), "plain": agent_host.account("codex")}
    install_deb(host, "/mnt/old")
    host.sh(IDENTITY)
    skips = {"tree": "--dangerously-skip-permissions", "plain": "--dangerously-bypass-approvals-and-sandbox"}
    keys = {"tree": {"workdir": repository(host, "app"), "worktree": True}, "plain": {"first_prompt": "Hello."}}
    host.install(*(each.harness(name, args=[skips[name]], **keys[name]) for name, each in accounts.items()))
    accounts["plain"].wait_calls(1)
    for name, account in accounts.items():
        steps = account.shell("echo half >>f; echo new >untracked"), account.shell("echo rest >>f") | {"until": "go"}
        host.cli("send", name, f"First. {script(*steps, {})}", "--check", "grep -q rest f")
        host.cli("send", name, f"Second. {script(account.shell('echo 2 >second'), {})}")
        account.wait_calls(2, "First.")
        host.wait_event(name, "task-start")
    pids, controller = {name: host.pid(name) for name in accounts}, host.pid(CONTROLLER)
    checkout = host.sh(f"ls -d {STATE_FOLDER}/worktrees/tree*/").stdout.strip()
    assert host.run("git", "-C", checkout, "status", "--porcelain").stdout == " M f\n?? untracked\n"

    install_deb(host, "/mnt/new")
    host.wait_up(CONTROLLER, other_than=controller)
    host.wait_for(lambda: "start-check" in host.property("tree", "ExecCondition"), "the new units")
    assert host.cli("--version").stdout.split()[-1] != release and {name: host.pid(name) for name in pids} == pids
    for account in accounts.values():
        account.update(go=True)
    host.wait_for(lambda: all(task["ended_at"] for task in host.json("tasks", "--all")), "the tasks to end")

    assert [task["state"] for task in host.json("tasks", "--all")] == ["done"] * 4
    assert [len(account.calls()) for account in accounts.values()] == [5, 6]
    assert host.sh("cd work/plain; cat f untracked second").stdout == "half\nrest\nnew\n2\n"
    host.cli("accept", *(task["id"] for task in host.json("tasks", "tree", "--all")))
    assert host.read("app/second") == "2\n"
    # A task that began with no branch of its own lands nothing that its agent did not commit.
    kept = host.sh("git -C app show harness-saved/tree:f harness-saved/tree:untracked").stdout
    assert kept == "1\nhalf\nrest\nnew\n" and "harness-saved/tree" in host.events("tree", "worktree")[-1]["MESSAGE"]
    assert not host.events(None, "fault")
