"""Tasks that 0.2.0 had in hand. Its folder is never edited; the rarer moments are written into a copy."""

import json
import shutil
from datetime import UTC, datetime
from pathlib import Path

import pytest

from harnessgen.controller.base.paths import Paths
from harnessgen.controller.base.values import replace
from harnessgen.controller.facts.gathering import Gatherer
from harnessgen.controller.model.phases import Phase
from harnessgen.controller.model.tasks import Stage
from harnessgen.controller.model.work import Check, Delivery, Idling, Subject, Topic, Work, first_words_of
from harnessgen.controller.rules.step import decide
from harnessgen.controller.store import task_files
from harnessgen.controller.store.state_file import StateFile
from harnessgen.controller.systemd.units import Listing
from harnessgen.controller.views import task_json, tasks
from harnessgen.controller.views.status import projection

RECORDED = Path(__file__).with_name("tasks-in-flight-0.2.0")
SHOWN = json.loads((RECORDED / "shown.json").read_text())
RECORDS = json.loads((RECORDED / "state/state.json").read_text())["harnesses"]
SENT = {int(task["id"]): task for task in SHOWN["tasks"]}
STAGES = dict.fromkeys(SENT, Stage.QUEUED) | {
    1: Stage.BLOCKED,
    2: Stage.WORKING,
    4: Stage.WORKING,
    6: Stage.WORKING,
    8: Stage.CHECKING,
    10: Stage.WORKING,  # a one-shot's check is a part of its run
}
instant = datetime.fromisoformat


@pytest.fixture
def paths(tmp_path, monkeypatch, journalled):
    shutil.copytree(RECORDED, tmp_path, dirs_exist_ok=True)
    monkeypatch.setenv("HARNESSGEN_CONFIG", str(tmp_path / "harness.toml"))
    monkeypatch.setenv("HARNESSGEN_STATE_DIR", str(tmp_path / "state"))
    monkeypatch.setenv("HARNESSGEN_DATA_DIR", str(tmp_path / "data"))
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(tmp_path))
    monkeypatch.setenv("TZ", "UTC")
    return Paths.from_environment()


def read(paths):
    contents = StateFile(paths).read()
    assert contents.damage == ""
    return contents.state


def first_plan(paths, up=RECORDS):
    gatherer = Gatherer(paths)
    listing = Listing(dict.fromkeys(up, Phase.RUNNING), frozenset({"harness@job-turn.timer"}))
    return decide(gatherer.with_units(gatherer.read_files(), listing).facts, instant(SHOWN["at"]))


def all_tasks(paths, state):
    found = (each(paths, name, state) for name in state.harnesses for each in (tasks.open_tasks, tasks.ended_tasks))
    return sorted((task for some in found for task in some), key=lambda task: task.id)


def assert_as_they_were_sent(found, stages):
    assert [(task.id, task.stage) for task in found] == list(stages.items())
    assert [(task.text, task.check or None) for task in found] == [(t["text"], t["check"]) for t in SENT.values()]


def assert_saving_loses_nothing(paths):
    file, state = StateFile(paths), read(paths)
    before = all_tasks(paths, state)
    file.save(state)
    assert json.loads(file.path.read_text())["version"] > 2
    assert read(paths) == state and all_tasks(paths, read(paths)) == before


def test_each_task_is_at_its_stage_and_as_that_release_showed_it(paths):
    found = all_tasks(paths, read(paths))
    assert_as_they_were_sent(found, STAGES)
    for task in found:
        assert SENT[task.id].items() <= task_json.as_json(task, SENT[task.id]["commits"], UTC).items()


@pytest.mark.parametrize("name", RECORDS)
def test_a_task_that_has_begun_keeps_its_conversation_its_time_and_its_asks(paths, name):
    work = RECORDS[name]["work"]
    (task,), (old,) = read(paths).tasks_of(name).open, work.get("blocked") or [work["task"]]
    assert (task.id, task.session, task.workdir) == (old["id"], old["session"], old["workdir"])
    assert task.asks == tuple(old.get("asks", ()))
    spans = [(instant(span["since"]), span.get("until") and instant(span["until"])) for span in old["spans"]]
    assert [(span.since, span.until) for span in task.spans] == spans


@pytest.mark.parametrize(
    ("name", "in_a_turn", "check", "requests"),
    [
        ("claude-ask", None, None, 1),
        ("claude-turn", 2, None, 1),
        ("codex-turn", 4, None, 1),
        ("codex-check", None, Check(request=2), 2),
        ("job-turn", 6, Check(request=1), 1),
        ("job-check", 10, Check(request=1), 1),
    ],
)
def test_the_delivery_and_the_check_are_as_they_were(paths, name, in_a_turn, check, requests):
    record, old = read(paths).harnesses[name], RECORDS[name]["work"]
    delivery = in_a_turn and Delivery(
        topic=Topic.TASK,
        first_words=first_words_of(SENT[in_a_turn]["text"]),
        last_ask=old["message"].get("last_ask", 0),
        sent_at=instant(old["message"]["offered_at"]),
        sent_to=record.launch.at,
    )
    rest = {"spoke_in": record.launch.at, "for_tasks": name == "job-check"}
    assert record.work == Work(delivery=delivery, check=check, requests=requests, **rest)


