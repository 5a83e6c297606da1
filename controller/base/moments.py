"""Instants as people and programs read them."""

from datetime import UTC, datetime, timedelta, tzinfo


def spoken(moment: datetime, zone: tzinfo) -> str:
    there = moment.astimezone(zone)
    return there.strftime("%a %Y-%m-%d %H:%M:%S %Z" if there.second else "%a %Y-%m-%d %H:%M %Z")


def rfc3339(moment: datetime, zone: tzinfo | None = None) -> str:
    return moment.astimezone(zone or moment.tzinfo).isoformat(timespec="seconds").replace("+00:00", "Z")


def roughly(length: timedelta) -> str:
    """In its largest unit, rounded down: 40s, 40m, 7h, 3d."""
    seconds = max(0, int(length.total_seconds()))
    size, unit = next((each for each in ((86400, "d"), (3600, "h"), (60, "m")) if seconds >= each[0]), (1, "s"))
    return f"{seconds // size}{unit}"


def whole_second(moment: datetime) -> datetime:
    return moment.astimezone(UTC).replace(microsecond=0)
