"""The days that budgets are counted in."""

from collections.abc import Mapping
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from typing import NamedTuple

from ..base.values import field, frozen

ONE_DAY = timedelta(days=1)


class DayStart(NamedTuple):
    at: time = time()
    zone: tzinfo | None = None  # None: the machine's


class Day(NamedTuple):
    name: str  # the date on which it begins
    begins: datetime
    ends: datetime


@frozen()
class Calendar:
    start: DayStart
    local: tzinfo
    # When the days around an edit of day_starts begin, by name. Otherwise the edit could begin a new budget at once.
    kept: Mapping[str, datetime] = field(default_factory=dict)

    def day_at(self, moment: datetime) -> Day:
        on = moment.astimezone(self.start.zone or self.local).date()
        while moment >= self._begins(on + ONE_DAY):
            on += ONE_DAY
        while moment < self._begins(on):
            on -= ONE_DAY
        return self.day_on(on)

    def day_on(self, on: date) -> Day:
        return Day(on.isoformat(), self._begins(on), self._begins(on + ONE_DAY))

    def to_keep(self, now: datetime) -> dict[str, datetime]:
        """For a calendar that takes this one's place at the next rollover."""
        today = self.day_at(now)
        return {today.name: today.begins, self.day_at(today.ends).name: today.ends}

    def _begins(self, on: date) -> datetime:
        name = on.isoformat()
        begins = datetime.combine(on, self.start.at, self.start.zone or self.local).astimezone(UTC)
        # In another zone, a date may begin before the one before it did here.
        return self.kept.get(name) or max([begins, *(moment for day, moment in self.kept.items() if day < name)])
