import json
from datetime import UTC, datetime, timedelta

import pytest
from agent_fixtures import LONG_AGO, ONE, TWO, sample
from test_usage_readings import CLAUDE, CODEX, rollout, transcript

from harnessgen.controller.agents.shared import token_count
from harnessgen.controller.model.places import Place

MIDNIGHT = datetime(2021, 1, 4, tzinfo=UTC)


@pytest.fixture
def place(tmp_path):
    return Place(workdir=tmp_path, home=tmp_path)


def answer(message, second=0, **usage):
    return {
        "type": "assistant",
        "timestamp": (MIDNIGHT + timedelta(seconds=second)).isoformat(),
        "message": {"id": message, "model": "m", "usage": usage},
    }


COUNTS = {
    "four counters": (
        [answer("a", input_tokens=1, cache_creation_input_tokens=20, cache_read_input_tokens=300, output_tokens=4000)],
        4321,
    ),
    "a message in several records, at its final size": ([answer("a", output_tokens=n) for n in (1, 9, 9)], 9),
    "two messages that interleave": ([answer(name, output_tokens=5) for name in "abab"], 10),
    "from midnight on": ([answer("a", -1, output_tokens=1), answer("b", output_tokens=20)], 20),
    "a message that straddles it": ([answer("a", -1, output_tokens=7), answer("a", 1, output_tokens=9)], 2),
    "only counters that are counts": ([answer("a", input_tokens="5", cache_read_input_tokens=-5, output_tokens=1)], 1),
    "no error": ([{**answer("a", output_tokens=5), "isApiErrorMessage": True}], 0),
    "no subagent's summary": ([{**answer("a", output_tokens=5), "type": "user"}], 0),
}


@pytest.mark.parametrize(("records", "expected"), COUNTS.values(), ids=list(COUNTS))
def test_claude_code_counts_the_same_at_once_or_as_the_bytes_arrive(place, records, expected):
    file, cursor = transcript(place, []), ""
    data = "".join(json.dumps(record) + "\n" for record in records).encode()
    for end in range(50, len(data) + 50, 50):
        file.write_bytes(data[:end])
        total, cursor = CLAUDE.tokens(place, ONE, MIDNIGHT, cursor)
    assert total == CLAUDE.tokens(place, ONE, MIDNIGHT, "")[0] == expected


def test_captured_records(place):
    transcript(place, sample("claude/transcript-print-turn.jsonl"))
    rollout(place, sample("codex/rollout-tui-turn.jsonl"))
    # Each is two requests, of 10 tokens in and 5 out.
    assert CLAUDE.tokens(place, ONE, LONG_AGO, "")[0] == CODEX.tokens(place, ONE, LONG_AGO, "")[0] == 30


def test_subagents_count_even_once_their_files_are_gone(place):
    transcript(place, [answer("a", output_tokens=1)])
    transcript(place, [answer("c", output_tokens=300)], TWO)
    subagent = transcript(place, [answer("b", output_tokens=20)], f"{ONE}/subagents/agent-a")
    _, cursor = CLAUDE.tokens(place, ONE, MIDNIGHT, "")
    subagent.unlink()
    assert CLAUDE.tokens(place, ONE, MIDNIGHT, cursor)[0] == 21


def test_codex_counts_a_repeated_record_once_and_a_subagents_copy_never(place):
    records = sample("codex/rollout-tui-turn.jsonl")
    *_, last = (record for record in records if record["payload"].get("type") == "token_count")
    meta = {"session_id": ONE, "source": {"subagent": {}}, "subagent_history_start_ordinal": 100}
    own = {**sample("codex/rollout-tui-limit.jsonl")[-2], "ordinal": 100}
    rollout(place, [*records, last])
    rollout(place, [{"type": "session_meta", "payload": meta}, *records[1:], own], TWO)
    assert CODEX.tokens(place, ONE, LONG_AGO, "")[0] == 45


def test_a_cursor_that_is_damaged_or_from_another_day_starts_afresh(place):
    transcript(place, [answer("a", output_tokens=1), answer("b", 86400, output_tokens=20)])
    total, cursor = CLAUDE.tokens(place, ONE, MIDNIGHT, "")
    assert CLAUDE.tokens(place, ONE, MIDNIGHT + timedelta(days=1), cursor)[0] == 20
    assert {total, *(CLAUDE.tokens(place, ONE, MIDNIGHT, each)[0] for each in (cursor[:-3], "[]", "{}", "null"))} == {
        21
    }


def test_a_file_that_shrank_is_counted_again(place):
    file = transcript(place, [answer(name, output_tokens=1) for name in "abc"])
    _, cursor = CLAUDE.tokens(place, ONE, MIDNIGHT, "")
    file.write_text(json.dumps(answer("d", output_tokens=20)) + "\n")
    assert CLAUDE.tokens(place, ONE, MIDNIGHT, cursor)[0] == 20


def test_a_long_past_is_skipped_and_nothing_is_read_twice(place, monkeypatch):
    monkeypatch.setattr(token_count, "OVERLAP", 1000)
    file, seen = transcript(place, [answer(str(second), second) for second in range(-2000, 100)]), []

    def spending(record):
        seen.append(record)
        return record["message"]["id"], 1

    total, cursor = token_count.count({file: spending}, b"usage", ONE, MIDNIGHT, "")
    assert total == 100 < len(seen) < 130
    seen.clear()
    assert (token_count.count({file: spending}, b"usage", ONE, MIDNIGHT, cursor)[0], seen) == (100, [])


def test_an_overlong_line_hides_nothing_after_it(place, monkeypatch):
    monkeypatch.setattr(token_count, "LONGEST_LINE", 300)
    transcript(place, [{"type": "user", "text": "x" * 2000}, answer("a", output_tokens=5)])
    assert CLAUDE.tokens(place, ONE, MIDNIGHT, "")[0] == 5
