"""`accept`, `reject` and `retry`, on real repositories."""

import os
import random
import re
import shutil
import signal
from datetime import timedelta
from itertools import count

import pytest
from night_s_work import LINES, Night, changed, unsynced

from harnessgen.controller.base import machine
from harnessgen.controller.base.errors import Refusal
from harnessgen.controller.base.values import replace
from harnessgen.controller.commands import verdicts
from harnessgen.controller.git import branches, landing_branch, task_branch
from harnessgen.controller.git.program import Git
from harnessgen.controller.model.records import Record
from harnessgen.controller.model.tasks import Flag, Stage
from harnessgen.controller.model.work import Left
from harnessgen.controller.store import catalog, task_files
from harnessgen.controller.store.state_file import StateFile
from harnessgen.controller.views import reviewing


def accept(night, *ids, start=unsynced):
    return " ".join(verdicts.accept(night.paths, night.facts, ids, start=start))


def accept_all(night):
    return " ".join(verdicts.accept_all(night.paths, night.facts, start=unsynced)[1])


def reject(night, *ids, start=unsynced):
    return " ".join(verdicts.reject(night.paths, night.facts, ids, start=start))


def retry(night, id, note="Try harder"):
    return verdicts.queue_again(night.paths, night.facts, id, note, start=unsynced)


def refused(night, command, *ids):
    before = night.everything()
    with pytest.raises(Refusal) as caught:
        command(night, *ids)
    assert night.everything() == before
    return str(caught.value)


def task_branches(night):
    listed = night.git("for-each-ref", "--format=%(refname:lstrip=3)", "refs/heads/harness-task")
    return [int(name.partition("-")[0]) for name in listed.split()]


def after_days(monkeypatch, days):
    then = machine.now() + timedelta(days=days)
    monkeypatch.setattr(machine, "now", lambda: then)


