"""Claude Code's question tool, and what a session is told of asks."""

import io
import json

import pytest

from harnessgen.controller.agents import hook_calls
from harnessgen.controller.base import machine
from harnessgen.controller.model.asks import Ask
from harnessgen.controller.store import asking, asks_file, brake, last_good, spool
from harnessgen.controller.systemd.terminal import Terminal


def question(*labels, text="Which DB?"):
    return {"question": text, "header": "DB", "multiSelect": False, "options": [{"label": each} for each in labels]}


ROUTINE = question("SQLite (Recommended)", "Postgres")


def dialog(*questions, mode="bypassPermissions", tool="AskUserQuestion"):
    return {"tool_name": tool, "permission_mode": mode, "tool_input": {"questions": list(questions)}}


@pytest.fixture
def hook(paths, monkeypatch, capsys):
    def run(event, payload, name="night"):
        monkeypatch.setenv("HARNESSGEN_HARNESS", name)
        monkeypatch.setenv("HARNESSGEN_AGENT", "claude-code")
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(json.dumps(payload).encode())))
        assert hook_calls.main(paths, event, name) == 0
        output = json.loads(capsys.readouterr().out or "{}")
        return output.pop("hookSpecificOutput", {}) | output

    return run


@pytest.fixture
def attached(monkeypatch):
    monkeypatch.setattr(Terminal, "has_client", lambda _: True)
    monkeypatch.setattr(Terminal, "has_typist", lambda _: True)


def answered_later(paths, text, name="day"):
    draft = Ask(harness=name, question=f"{text[:20]}?", asked_at=machine.now())
    (ask,) = asking.raise_asks(paths, last_good.read(paths).find(name), [draft])
    asking.answer(paths, ask.id, text)


def test_one_recommended_option_is_taken_and_says_that_no_person_chose_it(hook, paths):
    output = hook("Question", dialog(ROUTINE))
    answers = {"Which DB?": "(auto-accepted overnight) SQLite (Recommended)"}
    assert (output["permissionDecision"], output["updatedInput"]) == (
        "allow",
        {"questions": [ROUTINE], "answers": answers},
    )
    assert (asks_file.read(paths).book.open, spool.waiting(paths)) == ([], [])


def test_a_label_goes_back_unmasked(hook, paths):
    output = hook("Question", dialog(question("production (Recommended)", "staging")))
    assert output["updatedInput"]["answers"] == {"Which DB?": "(auto-accepted overnight) production (Recommended)"}
    assert "production" not in asks_file.path_of(paths).read_text()


LEFT = {
    "no recommendation": (dialog(question("A", "B")), "night"),
    "two": (dialog(question("A (Recommended)", "B (Recommended)")), "night"),
    "a second question has none": (dialog(ROUTINE, question("A", "B", text="And?")), "night"),
    "supervised": (dialog(ROUTINE, mode="default"), "night"),
    "an unknown permission mode": (dialog(ROUTINE, mode="new"), "night"),
    "not unattended": (dialog(ROUTINE), "day"),
    "the brake": (dialog(ROUTINE), "night"),
}


@pytest.mark.parametrize("case", LEFT)
def test_any_other_is_recorded_left_to_whoever_is_there_and_notified(hook, paths, case, attached):
    payload, name = LEFT[case]
    if case == "the brake":
        brake.pull(paths)
    assert hook("Question", payload, name) == {}
    assert len(asks_file.read(paths).book.open) == len(spool.waiting(paths)) == len(payload["tool_input"]["questions"])


PLAN = {"tool_name": "ExitPlanMode", "permission_mode": "plan", "tool_input": {"plan": "Paint it. " * 500}}


@pytest.mark.parametrize("case", ["no recommendation", "a second question has none", "the brake", "a plan"])
def test_with_nobody_there_it_becomes_a_blocking_ask_and_the_turn_ends(hook, paths, case):
    if case == "the brake":
        brake.pull(paths)
    output = hook("Plan", PLAN) if case == "a plan" else hook("Question", LEFT[case][0])
    assert (output["permissionDecision"], output["continue"]) == ("deny", False)
    waiting = asks_file.read(paths).book.open
    assert f"as ask {', '.join(ask.id for ask in waiting)}." in output["permissionDecisionReason"]
    assert {(ask.dialog, ask.blocking) for ask in waiting} == {(False, True)}
    assert len(spool.waiting(paths)) == len(waiting)


def test_a_plan_is_left_to_a_person_who_is_there(hook, paths, attached):
    assert hook("Plan", PLAN) == hook("Plan", PLAN, "day") == {} and asks_file.read(paths).book.asks == ()


@pytest.mark.parametrize(("answer", "decision"), [("Yes", "allow"), ("No, paint less", "deny")])
def test_a_plan_that_is_put_again_passes_only_if_it_was_approved(hook, paths, answer, decision):
    hook("Plan", PLAN)
    asking.answer(paths, "1", answer)
    hook("UserPromptSubmit", {})
    assert hook("Plan", PLAN)["permissionDecision"] == decision
    assert hook("Plan", PLAN | {"tool_input": {"plan": "Another"}})["permissionDecision"] == "deny"


def test_with_nobody_attached_a_routine_question_is_settled_in_any_mode(hook):
    assert hook("Question", dialog(ROUTINE, mode="default"))["permissionDecision"] == "allow"


def test_no_other_tool_is_ever_allowed(hook, paths):
    assert hook("Question", dialog(ROUTINE, tool="mcp__x__AskUserQuestion")) == {}
    assert asks_file.read(paths).book.asks == ()


def test_a_question_that_cannot_be_recorded_is_still_notified_and_holds_nothing_up(hook, paths, journalled):
    assert hook("Question", dialog(question("x" * 2001)))["continue"] is False
    assert [entry["HARNESS_EVENT"] for entry in journalled] == ["ask-refused"]
    assert len(spool.waiting(paths)) == 1


def test_each_harness_is_told_of_done_and_only_an_unattended_one_how_to_ask(hook):
    night, day = (hook("SessionStart", {}, name)["additionalContext"] for name in ("night", "day"))
    assert " ask 'QUESTION' --recommend" in night and " ask " not in day
    assert " done --failed 'REASON'" in night and " done --failed 'REASON'" in day


def test_an_answer_is_told_at_each_start_until_a_prompt_has_taken_it_to_the_model(hook, paths):
    answered_later(paths, "Postgres")
    assert "Postgres" not in hook("SessionStart", {}, "night")["additionalContext"]
    for _ in range(2):
        assert "The user has answered: Postgres" in hook("SessionStart", {}, "day")["additionalContext"]
    assert hook("UserPromptSubmit", {}, "day") == {}
    assert "Postgres" not in hook("SessionStart", {}, "day")["additionalContext"]


def test_answers_that_do_not_fit_one_prompt_come_with_the_next(hook, paths):
    for letter in "abcde":
        answered_later(paths, letter * 2000)
    first, second, third = (hook("UserPromptSubmit", {}, "day").get("additionalContext", "") for _ in range(3))
    assert len(first) < 10_000 and third == ""
    assert [(first + second).count(letter * 2000) for letter in "abcde"] == [1] * 5
