from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from test_hours_model import TRANSITIONS

from harnessgen.controller.config.days_off import parse_days_off, with_days_off
from harnessgen.controller.config.hours_grammar import parse_hours

STEP = timedelta(minutes=30)


def at(text):
    return text and datetime.fromisoformat(text).replace(tzinfo=UTC)


def hours_of(expression, *days):
    return with_days_off(expression and parse_hours(expression), parse_days_off(days))


# Hours, days off and the time; then whether they are open, their next change and their last close.
CASES = {
    "a day off is skipped": (
        ("09:00-17:00", "2027-01-05", "2027-01-05T10:00"),
        (False, "2027-01-06T09:00", "2027-01-04T17:00"),
    ),
    "it cuts a night's window at midnight": (
        ("22:00-02:00", "2027-01-05", "2027-01-04T23:00"),
        (True, "2027-01-05T00:00", "2027-01-04T02:00"),
    ),
    "it is a day of the hours' zone": (
        ("TZ=Asia/Tokyo 00:00-24:00", "2027-01-05", "2027-01-04T15:00"),
        (False, "2027-01-05T15:00", "2027-01-04T15:00"),
    ),
    "with no hours, nothing has closed before the first": (
        (None, "2999-01-01", "2027-01-04T00:00"),
        (True, "2999-01-01T00:00", None),
    ),
    "and nothing closes after the last": ((None, "2020-01-01", "2027-01-04T00:00"), (True, None, "2020-01-01T00:00")),
    "centuries off are crossed": (
        ("09:00-17:00", "1970-01-02..2999-01-01", "2027-01-04T10:00"),
        (False, "2999-01-02T09:00", "1970-01-01T17:00"),
    ),
}


@pytest.mark.parametrize(("facts", "expected"), CASES.values(), ids=list(CASES))
def test_days_off(facts, expected):
    hours, now = hours_of(*facts[:2]), at(facts[2])
    found = hours.contains(now, UTC), hours.next_change(now, UTC), hours.last_close(now, UTC)
    assert found == (expected[0], at(expected[1]), at(expected[2]))


@settings(derandomize=True, deadline=None, database=None, max_examples=100)
@given(
    transition=st.sampled_from(TRANSITIONS),
    window=st.sampled_from(["00:00-24:00", "09:00-17:00", "23:00-01:30", "Sat,Sun 00:00-24:00"]),
    offsets=st.sets(st.integers(-4, 4), min_size=1),
    steps=st.integers(-200, 200),
)
def test_the_searches_agree_with_trying_every_half_hour(transition, window, offsets, steps):
    change = datetime.fromisoformat(transition[1])
    days = {change.date() + timedelta(days=offset) for offset in offsets}
    hours, now = hours_of(f"TZ={transition[0]} {window}", *map(str, days)), change + steps * STEP

    def is_open(moment):
        wall = moment.astimezone(hours.zone)
        return wall.date() not in days and hours.covers(wall.weekday(), wall.hour * 60 + wall.minute)

    later, earlier = ([now + sign * step * STEP for step in range(1100)] for sign in (1, -1))
    assert hours.contains(now, UTC) == is_open(now)
    assert hours.next_change(now, UTC) == next((each for each in later if is_open(each) != is_open(now)), None)
    assert hours.last_close(now, UTC) == next((each for each in earlier if is_open(each - STEP) > is_open(each)), None)