class TestAccept:
    def test_all_fast_forwards_through_merges_and_names_what_it_leaves(self, night):
        night.task({"a": "a"}, {"a2": "a"})
        night.commit("Mine", {"mine": "x"})
        night.catch_up()
        night.task({"b": "b"}, stage=Stage.FAILED)
        night.task({"c": "c"}, flags=(Flag.TESTS_REMOVED,))
        told = accept_all(night)
        assert "tasks 1, 3: main has 3 more commits" in told
        assert "Left for you: 2 (failed)" in told and "task 3 is flagged tests-removed" in told
        assert night.git("rev-parse", "main") == night.git("rev-parse", night.landing)
        assert (night.top / "c").read_text() == "c" and not night.git("status", "--porcelain")
        assert night.awaiting() == task_branches(night) == [2]

    def test_one_is_replayed_alone_and_keeps_unrelated_changes(self, night):
        night.task({"a": "a"})
        night.task({"b": "b"})
        night.write({"shared": "staged", "new": "untracked"})
        night.git("add", "shared")
        night.write({"other": "edited"})
        accept(night, 2)
        assert night.files() == {"b"} and night.awaiting() == [1]
        assert night.git("status", "--porcelain").split("\n") == [" M other", "M  shared", "?? new"]
        assert [each.id for each in night.reviewed(2).commits] == [night.git("rev-parse", "main")]
        assert "Already accepted: task 2" in accept(night, 2)

    def test_a_failed_one_comes_from_its_branch_and_back_with_a_reset(self, night):
        night.task({"a": "a"})
        night.task({"b": "b"}, stage=Stage.FAILED)
        accept(night, 2)
        assert night.files() == {"b"} and task_branches(night) == [1]
        night.git("reset", "--hard", "HEAD~")
        night.git("reflog", "expire", "--expire=now", "--all")
        night.git("gc", "-q", "--prune=now")
        assert night.awaiting() == [1, 2]
        accept(night, 1)
        assert task_branches(night) == [2]
        accept(night, 2)
        assert night.files() == {"a", "b"}

    @pytest.mark.parametrize("gone", ["landing", "branch", "both", "every ref but the landing branch"])
    def test_from_whatever_remains(self, night, gone):
        task = night.task({"a": "a"})
        night.commit("Mine", {"mine": "x"})
        night.git("switch", "-q", "--detach", "main", at=night.agent)
        if gone in ("landing", "both"):
            night.git("branch", "-D", night.landing)
        if gone != "landing":
            night.git("branch", "-D", task.branch)
        if gone.startswith("every"):
            night.git("update-ref", "-d", branches.base_of(task.branch))
            night.git("update-ref", "-d", branches.passed_of(task.branch))
        assert ("its branch is gone" in night.reviewed(1).notes) == (gone != "landing")
        accept_all(night)
        assert night.files() == {"a", "mine"} and night.awaiting() == []

    def test_one_whose_commits_are_gone_can_only_be_dismissed(self, night):
        night.task({"a": "a"})
        night.git("switch", "-q", "--detach", "main", at=night.agent)
        for ref in night.git("for-each-ref", "--format=%(refname)").split():
            if ref != "refs/heads/main":
                night.git("update-ref", "-d", ref)
        assert "no longer exist" in refused(night, accept, 1)
        assert "1 (its commits are gone)" in accept_all(night)
        reject(night, 1)
        assert night.awaiting() == []

    def test_with_nothing_to_move_it_is_recorded(self, night):
        night.task()
        night.save(night.plain_task(workdir=str(night.top)))
        assert "tasks 1, 2, with no commit to move" in accept_all(night)
        assert night.awaiting() == task_branches(night) == []
        assert night.reviewed(2).verdict == "accepted"

    @pytest.mark.parametrize("stage", [Stage.DONE, Stage.FAILED])
    def test_two_commits_that_are_alike_are_both_taken(self, night, monkeypatch, stage):
        commit, now = night.commit, night.now()
        with monkeypatch.context() as patch:
            patch.setattr(night, "now", lambda: now)
            patch.setattr(night, "commit", lambda _, *rest: commit("wip", *rest))
            task = night.task({"a": "one"}, {"a": "two"}, stage=stage)
        night.commit("Mine", {"mine": "x"})
        night.git("cherry-pick", f"{task.branch}~")
        assert night.awaiting() == [1]
        accept(night, 1)
        assert (night.top / "a").read_text() == "two" and night.awaiting() == []

    def test_an_older_branch_gains_only_the_task(self, night):
        night.git("branch", "old")
        night.commit("Mine", {"mine": "x"})
        night.catch_up()
        night.task({"a": "a"})
        night.git("switch", "old")
        accept(night, 1)
        assert night.files("old") == {"a"} and night.files("main") == {"mine"}

    def test_not_before_its_leftovers_are_committed(self, night):
        task, file = night.task(stage=Stage.FAILED), StateFile(night.paths)
        record = Record()
        record = replace(record, work=replace(record.work, left=Left(task=task.id, key=task.key)))
        file.save(replace(file.read().state, harnesses={"night": record}))
        assert "is not committed yet" in refused(night, accept, 1)

    def test_a_rejection_is_undone(self, night):
        night.task({"a": "a"})
        reject(night, 1)
        accept(night, 1)
        assert night.files() == {"a"} and not night.reviewed(1).task.rejected_at

    def test_a_conflict_names_the_task_that_it_builds_on(self, night):
        night.task({"shared": changed(n5="one")})
        night.task({"shared": changed(n5="two")})
        night.task({"a": "a"})
        assert "`harnessgen accept 1 2`" in refused(night, accept, 2, 3)
        night.commit("Mine", {"shared": changed(n5="mine")})
        assert "task 1 conflicts with main in shared" in refused(night, accept_all)

    @pytest.mark.parametrize(
        ("theirs", "mine", "said"),
        [
            ({"shared": changed(n1="x")}, {"shared": changed(n20="y")}, "an uncommitted change to shared"),
            ({"shared": None}, {"shared": "edited"}, "an uncommitted change to shared"),
            ({"new": "x"}, {"new": "y"}, "new would be overwritten"),
            ({"env.local": "x"}, {"env.local": "y"}, "env.local would be overwritten"),
            ({"dir.local/file.local": "x"}, {"dir.local": "y"}, "dir.local would be overwritten"),
            ({"dir": "x"}, {"dir/deep/env.local": "y"}, "dir/deep/env.local would be overwritten"),
        ],
    )
    def test_nothing_of_the_user_s_is_overwritten(self, night, theirs, mine, said):
        night.task(theirs)
        night.write(mine)
        assert said in refused(night, accept, 1)

    def test_a_file_may_become_a_folder_and_a_folder_a_file(self, night):
        night.commit("Mine", {"dir/file": "x"})
        night.catch_up()
        night.task({"other": None, "dir/file": None}, {"other/file": "x"})
        night.task({"dir": "x"})
        accept_all(night)
        assert (night.top / "other/file").is_file() and (night.top / "dir").is_file()

    def test_what_it_was_sent_after_comes_first(self, night):
        night.task({"a": "a"})
        night.task()
        night.task({"b": "b"}, after=(1, 2))
        assert "task 3 was sent --after task 1, which is not accepted" in refused(night, accept, 3)
        accept(night, 3, 1)
        assert night.git("log", "--format=%s", "-2").split("\n") == ["Step 1 of task 3", "Step 1 of task 1"]

    @pytest.mark.parametrize(
        "id", ["9", "", "-1", "1.0", "²", "١", "9" * 5000, "a\x1b[2J"], ids=lambda id: ascii(id[:5])
    )  # noqa: RUF001
    @pytest.mark.parametrize("command", [accept, reject])
    def test_an_unknown_id_spoils_all(self, night, command, id):
        night.task({"a": "a"})
        assert "there is no task" in refused(night, command, 1, id)

    @pytest.mark.parametrize(
        ("commands", "said"),
        [
            (["switch --detach"], "HEAD is detached"),
            (["switch --orphan fresh"], "fresh has no commit yet"),
            (["switch -c harness/other"], "has harness/other out"),
            (["merge side"], "a merge is in progress"),
            (["rebase side"], "a rebase is in progress"),
            (["cherry-pick side"], "a cherry-pick is in progress"),
            (["merge --squash side"], "an unresolved conflict in other"),
        ],
    )
    def test_a_checkout_that_cannot_take_it(self, night, commands, said):
        night.task({"a": "a"})
        night.git("switch", "-c", "side")
        night.commit("Side", {"other": "side"})
        night.git("switch", "main")
        night.commit("Mine", {"other": "mine"})
        for command in commands:
            night.git(*command.split(), check=False)
        assert said in refused(night, accept, 1)

    def test_a_missing_repository_holds_up_no_other(self, night, tmp_path):
        gone = Night(night.paths, tmp_path / "gone")
        gone.task({"a": "a"})
        night.task({"b": "b"})
        shutil.rmtree(gone.top)
        assert f"there is no repository in {gone.top}" in refused(night, accept, 1, 2)
        assert "Left for you: 1 (there is no repository" in accept_all(night)
        assert "Dismissed task 1" in reject(night, 1)
        assert night.files() == {"b"} and night.awaiting() == []

    def test_a_refusal_in_one_repository_leaves_the_other_alone(self, night, tmp_path):
        second = Night(night.paths, tmp_path / "second")
        night.task({"a": "a"})
        second.task({"b": "b"})
        second.write({"b": "mine"})
        assert "b would be overwritten" in refused(night, accept, 1, 2)

    def test_a_branch_that_gains_work_afterwards_stays(self, night):
        task = night.task(stage=Stage.FAILED)
        night.task(stage=Stage.CANCELLED)
        night.git("switch", "-q", task.branch, at=night.agent)
        accept(night, 1)
        night.commit("Leftovers", {"a": "a"}, night.agent)
        night.git("switch", "-q", night.landing, at=night.agent)
        night.task({"b": "b"})
        accept(night, 3)
        assert task_branches(night) == [1]

    def test_a_branch_that_is_checked_out_stays(self, night):
        task = night.task({"a": "a"})
        night.git("switch", "-q", task.branch, at=night.agent)
        accept(night, 1)
        assert task_branches(night) == [1]