def test_the_first_step_takes_in_the_queue_and_moves_no_task(paths):
    plan = first_plan(paths)
    assert (plan.to("start"), plan.to("stop")) == ([], [])
    assert {task.id: (task.assignee, task.stage) for task in plan.state.tasks} == {
        id: (SENT[id]["harness"], stage) for id, stage in STAGES.items()
    }
    for row in SHOWN["list"]:
        shown, keys = projection(plan.decisions[row["name"]]), ("state", "enabled", "task", "tasks_queued")
        assert [shown.get(key) for key in keys] == [row.get(key) for key in keys]


def test_saving_it_again_loses_nothing(paths):
    assert_saving_loses_nothing(paths)


# The rest is written by hand, as 0.2.0 would have, into the record of a Codex on a terminal with tasks 4 and 5.
NAME = "codex-turn"
LAUNCH, SESSION = RECORDS[NAME]["launch"]["at"], RECORDS[NAME]["conversation"]["session"]
EARLIER, THEN = "2026-12-30T11:32:51+00:00", "2026-12-30T11:32:52+00:00"
MARK = first_words_of(SENT[4]["text"])
TAKEN = {"id": 4, "state": "running", "spans": [{"since": THEN}]}
BEGUN = TAKEN | {"session": SESSION, "workdir": "/home/dev/work/codex-turn"}
OVER = BEGUN | {"spans": [{"since": EARLIER, "until": THEN}], "ended_at": THEN}
OFFERED = {"offered_at": THEN, "after": EARLIER, "offered_to": LAUNCH}
AS_SENT = {"sent_at": instant(THEN), "after": instant(EARLIER), "sent_to": instant(LAUNCH)}
OUTPUT = "The check of your task failed with exit status 1."


def result(kind):
    return {"errand": {"kind": kind, "number": 3, "asked_at": THEN}, "errands": 3}


IN_CODEX_S_QUEUE = {
    "task": TAKEN,
    "message": {"topic": "task", "mark": MARK, **OFFERED},
    "offer": {"session": SESSION, "mark": MARK},
    **result("deliver"),
}
# Each has the old work, the new, and what tasks then hold.
MOMENTS = {
    "a prompt in Codex's queue": (
        IN_CODEX_S_QUEUE,
        Work(delivery=Delivery(topic=Topic.TASK, first_words=MARK, request=3, session=SESSION, **AS_SENT), requests=3),
        {4: {"stage": Stage.SENDING, "session": None}},
    ),
    "a prompt in the queue of a Codex that has since stopped": (
        {key: value for key, value in IN_CODEX_S_QUEUE.items() if key != "errand"},
        Work(delivery=Delivery(topic=Topic.TASK, first_words=MARK, session=SESSION, **AS_SENT), requests=3),
        {4: {"stage": Stage.SENDING}},
    ),
    "an offer whose message was dropped": (
        {"ended": [OVER | {"state": "cancelled"}], "offer": {"session": SESSION, "mark": MARK}},
        Work(withdrawn=Delivery(topic=Topic.TASK, first_words=MARK, session=SESSION)),
        {4: {"stage": Stage.CANCELLED}},
    ),
    "a dropped offer beside another message": (
        {"task": TAKEN, "message": {"topic": "task", "mark": MARK}, "offer": {"session": SESSION, "mark": "More."}},
        Work(
            delivery=Delivery(topic=Topic.TASK, first_words=MARK),
            withdrawn=Delivery(topic=Topic.TASK, first_words="More.", session=SESSION),
        ),
        {4: {"stage": Stage.SENDING}},
    ),
    "a failed check's output, yet to be offered": (
        {"task": BEGUN | {"failed_checks": 2}, "message": {"topic": "check", "text": OUTPUT, "mark": OUTPUT}},
        Work(delivery=Delivery(topic=Topic.CHECK, text=OUTPUT, first_words=OUTPUT)),
        {4: {"stage": Stage.SENDING, "failed_checks": 2, "session": SESSION}},
    ),
    "a failed check's output on its way": (
        {
            "task": BEGUN | {"failed_checks": 1},
            "message": {"topic": "check", "text": OUTPUT, "mark": OUTPUT, **OFFERED},
            "offer": {"session": SESSION, "mark": OUTPUT},
            **result("deliver"),
        },
        Work(
            delivery=Delivery(
                topic=Topic.CHECK, text=OUTPUT, first_words=OUTPUT, request=3, session=SESSION, **AS_SENT
            ),
            requests=3,
        ),
        {4: {"stage": Stage.SENDING, "failed_checks": 1}},
    ),
    "a turn that was cut": (
        {"task": BEGUN, "message": {"topic": "task", "mark": MARK, **OFFERED, "arrived": True, "cut": True}},
        Work(delivery=Delivery(topic=Topic.TASK, first_words=MARK, cut=True, **AS_SENT)),
        {4: {"stage": Stage.WORKING}},
    ),
    "a check that is due": ({"task": BEGUN}, Work(), {4: {"stage": Stage.CHECKING}}),
    "done_when running": (
        {**result("survey"), "idling": {"day": "2026-12-30", "sent": 2}},
        Work(check=Check(request=3, subject=Subject.IDLING), requests=3, idling=Idling(day="2026-12-30", sent=2)),
        {4: {"stage": Stage.QUEUED}},
    ),
    "tasks that have ended and are not filed": (
        {"ended": [OVER | {"id": 5, "state": "failed", "detail": "Why."}, OVER | {"state": "done", "summary": "So."}]},
        Work(),
        {
            4: {"stage": Stage.DONE, "summary": "So.", "ended_at": instant(THEN)},
            5: {"stage": Stage.FAILED, "detail": "Why."},
        },
    ),
}


