"""`report`, `status` and the daily digest, on real repositories. Only systemd and its journal are played."""

import json
from datetime import UTC, timedelta

import pytest
from click.testing import CliRunner
from night_s_work import EVENING

from harnessgen.cli.main import harnessgen
from harnessgen.controller.base import machine
from harnessgen.controller.base.values import replace
from harnessgen.controller.commands import verdicts
from harnessgen.controller.git.program import Git
from harnessgen.controller.model.config import Profile
from harnessgen.controller.model.tasks import Flag, Span, Stage, Task, shared_queue
from harnessgen.controller.services import reporting
from harnessgen.controller.store import last_good, task_files, worktrees
from harnessgen.controller.store.state_file import StateFile
from harnessgen.controller.systemd import systemctl
from harnessgen.controller.systemd.health import Health
from harnessgen.controller.systemd.units import Listing
from harnessgen.controller.views import history, needs, surveying
from harnessgen.controller.views.morning import look_back
from harnessgen.controller.views.timeline import Line

MORNING = EVENING + timedelta(hours=10)


@pytest.fixture(autouse=True)
def journal(night, monkeypatch):
    lines = []
    monkeypatch.setattr(machine, "now", lambda: MORNING)
    monkeypatch.setattr(surveying, "require_installed", lambda paths: None)
    monkeypatch.setattr(surveying, "controller_health", lambda: Health(True, True))
    monkeypatch.setattr(systemctl, "listing", lambda: Listing({}, frozenset()))
    monkeypatch.setattr(needs, "examine", lambda paths, seen: [])
    monkeypatch.setattr(history, "since", lambda start, names: history.History(lines, cut=False))
    monkeypatch.setattr(Git, "sync", lambda git: None)
    return lines


def launch(journal, night, **fields):
    journal.append(Line(night.now(), "launch", fields={"HARNESS": "night", **fields}))