class TestReject:
    def test_the_rest_is_replayed_with_the_user_s_commits_and_those_of_no_task(self, night):
        night.task({"a": "a"})
        task = night.task({"b": "b"}, {"shared": changed(n1="b")})
        night.commit("By hand", {"hand": "x"}, night.agent)
        night.commit("Mine", {"mine": "x"})
        night.catch_up()
        night.task({"shared": changed(n1="b", n9="c")})
        night.write({"left": "over"}, night.agent)
        night.git("branch", "-D", task.branch)
        assert "took it off harness/night" in reject(night, 2)
        assert night.files(night.landing) == {"a", "hand", "mine"} and "b" in night.files(task.branch)
        assert (night.agent / "shared").read_text() == changed(n9="c")
        assert night.git("status", "--porcelain", at=night.agent) == "?? left"
        night.git("merge-base", "--is-ancestor", "main", night.landing)
        assert night.awaiting() == [1, 3] and night.reviewed(3).is_landed
        assert (night.reviewed(2).verdict, night.reviewed(2).is_landed) == ("rejected", False)
        assert "rejected already" in reject(night, 2)
        accept_all(night)
        assert night.files() == {"a", "mine"} and (night.top / "shared").read_text() == changed(n9="c")

    def test_the_rest_may_then_be_squashed(self, night):
        night.task({"shared": changed(n5="one")})
        night.task({"shared": changed(n5="one", n10="bad")})
        last = night.task({"shared": changed(n5="three", n10="bad")})
        reject(night, 2)
        assert "bad" not in night.git("show", f"{last.branch}:shared")
        night.commit("Mine", {"shared": changed(n15="mine")})
        night.git("merge", "--squash", night.landing)
        night.git("commit", "-m", "Squash")
        night.commit("Edit it", {"shared": "all new"})
        main = night.git("rev-parse", "main")
        assert landing_branch.with_commits_of(Git(night.top), night.git("rev-parse", night.landing), main) == main
        night.git("reset", "--hard", "main", at=night.agent)
        assert night.awaiting() == night.notes() == []

    def test_what_was_resolved_by_hand_in_a_merge_is_kept(self, night):
        night.task({"a": "a"})
        night.task({"shared": changed(n5="task")})
        night.commit("Mine", {"shared": changed(n5="mine")})
        night.git("merge", "main", at=night.agent, check=False)
        night.commit("Merge", {"shared": changed(n5="both")}, night.agent)
        reject(night, 1)
        assert (night.agent / "shared").read_text() == changed(n5="both") and not night.files(night.landing)
        reject(night, 2)
        assert night.git("rev-parse", night.landing) == night.git("rev-parse", "main")

    def test_it_leaves_every_landing_branch_after_a_rename(self, night):
        night.task({"a": "a"})
        night.task({"b": "b"})
        night.landing = "harness/new"
        night.git("switch", "-q", "-c", night.landing, at=night.agent)
        night.task({"c": "c"}, assignee="new")
        reject(night, 1)
        assert (night.files("harness/night"), night.files("harness/new")) == ({"b"}, {"b", "c"})
        night.git("merge-base", "--is-ancestor", "harness/night", "harness/new")

    def test_one_that_landed_but_was_not_recorded(self, night):
        task = night.save(replace(night.task({"a": "a"}), commits=()))
        night.git("branch", "-D", task.branch)
        assert night.reviewed(1).is_landed
        reject(night, 1)
        assert not night.files(night.landing) and night.files(task.branch) == {"a"}

    def test_the_work_of_two_tries_ends_up_on_its_branch(self, night):
        first = night.task({"a": "a"})
        night.task({"b": "b"})
        night.git("update-ref", branches.base_of(first.branch), night.landing)
        night.commit("Second try", {"a": "better"}, night.agent)
        night.git("branch", "-f", first.branch, night.landing)
        reject(night, 1)
        assert night.files(night.landing) == {"b"}
        own = night.git("log", "--format=%s", f"{branches.base_of(first.branch)}..{first.branch}")
        assert own.split("\n") == ["Second try", "Step 1 of task 1"]

    def test_a_later_task_that_needs_it_is_named(self, night):
        night.task({"shared": changed(n5="one")})
        night.task({"shared": changed(n5="two")})
        night.task({"a": "a"})
        night.task({"b": "b"}, after=(3,))
        assert "task 2 cannot be replayed without task 1: it conflicts in shared" in refused(night, reject, 1)
        assert "task 4 was sent --after task 3" in refused(night, reject, 3)
        night.commit("By hand", {"b": "more"}, night.agent)
        assert "which is no task's" in refused(night, reject, 4)
        reject(night, 1, 2)
        assert (night.agent / "shared").read_text() == LINES

    def test_an_accepted_one_is_refused(self, night):
        night.task({"a": "a"})
        night.git("merge", night.landing)
        assert "git revert" in refused(night, reject, 1)

    def test_the_user_s_checkout_is_never_changed(self, night):
        night.task({"a": "a"})
        night.git("switch", "-q", "--detach", at=night.agent)
        night.git("switch", "-q", night.landing)
        assert f"harness/night is checked out in {night.top}" in refused(night, reject, 1)

    def test_nor_is_what_the_agent_has_not_committed(self, night):
        night.task({"a": "a"})
        night.write({"a": "edited"}, night.agent)
        assert "an uncommitted change to a" in refused(night, reject, 1)

    def test_work_that_lands_meanwhile_is_kept(self, night):
        def landing_once(command, variables, input):
            if command[0] == "/bin/sync" and not (night.agent / "b").exists():
                night.task({"b": "b"})
            return unsynced(command, variables, input)

        night.task({"a": "a"})
        reject(night, 1, start=landing_once)
        assert night.files(night.landing) == {"b"} and night.awaiting() == [2]

    def test_one_that_did_not_land_is_dismissed(self, night):
        night.task({"a": "a"}, stage=Stage.FAILED)
        night.save(night.plain_task(workdir=str(night.top)))
        assert f"is still in {night.top}" in reject(night, 1, 2)
        assert night.awaiting() == [] and task_branches(night) == [1]


