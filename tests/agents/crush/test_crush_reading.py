import json
import os
import sqlite3
import time
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest
from agent_fixtures import LONG_AGO, ONE, SAMPLES, Stage, sample, since

from harnessgen.controller.agents.crush.database import read_sessions
from harnessgen.controller.agents.interface import Invocation
from harnessgen.controller.agents.registry import AGENTS
from harnessgen.controller.agents.shared.processes import live_process
from harnessgen.controller.base.values import replace
from harnessgen.controller.model.config import Harness
from harnessgen.controller.model.turns import Turn, Unattributed

CRUSH = AGENTS["crush"]
ROWS = sample("crush/messages.jsonl")
CALLING = [ROWS[0], {**ROWS[1], "parts": ROWS[1]["parts"][:1], "finished_at": None}]


@pytest.fixture
def stage(tmp_path):
    with Stage(tmp_path) as stage:
        yield stage


@pytest.fixture
def database(stage):
    path = stage.place.workdir / ".crush/crush.db"
    path.parent.mkdir()
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript("PRAGMA journal_mode=WAL;" + (SAMPLES / "crush/schema.sql").read_text())
    return path


def store(connection, rows, parent=None):
    for row in rows:
        session = "INSERT OR IGNORE INTO sessions (id, parent_session_id, title, updated_at, created_at) VALUES "
        connection.execute(session + "(?, ?, '', 0, 0)", [row["session_id"], parent])
        values = {**row, "parts": json.dumps(row["parts"])}
        connection.execute(f"INSERT INTO messages ({', '.join(values)}) VALUES (:{', :'.join(values)})", values)
    connection.commit()


def insert(database, rows, parent=None):
    with closing(sqlite3.connect(database)) as connection:
        store(connection, rows, parent)


def at(moment, rows):
    return [{**row, "created_at": int(moment), "updated_at": int(moment)} for row in rows]


def finish(reason, **more):
    return {**ROWS[3], "parts": [{"type": "finish", "data": {"reason": reason, **more}}]}


MESSAGES = {
    "a prompt": (ROWS[:1], "working"),
    "a running tool": (CALLING, "working"),
    "a finished call": (ROWS[:2], "working"),
    "a tool's result": (ROWS[:3], "working"),
    "a finished turn": (ROWS[:4], "idle"),
    "a reply on its way": (ROWS[4:6], "working"),
    "an API error": (ROWS[8:10], "idle"),
    "an interrupt": (ROWS[10:], "idle"),
    "a refused permission": ([*ROWS[:1], finish("permission_denied"), ROWS[2]], "idle"),
    "a filtered reply": ([*ROWS[:1], finish("content_filter")], "idle"),
    "an unknown ending": ([finish("novelty")], "unknown"),
    "an unknown role": ([{**ROWS[0], "role": "novelty"}], "unknown"),
    "parts that are no list": ([{**ROWS[3], "parts": {}}], "unknown"),
    "times in milliseconds": (at(1798219595000, ROWS[:4]), "unknown"),
    "a huge reply on its way": ([{**ROWS[5], "parts": ["x" * 300_000]}], "working"),
}


@pytest.mark.parametrize(("rows", "activity"), MESSAGES.values(), ids=list(MESSAGES))
def test_messages(database, rows, activity):
    insert(database, rows)
    [reading] = read_sessions(database, LONG_AGO)
    assert (reading.activity, bool(reading.problem)) == (activity, activity == "unknown")


def test_a_row_updated_in_place_is_seen_in_the_live_log(database):
    with closing(sqlite3.connect(database)) as crush:
        store(crush, ROWS[4:6])
        assert read_sessions(database, LONG_AGO)[0].activity == "working"
        crush.execute("UPDATE messages SET parts = ? WHERE role = 'assistant'", [json.dumps(ROWS[3]["parts"])])
        crush.commit()
        assert read_sessions(database, LONG_AGO)[0].activity == "idle"


def test_a_subagents_end_is_activity_but_not_the_turns_end(database):
    insert(database, CALLING)
    insert(database, ROWS[10:12], parent=ROWS[0]["session_id"])
    [reading] = read_sessions(database, LONG_AGO)
    assert (reading.activity, reading.last_active.timestamp()) == ("working", ROWS[11]["updated_at"])


