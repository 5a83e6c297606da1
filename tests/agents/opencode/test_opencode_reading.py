"""OpenCode's database, our plugin's status and a one-shot's output, as the readers see them."""

import json
import os
import sqlite3
import time
from contextlib import closing
from datetime import UTC, datetime, timedelta
from unittest.mock import ANY

import pytest
from agent_fixtures import LONG_AGO, SAMPLES, since

from harnessgen.controller.agents.interface import LiveLaunch
from harnessgen.controller.agents.opencode import locations, spending
from harnessgen.controller.agents.opencode.entries import REJECTED
from harnessgen.controller.agents.registry import AGENTS
from harnessgen.controller.base.values import replace
from harnessgen.controller.model.days import Day
from harnessgen.controller.model.program_config import Place
from harnessgen.controller.model.spending import Tokens
from harnessgen.controller.model.turns import PROCESS_GONE

OPENCODE = AGENTS["opencode"]
MAIN, HELPER, OTHER = (f"ses_{letter * 26}" for letter in "abc")
ABORTED = {"name": "MessageAbortedError"}
PAID = {"finish": "stop", "cost": 0.5, "tokens": {"input": 1, "output": 2, "reasoning": 3, "cache": {"read": 4}}}


class Records:
    """Rows are a second apart, from an hour ago."""

    def __init__(self, root):
        self.place = Place(workdir=root, home=root, env={locations.PLUGIN_FOLDER: str(root)})
        self.run = LiveLaunch(pid=os.getpid(), started_at=LONG_AGO, place=self.place)
        self.database, self.clock = locations.database_of(self.place), int(time.time() - 3600) * 1000
        self.database.parent.mkdir(parents=True)
        with closing(sqlite3.connect(self.database)) as connection:
            connection.executescript((SAMPLES / "opencode/schema.sql").read_text())
        self.session(MAIN)

    def execute(self, statement, *values):
        with closing(sqlite3.connect(self.database)) as connection, connection:
            connection.execute("PRAGMA synchronous = OFF")
            connection.execute(statement, values)

    def session(self, id, parent=None, folder=None):
        columns = "id, parent_id, directory, time_created, time_updated, project_id, slug, title, version"
        values = id, parent, str(folder or self.place.workdir), self.clock + 1, self.clock + 1
        self.execute(f"INSERT INTO session ({columns}) VALUES (?, ?, ?, ?, ?, '', '', '', '')", *values)

    def row(self, data, *parts, session=MAIN):
        self.clock += 1000
        id, times = f"msg_{self.clock}", (self.clock, self.clock)
        self.execute("INSERT INTO message VALUES (?, ?, ?, ?, ?)", id, session, *times, data)
        for n, part in enumerate(parts):
            self.execute(
                "INSERT INTO part VALUES (?, ?, ?, ?, ?, ?)", f"{id}{n}", id, session, *times, json.dumps(part)
            )

    def prompt(self, words="do it"):
        self.row('{"role": "user"}', {"type": "text", "text": words})

    def reply(self, *parts, session=MAIN, is_open=False, **data):
        times = {} if is_open else {"completed": self.clock + 1500}
        self.row(json.dumps({"role": "assistant", "modelID": "m", "time": times, **data}), *parts, session=session)

    def status(self, **fields):
        status = {"pid": os.getpid(), "session": MAIN, "at": self.clock + 900, **fields}
        (self.place.workdir / "status.json").write_text(json.dumps(status))

    def tokens(self, cursor="", day=None):
        by_model, cursor, _ = OPENCODE.tokens(self.place, MAIN, day or since(LONG_AGO), cursor)
        return sum(each.total for each in by_model.values()), cursor


@pytest.fixture
def records(tmp_path):
    return Records(tmp_path)


def tool(status, **state):
    return {
        "type": "tool",
        "tool": "bash",
        "callID": "c",
        "state": {"status": status, "input": {"command": "ls"}, **state},
    }


