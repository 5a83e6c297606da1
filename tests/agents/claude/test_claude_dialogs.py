"""How the waiting hook learns that a person has answered Claude Code's dialog."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from harnessgen.controller.agents.claude.permission_hook import Dialog


def call(id, command, reply="reply"):
    block = {"type": "tool_use", "id": id, "name": "Bash", "input": {"command": command}}
    return {"type": "assistant", "message": {"id": reply, "content": [block]}}


def result(id, seconds):
    moment = (datetime.now(UTC) + timedelta(seconds=seconds)).isoformat()
    return {"type": "user", "timestamp": moment, "message": {"content": [{"type": "tool_result", "tool_use_id": id}]}}


CASES = {
    "it is still up": (("waiting", 1), [call("1", "make")], False),
    "the agent went on": (("busy", 2), [call("1", "make")], True),
    "it went on, and waits again": (("waiting", 3), [call("1", "make")], True),
    "ours is answered, and the next in line is up": (
        ("waiting", 1),
        [call("1", "make"), call("2", "ls"), result("1", 3600)],
        True,
    ),
    "another is answered": (("waiting", 1), [call("1", "ls"), call("2", "make"), result("1", 3600)], False),
    "its twin is answered": (("waiting", 1), [call("1", "make"), call("2", "make"), result("1", 3600)], False),
    "ours is not written yet, and the same ran before": (("waiting", 1), [call("0", "make"), result("0", -60)], False),
}


@pytest.mark.parametrize(("status", "records", "over"), CASES.values(), ids=list(CASES))
def test_whether_a_dialog_is_over(tmp_path, status, records, over):
    entry, transcript = tmp_path / "entry.json", tmp_path / "session.jsonl"
    entry.write_text(json.dumps({"status": "waiting", "statusUpdatedAt": 1}))
    dialog = Dialog(entry, transcript, "Bash", "make")
    assert dialog.comes_up()
    entry.write_text(json.dumps({"status": status[0], "statusUpdatedAt": status[1]}))
    transcript.write_text("".join(json.dumps(record) + "\n" for record in records))
    assert dialog.is_over() is over