def test_refs_go_30_days_after_a_verdict_and_never_before_one(night, monkeypatch):
    for name in "abcde":
        night.task({name: name})
    accept(night, 1)
    reject(night, 2, 3)
    night.git("switch", "-q", night.reviewed(3).task.branch, at=night.agent)
    after_days(monkeypatch, 29)
    reject(night, 4)
    assert task_branches(night) == [2, 3, 4, 5]
    after_days(monkeypatch, 2)
    reject(night, 4)
    assert task_branches(night) == [3, 4, 5]
    assert set(re.findall(r"/(\d)-", night.git("for-each-ref"))) == {"3", "4", "5"}
    assert [night.reviewed(id).verdict for id in (1, 2, 5)] == ["accepted", "rejected", None]
    assert "has been deleted" in refused(night, accept, 2)


def test_the_branch_of_a_task_that_left_the_history_is_kept(night, monkeypatch):
    lost = night.task({"a": "a"}, stage=Stage.FAILED)
    monkeypatch.setattr(task_files, "MOST_ENDED", 1)
    task_files.file_away(night.paths, "night", [night.task({"b": "b"}), night.task({"c": "c"})])
    accept(night, 2)
    after_days(monkeypatch, 100)
    reject(night, 3)
    assert night.files(lost.branch) == {"a"}