def busy(id, state="busy", parent=None):
    return {"id": id, "state": state, "parent": parent}


ACTIVITIES = {
    "no turn": ({}, "idle"),
    "a turn": ({"busy": [busy(MAIN)]}, "working"),
    "a prompt": ({"busy": [busy(MAIN)], "waiting": ["bash: ls"]}, "waiting"),
    "the limit": ({"busy": [busy(MAIN, "limited")]}, "idle"),
    "its subagent at the limit": ({"busy": [busy(MAIN), busy(HELPER, "limited", MAIN)]}, "idle"),
    "one of two at the limit": ({"busy": [busy(HELPER, "limited", MAIN), busy(OTHER, parent=MAIN)]}, "working"),
    "nonsense": ({"busy": 7, "waiting": "x", "at": "soon"}, "idle"),
}


@pytest.mark.parametrize(("status", "activity"), ACTIVITIES.values(), ids=list(ACTIVITIES))
def test_activity(records, status, activity):
    records.status(**status)
    seen = OPENCODE.observe(records.run)
    assert (seen.turn.activity, seen.session) == (activity, MAIN)


def test_the_status_of_another_process_is_not_taken_for_its_own(records):
    records.status(pid=os.getppid())
    assert OPENCODE.observe(records.run).turn == PROCESS_GONE


def test_a_terminal_that_never_loads_the_plugin_needs_its_owner(records, monkeypatch):
    monkeypatch.setattr("harnessgen.controller.agents.opencode.live.LOADS_WITHIN", timedelta(0))
    seen = OPENCODE.observe(records.run)
    assert seen.at_dialog and "has not loaded" in seen.problem
    assert not OPENCODE.observe(replace(records.run, one_shot=True)).at_dialog


ENDINGS = {
    "an answer, and a kill before the plugin said so": ({"finish": "stop"}, {"busy": [busy(MAIN)]}, "idle"),
    "an error": ({"error": {"name": "APIError"}}, None, "idle"),
    "Esc": ({"error": ABORTED}, {}, "idle"),
    "SIGTERM": ({"error": ABORTED}, {"busy": [busy(MAIN)]}, "working"),
    "a power cut in a reply": ({"is_open": True}, None, "working"),
    "a power cut between two": ({"finish": "tool-calls"}, None, "working"),
    "a dismissed question": ({"finish": "tool-calls"}, {}, "idle"),
    "a compaction": ({"finish": "stop", "summary": True}, None, "working"),
}


@pytest.mark.parametrize(("reply", "status", "activity"), ENDINGS.values(), ids=list(ENDINGS))
def test_the_turn_that_a_run_left(records, reply, status, activity):
    records.prompt()
    records.reply(**reply)
    if status is not None:
        records.status(**status)
    assert OPENCODE.turn_left(records.place, MAIN, LONG_AGO).activity == activity
    assert OPENCODE.turn_left(records.place, MAIN, datetime.now(UTC)).last_active is None


def test_a_turn_that_waits_out_a_limit_outlasts_having_been_seen_idle(records):
    records.reply(is_open=True)
    records.status(busy=[busy(MAIN, "limited")])
    idle_since = OPENCODE.observe(records.run).turn.last_active
    left = OPENCODE.turn_left(records.place, MAIN, LONG_AGO)
    assert left.activity == "working" and left.last_active > idle_since


FAILURES = {
    "401": ({"name": "APIError", "data": {"statusCode": 401, "message": "secret"}}, "signed-out"),
    "500": ({"name": "APIError", "data": {"statusCode": 500, "message": "secret"}}, "passing"),
    "400": ({"name": "APIError", "data": {"statusCode": 400}}, "rejected"),
    "the network": ({"name": "APIError", "data": {"isRetryable": True}}, "passing"),
    "no login": ({"name": "ProviderAuthError"}, "signed-out"),
    "a new kind": ({"name": "secret"}, "rejected"),
}


