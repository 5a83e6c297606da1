"""Reads a schedule. Only check_fires needs cronsim, so a stored schedule is restored without it."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from functools import lru_cache

from ..base.errors import Refusal
from ..model.schedule import Schedule
from .durations import parse_duration
from .hours_grammar import plainly, split_zone
from .quoting import quoted

_LONGEST_EXPRESSION = 1024
_EXAMPLE = 'write it like "30 2 * * Mon-Fri", "TZ=Europe/Oslo @daily" or "@every 90m"'
_SHORTHANDS = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}
_FIELDS = {
    "minute": "0 to 59",
    "hour": "0 to 23",
    "day of the month": "1 to 31",
    "month": "1 to 12, or Jan to Dec",
    "day of the week": "0 to 7, or Sun to Sat; a range that ends on Sunday ends in 7",
}
# Any moment does, so long as the zones have today's rules by then.
_SEARCH_FROM = datetime(2030, 1, 1, tzinfo=UTC)


def parse_schedule(text: str) -> Schedule:
    if len(text) > _LONGEST_EXPRESSION:
        raise Refusal(f"the expression is over {_LONGEST_EXPRESSION} characters long", hint="use ranges and steps")
    zone, rest = split_zone(plainly(text))
    first, _, interval = (rest := rest.strip()).partition(" ")
    if first.lower() == "@every":
        return Schedule(expression=text, zone=zone, rule=parse_duration(interval))
    if rest.startswith("@") and rest.lower() not in _SHORTHANDS:
        raise Refusal(f"unknown schedule {quoted(rest)}", hint=f"use @every or one of {', '.join(_SHORTHANDS)}")
    return Schedule(expression=text, zone=zone, rule=_fields(_SHORTHANDS.get(rest.lower(), rest)))


def _fields(text: str) -> str:
    """Spelled so that cronsim gives them the meaning that they have in the Harness project."""
    fields = text.replace("?", "*").split()
    if len(fields) != len(_FIELDS):
        raise Refusal(f"{quoted(text)} is not cron's five fields: {', '.join(_FIELDS)}", hint=_EXAMPLE)
    minute, hour, day, month, weekday = fields
    if hour == "0-23":
        hour = "*"  # Hourly, so it follows real time.
    # An open-ended step stops at Saturday, and does not run on to the second Sunday, 7.
    weekday = re.sub(r"(\A|,)([0-6]|[A-Za-z]{3})/", r"\1\2-6/", weekday)
    if _both_narrow(day, weekday):
        # cronsim ANDs the two if either starts with *.
        day, weekday = day.replace("*", "1-31"), weekday.replace("*", "0-6")
    return " ".join((minute, hour, day, month, weekday))


def _both_narrow(day: str, weekday: str) -> bool:
    return {"*", "*/1"}.isdisjoint([*day.split(","), *weekday.split(",")])


@lru_cache(maxsize=4096)
def check_fires(schedule: Schedule) -> None:
    """Refuse a field that cron does not know, and a schedule that never fires."""
    from cronsim import CronSim, CronSimError

    if not isinstance(schedule.rule, str):
        return
    for position, (field, (name, values)) in enumerate(zip(schedule.rule.split(), _FIELDS.items(), strict=True)):
        try:
            CronSim(" ".join(field if other == position else "*" for other in range(len(_FIELDS))), _SEARCH_FROM)
        except (CronSimError, ValueError):
            raise Refusal(f"{quoted(field)} is not a valid {name}", hint=f"use {values}") from None
    with suppress(CronSimError, StopIteration):
        next(schedule.after(_SEARCH_FROM, UTC, _SEARCH_FROM))
        return
    raise Refusal(f"{quoted(schedule.expression)} never fires", hint="check that the day and the time exist")


def differs_from_crontab(schedule: Schedule) -> bool:
    """Whether we OR two day fields that Debian's cron would AND, because one starts with *."""
    if not isinstance(schedule.rule, str):
        return False
    written = plainly(schedule.expression).replace("?", "*").split()[-3::2]
    return any(field.startswith("*") for field in written) and _both_narrow(*schedule.rule.split()[2::2])
