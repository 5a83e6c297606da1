"""What a harness's conversations have used, from its agent's records."""

import os
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime, timedelta
from itertools import chain

from ..agents.interface import Agent
from ..base.paths import Paths
from ..model.config import Harness
from ..model.days import Calendar, Day
from ..model.facts import Facts
from ..model.program_config import Place
from ..model.records import Record
from ..model.spending import Count, Counted, Tally
from ..model.task_time import seconds_left
from ..model.tasks import Stage, Task
from ..model.work import TranscriptEnd
from ..store import figures

# With no cap to keep, a count is only for the history, and each one that is saved is a synced write.
UNCAPPED_EVERY = timedelta(minutes=15)
A_TICK = timedelta(seconds=5)  # the rules read the clock after the facts


def count(paths: Paths, name: str, agent: Agent, place: Place, session: str, day: Day, known: Tally | None) -> Count:
    """Counts to the end of the records, however long that takes. `known` holds the cursors to go on from."""
    cursors = _cursors(known)
    while (found := _step(paths, name, agent, place, session, day, *cursors)).is_behind and _cursors(found) != cursors:
        cursors = _cursors(found)
    return found


def _cursors(known: Tally | Count | None) -> tuple[str, str]:
    return (known.cursor, known.cost_cursor) if known else ("", "")


def _step(
    paths: Paths, name: str, agent: Agent, place: Place, session: str, day: Day, cursor: str, cost_cursor: str
) -> Count:
    told = figures.totals_backwards(paths, name, session)
    newest = next(told, None)
    # Dollars first: tokens that came after them would be priced, and then recorded as well.
    cost = agent.cost(place, session, day, cost_cursor, chain([newest], told) if newest else ())
    counted = agent.tokens(place, session, day, cursor) or Counted({}, "")
    return Count(
        session=session,
        day=day.name,
        tokens=counted.by_model,
        cursor=counted.cursor,
        recorded=cost.dollars,
        cost_cursor=cost.cursor,
        records_as_it_goes=newest is not None,
        left_out=cost.left_out,
        is_behind=counted.is_behind or cost.is_behind,
    )


def has_room(agent: Agent, place: Place) -> bool:
    """An agent works on when its disk is full or read-only, and leaves no record of what it spends."""
    with suppress(OSError):
        if folder := agent.records_folder(place):
            disk = os.statvfs(folder)
            return not disk.f_flag & os.ST_RDONLY and (disk.f_bavail > 0 or disk.f_blocks == 0)
    return True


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
    """One step of each, which fits in a tick. It goes on with any conversation that an earlier step left unfinished."""
    record = facts.state.record(harness.name)
    unfinished = (session for session, tally in record.budgets.spending.tallies.items() if tally.is_behind)
    sessions = dict.fromkeys([*unfinished, *sessions])
    return tuple(
        _step(paths, harness.name, agent, place, session, day, *_cursors(_latest_tally(record, session, day)))
        for day in days_to_count(record, facts.calendar, now, has_news=has_news)
        for session in sessions
    )


def _latest_tally(record: Record, session: str, day: Day) -> Tally | None:
    found = (each.tallies.get(session) for each in record.budgets.days if each.day <= day.name)
    return max(filter(None, found), key=lambda tally: tally.day, default=None)


def is_count_due(record: Record, last_answer: datetime | None, now: datetime) -> bool:
    """Whether to count a harness that has no cap."""
    counted = record.budgets.counted_through
    is_old = counted is None or abs(now - counted) >= UNCAPPED_EVERY
    return record.budgets.spending.uncounted is not None or (last_answer != counted and is_old)


def is_due_for_a_task(facts: Facts, name: str, transcript: TranscriptEnd, now: datetime) -> bool:
    """Whether a task needs a count: to keep its cap, or to tell its cost from that of the turns around it.

    A count that finds nothing new is not saved, so one between turns may be made at every look.
    """
    task, is_between_turns = facts.state.tasks_of(name).in_hand, transcript.end != "work"
    if task is None:
        sent = (each for files in facts.task_files.values() for each in files.sent)
        return is_between_turns and any(_may_take(facts, name, each) for each in chain(sent, facts.state.tasks))
    is_out_of_time = (left := seconds_left(task, now + A_TICK)) is not None and left <= 0
    return is_between_turns or task.stage is Stage.CHECKING or task.max_cost_usd is not None or is_out_of_time


def _may_take(facts: Facts, name: str, task: Task) -> bool:
    if task.assignee:
        return task.assignee == name and not task.is_over
    profile = facts.applied.config.profiles.get(task.profile)
    return profile is not None and name in profile.harnesses and not task.is_over


def days_to_count(record: Record, calendar: Calendar, now: datetime, *, has_news: bool) -> list[Day]:
    """Today, and any days before it whose end was not counted. Those after the first are taken as one."""
    today = calendar.day_at(now)
    launched_at = record.launch.at if record.launch else None
    began = max(filter(None, (record.budgets.counted_through, launched_at)), default=now)
    if not has_news or began >= today.begins:
        return [today]
    first, last = calendar.day_at(began), calendar.day_at(today.begins - timedelta(seconds=1))
    return [first, today] if first == last else [first, last._replace(begins=first.ends), today]