@pytest.mark.parametrize(("error", "kind"), FAILURES.values(), ids=list(FAILURES))
def test_a_failure_stands_until_the_next_prompt_and_is_no_answer(records, error, kind):
    records.reply(error=error)
    usage = OPENCODE.session_usage(records.place, MAIN)
    assert (usage.failure.kind, usage.last_answer) == (kind, None) and "secret" not in usage.failure.detail
    records.prompt()
    assert OPENCODE.session_usage(records.place, MAIN).failure is None


def test_a_summary_is_no_answer_and_a_second_overflow_is_a_full_context(records):
    records.prompt()
    records.reply({"type": "text", "text": "So far"}, finish="stop", summary=True)
    records.reply(error={"name": "UnknownError", "data": {"message": "harnessgen: the conversation is too long even"}})
    usage = OPENCODE.session_usage(records.place, MAIN)
    assert (usage.failure.kind, usage.last_answer) == ("context-full", None)


def test_a_turn_that_our_plugin_ended_for_an_ask_is_neither_failed_nor_interrupted(records):
    records.prompt()
    records.reply(tool("completed", output="put aside"), finish="tool-calls")
    records.reply(error={"name": "UnknownError", "data": {"message": "harnessgen: it waits for the answer to an ask"}})
    assert OPENCODE.session_usage(records.place, MAIN).failure is None
    assert next(OPENCODE.entries(records.place, MAIN)).kind == "result"
    assert OPENCODE.turn_left(records.place, MAIN, LONG_AGO).activity == "idle"


def test_an_error_with_no_reply_is_known_from_the_plugin(records):
    records.prompt()
    records.status(failed=records.clock + 1)
    assert OPENCODE.session_usage(records.place, MAIN).failure.kind == "rejected"
    records.reply(finish="stop")
    assert OPENCODE.session_usage(records.place, MAIN).failure is None


def test_a_running_tool_is_an_answer_and_a_wait_is_not(records):
    records.reply(is_open=True)
    assert OPENCODE.session_usage(records.place, MAIN).last_answer is None
    records.reply(tool("running"), is_open=True)
    assert OPENCODE.session_usage(records.place, MAIN).last_answer


def test_entries(records):
    records.prompt()
    records.reply({"type": "text", "text": "looking"}, tool("completed", output="no", metadata={"exit": 2}))
    for _ in range(12):
        records.row('{"role": "user"}', {"type": "text", "text": "Continue", "synthetic": True})
    records.row("{damaged")
    records.reply({"type": "text", "text": "a summary"}, summary=True, finish="stop")
    records.reply(tool("error", error=REJECTED), finish="tool-calls")
    records.reply({"type": "text", "text": "half a wo"}, tool("pending"), is_open=True)
    assert [(each.kind, each.text, each.failed) for each in OPENCODE.entries(records.place, MAIN)][::-1] == [
        ("prompt", "do it", False),
        ("words", "looking", False),
        ("call", "ls", False),
        ("result", "no", True),
        ("call", "ls", False),
        ("result", REJECTED, True),
        ("interruption", "", False),
    ]


def test_only_a_session_of_its_own_folder_is_reopened(records):
    records.session(OTHER, folder=records.place.workdir / "sub")
    records.session(HELPER, parent=MAIN)
    statuses = [OPENCODE.session_status(each, records.place) for each in (MAIN, OTHER, "ses_" + "z" * 26, "-x")]
    assert statuses == ["free", "missing", "missing", "missing"]
    assert OPENCODE.session_status(OTHER, replace(records.place, args=("--dir=sub",))) == "free"
    assert OPENCODE.recent_sessions(records.place, LONG_AGO) == [MAIN]