def edit(path, change):
    document = json.loads(path.read_text())
    change(document)
    path.write_text(json.dumps(document))


def put_work(paths, work):
    edit(paths.state / "state.json", lambda state: state["harnesses"][NAME].update(work=work))


@pytest.mark.parametrize(("old", "new", "held"), MOMENTS.values(), ids=list(MOMENTS))
def test_a_moment_that_is_hard_to_catch_keeps_its_meaning(paths, old, new, held):
    put_work(paths, old)
    state = read(paths)
    found = all_tasks(paths, state)
    assert state.harnesses[NAME].work == new
    assert_as_they_were_sent(found, STAGES | {id: fields["stage"] for id, fields in held.items()})
    for task in (task for task in found if task.id in held):
        assert task == replace(task, assignee=NAME, **held[task.id])
    assert_saving_loses_nothing(paths)


def test_tasks_that_had_ended_are_filed_whole_and_then_forgotten(paths):
    put_work(paths, MOMENTS["tasks that have ended and are not filed"][0])
    before = all_tasks(paths, read(paths))
    task_files.file_away(paths, NAME, first_plan(paths).state.tasks_of(NAME).over)
    state = first_plan(paths).state  # from format 2 again, as after a power cut
    assert [task for task in state.tasks if task.assignee == NAME] == []
    assert all_tasks(paths, state) == before


@pytest.mark.parametrize("moved", ["nothing", "the record", "the record and one file"])
def test_tasks_follow_a_rename_that_was_in_progress(paths, moved):
    def in_the_config(applied):
        tables = applied["config"]["harnesses"]
        tables["new"], applied["renamed"] = tables.pop(NAME), {"new": NAME}
        if moved == "nothing":
            applied["retired"] = {NAME: {"harness": tables["new"], "since": THEN, "successors": ["new"]}}

    def in_the_state(state):
        records = state["harnesses"]
        copy = {"enabled": True, "configured_enabled": True, "renamed_from": NAME}
        records["new"] = copy if moved == "nothing" else records.pop(NAME)

    edit(paths.state / "config.json", in_the_config)
    edit(paths.state / "state.json", in_the_state)
    if moved == "the record and one file":
        (file,) = paths.state.glob("tasks/open/4_*")
        file.rename(file.with_name(f"4_{task_files.owner_key('new')}.json"))

    if moved == "nothing":
        state = first_plan(paths).state  # with the old unit still up
        assert [(task.id, task.assignee) for task in state.tasks if task.id == 4] == [(4, NAME)]
        assert_as_they_were_sent(all_tasks(paths, state), STAGES)
        edit(paths.state / "config.json", lambda applied: applied.update(retired={}))

    state = first_plan(paths, up=RECORDS.keys() - {NAME}).state
    assert NAME not in state.harnesses and state.harnesses["new"].work.delivery.first_words == MARK
    found = all_tasks(paths, state)
    assert_as_they_were_sent(found, STAGES)
    assert [task.id for task in found if task.assignee == "new"] == [4, 5]


@pytest.mark.parametrize(
    ("old", "stage"),
    [
        (IN_CODEX_S_QUEUE, Stage.FAILED),
        (RECORDS[NAME]["work"], Stage.WORKING),
        ({"task": BEGUN}, Stage.FAILED),
        ({"task": BEGUN, **result("check")}, Stage.CHECKING),
        ({"ended": [OVER | {"state": "done"}]}, Stage.DONE),
    ],
    ids=["offered", "in a turn", "its check due", "its check running", "ended"],
)
def test_a_missing_file_fails_only_a_task_that_still_needs_it(paths, old, stage):
    put_work(paths, old)
    (file,) = paths.state.glob("tasks/open/4_*")
    file.unlink()
    assert_saving_loses_nothing(paths)
    state = first_plan(paths).state
    assert {task.id: task.stage for task in state.tasks} == STAGES | {4: stage}
    (task,) = (task for task in state.tasks if task.id == 4)
    assert (task.assignee, task.detail) == (NAME, "its file is missing or damaged" if stage is Stage.FAILED else "")