def cli(*words):
    done = CliRunner().invoke(harnessgen, words, catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return json.loads(done.stdout) if "--json" in words else done.stdout


def reported(name="night"):
    return next(each for each in cli("report", "--json")["harnesses"] if each["name"] == name)


def notification(night):
    morning = look_back(night.paths, EVENING, MORNING)
    return "\n".join([reporting._summary(morning.needs), *reporting._lines(morning, UTC)])


def configure(night, *, name="night", profiles=(), **changes):
    applied = night.facts.applied
    harnesses = {name: replace(applied.find("night"), name=name, **changes)} if name else {}
    config = replace(applied.config, harnesses=harnesses, profiles={each.name: each for each in profiles})
    last_good.write(night.paths, replace(applied, config=config))


def send(night, holder, **fields):
    draft = Task(id=0, text="Later, with made-up-secret", queued_at=night.now(), **fields)
    return task_files.add(night.paths, holder, [draft], lambda: night.facts.state)[0]


def task(night, *commits, **fields):
    """One whose span ends with its work."""
    made = night.task(*commits, **{"flags": ()} | fields)
    return night.save(replace(made, spans=(Span(since=made.queued_at, until=night.now()),)))


def subjects(found):
    return [commit["subject"] for commit in found["commits"]]


def ids(night, revision):
    return night.git("rev-list", "--reverse", revision).split()


def test_what_is_not_plainly_done_needs_its_owner_until_it_has_a_verdict(night):
    task(night, {"a": "1\n"})
    task(night, {"b": "1\n"}, flags=(Flag.UNCHECKED,))
    text = cli("report")
    assert text.startswith("Nothing needs you now.\n2 tasks await review: `harnessgen review`\n")
    assert "1 task done, 1 done (unchecked)\n" in text
    assert notification(night).startswith("2 tasks await review\n2 tasks await review: `harnessgen review`")

    task(night, stage=Stage.UNCHANGED, summary="Redis or an LRU?\x1b[2J made-up-secret")
    task(night, stage=Stage.FAILED, detail="it gave up: Redis is down")
    task(night, {"test.sh": "exit 0\n"}, flags=(Flag.CHECK_CHANGED,))
    for words in (["status"], ["report"], ["report", "night"], ["report", "--since", "1m"]):
        text, found = cli(*words), cli(*words, "--json")
        assert "Nothing needs you" not in text and "5 tasks await review" in text and found["awaiting_review"] == 5
        assert (
            'task 3 is unchanged: "Do thing 3" (it said: "Redis or an LRU? ***")\n    see `harnessgen review 3`' in text
        )
        assert 'task 4 failed: "Do thing 4" (it gave up: Redis is down)' in text
        assert [each["id"] for each in found["needs_you"]] == ["task-unchanged", "task-failed", "task-flagged"]
    sent = notification(night)
    assert sent.startswith("3 things need you, and 5 tasks await review\n") and "task 3 is unchanged" in sent
    assert "Redis" not in sent and "Step" not in sent and "harness/" not in sent

    verdicts.reject(night.paths, night.facts, [3, 4, 5])
    verdicts.accept(night.paths, night.facts, [1, 2])
    text = cli("report")
    assert text.startswith("Nothing needs you now.\n\n") and "1 unchanged, 1 rejected, 1 failed" in text
    assert [each["verdict"] for each in reported()["tasks"]] == ["accepted"] * 2 + ["rejected"] * 3
    assert reported()["branches"] == {"main": ids(night, "main")[1:]}


def test_only_what_landed_is_a_harness_s_commit_and_with_the_id_that_it_has_now(night, journal):
    launch(journal, night)
    own = worktrees.of(night.paths, night.facts.applied.find("night")).folder
    night.git("worktree", "move", night.agent, own)
    night.agent = own
    first = task(night, {"a": "1\n"})
    failed = task(night, {"half": "1\n"}, stage=Stage.FAILED)
    night.commit("Between tasks", {"idle": "1\n"}, night.agent)
    task(night, {"c": "1\n2\n"})
    saved = night.git("commit-tree", "-p", "HEAD", "-m", "Left over", "HEAD^{tree}", at=night.agent)
    night.git("branch", "harness-saved/night", saved)
    verdicts.reject(night.paths, night.facts, [1])
    found, text = reported(), cli("report")
    assert subjects(found) == ["Between tasks", "Step 1 of task 3"] and found["lines"] == {"added": 3, "removed": 0}
    assert found["branches"] == {night.landing: ids(night, f"main..{night.landing}")}
    assert "harness/night: 2 commits, +3 -0" in text and "Left over" not in text
    assert f"not landed: 1 commit of task 1 (rejected), on {first.branch}" in text
    assert f"not landed: 1 commit of task 2 (failed), on {failed.branch}" in text


def test_a_task_whose_work_was_reset_away_is_not_done(night):
    task(night, {"a": "1\n"})
    night.git("reset", "-q", "--hard", "main", at=night.agent)
    text = cli("report")
    assert "task 1 was done, but is not landed" in text and "1 task done (not landed)" in text
    assert reported()["commits"] == []


class TestWithNoWorktree:
    @pytest.fixture(autouse=True)
    def two_commits_on_a_branch_of_its_own(self, night, journal):
        configure(night, worktree=False)
        launch(journal, night)
        began = night.now()
        night.git("switch", "-q", "-c", "fix/login")
        night.commit("One", {"one": "1\n"})
        night.commit("Two", {"two": "1\n"})
        night.save(night.plain_task(workdir=str(night.top), spans=(Span(since=began, until=night.now()),)))
        night.commit("Elsewhere", {"else": "1\n"}, night.agent)

    def test_the_branch_that_holds_them_is_named(self, night):
        night.git("switch", "-q", "main")
        assert reported()["branch"] == "fix/login" and "fix/login: 2 commits, +2 -0" in cli("report")
        night.commit("Three", {"three": "1\n"})
        assert "fix/login (2), main (1): 3 commits" in cli("report") and "Two (fix/login)" in cli("report")
        night.git("switch", "-q", "--detach", "fix/login")
        night.git("branch", "-D", "fix/login")
        assert "HEAD (2), main (1): 3 commits" in cli("report")

    def test_a_rebased_commit_has_its_new_id(self, night):
        night.git("rebase", "-q", night.landing)
        found, now = reported(), ids(night, f"{night.landing}..fix/login")
        assert found["branches"] == {"fix/login": now} and [one["id"] for one in found["tasks"][0]["commits"]] == now

    def test_two_that_were_squashed_are_one(self, night):
        night.git("-c", "sequence.editor=sed -i 2s/pick/fixup/", "rebase", "-qi", "main")
        found = reported()
        assert found["branches"] == {"fix/login": ids(night, "main..fix/login")} and found["lines"]["added"] == 2

    def test_one_that_was_reset_away_is_left_out(self, night):
        night.git("reset", "-q", "--hard", "HEAD^")
        assert subjects(reported()) == subjects(reported()["tasks"][0]) == ["One"]
        night.git("reset", "-q", "--hard", "main")
        assert subjects(reported()) == subjects(reported()["tasks"][0]) == []


@pytest.mark.parametrize("successor", ["", "renamed"])
def test_the_tasks_and_commits_of_a_harness_that_has_left_the_config_are_there(night, successor):
    task(night, {"a": "1\n"})
    send(night, "night", assignee="night")
    configure(night, name=successor)
    found = reported()
    assert (found["state"], found["branch"], subjects(found)) == ("removed", night.landing, ["Step 1 of task 1"])
    assert [each["state"] for each in found["tasks"]] == ["done", "queued"]
    assert "1 task done, 1 queued" in cli("report", "night")
    for command in ("report", "status"):
        assert "1 task waits for night, which has no agent in the config" in cli(command)


def test_so_are_those_of_one_that_kept_its_tasks_under_a_new_name(night, journal):
    launch(journal, night, HARNESS_WORKDIR=str(night.agent))
    night.commit("Use made-up-secret", {"idle": "1\n"}, night.agent)
    task(night, {"a": "1\n"})
    configure(night, name="renamed")
    task_files.rename_owner(night.paths, "night", "renamed")
    assert subjects(reported("renamed")) == ["Step 1 of task 1"] and subjects(reported()) == ["Use ***"]


def test_tasks_that_wait_in_a_shared_queue_or_are_stranded_are_there(night):
    configure(night, profiles=[Profile("team", harnesses=("night",))])
    task(night, stage=Stage.CANCELLED)
    send(night, shared_queue("team"), assignee="", profile="team")
    stranded = send(night, shared_queue("team"), assignee="", profile="team", after=(1,))
    file, stranded = StateFile(night.paths), replace(stranded, stage=Stage.STRANDED, detail="it comes after task 1")
    with file.changing() as contents:
        file.save(replace(contents.state, tasks=(stranded,)))
    for text in (cli("report"), cli("report", "night"), cli("status"), notification(night)):
        assert "The queue of the profile team: 1 task blocked, 1 queued" in text
        assert 'task 3 is blocked: "Later, with ***"' in text and "Nothing needs you" not in text
    (shared,) = cli("report", "--json")["shared_queues"]
    assert [(each["id"], each["harness"]) for each in shared["tasks"]] == [("2", None), ("3", None)]
    assert cli("status", "--json")["shared_queues"] == [{"profile": "team", "tasks_queued": 2}]
