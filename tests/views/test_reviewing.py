"""What awaits a verdict, read from real repositories."""

import json
import os
import subprocess

import pytest
from night_s_work import LINES, changed

from harnessgen.controller.base.values import replace
from harnessgen.controller.git import landing_branch
from harnessgen.controller.git.program import Git
from harnessgen.controller.model.config import Config, Harness, Profile
from harnessgen.controller.model.facts import Applied
from harnessgen.controller.model.tasks import Span, Stage
from harnessgen.controller.store import catalog, last_good, task_files
from harnessgen.controller.views import diffs, reviewing, task_json
from harnessgen.controller.views.diffs import Changed

SQUASH = ["merge --squash harness/night", "commit -m Squash"]


def run(night, commands):
    for command in commands:
        night.git(*command.split())


def test_which_tasks_await(night):
    night.task({"a": "a"})
    night.task(stage=Stage.UNCHANGED)
    night.task(stage=Stage.FAILED)
    night.task(stage=Stage.CANCELLED)
    night.task({"b": "b"}, stage=Stage.CANCELLED)
    night.task({"c": "c"}, assignee="removed")
    night.save(night.plain_task(stage=Stage.FAILED, flags=()))
    earlier = {"version": 1, "order": {"id": 8, "harness": "night", "text": "Old", "queued_at": "2025-01-01T00:00:00Z"}}
    earlier["progress"] = {"state": "done", "ended_at": "2025-01-01T00:00:00Z"}
    catalog.ENDED_TASK.path(night.paths, f"8_{task_files.owner_key('night')}").write_text(json.dumps(earlier))
    catalog.ENDED_TASK.path(night.paths, f"9_{task_files.owner_key('night')}").write_text("{damaged")
    assert night.awaiting() == [1, 2, 3, 5, 6, 7]
    assert (night.reviewed(8).title, night.reviewed(8).verdict) == ("Old", None)
    assert night.awaiting("removed") == [6]


def test_a_profile_names_its_queue_and_its_members(night):
    harnesses = {name: Harness(name=name) for name in ("night", "day")}
    config = Config(harnesses, profiles={"crew": Profile(name="crew", harnesses=("night",))})
    last_good.write(night.paths, Applied(config=config))
    for fields in ({}, {"assignee": "day"}, {"assignee": "day", "profile": "crew"}):
        night.save(night.plain_task(**fields))
    assert (night.awaiting("crew"), night.awaiting("day")) == ([1, 3], [2, 3])


BY_HAND = {
    "a merge": ["merge --no-edit harness/night"],
    "a rebase": ["switch -c copy harness/night", "rebase main", "switch main", "merge copy", "branch -D copy"],
    "cherry-picks": ["cherry-pick main..harness/night"],
    "a squash": SQUASH,
    "a squash after a cherry-pick": [
        "cherry-pick harness/night~4",
        "cherry-pick -n harness/night~4..harness/night",
        "commit -m All",
    ],
    "a fixup": [
        "cherry-pick harness/night~4",
        "cherry-pick -n harness/night~4..harness/night",
        "commit --amend --no-edit",
    ],
    "reworded copies": [each for n in "43210" for each in (f"cherry-pick -n harness/night~{n}", f"commit -m Mine{n}")],
}


@pytest.mark.parametrize("commands", BY_HAND.values(), ids=list(BY_HAND))
def test_work_taken_by_hand_is_accepted_until_a_reset(night, commands):
    night.task({"shared": changed(n5="one"), "scratch": "x"})
    night.task({"shared": changed(n5="two")}, {"picture": "\0one", 'a "b"\té\udcff': "x", "other": None})
    night.task({"scratch": None})
    night.task({"shared": changed(n5="four"), "picture": "\0two", "empty": ""})
    night.commit("Mine", {"shared": changed(n15="mine")})
    before = night.git("rev-parse", "main")
    assert night.awaiting() == [1, 2, 3, 4]
    run(night, commands)
    assert night.awaiting() == night.notes() == []
    night.commit("Edit those lines", {"shared": "all new\n", "picture": None})
    night.task({"later": "x"})
    assert night.awaiting() == [5]
    night.git("switch", "-c", "elsewhere", before)
    assert night.awaiting() == [5] and night.reviewed(1).notes == ("it is on main",)
    run(night, ["switch main", f"reset --hard {before}"])
    assert night.awaiting() == [1, 2, 3, 4, 5]


def test_a_squash_of_some_leaves_the_others(night):
    night.task({"shared": changed(n2="one")})
    night.task({"shared": changed(n2="one", n8="two")})
    night.task({"shared": changed(n2="one", n8="two", n14="three")})
    night.git("cherry-pick", "-n", f"{night.landing}~2", night.landing)
    night.commit("Two of them, and an edit", {"shared": changed(n2="one", n14="three", n19="mine")})
    assert night.awaiting() == [2]


