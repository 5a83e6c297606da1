"""Reads closed_on, and joins it to the hours."""

import re
from collections.abc import Iterable
from datetime import date, timedelta

from ..base.errors import Refusal
from ..model.hours import DaysOff, Hours
from .hours_grammar import parse_hours
from .quoting import quoted

_DATE = r"[0-9]{4}-[0-9]{2}-[0-9]{2}"
DAYS_PATTERN = rf"^ *({_DATE})(?: *\.\. *({_DATE}))? *$"
EXAMPLE = 'write it like [2026-12-25, "2026-12-28..2027-01-01"]'

_YEARS = range(1970, 3000)
_ALL_DAY = "Mon-Sun 00:00-24:00"


def parse_days_off(items: Iterable[str]) -> DaysOff:
    merged: list[tuple[date, date]] = []
    for first, last in sorted(map(_range, items)):
        if merged and first <= merged[-1][1] + timedelta(days=1):
            merged[-1] = (merged[-1][0], max(merged[-1][1], last))
        else:
            merged.append((first, last))
    return tuple(merged)


def with_days_off(hours: Hours | None, closed_on: DaysOff) -> Hours | None:
    return (hours or parse_hours(_ALL_DAY)).closed(closed_on) if closed_on else hours


def _range(text: str) -> tuple[date, date]:
    match = re.fullmatch(DAYS_PATTERN, text)
    if not match:
        raise Refusal(f"{quoted(text)} is not a date or a range of dates", hint=EXAMPLE)
    first, last = _day(match[1]), _day(match[2] or match[1])
    if last < first:
        raise Refusal(f"{quoted(text)} ends before it starts", hint="put the earlier date first, and check the years")
    return first, last


def _day(text: str) -> date:
    try:
        day = date.fromisoformat(text)
    except ValueError:
        raise Refusal(f"there is no such day as {text}", hint="the order is year, month, day") from None
    if day.year not in _YEARS:
        raise Refusal(f"{text} is too far off", hint=f"years run from {_YEARS[0]} to {_YEARS[-1]}")
    return day
