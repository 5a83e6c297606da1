"""How a task ends, and what keeps a queue from being used up, with the simulation's agents."""

from contextlib import suppress
from datetime import timedelta

import pytest
from task_world import TaskWorld
from test_work import desk  # noqa: F401

from harnessgen.controller.base.errors import Refusal
from harnessgen.controller.base.values import replace
from harnessgen.controller.model.config import Harness, Profile
from harnessgen.controller.model.inputs import CancelTasks, PutOnHold, Send, Start
from harnessgen.controller.model.tasks import Task, shared_queue
from harnessgen.controller.model.work import Done
from harnessgen.controller.rules.closing.deadlines import deadlines
from harnessgen.controller.rules.tasks import readiness
from harnessgen.controller.store import asks_file, task_files

KINDS = {"terminal": {}, "one-shot": {"prompt": "own", "restart": "no"}}


@pytest.fixture(params=KINDS)
def given(request, desk):  # noqa: F811
    """A desk with those tasks, of which the first has begun."""

    def make(*tasks, **keys):
        world = desk(**KINDS[request.param], **keys)
        for number, sent_with in enumerate(tasks, 1):
            world.send("a", f"Job {number}.", **sent_with)
        world.step("a", Start())
        world.go()
        return world

    return make


def say_done(world, summary="", **keys):
    asks_file.write_done(world.paths, "a", Done(at=world.now, summary=summary, **keys))


def fail(world, status=1, **found):
    id = world.state.tasks_of("a").in_hand.id
    while not world.task("a", id).is_over:
        world.end_turn(status=status, **found)
    world.go()


def attention(world):
    return world.record.attention and world.record.attention.kind


def test_a_task_that_changes_nothing_is_done_only_if_its_agent_says_so(given):
    world = given({}, {}, {"check": "make"})
    world.end_turn(changed=False)
    say_done(world)
    world.end_turn(changed=False)
    world.end_turn(changed=False)  # the word was for the task before
    assert world.states(1, 2, 3) == "unchanged done unchanged" and world.task("a", 2).flags == ("unchecked",)
    assert [each.notify for each in world.told("task-end")] == [True, False, True] and not world.told("done")


def test_done_does_not_outlast_a_failed_check(given):
    world = given({"check": "make"})
    say_done(world)
    world.end_turn(status=1)
    world.end_turn(changed=False)
    assert world.states(1) == "unchanged"


def test_a_task_whose_harness_loses_its_worktree_fails_and_keeps_its_branch(given, tmp_path):
    (tmp_path / "repo/.git").mkdir(parents=True)
    world = given({}, worktree=True, workdir=tmp_path / "repo")
    world.reload({"a": replace(world.harness("a"), worktree=False)})
    world.reboot(clean=True)
    world.go()
    assert world.states(1) == "failed" and world.task("a", 1).branch


def test_an_agent_that_gives_up_fails_its_task_unchecked_and_is_not_quoted(given):
    world, checked = given({"check": "make"}), []
    world.checks = lambda id, status: checked.append(id)
    say_done(world, "no database", failed=True)
    world.end_turn()
    (told,) = world.told("task-end")
    assert (world.states(1), checked) == ("failed", []) and "no database" in told.message not in told.unquoted != ""


@pytest.mark.parametrize(("changed", "state"), [(False, "failed"), (True, "done")])
def test_a_turn_of_denials_fails_a_task_unless_an_earlier_one_did_its_work(given, monkeypatch, changed, state):
    world, real = given({}), readiness.transcript_of
    monkeypatch.setattr(readiness, "transcript_of", lambda case: replace(real(case), calls=2, denied=2))
    world.end_turn(changed=changed)
    assert world.states(1) == state and "denied" in world.task("a", 1).flags


def test_three_failures_in_a_row_stop_the_queue_until_its_owner_acts(given):
    world = given(*[{"check": "make"}] * 8)
    for step in (fail, fail, lambda world: world.end_turn(), fail, fail, fail):
        step(world)
    world.go(3600)
    assert world.states(6, 7, 8) == "failed queued queued" and attention(world) == "queue-stopped"
    assert [each.notify for each in world.told("queue-stopped")] == [True]
    with suppress(Refusal):
        world.step("a", Start(may_loosen=False))  # its agent's own
    assert attention(world) == "queue-stopped"
    world.step("a", Start())
    world.go()
    assert world.states(7) == "running" and attention(world) is None
    assert "it passed before" in world.task("a", 4).detail and "already failed before" in world.task("a", 5).detail


def test_a_check_that_cannot_run_costs_two_turns_and_holds_only_the_tasks_that_share_it(given):
    world = given({}, {}, {"check": "make"}, check="nosuchlinter")
    fail(world, 127)
    assert len(world.prompts) == 3 and world.states(1, 2, 3) == "failed queued running"
    world.end_turn()
    assert world.states(2) == "queued" and attention(world) == "queue-stopped"
    world.reload({"a": replace(world.harness("a"), check="lint")})
    world.go()
    assert world.states(2) == "running"


def test_a_failed_task_s_changes_in_its_owner_s_folder_stop_the_queue(given):
    world = given({"check": "make"}, {})
    world.leaves_changes = True
    fail(world)
    assert world.states(2) == "queued" and "task 1 failed, and its changes" in world.record.attention.detail
    world.send("a", "Job 3.")
    world.go()
    assert world.states(2) == "running"


