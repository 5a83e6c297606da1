"""Raising an ask and answering one: where foreign text is checked and made harmless."""

import time
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from ..base import machine
from ..base.errors import Refusal
from ..base.files import stamp
from ..base.paths import Paths
from ..base.text import masked, one_line
from ..base.values import replace
from ..model.asks import OPERATOR, Ask, Book
from ..model.config import Harness
from ..model.work import Delivery
from ..rules import asks
from . import asks_file, brake, known_secrets

if TYPE_CHECKING:
    from ..model.state import State

LOOK_EVERY = 0.25


def harmless(text: str) -> str:
    """The text with every control but the line break spelt out."""
    return "\n".join(map(one_line, text.strip().split("\n")))


def cleaner(harness: Harness) -> Callable[[str], str]:
    """What masks an agent's text: it may quote its environment, and goes to the disk, the journal and a notifier."""
    secrets = known_secrets.of_harness(harness)
    return lambda text: harmless(masked(text, secrets))


def raise_asks(paths: Paths, harness: Harness, drafts: Sequence[Ask]) -> tuple[Ask, ...]:
    _check(drafts)
    clean = cleaner(harness)
    cleaned = [_cleaned(draft, clean) for draft in drafts]

    def rule(book: Book) -> asks.Change:
        return asks.raise_asks(book, cleaned, harness.unattended, machine.now(), braked=brake.is_on(paths))

    return asks_file.change(paths, rule).asks


def raise_dialog(
    paths: Paths, harness: Harness, drafts: Sequence[Ask], *, supervised: bool, alone: bool
) -> tuple[Ask, ...]:
    cleaned, after = _fitted(harness, drafts), _last_before_its_task(paths, harness.name)
    _check(cleaned)

    def rule(book: Book) -> asks.Change:
        policy, now, braked = harness.unattended, machine.now(), brake.is_on(paths)
        if alone:
            return asks.put_aside(book, cleaned, policy, now, braked=braked, after=after)
        return asks.raise_asks(book, cleaned, policy, now, braked=braked, supervised=supervised, after=after)

    return asks_file.change(paths, rule).asks


def is_answered(paths: Paths, harness: Harness, drafts: Sequence[Ask]) -> bool:
    book = asks_file.read(paths).book
    return asks.is_answered(book, _fitted(harness, drafts), _last_before_its_task(paths, harness.name))


def is_approved(paths: Paths, harness: Harness, plan: Ask) -> bool:
    delivery = _delivery_of_its_task(paths, harness.name)
    return asks.is_approved(
        asks_file.read(paths).book, _fitted(harness, [plan])[0], delivery.asks if delivery else None
    )


def for_any_prompt(paths: Paths, name: str) -> list[Ask]:
    """The answers that its agent has yet to hear, but for those of a blocked task, which go to that task alone."""
    unheard = asks_file.read(paths).book.undelivered(name)
    spoken_for = {id for task in _state(paths).tasks_of(name).blocked for id in task.asks} if unheard else set()
    return [ask for ask in unheard if ask.id not in spoken_for]


def _last_before_its_task(paths: Paths, name: str) -> int:
    delivery = _delivery_of_its_task(paths, name)
    return delivery.last_ask if delivery else 0


def _delivery_of_its_task(paths: Paths, name: str) -> Delivery | None:
    state = _state(paths)
    return state.record(name).work.delivery if state.tasks_of(name).in_hand else None


def _state(paths: Paths) -> "State":
    from ..model.state import State
    from .state_file import StateFile  # most hooks have no need of it

    try:
        return StateFile(paths).read().state
    except Refusal:
        return State()


def _fitted(harness: Harness, drafts: Sequence[Ask]) -> list[Ask]:
    """A dialog's questions, masked and then cut: its agent is not told of our limit, and a plan is usually longer."""
    clean, most = cleaner(harness), asks.MAX_TEXT
    cleaned = (_cleaned(draft, clean) for draft in drafts)
    return [
        replace(each, question=f"{each.question[: most - 1]}…") if len(each.question) > most else each
        for each in cleaned
    ]


def _check(drafts: Sequence[Ask]) -> None:
    for draft in drafts:
        asks.check_text("question", draft.question, required=True)
        asks.check_text("recommendation", draft.recommendation)
        asks.check_text("default", draft.default)
        asks.check_text("list of options", " ".join(draft.options))


def for_asker(harness: Harness, ask: Ask, draft: Ask) -> Ask:
    """The ask with its ruling in the asker's own words: a mask would change their meaning, and hide nothing."""
    if not (ask.ruling and ask.ruling.took) or ask.offers != _cleaned(draft, cleaner(harness)).offers:
        return ask
    return asks.in_own_words(ask, _cleaned(draft, harmless))


def _cleaned(draft: Ask, clean: Callable[[str], str]) -> Ask:
    return replace(
        draft,
        question=clean(draft.question),
        recommendation=clean(draft.recommendation),
        default=clean(draft.default),
        options=tuple(map(clean, draft.options)),
    )


def answer(
    paths: Paths, id: str, text: str | None, offer: str = "default", by: str = OPERATOR, version: str = ""
) -> Ask:
    machine.require_operator("answer an ask")
    if text is not None:
        asks.check_text("answer", text, required=True)
    text = text and harmless(text)
    return asks_file.change(paths, lambda book: asks.answer(book, id, text, machine.now(), offer, by, version)).asks[0]


def wait_for_ruling(paths: Paths, ask: Ask, on_wait: Callable[[], None]) -> Ask:
    seen: object = object()
    while True:
        if seen != (seen := stamp(asks_file.path_of(paths))):
            current = asks_file.read(paths).book.find(ask.id)
            # After a damaged file, the id may have been given to another question.
            if current is None or current.asked_at != ask.asked_at:
                raise Refusal(f"ask {ask.id} is no longer in {asks_file.path_of(paths)}", hint="ask again")
            if current.ruling:
                return current
        on_wait()
        time.sleep(LOOK_EVERY)
