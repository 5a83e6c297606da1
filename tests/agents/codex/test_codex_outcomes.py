"""How a Codex turn ended, whose limit it met, and what it waits for."""

import json
import sqlite3
from contextlib import closing
from datetime import UTC, datetime

import pytest
from agent_fixtures import LONG_AGO, ONE, THREE, TWO, Stage, append, fresh, sample, tokens

from harnessgen.controller.agents.codex.rollout import read_thread
from harnessgen.controller.agents.registry import AGENTS

CODEX = AGENTS["codex"]
TURN = sample("codex/rollout-tui-turn.jsonl")
RESET = 1798222644


@pytest.fixture
def stage(tmp_path):
    with Stage(tmp_path) as stage:
        yield stage


def rollout(stage, ids=ONE, day=25):
    return stage.place.home / f".codex/sessions/2026/12/{day}/rollout-2026-12-{day}T17-26-30-{ids}.jsonl"


def event(kind, outer="event_msg", **payload):
    return fresh([{"type": outer, "payload": {"type": kind, **payload}}])[0]


def failed(info, message="Incorrect key sk-secret"):
    return event("task_complete", error={"codex_error_info": info, "message": message})


def limits(used, limit_id, **more):
    window = used and {"used_percent": used, "window_minutes": 10080, "resets_at": RESET}
    return event("token_count", rate_limits={"limit_id": limit_id, "primary": window, **more})


AT_LIMIT, STARTED, ANSWER = failed("usage_limit_exceeded"), event("task_started"), event("reasoning", "response_item")
ENDINGS = {
    "a finished turn": (TURN, None),
    "the usage limit": ([AT_LIMIT], None),
    "an overload": ([failed("server_overloaded")], "passing"),
    "a 403": ([failed({"http_connection_failed": {"http_status_code": 403}})], "signed-out"),
    "a 404": ([failed({"http_connection_failed": {"http_status_code": 404}})], "rejected"),
    "no connection": ([failed({"http_connection_failed": {"http_status_code": None}})], "passing"),
    "a broken stream": ([failed("other", "stream disconnected before completion: sk-secret")], "passing"),
    "an expired login": ([failed("unauthorized")], "signed-out"),
    "no credit": ([failed("usage_limit_exceeded", "Quota exceeded. Check your plan")], "signed-out"),
    "a full context": ([failed("context_window_exceeded")], "context-full"),
    "an unknown code": ([failed("sk-secret")], "rejected"),
    "no code": ([failed([])], "rejected"),
    "an empty table": ([failed({})], "rejected"),
    "a failure, then bookkeeping": ([failed("unauthorized"), event("thread_settings_applied")], "signed-out"),
    "a newer turn": ([failed("unauthorized"), STARTED], None),
    "a newer turn, interrupted": ([failed("unauthorized"), STARTED, event("turn_aborted")], None),
}


@pytest.mark.parametrize(("records", "kind"), ENDINGS.values(), ids=list(ENDINGS))
def test_failure(stage, records, kind):
    append(rollout(stage), records)
    failure = CODEX.session_usage(stage.place, ONE).failure
    assert (failure and failure.kind) == kind
    assert "secret" not in repr(failure)


def test_the_summary_of_a_compaction_is_no_answer(stage):
    said = event("message", "response_item", role="assistant")
    append(rollout(stage), [STARTED, ANSWER, said, event("", "compacted"), failed("context_window_exceeded")])
    assert CODEX.session_usage(stage.place, ONE).last_answer is None
    append(rollout(stage), [STARTED, event("function_call", "response_item"), said, event("", "compacted")])
    assert CODEX.session_usage(stage.place, ONE).last_answer


def test_a_subagents_failure_is_not_its_conversations(stage):
    header = {"type": "session_meta", "payload": {"session_id": ONE, "source": {"subagent": {}}}}
    append(rollout(stage), TURN)
    append(rollout(stage, TWO), [header, failed("unauthorized")])
    assert CODEX.session_usage(stage.place, ONE).failure is None


# name: (records, each rejection's window, model and whether its reset is known)
LIMITS_MET = {
    "one model's": (
        [limits(40, "codex"), limits(100, "codex_x", limit_name="X"), AT_LIMIT],
        [("seven_day", "X", True)],
    ),
    "one model's, with no figures": ([limits(None, "codex_x"), AT_LIMIT], [("five_hour", "codex_x", False)]),
    "the plan's": ([limits(100, "codex"), limits(None, "premium"), AT_LIMIT], [("seven_day", "", True)]),
    "a little over": ([limits(101, "codex"), AT_LIMIT], [("seven_day", "", True)]),
    "after one model's figure": ([limits(3, "codex_x"), ANSWER, AT_LIMIT], [("five_hour", "", False)]),
}


