import json
import re
import shutil
import sys
import time
from datetime import datetime, timedelta
from pathlib import Path

import pytest
from agent_fixtures import LONG_AGO, ONE, SAMPLES, TWO, Stage, aged, append, fresh, sample

from harnessgen.controller.agents.claude.transcript import entries_backwards, read_session
from harnessgen.controller.agents.interface import Observation
from harnessgen.controller.agents.registry import AGENTS
from harnessgen.controller.agents.shared import activity
from harnessgen.controller.base.values import replace
from harnessgen.controller.model.turns import Turn, Unattributed

CLAUDE = AGENTS["claude-code"]
TURN = sample("claude/transcript-tui-turn.jsonl")
MID_TURN = sample("claude/transcript-tui-permission-pending.jsonl")
BACKGROUND = sample("claude/transcript-tui-background-subagent.jsonl")
CUT = sample("claude/transcript-print-sigterm-then-resume.jsonl")
CLEAR = {"type": "user", "message": {"content": "<command-name>/clear</command-name>"}}


@pytest.fixture
def stage(tmp_path):
    with Stage(tmp_path) as stage:
        yield stage


def transcript(stage, session=ONE):
    slug = re.sub("[^A-Za-z0-9]", "-", str(stage.place.workdir))
    return stage.place.home / f".claude/projects/{slug}/{session}.jsonl"


def register(stage, pid, session=ONE, **fields):
    ticks = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[19]
    entry = json.loads((SAMPLES / "claude/registry-waiting.json").read_text())
    entry |= {"pid": pid, "procStart": ticks, "sessionId": session, "statusUpdatedAt": time.time() * 1000, **fields}
    return append(stage.place.home / f".claude/sessions/{pid}.json", [entry])


TRANSCRIPTS = {
    "a finished turn": (TURN, "idle"),
    "a finished one-shot": (sample("claude/transcript-print-turn.jsonl"), "idle"),
    "a prompt": (BACKGROUND[:1], "working"),
    "a tool call": (BACKGROUND[:2], "working"),
    "a tool result": (BACKGROUND[:3], "working"),
    "a turn end with a subagent out": (BACKGROUND[:6], "working"),
    "the subagent has reported": (BACKGROUND, "idle"),
    "an interrupt": (sample("claude/transcript-tui-interrupt-tool.jsonl"), "idle"),
    "a hook stop": (sample("claude/transcript-tui-hook-stopped.jsonl")[:-1], "idle"),
    "an API error": (sample("claude/transcript-print-429-not-a-limit.jsonl"), "idle"),
    "the usage limit": (sample("claude/transcript-print-limit-weekly.jsonl"), "idle"),
    "bookkeeping mid-turn": (CUT[:6], "working"),
    "a slash command": ([*TURN, *fresh([CLEAR])], "idle"),
    "a slash command alone": (fresh([CLEAR]), "idle"),
    "an unknown record": ([*TURN, *fresh([{"type": "novelty"}])], "idle"),
}


@pytest.mark.parametrize(("records", "activity"), TRANSCRIPTS.values(), ids=list(TRANSCRIPTS))
def test_transcript(tmp_path, records, activity):
    reading = read_session(append(tmp_path / "t.jsonl", records), LONG_AGO)
    assert (reading.activity, reading.problem) == (activity, None)


@pytest.mark.parametrize("record", [{"type": "novelty"}, {"type": "assistant", "message": {"stop_reason": "new"}}])
def test_an_unknown_shape_falls_back_to_quiet(tmp_path, record):
    reading = read_session(append(tmp_path / "t.jsonl", fresh([record])), LONG_AGO)
    assert reading.activity == "unknown" and reading.problem and reading.last_active


def test_what_a_resume_writes_is_not_activity(tmp_path):
    resumed = datetime.fromisoformat("2026-12-25T17:22:28Z")
    assert read_session(append(tmp_path / "t.jsonl", CUT[:11]), resumed) == activity.SessionActivity("idle", None)


def test_a_subagent_is_activity_and_bookkeeping_is_not(tmp_path):
    path = append(tmp_path / "t.jsonl", [*aged(TURN), *fresh([{"type": "attachment"}])])
    assert read_session(path, LONG_AGO) == activity.SessionActivity("idle", LONG_AGO)
    append(tmp_path / "t/subagents/agent-a.jsonl", BACKGROUND[:2])
    expected = activity.SessionActivity("working", datetime.fromisoformat(BACKGROUND[1]["timestamp"]))
    assert read_session(path, LONG_AGO) == expected


@pytest.mark.parametrize(
    ("status", "activity"), [("busy", "working"), ("idle", "idle"), ("shell", "idle"), ("waiting", "waiting")]
)
def test_the_entry_outranks_the_transcript(stage, status, activity):
    [pid] = stage.start()
    register(stage, pid, status=status)
    append(transcript(stage), fresh(MID_TURN))
    seen = CLAUDE.observe(stage.run(pid, rivals=True))
    assert (seen.turn.activity, seen.turn.background_shell, seen.session) == (activity, status == "shell", ONE)
    assert seen.turn.last_active


def test_a_resumed_agent_at_its_prompt_has_done_nothing(stage):
    append(transcript(stage), aged(MID_TURN))
    [pid] = stage.start()
    register(stage, pid, status="idle", promptedAt=None)
    assert replace(CLAUDE.observe(stage.run(pid)), sources=(), ends_in=()) == Observation(
        turn=Turn(activity="idle"), session=ONE
    )


def test_an_unknown_status_is_reported(stage):
    [pid] = stage.start()
    register(stage, pid, status="dreaming")
    seen = CLAUDE.observe(stage.run(pid))
    assert seen.turn.activity == "unknown" and seen.turn.last_active and "status" in seen.problem


