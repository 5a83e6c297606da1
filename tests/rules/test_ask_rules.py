"""Which asks are settled without the user, and that each gets one ruling."""

from datetime import UTC, datetime, timedelta

import pytest

from harnessgen.controller.base.errors import Refusal
from harnessgen.controller.base.values import replace
from harnessgen.controller.model.asks import EMPTY, Ask
from harnessgen.controller.model.config import Config, Harness, Unattended
from harnessgen.controller.model.facts import Applied, Facts
from harnessgen.controller.rules import asks

NOW = datetime(2027, 1, 4, 23, tzinfo=UTC)
OFF, ON, BY_DEFAULT = Unattended(), Unattended(mode=True), Unattended(mode=True, answer="default")
BOTH = {"recommendation": "bold", "default": "safe"}


def draft(question="Which?", harness="a", **terms):
    return Ask(harness=harness, question=question, asked_at=NOW, **terms)


def put(*drafts, book=EMPTY, policy=ON, now=NOW, braked=False, supervised=False):
    return asks.raise_asks(book, drafts, policy, now, braked=braked, supervised=supervised)


def settle_routine(book, policy=ON, braked=False):
    config = Config({"a": Harness(name="a", unattended=policy)})
    return asks.settle_routine(book, Facts(applied=Applied(config=config), braked=braked), NOW)


# name: (terms, policy, braked, the answer taken)
RULINGS = {
    "the recommendation is taken": (BOTH, ON, False, "bold"),
    "or the default, if the config says so": (BOTH, BY_DEFAULT, False, "safe"),
    "a default stands in for a recommendation": ({"default": "safe"}, ON, False, "safe"),
    "and a recommendation for a default": ({"recommendation": "bold"}, BY_DEFAULT, False, "bold"),
    "with neither it waits": ({}, ON, False, None),
    "a blocking ask waits": (BOTH | {"blocking": True}, ON, False, None),
    "with the mode off it waits": (BOTH, OFF, False, None),
    "under the brake it waits": (BOTH, ON, True, None),
}


@pytest.mark.parametrize(("terms", "policy", "braked", "taken"), RULINGS.values(), ids=list(RULINGS))
def test_asking_and_the_tick_rule_alike(terms, policy, braked, taken):
    at_once = put(draft(**terms), policy=policy, braked=braked)
    swept = settle_routine(put(draft(**terms), policy=OFF).book, policy, braked)
    for change in (at_once, swept):
        ruling = change.book.find("1").ruling
        expected = taken and (f"(auto-accepted overnight) {taken}", "overnight", "unattended")
        assert (ruling and (ruling.text, ruling.actor, ruling.mode)) == expected
        answered = [notice.fields for notice in change.notices if notice.kind == "ask-answered"]
        fields = {"HARNESS_ASK": "1", "HARNESS_ACTOR": "overnight", "HARNESS_ANSWER_MODE": "unattended"}
        assert answered == [fields] * bool(taken)
    assert at_once.book.undelivered("a") == []
    assert len(swept.book.undelivered("a")) == bool(taken)


NOTIFYING = {
    "a blocking ask": ({"blocking": True}, True),
    "a dialog that is left": ({"dialog": True}, True),
    "an ordinary ask that waits": ({}, False),
    "one that is settled": (BOTH, False),
}


@pytest.mark.parametrize(("terms", "notified"), NOTIFYING.values(), ids=list(NOTIFYING))
def test_who_is_woken(terms, notified):
    assert [notice.notify for notice in put(draft(**terms)).notices] == [notified]


LABELS = {
    "one": (["A (Recommended)", "B"], "A (Recommended)"),
    "none": (["A", "B"], ""),
    "two": (["A (Recommended)", "B (Recommended)"], ""),
    "not at the end": (["(Recommended) A", "B (Not Recommended)"], ""),
}


@pytest.mark.parametrize(("labels", "taken"), LABELS.values(), ids=list(LABELS))
def test_recommended_labels(labels, taken):
    assert asks.recommended(labels) == taken


def test_a_dialog_is_answered_whole_or_left_and_the_tick_leaves_it_too():
    easy, hard = draft("Easy?", dialog=True, recommendation="A"), draft("Hard?", dialog=True)
    assert put(easy, replace(easy, question="Also?")).book.open == []
    for left in (put(easy, hard), put(easy, supervised=True)):
        assert left.book.open == list(left.book.asks) == settle_routine(left.book).book.open


def test_the_tick_leaves_the_asks_of_a_harness_that_is_gone():
    assert settle_routine(put(draft(harness="gone", **BOTH), policy=OFF).book).asks == ()


def test_asking_again_wakes_nobody_and_collects_the_answer_once():
    book = put(draft(blocking=True, **BOTH)).book
    for again in (draft(blocking=True, **BOTH), draft()):
        assert put(again, book=book) == (book, book.asks, ())
    collected = put(draft(), book=asks.answer(book, "1", "mine", NOW).book)
    assert (collected.asks[0].ruling.text, collected.notices) == ("mine", ())
    assert put(draft(), book=collected.book).asks[0].id == "2"


AGAIN = [draft(**BOTH), draft(default="other"), draft(" WHICH? ", **BOTH), draft(dialog=True, **BOTH)]


@pytest.mark.parametrize("again", AGAIN)
def test_a_question_put_as_blocking_gets_no_automatic_ruling_on_any_terms(again):
    change = put(again, book=put(draft(blocking=True, **BOTH)).book)
    assert not any(ask.ruling for ask in settle_routine(change.book).book.asks)
    assert change.asks[0].id == ("2" if again.dialog else "1")