@pytest.mark.parametrize(("records", "expected"), LIMITS_MET.values(), ids=list(LIMITS_MET))
def test_whose_limit(stage, records, expected):
    append(rollout(stage), [STARTED, *records])
    rejections = [each for each in CODEX.session_usage(stage.place, ONE).readings if each.rejected]
    assert [(each.window, each.model, bool(each.resets_at)) for each in rejections] == expected


def test_a_thread_goes_on_in_the_file_of_its_last_rewind(stage):
    append(rollout(stage), fresh([*TURN, failed("unauthorized")]))
    spent, cursor = tokens(CODEX, stage.place, LONG_AGO, "")
    append(rollout(stage, f"{ONE}_{TWO}", day=27), [TURN[0], failed("server_overloaded")])
    newest = rollout(stage, f"{ONE}_{THREE}", day=26)  # by a clock that was set back
    [pid] = stage.start({"writes": [newest]})
    append(newest, fresh(TURN[:-1]))
    seen = CODEX.observe(stage.run(pid))
    assert (seen.turn.activity, seen.session, CODEX.session_status(ONE, stage.place)) == ("working", ONE, "in-use")
    assert CODEX.session_usage(stage.place, ONE).failure is None
    assert tokens(CODEX, stage.place, LONG_AGO, cursor)[0] == 2 * spent > 0
    assert CODEX.session_status(THREE, stage.place) == "missing"


@pytest.mark.parametrize(("content", "status"), [(b"(\xb5/\xfd", "free"), (b"", "missing")])
def test_a_compressed_thread(stage, content, status):
    append(rollout(stage).with_suffix(".jsonl.zst"), []).write_bytes(content)
    assert CODEX.session_status(ONE, stage.place) == status


CALLS = {
    "exec_command: rm -r build": ("exec_command", {"arguments": json.dumps({"cmd": "rm -r\n build"})}),
    "shell: git push": ("shell", {"arguments": json.dumps({"command": ["git", "push"]})}),
    "apply_patch: /etc/hosts": ("apply_patch", {"input": "*** Begin Patch\n*** Update File: /etc/hosts\n+secret"}),
    "exec: await tools.x()": ("exec", {"input": "await tools.x()"}),
    "request_user_input: Which?": ("request_user_input", {"arguments": '{"questions": [{"question": "Which?"}]}'}),
    "exec_command": ("exec_command", {"arguments": "{"}),
}


@pytest.mark.parametrize(("expected", "call"), CALLS.items(), ids=list(CALLS))
def test_what_it_waits_for(tmp_path, expected, call):
    records = [STARTED, event("function_call", "response_item", name=call[0], call_id="c", **call[1])]
    assert read_thread(append(tmp_path / "r.jsonl", records), LONG_AGO).waiting_for == expected


GOALS = [("usage_limited", 0, True), ("usage_limited", 60, False), ("paused", 0, False), ("active", 0, False)]


@pytest.mark.parametrize(("status", "age", "waits"), GOALS)
def test_a_goal_that_the_limit_stopped_waits_for_a_person(stage, status, age, waits):
    [pid] = stage.start({"writes": [rollout(stage)]})
    append(rollout(stage), fresh(TURN))
    with closing(sqlite3.connect(stage.place.home / ".codex/goals_1.sqlite")) as database, database:
        database.execute("CREATE TABLE thread_goals (thread_id, status, updated_at_ms)")
        updated = (datetime.now(UTC).timestamp() - age) * 1000
        database.execute("INSERT INTO thread_goals VALUES (?, ?, ?)", [ONE, status, updated])
    seen = CODEX.observe(stage.run(pid))
    assert (seen.turn.activity == "waiting", "/goal resume" in seen.waiting_for) == (waits, waits)


def test_a_side_chat_belongs_to_the_conversation_that_it_was_opened_beside(stage):
    append(rollout(stage), TURN)
    meta = {"thread_source": "tui_side_chat", "forked_from_id": ONE}
    append(rollout(stage, TWO), [{"type": "session_meta", "payload": meta}])
    assert [CODEX.conversation_of(each, stage.place) for each in (ONE, TWO, THREE)] == [ONE, ONE, THREE]