def test_a_squash_whose_conflict_was_resolved_by_keeping_both(night):
    night.task({"shared": LINES + "theirs\n"})
    night.commit("Mine", {"shared": LINES + "mine\n"})
    night.commit("Squash", {"shared": LINES + "mine\ntheirs\n"})
    assert night.awaiting() == []


def test_one_squash_each_morning(night):
    for day in "123":
        night.task({"shared": changed(n5=f"early {day}")})
        night.task({"shared": changed(n5=f"late {day}")})
        assert len(night.awaiting()) == 2
        run(night, SQUASH)
        night.catch_up()
    night.task({"shared": changed(n5="late 1")})
    assert night.awaiting() == [7]


NOT_TAKEN = {
    "another edit to its file": {"shared": changed(n15="mine")},
    "the same line elsewhere, among others": {"shared": changed(n15="x", n16="y")},
    "only one of its files": {"shared": changed(n5="x")},
    "only one of its lines": {"shared": changed(n5="x"), "other": changed(n1="y")},
}


@pytest.mark.parametrize("mine", NOT_TAKEN.values(), ids=list(NOT_TAKEN))
def test_a_likeness_is_no_accept(night, mine):
    night.task({"shared": changed(n5="x"), "other": changed(n1="y", n9="z")})
    night.commit("Mine", mine)
    assert night.awaiting() == [1]


def test_one_that_undoes_or_repeats_an_accepted_task_still_awaits(night):
    night.commit("Mine", {"mine": "x"})
    night.task({"shared": changed(n5="x")})
    night.task({"shared": LINES})
    night.task({"shared": changed(n5="x")})
    night.git("cherry-pick", f"{night.landing}~2")
    assert night.awaiting() == [2, 3]


def test_a_change_of_mode_alone(night):
    (night.agent / "shared").chmod(0o755)
    night.task({})
    night.commit("Mine", {"shared": changed(n1="mine")})
    assert night.awaiting() == [1]
    run(night, SQUASH)
    assert night.awaiting() == []


def test_a_branch_that_an_agent_made_is_not_the_user_s(night):
    night.task({"a": "a"})
    night.git("switch", "-c", "fix/login", at=night.agent)
    night.git("switch", night.landing, at=night.agent)
    night.git("branch", "backup", night.landing)
    assert night.awaiting() == [1]
    for branch in ("fix/login", "main"):
        night.git("switch", branch)
        assert night.awaiting() == [1]
    run(night, ["switch -c feature", "merge harness/night", "switch main"])
    assert night.awaiting() == []


def test_commits_that_its_agent_took_from_the_user_are_not_the_task_s(night):
    task = night.task(stage=Stage.FAILED)
    night.commit("Mine", {"mine": "x"})
    night.git("branch", "-f", task.branch, "main")
    night.save(replace(task, ended_at=night.now()))
    assert night.awaiting() == [1] and night.reviewed(1).commits == ()


def test_a_squash_is_found_without_the_landing_branch(night):
    night.task({"shared": changed(n5="one")})
    night.task({"shared": changed(n5="two")})
    night.commit("Mine", {"shared": changed(n15="mine")})
    run(night, SQUASH)
    night.git("reset", "--hard", "main", at=night.agent)
    assert night.awaiting() == []


@pytest.mark.parametrize("commands", [SQUASH, ["cherry-pick harness/night"]])
def test_the_landing_branch_catches_up_after_an_edit_to_accepted_lines(night, commands):
    def caught_up():
        return landing_branch.with_commits_of(Git(night.top), *night.git("rev-parse", night.landing, "main").split())

    night.task({"shared": changed(n5="one")})
    night.commit("Mine", {"mine": "x"})
    run(night, commands)
    night.task({"shared": changed(n5="one", n15="two")})
    night.commit("Edit it", {"shared": changed(n5="mine")})
    assert night.git("show", f"{caught_up()}:shared") + "\n" == changed(n5="mine", n15="two")
    assert night.notes() == []
    night.commit("Edit more", {"shared": changed(n5="mine", n15="mine")})
    assert caught_up() is None and "does not merge cleanly" in night.notes()[0]


def test_what_a_task_changed(night):
    night.task({"shared": changed(n1="x"), "tmp": "x"}, {"tmp": None, "other": None, "moved": LINES, "picture": "\0"})
    night.task(
        {"a\x1b[2J made-up-secret": "key = made-up-secret\n\x1b[1Ahidden\rshown\n\udcff\n"}, text="made-up-secret"
    )
    first, second = reviewing.awaiting(night.paths, night.facts)
    assert first.files == (Changed("other => moved", 0, 0), Changed("picture", 0, 0, True), Changed("shared", 1, 1))
    assert (first.title, first.seconds, first.is_landed) == ("Do thing 1", 180, True)
    assert [each.subject for each in first.commits] == ["Step 1 of task 1", "Step 2 of task 1"]
    assert "-line 1\n+x\n" in reviewing.diff_of(first) and "tmp" not in reviewing.diff_of(first)
    assert (second.title, second.files[0].path) == ("***", "a\\x1b[2J ***")
    assert reviewing.diff_of(second).endswith("+key = ***\n+\\x1b[1Ahidden\\rshown\n+\\udcff")