class TestRetry:
    def test_it_is_open_again_with_its_branch(self, night):
        task = night.task({"a": "a"})
        reject(night, 1)
        night.git("branch", "-D", task.branch)
        retry(night, 1)
        again = reviewing.find(night.paths, night.facts, 1)
        assert (again.state, again.note, again.rejected_at) == ("queued", "Try harder", None)
        assert night.files(again.branch) == {"a"} and night.awaiting() == []
        for command in (retry, accept, reject):
            assert "task 1 has not ended: it is queued" in refused(night, command, 1)

    def test_what_has_landed_as_a_copy_is_not_replayed(self, night):
        night.task({"a": "a"})
        task = night.task({"b": "b"})
        night.task({"b": "changed"})
        reject(night, 1)
        retry(night, 2)
        tip = night.git("rev-parse", night.landing)
        assert task_branch.rebase(Git(night.top), task.branch, tip, [], "Again") == task_branch.Rebased(tip)

    def test_refusals(self, night):
        night.task({"a": "a"})
        night.task({"b": "b"}, assignee="removed")
        accept(night, 1)
        night.task({"c": "c"})
        assert "accepted already" in refused(night, retry, 1)
        assert "the note is not UTF-8" in refused(night, retry, 3, "\udcff")
        assert "removed, which has left the config" in refused(night, retry, 2)
        assert not task_files.owners(catalog.OPEN_TASK, night.paths)


@pytest.mark.parametrize("command", [accept, reject, retry])
def test_a_harness_gives_no_verdict(night, monkeypatch, command):
    night.task({"a": "a"})
    monkeypatch.setattr(machine, "inside_a_harness", lambda: True)
    assert "a harness may not" in refused(night, command, 1)


class Killed(BaseException):
    pass


def a_busy_night(night):
    night.task({"a": "a"})
    night.task({"b": "b", "shared": changed(n3="b")}, {"b": "b2"})
    night.commit("Mine", {"mine": "x"})
    night.catch_up()
    night.task({"c": "c"})
    night.write({"other": "edited", "new": "untracked"})
    night.write({"left": "over"}, night.agent)