def test_the_routine_form_collects_the_users_answer_and_then_is_routine_again():
    collected = put(draft(**BOTH), book=asks.answer(put(draft(blocking=True)).book, "1", "no", NOW).book)
    assert collected.asks[0].ruling.text == "no"
    assert put(draft(**BOTH), book=collected.book).asks[0].ruling.automatic


def test_asking_again_as_blocking_takes_a_question_from_the_rules():
    waiting = put(draft(**BOTH), braked=True).book
    raised = put(draft(blocking=True), book=waiting)
    assert [(ask.id, ask.blocking) for ask in settle_routine(raised.book).book.open] == [("1", True)]
    assert [notice.notify for notice in raised.notices] == [True]
    assert put(draft(blocking=True), book=settle_routine(waiting).book).book.undelivered("a") == []


def test_an_ask_answered_before_it_is_announced_wakes_nobody():
    book = asks.owing(asks.answer(asks.owing(put(draft(blocking=True))), "1", "yes", NOW))
    announced = asks.take_unannounced(book)
    assert [(notice.kind, notice.notify) for notice in announced.notices] == [("ask", False), ("ask-answered", False)]
    assert asks.take_unannounced(announced.book).notices == ()


def test_an_ask_gets_one_ruling():
    book = asks.answer(put(draft(**BOTH), policy=OFF).book, "1", None, NOW).book
    ruling = book.find("1").ruling
    assert (ruling.text, ruling.actor, ruling.mode) == ("safe", "operator", "attended")
    assert settle_routine(book).book == book
    with pytest.raises(Refusal, match="already answered, by operator: safe"):
        asks.answer(book, "1", "other", NOW)


def test_an_answer_on_the_terminal_takes_the_place_of_one_that_the_agent_never_heard():
    book = asks.answer(put(draft(dialog=True)).book, "1", "first", NOW).book
    after = asks.answer_in_dialog(book, "a", {"Which?": "second"}, NOW)
    assert (after.book.find("1").ruling.text, after.book.undelivered("a"), len(after.notices)) == ("second", [], 1)


def put_aside(book, *drafts, after=0):
    return asks.put_aside(book, drafts, Unattended(mode=True), NOW, braked=False, after=after)


def test_a_dialog_whose_person_has_left_keeps_its_id_and_wakes_nobody_again():
    left = put_aside(put(draft(dialog=True)).book, draft(dialog=True))
    assert [(ask.id, ask.dialog, ask.blocking) for ask in left.book.asks] == [("1", False, True)] and not left.notices


def test_a_dialog_that_is_put_aside_twice_is_one_ask_unless_the_task_is_another():
    book = put_aside(EMPTY, draft(dialog=True)).book
    assert [put_aside(book, draft(dialog=True), after=after).asks[0].id for after in (0, 1)] == ["1", "2"]


@pytest.mark.parametrize(
    ("answer", "told", "approved"),
    [
        ("Yes", None, True),
        ("ok, but keep the tests", ["1"], True),
        ("yes", [], False),
        ("No", None, False),
        ("yesterday's was better", None, False),
        ("OK is not the word", None, False),
    ],
)
def test_a_plan_is_approved_only_by_a_yes_that_its_own_task_was_given(answer, told, approved):
    plan = draft(dialog=True)
    book = asks.answer(put_aside(EMPTY, plan).book, "1", answer, NOW).book
    assert asks.is_approved(book, plan, told) is approved


def test_one_harness_at_its_limit_stops_neither_another_nor_a_routine_ask():
    book = EMPTY
    for number in range(asks.MAX_OPEN):
        book = put(draft(f"{number}?"), book=book).book
    with pytest.raises(Refusal, match="at most 50 open asks"):
        put(draft(), book=book)
    assert put(draft("0?"), book=book).asks[0].id == "1"
    assert put(draft(**BOTH), book=book).asks[0].ruling
    assert put(draft(harness="b"), book=book).asks[0].id == "51"


def test_only_delivered_answers_are_ever_dropped_and_no_id_returns():
    book = asks.answer(put(draft("untold"), book=put(draft("open")).book).book, "2", "yes", NOW).book
    for _ in range(asks.MAX_SETTLED + 5):
        book = put(draft(**BOTH), book=book).book
    assert len(book.asks) == 2 + asks.MAX_SETTLED
    book = put(draft(**BOTH), book=book, now=NOW + timedelta(days=31)).book
    assert [ask.id for ask in book.asks] == ["1", "2", str(asks.MAX_SETTLED + 8)]


def test_an_ask_is_stale_from_72_hours_on():
    assert not asks.is_stale(draft(), NOW + timedelta(hours=72, seconds=-1))
    assert asks.is_stale(draft(), NOW + timedelta(hours=72))


def test_the_asks_that_are_kept_are_the_last_to_be_answered(monkeypatch):
    monkeypatch.setattr(asks, "MAX_SETTLED", 3)
    book = put(draft("Oldest?")).book
    for number in range(4):
        book = put(draft(f"Newer {number}?", **BOTH), book=book).book
    book = asks.deliver(asks.answer(book, "1", "Yes", NOW + timedelta(hours=1)).book, ["1"]).book
    assert [ask.id for ask in put(draft("Next?"), book=book).book.asks] == ["1", "5", "6"]