def test_reading_leaves_no_file_in_the_project(database):
    read_sessions(database, LONG_AGO)
    assert list(database.parent.iterdir()) == [database]


def test_a_locked_database_is_unknown_and_no_problem(database):
    with closing(sqlite3.connect(database)) as crush:
        crush.execute("PRAGMA locking_mode=EXCLUSIVE")
        store(crush, ROWS[:4])
        [reading] = read_sessions(database, LONG_AGO)
    assert (reading.activity, reading.problem) == ("unknown", None)


def test_a_fifo_beside_the_database_does_not_block(database):
    os.mkfifo(f"{database}-wal")
    assert read_sessions(database, LONG_AGO)[0].problem


def test_another_schema_is_reported(database):
    with closing(sqlite3.connect(database)) as connection:
        connection.execute("ALTER TABLE messages RENAME TO events")
    assert read_sessions(database, LONG_AGO)[0].problem


def test_a_turn_cut_in_an_earlier_run_is_over(stage, database):
    insert(database, at(time.time() - 5, CALLING))
    [pid] = stage.start({"writes": [database]})
    assert CRUSH.observe(stage.run(pid)).turn == Turn(activity="idle")


def test_only_another_writer_makes_the_database_ambiguous(stage, database):
    wrapper, _, _ = stage.start({}, {"writes": [database]}, {"writes": [database]})
    stage.start({"reads": [database]})
    insert(database, at(time.time() + 1, ROWS[4:6] + ROWS[10:]))
    assert CRUSH.observe(stage.run(wrapper, rivals=True)).turn.activity == "working"
    stage.start({"writes": [database]})
    assert isinstance(CRUSH.observe(stage.run(wrapper)).turn, Unattributed)


@pytest.mark.parametrize(
    ("args", "children", "activity"), [((), [], "waiting"), ((), [{}], "working"), (("--yolo",), [], "working")]
)
def test_permission_prompt(stage, database, monkeypatch, args, children, activity):
    pids = stage.start({"writes": [database]}, *children)
    insert(database, at(live_process(pids[-1]).started_at.timestamp() + 0.05, CALLING))
    monkeypatch.setattr(
        "harnessgen.controller.agents.shared.activity.kernel_now", lambda: datetime.now(UTC) + timedelta(minutes=1)
    )
    stage.place = replace(stage.place, args=args)
    assert CRUSH.observe(stage.run(pids[0])).turn.activity == activity


@pytest.mark.parametrize("args", [("-D", "data"), ("-Ddata",), ("--data-dir=data",), ("--cwd", "data", "-D", ".")])
def test_by_folder(stage, database, args):
    [pid] = stage.start()
    insert(database, at(time.time() + 1, ROWS[:1]))
    moved = database.parent.rename(stage.place.workdir / "data") / database.name
    stage.place = replace(stage.place, args=args)
    assert CRUSH.observe(stage.run(pid)).turn.activity == "working"
    insert(moved, at(time.time() + 1, ROWS[10:]))
    assert isinstance(CRUSH.observe(stage.run(pid)).turn, Unattributed)


def error(details):
    return [ROWS[0], finish("error", details=details)]


ENDINGS = {
    "a finished turn": (ROWS[:4], None),
    "an overload": (error('POST "https://secret@host/v1/messages": 529 {}'), "passing"),
    "a bad key": (error('POST "https://host/v1/messages": 401 Unauthorized secret'), "signed-out"),
    "no network": (error('Post "https://host": dial tcp: lookup host'), "passing"),
    "another error": (error("secret"), "rejected"),
    "a filtered reply": ([ROWS[0], finish("content_filter")], "rejected"),
    "a newer prompt": ([finish("error"), ROWS[0]], None),
}


@pytest.mark.parametrize(("rows", "kind"), ENDINGS.values(), ids=list(ENDINGS))
def test_a_failed_turn(stage, database, rows, kind):
    [pid] = stage.start({"writes": [database]})
    insert(database, at(time.time() + 1, rows))
    failure = CRUSH.session_usage(stage.place, CRUSH.session(stage.run(pid))).failure
    assert (failure and failure.kind) == kind
    assert "secret" not in repr(failure)