def outcome(night):
    trees = [night.git("log", "--format=%T %s", branch) for branch in ("main", night.landing)]
    statuses = [night.git("status", "--porcelain", at=folder) for folder in (night.top, night.agent)]
    files = {name: text for name, text in night.everything()[2].items() if not name.endswith(".json")}
    second = night.reviewed(2)
    return trees, statuses, files, night.awaiting(), task_branches(night), second.verdict, len(second.commits)


@pytest.mark.slow
@pytest.mark.parametrize("command", [accept, reject])
@pytest.mark.parametrize("blow", ["a kill before", "a kill after", "Ctrl-C"])
def test_a_blow_at_every_git_call_loses_nothing(night, tmp_path, tmp_path_factory, command, blow):
    def struck(*arguments):
        is_due = next(calls) == due
        if is_due and blow == "a kill before":
            raise Killed
        answer = unsynced(*arguments)
        if is_due and blow == "Ctrl-C":
            os.kill(os.getpid(), signal.SIGINT)
        elif is_due:
            raise Killed
        return answer

    def put_back():
        shutil.rmtree(tmp_path)
        shutil.copytree(copy, tmp_path, symlinks=True)

    a_busy_night(night)
    copy = shutil.copytree(tmp_path, tmp_path_factory.mktemp("copy") / "all", symlinks=True)
    before, calls, due = night.everything(), count(), -1
    command(night, 2, start=struck)
    expected, total = outcome(night), next(calls)
    assert total > 20 and expected[3] == [1, 3]
    for due in range(total):
        put_back()
        calls = count()
        try:
            command(night, 2, start=struck)
            assert blow == "Ctrl-C"
        except KeyboardInterrupt:
            assert night.everything() == before, due
            continue
        except Killed:
            command(night, 2)
        assert outcome(night) == expected, due


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
def test_weeks_of_tasks_and_verdicts_in_any_order(night, seed):
    """Each task adds a file and edits a line of its own in one that all share, so the files say what is where."""

    def edited(folder, place, text):
        lines = (folder / "shared").read_text().split("\n")
        lines[3 * place] = text
        return {"shared": "\n".join(lines)}

    def tasks_on(branch):
        by_file = {int(name) for name in night.files(branch)}
        assert by_file == set(map(int, re.findall(r"task (\d+)", night.git("show", f"{branch}:shared"))))
        return by_file

    def catch_up():
        new = landing_branch.with_commits_of(Git(night.top), *night.git("rev-parse", night.landing, "main").split())
        assert new
        night.git("reset", "--hard", new, at=night.agent)

    pick, done, failed, accepted = random.Random(seed), set(), set(), set()
    night.commit("Room", {"shared": "".join(f"line {number}\n" for number in range(150))})
    steps, ids = [], count(1)
    for _ in range(30):
        step = pick.choice(
            ["done"] * 5 + ["failed", "mine", "accept", "reject", "reject", "pick", "all", "squash", "merge"]
        )
        id = pick.choice(sorted(done | failed) or [None])
        steps.append((step, id))
        if step in ("done", "failed"):
            catch_up()
            id = next(ids)
            night.task(edited(night.agent, id, f"task {id}"), {str(id): "x"}, stage=Stage(step))
            (done if step == "done" else failed).add(id)
        elif step == "mine":
            night.commit("Mine", edited(night.top, 0, f"mine {len(steps)}"))
        elif step in ("all", "squash", "merge") and done:
            if step == "all":
                accept_all(night)
            else:
                night.git("merge", "--squash" if step == "squash" else "--no-edit", night.landing)
                night.git("commit", "-m", "Squash", check=step == "squash")
            accepted, done = accepted | done, set()
        elif step in ("accept", "reject", "pick") and id:
            if step == "pick":
                night.git("cherry-pick", "-n", *(each.id for each in night.reviewed(id).commits))
                night.git("commit", "-m", "In my words")
            else:
                (accept if step == "accept" else reject)(night, id)
            accepted |= set() if step == "reject" else {id}
            done, failed = done - {id}, failed - {id}
        found = reviewing.overview(night.paths, night.facts)
        assert {each.task.id for each in found.awaiting} == done | failed and not found.notes, steps
        assert tasks_on("main") == accepted and tasks_on(night.landing) - accepted == done, steps
        assert not night.git("status", "--porcelain") and not night.git("status", "--porcelain", at=night.agent)
