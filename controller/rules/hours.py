"""Weekly operating hours, and when they open and close on the real timeline.

Being in hours depends on the wall clock alone. So the answer can flip in just two ways: the wall clock reaches the
edge of a span, or it jumps because the zone's offset changes. The searches hop between those instants.
"""

from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, tzinfo
from typing import Self

MINUTES_A_DAY = 24 * 60
MINUTES_A_WEEK = 7 * MINUTES_A_DAY

_SECOND = timedelta(seconds=1)
# No zone changes its offset twice this quickly, so equal offsets at both ends of a hop mean no change between.
_LONGEST_HOP = timedelta(days=2)


@dataclass(frozen=True, kw_only=True)
class Hours:
    expression: str
    zone: tzinfo | None
    # Minutes from Monday 00:00, ascending: an opening, its close, the next opening, and so on.
    edges: tuple[int, ...]

    @classmethod
    def from_windows(cls, expression: str, zone: tzinfo | None, windows: Iterable[tuple[int, int]]) -> Self:
        """The union of (start, end) minutes from Monday 00:00. An end may lie in the following week."""
        spans = []
        for start, end in windows:
            spans.append((start, min(end, MINUTES_A_WEEK)))
            if end > MINUTES_A_WEEK:
                spans.append((0, end - MINUTES_A_WEEK))
        edges: list[int] = []
        for start, end in sorted(spans):
            if edges and start <= edges[-1]:
                edges[-1] = max(edges[-1], end)
            else:
                edges += [start, end]
        return cls(expression=expression, zone=zone, edges=tuple(edges))

    @property
    def whole_week(self) -> bool:
        return self.edges == (0, MINUTES_A_WEEK)

    def covers(self, weekday: int, minute: int) -> bool:
        """Whether this minute of the day is in hours. Monday is 0."""
        return bisect_right(self.edges, weekday * MINUTES_A_DAY + minute) % 2 == 1

    def contains(self, now: datetime, local: tzinfo) -> bool:
        wall = self._wall(now, local)
        return self.covers(wall.weekday(), wall.hour * 60 + wall.minute)

    def next_change(self, now: datetime, local: tzinfo) -> datetime | None:
        """The first instant after now at which the hours open or close, in UTC."""
        if self.whole_week or not self.edges:
            return None
        moment = _whole_second(now)
        was_open = self.contains(moment, local)
        while self.contains(moment, local) == was_open:
            moment = self._next_stop(moment, local)
        return moment

    def last_close(self, now: datetime, local: tzinfo) -> datetime | None:
        """The latest instant, up to and including now, at which the hours closed, in UTC."""
        if self.whole_week or not self.edges:
            return None
        moment = self._previous_stop(_whole_second(now), local)
        while self.contains(moment, local) or not self.contains(moment - _SECOND, local):
            moment = self._previous_stop(moment - _SECOND, local)
        return moment

    def _wall(self, moment: datetime, local: tzinfo) -> datetime:
        # By way of UTC: astimezone leaves a time in its own zone untouched, even one that DST skips.
        return moment.astimezone(UTC).astimezone(self.zone or local)

    def _next_stop(self, moment: datetime, local: tzinfo) -> datetime:
        """A later instant, with no flip before it."""
        wall = self._wall(moment, local)
        target = moment + min(self._distance_to_edges(wall)[1], _LONGEST_HOP)
        return self._offset_change(moment, target, local) or target

    def _previous_stop(self, moment: datetime, local: tzinfo) -> datetime:
        """This or an earlier instant, with no flip after it."""
        wall = self._wall(moment, local)
        target = moment - min(self._distance_to_edges(wall)[0], _LONGEST_HOP)
        return self._offset_change(target, moment, local) or target

    def _distance_to_edges(self, wall: datetime) -> tuple[timedelta, timedelta]:
        """Wall-clock time since the previous edge and until the next. The ends of the week count as edges."""
        minute = wall.weekday() * MINUTES_A_DAY + wall.hour * 60 + wall.minute
        index = bisect_right(self.edges, minute)
        previous = self.edges[index - 1] if index else 0
        following = self.edges[index] if index < len(self.edges) else MINUTES_A_WEEK
        second = minute * 60 + wall.second
        return timedelta(seconds=second - previous * 60), timedelta(seconds=following * 60 - second)

    def _offset_change(self, early: datetime, late: datetime, local: tzinfo) -> datetime | None:
        """The instant in (early, late] at which the zone's offset changes. tzinfo does not list them, so bisect."""
        offset = self._wall(early, local).utcoffset()
        if self._wall(late, local).utcoffset() == offset:
            return None
        while (seconds := (late - early) // _SECOND) > 1:
            middle = early + seconds // 2 * _SECOND
            if self._wall(middle, local).utcoffset() == offset:
                early = middle
            else:
                late = middle
        return late


def _whole_second(moment: datetime) -> datetime:
    return moment.astimezone(UTC).replace(microsecond=0)
