"""Questions from agents: which are settled without the user, and the one ruling that each gets."""

import re
import shlex
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from ..base.errors import Refusal
from ..base.names import no_such_id
from ..base.values import replace
from ..model.asks import OPERATOR, OURSELVES, OVERNIGHT, Ask, Book, Ruling, is_same_question
from ..model.config import Unattended
from ..model.facts import Facts
from ..model.notices import Notice, Priority

MAX_TEXT = 2000  # characters of a question, a recommendation, a default, an answer, or all of a dialog's options
MAX_OPEN = 50  # for each harness, so that one cannot crowd out another
MAX_SETTLED = 500  # kept for each harness
KEEP_SETTLED = timedelta(days=30)
STALE_AFTER = timedelta(hours=72)

CLOSED = "No answer is needed: its task was cancelled, or has failed."
AUTO_PREFIX = "(auto-accepted overnight)"
PLAN = "May I carry out this plan?"
RECOMMENDED = "(Recommended)"
_APPROVAL = re.compile(r"(?i)\s*(y|yes|ok|okay|approved?|go ahead|lgtm)\s*($|[.,;:!])")
OPENED, ANSWERED = "ask", "ask-answered"  # the notices


class Change(NamedTuple):
    book: Book
    asks: tuple[Ask, ...] = ()  # those that it concerns, as they are now
    notices: tuple[Notice, ...] = ()


def check_text(what: str, text: str, *, required: bool = False) -> None:
    if len(text) > MAX_TEXT:
        problem = f"the {what} has {len(text):,} characters, over the limit of {MAX_TEXT:,}"
        raise Refusal(problem, hint="put the detail in a file, and name the file")
    if required and not text.strip():
        raise Refusal(f"the {what} is empty")


def recommended(labels: Iterable[str]) -> str:
    """The one label that ends in RECOMMENDED, if any: a dialog has no field for a recommendation."""
    found = [label for label in labels if label.rstrip().endswith(RECOMMENDED)]
    return found[0] if len(found) == 1 else ""


def approves(answer: str) -> bool:
    return _APPROVAL.match(answer) is not None


def automatic_ruling(ask: Ask, policy: Unattended, now: datetime, *, braked: bool) -> Ruling | None:
    order = ("default", "recommendation") if policy.answer == "default" else ("recommendation", "default")
    took = next((offer for offer in order if ask.offers[offer]), None)
    if braked or not policy.mode or ask.blocking or took is None:
        return None
    return Ruling(text=f"{AUTO_PREFIX} {ask.offers[took]}", actor=OVERNIGHT, at=now, took=took)


def in_own_words(ask: Ask, words: Ask) -> Ask:
    """The ask with its ruling unmasked, where that is the asker's own text. `words` is the ask before masking."""
    ruling = ask.ruling
    if not (ruling and (own := words.offers.get(ruling.took))):
        return ask
    return replace(ask, ruling=replace(ruling, text=f"{AUTO_PREFIX} {own}" if ruling.automatic else own))


def raise_asks(
    book: Book,
    drafts: Sequence[Ask],
    policy: Unattended,
    now: datetime,
    *,
    braked: bool,
    supervised: bool = False,
    after: int = 0,
) -> Change:
    """Enters the questions, and settles all or none of them, since a dialog cannot be half answered.

    The asks up to `after` are another task's, and are not taken for these: a task waits only for its own.
    """
    book, asks, new = _pruned(book, now), [], set()
    for draft in drafts:
        ask = _repeated(book, draft, after)
        if ask is None:
            book, ask = _entered(book, draft)
            new.add(ask.id)
        asks.append(ask)

    rulings = [ask.ruling or automatic_ruling(ask, policy, now, braked=braked or book.blocks(ask)) for ask in asks]
    if all(rulings) and not (supervised and any(ask.ruling is None for ask in asks)):
        ruled = tuple(replace(ask, ruling=ruling, delivered=True) for ask, ruling in zip(asks, rulings, strict=True))
        news = (after for before, after in zip(asks, ruled, strict=True) if before.ruling is None)
        return Change(book.having(ruled), ruled, _answered(news))
    harness = drafts[0].harness
    if new and sum(ask.harness == harness for ask in book.open) > MAX_OPEN:
        problem = f"{harness} may have at most {MAX_OPEN} open asks"
        raise Refusal(problem, hint="the operator has to answer some first; `harnessgen asks` lists them")
    # A dialog that is shown again holds the agent up again.
    return Change(book, tuple(asks), tuple(_opened(a) for a in asks if a.id in new or (a.dialog and not a.ruling)))


