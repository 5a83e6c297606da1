"""Instants as people and programs read them."""

from datetime import datetime, tzinfo

from harnessgen.controller.config.model import Harness


def zone_of(harness: Harness, local: tzinfo) -> tzinfo:
    """A harness's times are told in the zone that its hours are written in."""
    hours = harness.operating_hours
    return hours.zone if hours and hours.zone else local


def spoken(moment: datetime, zone: tzinfo) -> str:
    there = moment.astimezone(zone)
    return there.strftime("%a %Y-%m-%d %H:%M:%S %Z" if there.second else "%a %Y-%m-%d %H:%M %Z")


def rfc3339(moment: datetime, zone: tzinfo | None = None) -> str:
    return moment.astimezone(zone or moment.tzinfo).isoformat(timespec="seconds").replace("+00:00", "Z")
