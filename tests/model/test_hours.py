from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from harnessgen.controller.config.hours_grammar import parse_hours

at = datetime.fromisoformat
NEW_YORK = ZoneInfo("America/New_York")


def on(day_and_time: str) -> datetime:
    day, time = day_and_time.split()
    days = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"]
    return at(f"2027-01-04T{time}Z") + timedelta(days=days.index(day))


MEMBERSHIP = {
    "a lunch break is out of hours": (
        "Mon-Fri 09:00-12:00; Mon-Fri 13:00-17:00",
        ["Wed 11:59", "Wed 13:00"],
        ["Wed 12:00", "Wed 12:30"],
    ),
    "an overnight window runs into the next day": (
        "Fri 22:00-02:00",
        ["Fri 23:00", "Sat 01:59"],
        ["Sat 02:00", "Fri 21:59", "Fri 01:00", "Sat 23:00"],
    ),
    "sunday night runs into monday": ("Sun 22:00-02:00", ["Sun 23:59", "Mon 00:00", "Mon 01:59"], ["Mon 02:00"]),
    "a day range wraps the week": (
        "Fri-Mon 10:00-11:00",
        ["Fri 10:30", "Sat 10:30", "Sun 10:30", "Mon 10:30"],
        ["Tue 10:30", "Thu 10:30"],
    ),
    "the start is in and the end is out": (
        "09:00-13:00",
        ["Sun 09:00", "Tue 12:59:59.999999"],
        ["Sun 08:59:59.999999", "Tue 13:00"],
    ),
    "24:00 ends the same day": ("Mon 20:00-24:00", ["Mon 23:59:59"], ["Tue 00:00"]),
    "overlapping windows make a union": ("09:00-15:00; 10:00-11:00", ["Mon 11:00", "Mon 14:59"], ["Mon 15:00"]),
}


@pytest.mark.parametrize(("expression", "inside", "outside"), MEMBERSHIP.values(), ids=list(MEMBERSHIP))
def test_membership(expression, inside, outside):
    hours = parse_hours(expression)
    assert [time for time in inside + outside if hours.contains(on(time), UTC)] == inside


@pytest.mark.parametrize("local", [UTC, ZoneInfo("Asia/Tokyo")], ids=str)
def test_a_named_zone_applies_wherever_the_controller_runs(local):
    hours = parse_hours("TZ=America/Los_Angeles Mon-Fri 09:00-13:00")
    times = ["Mon 16:59", "Mon 17:00", "Fri 20:59", "Fri 21:00", "Sat 18:00"]
    assert [time for time in times if hours.contains(on(time), local)] == ["Mon 17:00", "Fri 20:59"]


def test_without_a_zone_the_controllers_own_applies():
    assert parse_hours("09:00-13:00").next_change(on("Mon 00:00"), NEW_YORK) == on("Mon 14:00")


def test_spring_forward_shortens_a_window():
    hours = parse_hours("TZ=America/New_York 01:30-02:30")
    before, after = at("2027-03-14T01:59:59-05:00"), at("2027-03-14T03:00:00-04:00")
    assert hours.contains(before, UTC)
    assert not hours.contains(after, UTC)
    assert hours.next_change(before, UTC) == hours.last_close(after, UTC) == after


def test_fall_back_keeps_both_occurrences_in_hours():
    hours = parse_hours("TZ=America/New_York 01:00-02:00")
    first, second = at("2027-11-07T01:30-04:00"), at("2027-11-07T01:30-05:00")
    assert hours.contains(first, UTC)
    assert hours.contains(second, UTC)
    assert hours.next_change(first, UTC) == at("2027-11-07T02:00-05:00")


def test_a_window_wholly_inside_a_gap_does_not_open_that_day():
    hours = parse_hours("TZ=America/New_York Sun 02:10-02:50")
    assert hours.next_change(at("2027-03-08T00:00Z"), UTC) == at("2027-03-21T02:10-04:00")
    assert hours.last_close(at("2027-03-20T00:00Z"), UTC) == at("2027-03-07T02:50-05:00")


def test_a_day_that_a_zone_skipped_does_not_open():
    hours = parse_hours("TZ=Pacific/Apia Fri 09:00-13:00")
    assert hours.next_change(at("2011-12-28T00:00Z"), UTC) == at("2012-01-06T09:00+14:00")


def test_a_boundary_is_the_last_close_and_not_the_next_change():
    hours = parse_hours("Mon-Fri 09:00-13:00")
    assert hours.last_close(on("Tue 13:00"), UTC) == on("Tue 13:00")
    assert hours.last_close(on("Tue 12:59:59.999999"), UTC) == on("Mon 13:00")
    assert hours.next_change(on("Tue 13:00"), UTC) == on("Wed 09:00")


def test_touching_windows_do_not_close_in_between_even_at_the_end_of_the_week():
    hours = parse_hours("Sun 12:00-24:00; Mon 00:00-09:00; Mon 09:00-10:00")
    assert hours.next_change(on("Sun 13:00"), UTC) == on("Mon 10:00") + timedelta(weeks=1)


def test_answers_are_in_utc():
    hours, now = parse_hours("09:00-13:00"), on("Mon 00:00").astimezone(NEW_YORK)
    assert hours.next_change(now, NEW_YORK).tzinfo is hours.last_close(now, NEW_YORK).tzinfo is UTC


@pytest.mark.parametrize("expression", ["00:00-24:00", "06:00-18:00; 18:00-06:00"])
def test_the_whole_week_never_changes(expression):
    hours = parse_hours(expression)
    assert hours.whole_week
    assert hours.next_change(on("Mon 00:00"), UTC) is None
    assert hours.last_close(on("Mon 00:00"), UTC) is None


def test_one_minute_off_is_not_the_whole_week():
    assert not parse_hours("Mon-Sat 00:00-24:00; Sun 00:00-23:59").whole_week
