"""When the report is owed as a notification, and of what period."""

from datetime import UTC, datetime, timedelta

from ..model.facts import Facts

DAY = timedelta(days=1)
LONGEST_PERIOD = timedelta(days=7)


def owed(facts: Facts, last_sent: datetime | None, now: datetime) -> datetime | None:
    """The time at which it fell due. However many days were missed, one report stands for all."""
    due = max((moment for moment in _around(facts, now) if moment <= now), default=None)
    after = last_sent or facts.applied.at
    # A clock that was far ahead must not silence it until that day comes.
    return due if due and (due > after or (last_sent and last_sent > now + DAY)) else None


def next_due(facts: Facts, now: datetime) -> datetime | None:
    return min((moment for moment in _around(facts, now) if moment > now), default=None)


def period_start(due: datetime, last_sent: datetime | None) -> datetime:
    return max(last_sent, due - LONGEST_PERIOD) if last_sent and last_sent < due else due - DAY


def _around(facts: Facts, now: datetime) -> list[datetime]:
    at, today = facts.applied.config.report_at, now.astimezone(facts.zone).date()
    return [datetime.combine(today + n * DAY, at, facts.zone).astimezone(UTC) for n in (-1, 0, 1)] if at else []
