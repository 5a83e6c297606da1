"""The fault campaign with a shared queue, confined agents and the phone in flight."""

import re
from collections import Counter
from pathlib import Path

import pytest
from busy_killer import LEDGER, entries
from ntfy_server import URL, Ntfy, installed
from real_agents import script
from rehearsals import CLAUDE, IDENTITY, repository
from tables import table
from team_killer import DECK, GIVES_UP_EVERY, TEAM
from test_real_confinement import EVERY_PERMISSION

pytestmark = pytest.mark.long

FAULTS, POWER_CUTS = 500, 5


@pytest.fixture
def binds(can_boot):
    return [installed()]


def test_each_task_lands_once_or_not_at_all_and_no_tap_retries_one_twice(agent_host):
    host, phone = agent_host, Ntfy(agent_host)
    host.sh(IDENTITY)
    keys = {"workdir": repository(host, "app"), "worktree": True, "confine": True, "check": "test ! -e unfinished"}
    # One kind of agent, as either may take any task's script.
    accounts = {name: host.account(CLAUDE, name) for name in TEAM}
    tables = [each.harness(name, args=EVERY_PERMISSION[CLAUDE], **keys) for name, each in accounts.items()]
    shell = accounts[TEAM[0]].shell
    host.write("works", script(shell("echo NUMBER >task-NUMBER; sleep 1"), {}))
    host.write("gives-up", script(shell("touch task-NUMBER unfinished; harnessgen done --failed No."), {}))
    for name in ("busy_killer.py", "team_killer.py"):
        host.write(name, Path(__file__).with_name(name).read_text())
    host.write(LEDGER, "")
    host.install(*tables, table("profile.team", harnesses=list(TEAM)))
    phone.subscribe()

    def noted(kind):
        assert not (error := host.read("killer.error")), error
        return entries(host.read(LEDGER), kind)

    for cut in range(1, POWER_CUTS + 1):
        host.sh(f"setsid -f python3 team_killer.py {cut} {URL}/{phone.topic} >/dev/null 2>>killer.error")
        host.wait_for(lambda cut=cut: len(noted("fault")) + cut >= FAULTS * cut / POWER_CUTS, "faults", timeout=900)
        host.power_cut()

    def tasks_once_over():
        host.cli("start", *TEAM, status=None)  # as their owner would, when kills or failures have stopped them
        found = host.json("tasks", "--all")
        return all(task["ended_at"] for task in found) and found

    tasks = {int(re.search(r"\d+", each["text"])[0]): each for each in host.wait_for(tasks_once_over, timeout=600)}
    assert len(tasks) == len(host.json("tasks", "--all")) and {each["number"] for each in noted("queued")} <= {*tasks}
    done = [number for number, task in tasks.items() if task["state"] == "done"]
    landed = host.sh("git -C app log --format= --name-only main..harness/team").stdout.split()
    assert sorted(landed) == sorted(f"task-{number}" for number in done)
    assert not [number for number in done if number % GIVES_UP_EVERY == 0] and len(done) > len(tasks) / 2
    host.sh('git -C app fsck --no-dangling; test -z "$(git -C app status --porcelain)"')

    ends = Counter(each["HARNESS_TASK"] for each in host.events(None, "task-end"))
    tapped = {each["task"] for each in noted("button")}
    assert [id for id, count in ends.items() if count > 1 + (id in tapped)] == [] and 2 in ends.values()
    faults = Counter(each["of"] for each in noted("fault"))
    assert faults.keys() == set(DECK) and not host.events(None, "state-damaged")
    states = Counter(task["state"] for task in tasks.values())
    print(f"{dict(faults)}; tasks: {dict(states)}; {len(tapped)} tapped; tries: {Counter(ends.values())}")