def test_a_permission_prompt_names_its_command(database):
    insert(database, CALLING)
    assert read_sessions(database, LONG_AGO)[0].waiting_for.startswith("bash: ")


def test_only_a_version_with_the_option_reopens_a_conversation(paths, stage, database):
    def asked(program, says):
        keys = {"program": str(program), "environment": {"HELP": says}}
        return CRUSH.ask_program(Invocation(paths=paths, harness=Harness(name="a"), place=stage.place, **keys))

    program, session = stage.place.home / "crush", ROWS[0]["session_id"]
    program.write_text("#!/bin/sh\necho $HELP\n")
    program.chmod(0o755)
    insert(database, ROWS[:4])
    old, new = (replace(stage.place, env=asked(program, says)) for says in ("-y", "--session"))
    assert [CRUSH.session_status(session, place) for place in (old, new)] == ["unsupported", "free"]
    assert CRUSH.session_status(ONE, new) == "missing"
    stage.start({"writes": [database]})
    assert CRUSH.session_status(session, new) == "in-use"
    assert asked(program.rename(program.with_name("wrapper")), "--session") == {}


def told(stage, session):
    return [(entry.kind, entry.text) for entry in CRUSH.entries(stage.place, session)][::-1]


def test_each_conversation_is_told_in_order(stage, database):
    insert(database, ROWS)
    prompt = ("prompt", "do the task")
    assert [told(stage, session) for session in dict.fromkeys(row["session_id"] for row in ROWS)] == [
        [prompt, ("call", "sleep 3"), ("result", "no output"), ("words", "done")],
        [prompt],
        [prompt],
        [prompt, ("error", "its turn ended in an error")],
        [prompt, ("words", "tui done"), prompt, ("interruption", "")],
    ]


def test_a_long_conversation_is_told_whole_but_for_junk_summaries_and_a_reply_that_still_streams(stage, database):
    long = {**ROWS[0], "parts": [{"type": "text", "data": {"text": "é" * 200_000}}]}
    odd = [{**ROWS[3], "parts": "junk"}, {**ROWS[3], "is_summary_message": 1}, {**ROWS[3], "finished_at": None}]
    insert(database, [{**row, "id": str(id)} for id, row in enumerate([long, *ROWS[1:4] * 30, *odd])])
    found = told(stage, ROWS[0]["session_id"])
    assert found[0] == ("prompt", "é" * 200_000) and len(found) == 91
    database.write_text("junk")
    assert told(stage, ROWS[0]["session_id"]) == []


def test_its_cost_is_the_rise_of_a_priced_conversation_since_it_began_or_was_last_seen(stage, database):
    session, began = ROWS[0]["session_id"], datetime(2027, 1, 4, tzinfo=UTC)
    insert(database, ROWS[:1])

    def cost(total, days_later, cursor=""):
        with closing(sqlite3.connect(database)) as connection, connection:
            connection.execute("UPDATE sessions SET cost = ?, created_at = ?", [total, int(began.timestamp())])
        return CRUSH.cost(stage.place, session, since(began + timedelta(days=days_later)), cursor, ())

    assert [cost(0, 0)[0], cost(1.5, 0)[0], cost(1.5, 1)[0]] == [None, 1.5, None]
    dollars, cursor, *_ = cost(2, 1, cost(1.5, 0)[1])
    assert [dollars, cost(3, 1, cursor)[0], cost(3, 1, cost(2.5, 1)[1])[0]] == [0.5, 1.5, 0.5]


def test_an_answer_that_leaves_its_total_as_it_was_has_no_price(stage, database):
    insert(database, ROWS[:1])
    cursor, found = "", []
    for total, tokens in ((0, 0), (0, 5), (1, 6), (1, 6), (1, 7), (2, 8)):
        with closing(sqlite3.connect(database)) as connection, connection:
            connection.execute("UPDATE sessions SET cost = ?, completion_tokens = ?", [total, tokens])
            connection.execute("UPDATE sessions SET updated_at = ?", [int(time.time())])
        _, cursor, _, left_out = CRUSH.cost(stage.place, ROWS[0]["session_id"], since(LONG_AGO), cursor, ())
        found.append(bool(left_out))
    assert found == [False, True, False, False, True, False]
