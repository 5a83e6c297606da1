"""Questions from agents, their rulings, and the words that an agent is told a ruling in."""

import zlib
from collections.abc import Iterable
from datetime import datetime

from ..base.text import MASK, plain
from ..base.values import frozen, replace

OVERNIGHT, OPERATOR, OURSELVES = "overnight", "operator", "harnessgen"
# Claude Code puts a hook's context past 10,000 characters in a file. Answers that do not fit come with the next prompt.
MAX_NEWS = 8000
QUESTION_REMINDER = 300


# These three classes are the format of asks.json: a change to their fields needs a new version of it.
@frozen(kw_only=True)
class Ruling:
    text: str
    actor: str
    at: datetime
    took: str = ""  # "recommendation" or "default", if the text is the asker's own

    @property
    def automatic(self) -> bool:
        return self.actor == OVERNIGHT

    @property
    def mode(self) -> str:
        return "unattended" if self.actor in (OVERNIGHT, OURSELVES) else "attended"


@frozen(kw_only=True)
class Ask:
    id: str = ""
    harness: str
    question: str
    asked_at: datetime
    recommendation: str = ""
    default: str = ""
    blocking: bool = False
    dialog: bool = False  # the agent's own question tool, which shows it on the agent's terminal
    options: tuple[str, ...] = ()
    ruling: Ruling | None = None
    offered: bool = False  # the ruling was given to a session at its start, which may yet end with no turn
    delivered: bool = False  # or never will be, as it is closed
    closed: bool = False  # its task ended before the agent heard of a ruling
    unannounced: tuple[str, ...] = ()  # its notices that the journal and the notifier have yet to get

    @property
    def offers(self) -> dict[str, str]:
        return {"recommendation": self.recommendation, "default": self.default}

    @property
    def version(self) -> str:
        """Differs once it is put in other words, and for another ask with its id."""
        terms = (self.asked_at.timestamp(), self.question, self.recommendation, self.default, self.options)
        return f"{zlib.crc32(ascii(terms).encode()):08x}"

    @property
    def status(self) -> str:
        return "closed" if self.closed else "answered" if self.ruling else "open"

    @property
    def wakes(self) -> bool:
        return self.blocking or self.dialog


@frozen(kw_only=True)
class Book:
    last_id: int
    asks: tuple[Ask, ...]  # oldest first

    @property
    def open(self) -> list[Ask]:
        return [ask for ask in self.asks if ask.ruling is None]

    def find(self, id: str) -> Ask | None:
        return next((ask for ask in self.asks if ask.id == id), None)

    def undelivered(self, harness: str) -> list[Ask]:
        return [ask for ask in self.asks if ask.harness == harness and ask.ruling and not ask.delivered]

    @property
    def has_unannounced(self) -> bool:
        return any(ask.unannounced for ask in self.asks)

    def blocks(self, ask: Ask) -> bool:
        """Whether its question is also put as blocking, which makes it the user's however else it is put."""
        return any(each.blocking and not each.delivered and is_same_question(each, ask) for each in self.asks)

    def having(self, changed: Iterable[Ask]) -> "Book":
        by_id = {ask.id: ask for ask in (*self.asks, *changed)}
        return replace(self, asks=tuple(by_id.values()))


EMPTY = Book(last_id=0, asks=())


def is_same_question(one: Ask, other: Ask) -> bool:
    return one.harness == other.harness and one.question.casefold().split() == other.question.casefold().split()


def news_of(answered: Iterable[Ask]) -> dict[str, str]:
    """What an agent is told of each ruling, by id: as many as fit."""
    news: dict[str, str] = {}
    for ask in answered:
        if ruling := ask.ruling:
            who = "No person has seen it; the ruling is" if ruling.automatic else "The user has answered"
            line = f"You asked through harnessgen: {ask.question[:QUESTION_REMINDER]}\n{who}: {ruling.text}"
            if ruling.took and MASK in ruling.text:
                line += f"\nThat is your own {ruling.took}, with {MASK} for what may be a secret."
            if news and sum(map(len, news.values())) + len(line) > MAX_NEWS:
                break
            news[ask.id] = plain(line)
    return news