def test_a_diff_is_bounded(night):
    night.task({"long": "x" * 100_000 + "\n", "many": "a line\n" * 500_000})
    diff = reviewing.diff_of(night.reviewed(1))
    assert len(diff) < diffs.MOST_BYTES and "more characters" in diff and "The diff is cut" in diff
    assert night.reviewed(1).lines == (500_001, 0)


def test_with_no_worktree_only_commits_that_exist_are_listed(night):
    def subjects():
        (listed,) = task_json.all_as_json([task], night.facts)
        assert all(night.git("branch", "--contains", each["id"]) for each in listed["commits"])
        return [each["subject"] for each in listed["commits"]]

    night.git("switch", "-c", "fix/login")
    since = night.now()
    night.commit("One", {"a": "a"})
    night.commit("Two", {"b": "b"})
    task = night.save(night.plain_task(workdir=str(night.top), spans=(Span(since=since, until=night.now()),)))
    night.git("switch", "main")
    night.commit("Mine", {"mine": "x"})
    assert subjects() == ["One", "Two"] and [each.path for each in night.reviewed(1).files] == ["a", "b"]
    night.git("rebase", "main", "fix/login")
    assert subjects() == ["One", "Two"]
    night.git("reset", "--hard", "main")
    assert subjects() == []


def test_json(night):
    night.task({"a": "a"})
    task = night.task({"b": "b"}, after=(1,), checked_with="make", check_output="ok", cost_usd=0.5)
    night.git("cherry-pick", task.branch)
    waiting = replace(night.plain_task(), assignee="", profile="crew", stage=Stage.QUEUED)
    first, second = task_json.all_as_json([task, waiting], night.facts)
    expected = {"title": "Do thing 2", "branch": task.branch, "flags": ["unchecked"], "after": ["1"], "check": "make"}
    expected |= {"verdict": "accepted", "cost_usd": 0.5, "check_output": "ok"}
    expected |= {"commits": [{"id": night.git("rev-parse", "main"), "subject": "Step 1 of task 2"}]}
    assert expected.items() <= first.items() and (second["harness"], second["verdict"]) == (None, None)


def test_notes(night):
    night.task({"shared": changed(n5="task")})
    night.commit("Mine", {"other": "mine"})
    assert night.notes() == []
    night.commit("Mine", {"shared": changed(n5="mine")})
    night.commit("By hand", {"hand": "x"}, night.agent)
    run(night, ["branch harness-saved/night", "branch harness-task/77-abcd"])
    conflict, loose, saved, left = night.notes()
    assert "harness/night does not merge cleanly with main (shared)" in conflict
    assert "has a commit that is no task's" in loose and "harness-saved/night holds" in saved and "77-abcd" in left


def test_it_writes_nothing_and_runs_none_of_the_repository_s_programs(night, tmp_path):
    def stamps():
        return {path: path.stat().st_mtime_ns for path in night.top.rglob("*")}

    night.task({"shared": changed(n5="task")})
    night.commit("Mine", {"shared": changed(n15="mine"), ".gitattributes": "* merge=own diff=own filter=own"})
    for key in ("merge.own.driver", "diff.own.textconv", "diff.own.command", "filter.own.clean", "core.fsmonitor"):
        night.git("config", key, f"touch {tmp_path}/ran; false")
    night.git("config", "merge.renormalize", "true")
    os.utime(night.top / "shared", (0, 0))
    before = stamps()
    (found,), notes = reviewing.overview(night.paths, night.facts)
    assert "+task" in reviewing.diff_of(found) and notes == []
    assert stamps() == before and not (tmp_path / "ran").exists()


def test_more_tasks_start_no_more_processes(night, monkeypatch):
    def processes():
        started, start = [], subprocess.Popen.__init__
        with monkeypatch.context() as patch:
            patch.setattr(subprocess.Popen, "__init__", lambda *a, **k: started.append(a) or start(*a, **k))
            reviewing.overview(night.paths, night.facts)
        return len(started)

    night.commit("Mine", {"shared": changed(n15="mine")})
    night.task({"shared": changed(n1="first")})
    few = processes()
    for number in range(8):
        night.task({"shared": changed(n1=str(number))}, stage=Stage.FAILED if number % 2 else Stage.DONE)
    assert processes() == few > 0