def put_aside(
    book: Book, drafts: Sequence[Ask], policy: Unattended, now: datetime, *, braked: bool, after: int
) -> Change:
    """Enters a dialog that nobody is at. Unless the rules settle it, it becomes blocking asks, and no dialog."""
    ruled = raise_asks(book, drafts, policy, now, braked=braked, after=after)
    if all(ask.ruling for ask in ruled.asks):
        return ruled
    shown = (ask for draft in drafts if (ask := _repeated(book, draft, after)))
    book = book.having(replace(ask, dialog=False, blocking=True) for ask in shown)
    blocking = [replace(draft, dialog=False, blocking=True) for draft in drafts]
    return raise_asks(book, blocking, policy, now, braked=braked, after=after)


def is_answered(book: Book, drafts: Sequence[Ask], after: int) -> bool:
    return all((ask := _repeated(book, draft, after)) and ask.ruling for draft in drafts)


def is_approved(book: Book, plan: Ask, told: Collection[str] | None) -> bool:
    """Whether the last word on this plan is yes. `told`: with a task in hand, the answers that it has been given."""
    asked = [ask for ask in book.asks if is_same_question(ask, plan) and (told is None or ask.id in told)]
    return any(ask.ruling and not ask.closed and approves(ask.ruling.text) for ask in asked[-1:])


def _repeated(book: Book, draft: Ask, after: int) -> Ask | None:
    found = (ask for ask in book.asks if int(ask.id) > after and _repeats(draft, ask))
    return max(found, key=lambda ask: ask.blocking, default=None)


def _entered(book: Book, draft: Ask) -> tuple[Book, Ask]:
    """A blocking ask takes the place of the same question put as routine, whose automatic ruling must not follow."""
    twins = [a for a in book.asks if draft.blocking and is_same_question(a, draft) and not (a.wakes or a.delivered)]
    book = book.having(replace(twin, delivered=True) for twin in twins if twin.ruling and twin.ruling.automatic)
    if twin := next((twin for twin in twins if twin.ruling is None), None):
        ask = replace(draft, id=twin.id, asked_at=twin.asked_at)
        return book.having([ask]), ask
    ask = replace(draft, id=str(book.last_id + 1))
    return replace(book.having([ask]), last_id=book.last_id + 1), ask


def _repeats(draft: Ask, ask: Ask) -> bool:
    """Whether the draft asks this again, which is how an agent collects an answer, and must wake nobody twice."""
    if ask.blocking and not (ask.delivered or draft.wakes) and is_same_question(ask, draft):
        return True
    if ask.delivered or (ask.harness, ask.question, ask.dialog) != (draft.harness, draft.question, draft.dialog):
        return False
    terms = draft.recommendation, draft.default, draft.blocking, draft.options
    return not any(terms) or terms == (ask.recommendation, ask.default, ask.blocking, ask.options)


def settle_routine(book: Book, facts: Facts, now: datetime) -> Change:
    """Rules on the open asks that need no person; but not on a dialog, which is up because a person is there."""
    harnesses = facts.applied.config.harnesses
    ruled = tuple(
        replace(ask, ruling=ruling)
        for ask in book.open
        if not ask.dialog
        and ask.harness in harnesses
        and (ruling := automatic_ruling(ask, harnesses[ask.harness].unattended, now, braked=facts.braked))
        and not book.blocks(ask)
    )
    return Change(book.having(ruled), ruled, _answered(ruled))


def answer(
    book: Book, id: str, text: str | None, now: datetime, offer: str = "default", by: str = OPERATOR, version: str = ""
) -> Change:
    """The operator's ruling; with no text, the ask's own default or recommendation. `version` is the one they saw."""
    ask = book.find(id)
    if ask is None:
        raise no_such_id("ask", id, (each.id for each in book.open), "`harnessgen asks` lists the open ones")
    if version and version != ask.version:
        raise Refusal(f"ask {id} has changed since")
    if ask.closed:
        raise Refusal(f"ask {id} is closed, as its task was cancelled or has failed", hint="send the task again")
    if ask.ruling:
        raise Refusal(f"ask {id} was already answered, by {ask.ruling.actor}: {ask.ruling.text}")
    if text is None and not ask.offers[offer]:
        raise Refusal(f"ask {id} has no {offer}", hint=f"give the answer: `harnessgen answer {id} TEXT`")
    text, took = (ask.offers[offer], offer) if text is None else (text, "")
    ask = replace(ask, ruling=Ruling(text=text, actor=by, at=now, took=took))
    return Change(book.having([ask]), (ask,), _answered([ask]))


