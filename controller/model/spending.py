"""Tokens and dollars, and how much of its week an account has used."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from enum import StrEnum
from typing import NamedTuple, Self

from ..base.values import field, frozen

NO_MODEL = ""  # for tokens whose model is not known


class Tokens(NamedTuple):
    input: int = 0  # neither read from a cache nor written to one
    output: int = 0
    cache_write: int = 0
    cache_read: int = 0

    @property
    def total(self) -> int:
        return sum(self)

    @classmethod
    def added(cls, parts: Iterable[Iterable[int]]) -> Self:
        return cls(*map(sum, zip(*parts, strict=True)))


@frozen(kw_only=True)
class Price:
    """Dollars for a million tokens."""

    input_per_mtok: float
    output_per_mtok: float
    cache_write_per_mtok: float = 0.0
    cache_read_per_mtok: float = 0.0

    def of(self, tokens: Tokens) -> float:
        rates = (self.input_per_mtok, self.output_per_mtok, self.cache_write_per_mtok, self.cache_read_per_mtok)
        return sum(count * rate for count, rate in zip(tokens, rates, strict=True)) / 1e6


class Counted(NamedTuple):
    """The tokens of one conversation on one day."""

    by_model: dict[str, Tokens]
    cursor: str
    is_behind: bool = False  # there is more to read, from the cursor on


class Cost(NamedTuple):
    """The dollars that an agent has recorded for the same."""

    dollars: float | None
    cursor: str
    is_behind: bool = False
    # By model, the tokens that it put at $0. None for an agent whose dollars, once recorded, stand for them all.
    left_out: Mapping[str, Tokens] | None = None


@frozen(kw_only=True)
class Count:
    """What an agent's records say of one conversation on one day."""

    session: str
    day: str
    tokens: Mapping[str, Tokens] = field(default_factory=dict)  # by model
    cursor: str = ""
    recorded: float | None = None  # the agent's own dollars
    cost_cursor: str = ""
    records_as_it_goes: bool = False  # else those come only at its exit, if ever
    left_out: Mapping[str, Tokens] | None = None  # as in Cost
    is_behind: bool = False


@frozen(kw_only=True)
class Tally:
    """One conversation's tokens and dollars on one day."""

    day: str
    tokens: int
    cursor: str  # where the agent module goes on reading
    cache_read: int = 0  # of the tokens
    recorded: float | None = None
    cost_cursor: str = ""
    priced: float = 0.0  # all of the tokens, at the user's prices
    replaced: float = 0.0  # the part of that which `recorded` stands for
    settled: float = 0.0  # the part that no later record can stand for, as its process has gone
    carried: float = 0.0  # the part of `recorded` that was priced on an earlier day
    unpriced: tuple[str, ...] = ()  # models
    to_price: dict[str, tuple[int, ...]] = field(default_factory=dict)  # their tokens, for when a price is given
    unrecorded: int = 0  # how many counts have found tokens that `recorded` does not stand for
    is_behind: bool = False

    @property
    def dollars(self) -> float:
        return round(max(0, (self.recorded or 0) - self.carried) + max(0, self.priced - self.replaced), 9)

    @property
    def is_cost_unknown(self) -> bool:
        return bool(self.unpriced) and (self.recorded is None or self.unrecorded > 0)


class Gap(StrEnum):
    """Why there is no whole count."""

    BEHIND = "behind"
    UNREAD = "unread"
    NO_ROOM = "no-room"
    UNTIED = "untied"


@frozen(kw_only=True)
class Uncounted:
    gap: Gap
    since: datetime


@frozen(kw_only=True)
class Spending:
    """One harness's day."""

    day: str = ""
    runs: int = 0
    tallies: dict[str, Tally] = field(default_factory=dict)  # by session
    uncounted: Uncounted | None = None
    needs_prices: tuple[str, ...] = ()  # models whose dollars its agent tells too late to keep a budget by
    told: tuple[str, ...] = ()  # the budgets that its owner knows to be spent

    @property
    def tokens(self) -> int:
        return sum(tally.tokens for tally in self.tallies.values())

    @property
    def dollars(self) -> float:
        return round(sum(tally.dollars for tally in self.tallies.values()), 9)

    @property
    def is_cost_unknown(self) -> bool:
        return any(tally.is_cost_unknown for tally in self.tallies.values())


@frozen(kw_only=True)
class RunSpending:
    """A one-shot's run, with the resumes and retries that belong to it."""

    tokens: int = 0  # without cache reads
    dollars: float = 0.0
    exits_at: float | None = None  # the dollars at which its agent was told to exit by itself
    task: int | None = None  # all runs for one task are one
    passed: str = ""  # the limit of its own that this task has passed, in words


@frozen(kw_only=True)
class TaskSpending:
    """A task's, over all its turns, launches, days and agents."""

    dollars: float = 0.0  # those that are known
    awaits_a_record: bool = False  # it has tokens with no price, which its agent's next record will stand for
    unknown: str = ""  # why some of its cost will never be known


@frozen(kw_only=True)
class Overdraft:
    """`--over-budget`: the operator's leave to run past the day's budgets and the pace."""

    since: datetime
    until: datetime | None = None  # None: for one run


@frozen(kw_only=True)
class Paced:
    """A pacing key has held a harness, and goes on doing so until there is room for real work."""

    since: datetime
    until: datetime
    terms: str  # what the config said then
    latest: datetime  # the end of that day or week


@frozen(kw_only=True)
class WeeklyFigure:
    """A reading of the weekly window."""

    at: datetime
    percent: float
    resets_at: datetime