def test_a_half_written_entry_does_not_end_a_close(stage):
    [pid] = stage.start()
    register(stage, pid).write_text('{"pid":')
    seen = CLAUDE.observe(stage.run(pid, rivals=True))
    assert seen.turn.activity == "unknown" and seen.turn.last_active


def test_the_agent_is_found_under_a_wrapper_and_above_a_nested_one(stage):
    wrapper, agent, nested = stage.start({}, {}, {})
    register(stage, agent, ONE, status="busy")
    register(stage, nested, TWO, status="idle")
    for session in (ONE, TWO):
        append(transcript(stage, session), fresh(TURN))
    assert CLAUDE.observe(stage.run(wrapper)).turn.activity == "working"
    assert CLAUDE.session(stage.run(wrapper)) == ONE


def test_a_nested_agent_does_not_stand_in_for_one_with_no_entry(stage, monkeypatch):
    monkeypatch.setenv("PYTHONHOME", sys.base_prefix)
    agent, nested = stage.start({"program": shutil.copy(sys.executable, stage.place.home / "claude")}, {})
    register(stage, nested, TWO)
    append(transcript(stage, TWO), fresh(TURN))
    assert CLAUDE.session(stage.run(agent)) is None


@pytest.mark.parametrize("session", [TWO, "*", "../x"], ids=["throwaway", "glob", "path"])
def test_a_session_needs_its_own_transcript(stage, session):
    [pid] = stage.start()
    register(stage, pid, session)
    append(transcript(stage), fresh(TURN))
    assert CLAUDE.session(stage.run(pid)) is None


def test_the_entry_of_an_earlier_process_with_that_pid_is_ignored(stage):
    [pid] = stage.start()
    register(stage, pid, status="busy", procStart="1")
    append(transcript(stage), aged(MID_TURN))
    assert CLAUDE.observe(stage.run(pid)).turn == Turn(activity="unknown")
    assert CLAUDE.session_status(ONE, stage.place) == "free"


def test_no_entry_after_start_up_suggests_a_dialog(stage, monkeypatch):
    [pid] = stage.start()
    monkeypatch.setattr(activity, "START_UP", timedelta(hours=1))
    assert not CLAUDE.observe(stage.run(pid)).at_dialog
    monkeypatch.setattr(activity, "START_UP", timedelta(0))
    assert CLAUDE.observe(stage.run(pid)).at_dialog
    register(stage, pid)
    assert not CLAUDE.observe(stage.run(pid)).at_dialog


@pytest.mark.parametrize("one_shot", [False, True])
def test_only_an_agent_on_a_terminal_is_taken_to_be_at_a_dialog(stage, monkeypatch, one_shot):
    monkeypatch.setattr(activity, "START_UP", timedelta(0))
    [pid] = stage.start()
    run = replace(stage.run(pid), one_shot=one_shot)
    assert CLAUDE.observe(run).at_dialog == (not one_shot)


def test_by_folder_one_active_session_gives_turn_state_but_no_id(stage):
    [pid] = stage.start()
    append(transcript(stage, ONE), fresh(MID_TURN))
    append(transcript(stage, TWO), aged(TURN))
    seen = CLAUDE.observe(stage.run(pid))
    assert (seen.turn.activity, seen.session) == ("working", None)
    assert isinstance(CLAUDE.observe(stage.run(pid, rivals=True)).turn, Unattributed)
    append(transcript(stage, TWO), fresh(TURN))
    assert isinstance(CLAUDE.observe(stage.run(pid)).turn, Unattributed)


def test_by_folder_the_users_own_session_never_counts(stage):
    [pid], [users] = stage.start(), stage.start()
    register(stage, users, TWO)
    append(transcript(stage, TWO), fresh(MID_TURN))
    assert isinstance(CLAUDE.observe(stage.run(pid)).turn, Unattributed)
    append(transcript(stage, ONE), fresh(TURN))
    assert CLAUDE.observe(stage.run(pid)).turn.activity == "idle"


def test_session_status(stage):
    assert CLAUDE.session_status(ONE, stage.place) == "missing"
    append(transcript(stage), [{"type": "mode"}])
    assert CLAUDE.session_status(ONE, stage.place) == "missing"
    append(transcript(stage), TURN)
    [pid] = stage.start()
    register(stage, pid)
    assert CLAUDE.session_status(ONE, stage.place) == "in-use"
    stage.kill(pid)
    assert CLAUDE.session_status(ONE, stage.place) == "free"
    assert isinstance(CLAUDE.observe(stage.run(pid)).turn, Unattributed)


def test_the_config_folder_can_be_moved(stage):
    append(transcript(stage), TURN)
    moved = (stage.place.home / ".claude").rename(stage.place.home / "work")
    assert CLAUDE.session_status(ONE, stage.place) == "missing"
    assert CLAUDE.session_status(ONE, replace(stage.place, env={"CLAUDE_CONFIG_DIR": str(moved)})) == "free"


@pytest.mark.parametrize(
    ("words", "source"),
    [
        ("<command-line>: error: x", {}),
        ("<command-name>/clear</command-name>", {"origin": {"kind": "plugin"}}),
        ("<bash-input>ls</bash-input>", {"promptSource": "sdk"}),
        ("[Request interrupted by user] why?", {"promptSource": "typed"}),
    ],
)
def test_a_prompt_that_begins_like_a_record_of_its_own_is_a_prompt(tmp_path, words, source):
    record = {"type": "user", "message": {"content": words}, "timestamp": "2027-01-04T10:00:00Z", **source}
    (transcript := tmp_path / "one.jsonl").write_text(json.dumps(record) + "\n")
    (entry,) = entries_backwards(transcript)
    assert (entry.kind, entry.text, read_session(transcript, entry.at).activity) == ("prompt", words, "working")