def test_subagents_count_and_other_conversations_and_days_do_not(records, monkeypatch):
    monkeypatch.setattr(spending, "PAGE", 1)
    records.reply(**PAID)
    today = since(datetime.fromtimestamp(records.clock / 1000 + 0.5, UTC))
    records.session(HELPER, parent=MAIN)
    records.session(OTHER)
    for session in (MAIN, MAIN, HELPER, OTHER):
        records.reply(session=session, **PAID)
    assert OPENCODE.tokens(records.place, MAIN, today, "")[0] == {"m": Tokens(3, 15, 0, 12)}
    assert OPENCODE.cost(records.place, MAIN, today, "", ())[0] == 1.5
    assert records.tokens(records.tokens(day=today)[1], Day("", LONG_AGO, today.begins))[0] == 10


def test_an_open_reply_counts_once_it_is_paid_for_and_undo_refunds_nothing(records):
    records.reply(**PAID)
    records.reply(is_open=True)
    total, cursor = records.tokens()
    assert total == 10
    paid = json.dumps({"role": "assistant", "time": {"completed": records.clock}, **PAID})
    records.execute("UPDATE message SET data = ? WHERE time_created = ?", paid, records.clock)
    total, cursor = records.tokens(cursor)
    assert total == records.tokens("{damaged")[0] == 20
    records.execute("DELETE FROM message")
    assert records.tokens(cursor)[0] == 20


def test_a_fork_does_not_pay_again_for_its_copies(records):
    records.reply(**PAID)
    records.execute("UPDATE session SET time_created = ?", records.clock + 1)
    records.reply(**PAID)
    assert records.tokens()[0] == 10


def test_no_dollars_are_recorded_without_prices(records):
    records.reply(**PAID | {"cost": 0})
    assert OPENCODE.cost(records.place, MAIN, since(LONG_AGO), "", ())[0] is None


@pytest.mark.parametrize("damage", [lambda path: path.write_text("noise"), os.mkfifo, lambda path: None])
def test_a_database_that_cannot_be_read_says_nothing(records, damage):
    records.status(busy=[busy(MAIN)])
    records.database.unlink()
    damage(records.database)
    assert OPENCODE.observe(records.run).turn.activity == "working"
    assert OPENCODE.turn_left(records.place, MAIN, LONG_AGO) is None
    assert OPENCODE.tokens(records.place, MAIN, since(LONG_AGO), "") is None
    assert list(OPENCODE.entries(records.place, MAIN)) == []


@pytest.mark.parametrize(
    ("name", "told"), [("run", ["> bash echo x", "done", "finished"]), ("run-401", ["error: the API answered 401"])]
)
def test_a_one_shot_s_output(name, told):
    lines = (SAMPLES / f"opencode/{name}.jsonl").read_text().splitlines()
    assert [each for line in lines for each in OPENCODE.narrate(line)] == told


def test_the_tokens_that_it_puts_at_no_cost_are_told_apart(records):
    records.reply(**PAID)
    records.reply(**PAID | {"cost": 0, "modelID": "new"})
    cost = OPENCODE.cost(records.place, MAIN, since(LONG_AGO), "", ())
    assert (cost.dollars, cost.left_out) == (0.5, {"new": Tokens(1, 5, 0, 4)})
    assert OPENCODE.cost(records.place, MAIN, since(LONG_AGO), cost.cursor, ()) == cost._replace(cursor=ANY)


def test_many_replies_are_counted_in_steps_to_the_same_sum(records, monkeypatch):
    monkeypatch.setattr(spending, "PAGE", 1)
    records.session(HELPER, parent=MAIN)
    for session in (MAIN, HELPER) * 25:
        records.reply(session=session, **PAID)
    steps = [OPENCODE.cost(records.place, MAIN, since(LONG_AGO), "", ())]
    while steps[-1].is_behind and len(steps) < 10:
        steps.append(OPENCODE.cost(records.place, MAIN, since(LONG_AGO), steps[-1].cursor, ()))
    assert (len(steps), steps[-1].dollars) == (3, 25)