def answer_in_dialog(book: Book, harness: str, answers: dict[str, str], now: datetime) -> Change:
    """Records what the user chose on the agent's terminal, by question. That outranks an answer not yet heard."""
    shown = [a for a in book.asks if a.harness == harness and a.dialog and not a.delivered and a.question in answers]
    ruled = tuple(
        replace(ask, ruling=Ruling(text=answers[ask.question], actor=OPERATOR, at=now), delivered=True) for ask in shown
    )
    return Change(book.having(ruled), ruled, _answered(ruled))


def offer(book: Book, ids: Collection[str]) -> Change:
    return Change(book.having(replace(ask, offered=True) for ask in book.asks if ask.id in ids))


def deliver(book: Book, ids: Collection[str]) -> Change:
    return Change(book.having(replace(ask, offered=False, delivered=True) for ask in book.asks if ask.id in ids))


def close(book: Book, ids: Collection[str], now: datetime) -> Change:
    due = [ask for ask in book.asks if ask.id in ids and not ask.delivered]
    ruling = Ruling(text=CLOSED, actor=OURSELVES, at=now)
    closed = [replace(ask, ruling=ask.ruling or ruling, closed=True, offered=False, delivered=True) for ask in due]
    return Change(book.having(closed), tuple(closed), _answered(ask for ask in closed if ask.ruling is ruling))


def rename(book: Book, was: str, name: str) -> Change:
    return Change(book.having(replace(ask, harness=name) for ask in book.asks if ask.harness == was))


def owing(change: Change) -> Book:
    """Its book, with its notices noted as still to be announced."""
    book = change.book
    for notice in change.notices:
        if (ask := book.find(notice.fields["HARNESS_ASK"])) and notice.kind not in ask.unannounced:
            book = book.having([replace(ask, unannounced=(*ask.unannounced, notice.kind))])
    return book


def take_unannounced(book: Book) -> Change:
    due, notices = [ask for ask in book.asks if ask.unannounced], list[Notice]()
    for ask in due:
        notices += [_opened(ask)] if OPENED in ask.unannounced else []
        notices += _answered([ask]) if ANSWERED in ask.unannounced else ()
    return Change(book.having(replace(ask, unannounced=()) for ask in due), notices=tuple(notices))


def is_stale(ask: Ask, now: datetime) -> bool:
    return ask.ruling is None and now - ask.asked_at >= STALE_AFTER


def how_to_answer(ask: Ask) -> str:
    command = f"`harnessgen answer {ask.id} TEXT`"
    if ask.dialog:
        return f"{command}, or `harnessgen attach {shlex.quote(ask.harness)}` while its dialog is up"
    return command + (f" or `harnessgen answer {ask.id} --default`" if ask.default else "")


def _pruned(book: Book, now: datetime) -> Book:
    """The book without its oldest settled asks. Only what the agent has been told is ever dropped."""
    settled = [(ask.ruling.at, ask) for ask in book.asks if ask.ruling and ask.delivered and not ask.unannounced]
    dropped, count = set(), Counter[str]()
    for at, ask in reversed(sorted(settled, key=lambda each: each[0])):  # an old ask may be the last to be answered
        count[ask.harness] += 1
        if count[ask.harness] >= MAX_SETTLED or now - at > KEEP_SETTLED:
            dropped.add(ask.id)
    return replace(book, asks=tuple(ask for ask in book.asks if ask.id not in dropped))


def _opened(ask: Ask) -> Notice:
    # The agent's words come last, so that none of them can pass for ours.
    message = f"Ask {ask.id} waits for you; run {how_to_answer(ask)}. It asks: {ask.question}"
    reason = "blocking" if ask.blocking else "dialog" if ask.dialog else "open"
    priority = Priority.WARNING if ask.wakes else Priority.NOTICE
    notify = ask.wakes and ask.ruling is None
    return Notice(OPENED, ask.harness, message, reason, None, priority, {"HARNESS_ASK": ask.id}, notify=notify)


def _answered(asks: Iterable[Ask]) -> tuple[Notice, ...]:
    return tuple(
        Notice(
            ANSWERED,
            ask.harness,
            f"Ask {ask.id} is {ask.status} by {ruling.actor}: {ruling.text} (It asked: {ask.question})",
            ruling.mode,
            fields={"HARNESS_ASK": ask.id, "HARNESS_ACTOR": ruling.actor, "HARNESS_ANSWER_MODE": ruling.mode},
        )
        for ask in asks
        if (ruling := ask.ruling)
    )