@pytest.mark.parametrize(("is_destroyed", "states"), [(False, "failed queued"), (True, "failed running")])
def test_git_s_failure_stops_the_queue_but_a_destroyed_clone_costs_one_task(given, is_destroyed, states):
    world = given({}, {})
    fail(world, 0, problem="not a git repository", is_destroyed=is_destroyed)
    assert world.states(1, 2) == states


def test_a_conflict_goes_back_once(given):
    world = given({})
    fail(world, 0, conflict="a.py")
    assert len(world.prompts) == 2 and "in a.py" in world.prompts[1] and "still conflicts" in world.task("a", 1).detail


def test_a_task_is_blocked_behind_one_that_failed_until_that_is_retried_and_lands(given):
    world = given({"check": "make"}, {"after": (1,)}, {"after": (2,)}, {})
    fail(world)
    assert world.states(2, 3, 4) == "blocked blocked running"
    assert [world.task("a", id).detail for id in (2, 3)] == [
        "it comes after task 1, which failed",
        "it comes after task 2, which is blocked",
    ]
    world.end_turn()
    task_files.save_open(world.paths, world.task("a", 1).queued_again("Use the LRU"))
    world.step("a", Send())
    world.go()
    assert world.states(1, 2, 3) == "running queued queued" and world.prompts[-1].endswith("Use the LRU")
    for _ in range(3):
        world.end_turn()
    assert world.states(1, 2, 3) == "done done done"


def test_a_task_is_blocked_behind_one_that_was_rejected(given):
    world = given({}, {})
    world.end_turn()
    world.send("a", "Job 3.", after=(1,))
    task_files.change_ended(world.paths, replace(world.task("a", 1), rejected_at=world.now))
    world.end_turn()
    assert world.task("a", 3).detail == "it comes after task 1, which was rejected"


def test_a_retry_that_comes_before_the_history_has_the_task_is_not_lost(given):
    world = given({})
    world.step("a", CancelTasks((1,)))
    task_files.save_open(world.paths, world.task("a", 1).queued_again(""))
    world.step("a", Start())
    world.go()
    world.end_turn()
    assert (world.states(1), world.task("a", 1).retries) == ("done", 1)


def test_first_goes_before_those_that_wait(given):
    world = given({}, {})
    world.send("a", "Job 3.", first=True)
    world.end_turn()
    assert world.states(2, 3) == "queued running"


def test_a_task_s_own_limit_binds_with_the_controller_down(given):
    world = given({"timeout": 600.0}, {})
    assert deadlines(world.preview("a").case)
    world.end_turn()
    assert not deadlines(world.preview("a").case)


def test_an_idle_prompt_does_not_go_on_with_a_task_s_model(desk):  # noqa: F811
    world = desk()
    world.send("a", "Job 1.", model="dear")
    world.go()
    world.reload({"a": replace(world.harness("a"), idle_prompt="More.")})
    own = world.unit.session
    for _ in range(2):
        world.end_turn(status=1)
    assert world.prompts == ["Job 1.", "hello", "More."]
    assert world.unit.session != own and world.record.launch.model == ""


class Pair(TaskWorld):
    profiles = {"crew": Profile("crew", harnesses=("a", "b"))}  # noqa: RUF012

    def go(self, seconds=2):
        self.now += timedelta(seconds=seconds)
        for name in "abab":
            self.settle()
            self.run_request(name)
            self.look_in_the_inbox(name)

    def hold(self, name, **length):
        self.step(name, PutOnHold(self.now + timedelta(**length)))
        self.go(), self.go(16 * 60)

    def share(self, *texts):
        drafts = [Task(id=0, assignee="", profile="crew", text=text, queued_at=self.now) for text in texts]
        task_files.add(self.paths, shared_queue("crew"), drafts, lambda: self.state)
        self.go()

    def holders(self):
        return [task.assignee for task in self.state.tasks]


@pytest.fixture
def pair(tmp_path, monkeypatch, journalled, no_syncs):
    keys = {"adapter": "claude-code", "enabled": True, "worktree": True, "workdir": tmp_path}
    return Pair(tmp_path, monkeypatch, {name: Harness(name=name, **keys) for name in "ab"})


def test_each_idle_agent_takes_the_next_shared_task(pair):
    pair.share("One", "Two", "Three")
    assert sorted(pair.holders()[:2]) == ["a", "b"] and pair.holders()[2] == ""
    pair.finish("b"), pair.go()
    assert pair.agents["b"].prompts()[-1] == "Three"


def test_a_task_goes_to_another_agent_once_and_only_for_a_long_hold(pair):
    pair.share("One")
    first, (other,) = pair.holders()[0], {*"ab"} - {*pair.holders()}
    pair.hold(first, minutes=50)
    assert pair.holders() == [first]
    pair.hold(first, hours=3)
    assert pair.holders() == [other] and pair.agents[other].prompts()[-1].startswith("One\n\nAnother agent")
    pair.step(first, Start())
    pair.hold(other, hours=3)
    assert pair.holders() == [other] and pair.agents[first].prompts() == ["One"]


def test_a_task_stays_with_its_agent_while_no_other_may_run(pair):
    pair.hold("b", hours=9)
    pair.share("One")
    pair.hold("a", hours=3)
    pair.go(3 * 3600)
    assert pair.holders() == ["a"] and "cut short" in pair.agents["a"].prompts()[-1]
