import pytest
from agent_fixtures import ONE, append, fresh, sample

from harnessgen.controller.agents.registry import AGENTS
from harnessgen.controller.model.program_config import Place

CLAUDE = AGENTS["claude-code"]
FAILED = sample("claude/transcript-print-429-not-a-limit.jsonl")
ERROR = next(record for record in FAILED if record.get("isApiErrorMessage"))
PROMPT, ANSWER = sample("claude/transcript-tui-permission-pending.jsonl")
FILLER = {"type": "assistant", "message": {"model": "<synthetic>"}}


@pytest.fixture
def place(tmp_path):
    return Place(workdir=tmp_path, home=tmp_path)


def failure_after(place, records, file=ONE):
    append(place.home / f".claude/projects/-p/{file}.jsonl", records)
    return CLAUDE.session_usage(place, ONE).failure


ERRORS = [
    (529, "server_error", "passing", "the API is overloaded (HTTP 529)"),
    (503, "unknown", "passing", "the API failed (HTTP 503)"),
    (429, "rate_limit", "passing", "the API is limiting requests (HTTP 429)"),
    (None, "server_error", "passing", "the connection to the API failed"),
    (401, "authentication_failed", "signed-out", "the sign-in was refused (HTTP 401)"),
    (403, "authentication_failed", "signed-out", "the sign-in was refused (HTTP 403)"),
    (None, "authentication_failed", "signed-out", "it is not signed in"),
    (400, "billing_error", "signed-out", "billing was refused (HTTP 400)"),
    (402, "unknown", "signed-out", "billing was refused (HTTP 402)"),
    (400, "unknown", "rejected", "the request was rejected (HTTP 400)"),
    (404, "model_not_found", "rejected", "the model does not exist, or the account may not use it (HTTP 404)"),
    ("529", ["new"], "rejected", "the request was rejected"),
]


@pytest.mark.parametrize(("status", "error", "kind", "detail"), ERRORS)
def test_an_error(place, status, error, kind, detail):
    failure = failure_after(place, [PROMPT, ERROR | {"apiErrorStatus": status, "error": error}])
    assert (failure.kind, failure.detail, failure.at.isoformat()[:23]) == (kind, detail, ERROR["timestamp"][:23])


def user(content, **fields):
    return {"type": "user", "message": {"content": content}, **fields}


LATER = {
    "bookkeeping": ([{"type": "system", "subtype": "turn_duration"}], True),
    "a slash command": ([user("<command-name>/usage</command-name>")], True),
    "a late tool result": ([user([{"type": "tool_result"}])], True),
    "what a resume adds": ([user("Continue", isMeta=True), FILLER], True),
    "a prompt": ([PROMPT], False),
    "a prompt that was cut": ([PROMPT, FILLER], False),
    "a prompt of its own": ([user("Continue", isMeta=True)], False),
    "an answer": ([ANSWER], False),
    "the usage limit": (sample("claude/transcript-print-limit-weekly.jsonl"), False),
}


@pytest.mark.parametrize(("records", "stands"), LATER.values(), ids=list(LATER))
def test_a_failure_followed_by(place, records, stands):
    assert failure_after(place, FAILED)
    assert bool(failure_after(place, fresh(records))) is stands


def test_only_the_main_conversation_counts(place):
    failure_after(place, [PROMPT, ANSWER])
    assert failure_after(place, FAILED, f"{ONE}/subagents/agent-a") is None
    assert failure_after(place, FAILED)
    assert failure_after(place, fresh([ANSWER]), f"{ONE}/subagents/agent-a")
    assert CLAUDE.account_usage(place).failure is None


def test_a_prompt_that_is_too_long_is_a_full_context(place):
    too_long = ERROR | {"apiErrorStatus": 400, "error": "invalid_request", "apiError": "prompt_too_long"}
    assert failure_after(place, [too_long]).kind == "context-full"
