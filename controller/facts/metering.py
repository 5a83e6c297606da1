"""What a harness's conversations have used, from its agent's records."""

from collections.abc import Iterable
from datetime import datetime
from itertools import chain

from ..agents.interface import Agent
from ..base.paths import Paths
from ..model.config import Harness
from ..model.days import Day
from ..model.facts import Facts
from ..model.places import Place
from ..model.records import Record
from ..model.spending import Count, Tally
from ..rules.spending import tallies
from ..store import figures


def count(paths: Paths, name: str, agent: Agent, place: Place, session: str, day: Day, known: Tally | None) -> Count:
    """`known` holds the cursors to go on from."""
    told = figures.totals_backwards(paths, name, session)
    newest = next(told, None)
    # Dollars first: tokens that came after them would be priced, and then recorded as well.
    totals = chain([newest], told) if newest else ()
    recorded, cost_cursor = agent.cost(place, session, day, known.cost_cursor if known else "", totals)
    tokens, cursor = agent.tokens(place, session, day, known.cursor if known else "") or ({}, "")
    return Count(
        session=session,
        day=day.name,
        tokens=tokens,
        cursor=cursor,
        recorded=recorded,
        cost_cursor=cost_cursor,
        records_as_it_goes=newest is not None,
    )


def counts(
    paths: Paths,
    facts: Facts,
    harness: Harness,
    agent: Agent,
    place: Place,
    sessions: Iterable[str],
    now: datetime,
    *,
    has_news: bool,
) -> tuple[Count, ...]:
    record = facts.state.record(harness.name)
    return tuple(
        count(paths, harness.name, agent, place, session, day, _latest_tally(record, session, day))
        for day in tallies.days_to_count(record, facts.calendar, now, has_news=has_news)
        for session in sessions
    )


def _latest_tally(record: Record, session: str, day: Day) -> Tally | None:
    found = (each.tallies.get(session) for each in (record.spending, *record.other_days) if each.day <= day.name)
    return max(filter(None, found), key=lambda tally: tally.day, default=None)
