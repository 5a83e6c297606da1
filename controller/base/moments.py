"""Instants as people and programs read them."""

from datetime import datetime, tzinfo


def spoken(moment: datetime, zone: tzinfo) -> str:
    there = moment.astimezone(zone)
    return there.strftime("%a %Y-%m-%d %H:%M:%S %Z" if there.second else "%a %Y-%m-%d %H:%M %Z")


def rfc3339(moment: datetime, zone: tzinfo | None = None) -> str:
    return moment.astimezone(zone or moment.tzinfo).isoformat(timespec="seconds").replace("+00:00", "Z")
