"""Compares the hours with a model that knows nothing but how to try every minute."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harnessgen.controller.config.hours_grammar import parse_hours

MINUTE = timedelta(minutes=1)
DAYS = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"]
# Times at which an offset changes: by half an hour, at midnight, by two hours, and by a whole day.
TRANSITIONS = [
    ("America/New_York", "2024-03-10T07:00Z"),
    ("America/New_York", "2024-11-03T06:00Z"),
    ("Australia/Lord_Howe", "2024-04-06T15:00Z"),
    ("Australia/Lord_Howe", "2024-10-05T15:30Z"),
    ("America/Santiago", "2024-04-07T03:00Z"),
    ("America/Santiago", "2024-09-08T04:00Z"),
    ("America/Havana", "2024-03-10T05:00Z"),
    ("America/Havana", "2024-11-03T05:00Z"),
    ("Asia/Beirut", "2024-03-30T22:00Z"),
    ("Asia/Beirut", "2024-10-26T21:00Z"),
    ("Antarctica/Troll", "2024-10-27T01:00Z"),
    ("Pacific/Apia", "2011-12-30T10:00Z"),
]

near_the_change = st.sampled_from([*range(0, 3 * 60 + 1, 15), *range(23 * 60, 24 * 60, 15)])
minutes = near_the_change | near_the_change | st.integers(0, 24 * 60 - 1)
weekdays = st.sets(st.integers(5, 6), min_size=1) | st.sets(st.integers(0, 6), min_size=1)
windows = st.tuples(weekdays, minutes, minutes | st.just(24 * 60)).filter(lambda window: window[1] != window[2])
seconds_away = st.integers(-8, 8).map(lambda quarter: quarter * 900) | st.integers(-3 * 86400, 3 * 86400)


def spelled(window):
    days, start, end = window
    return f"{','.join(DAYS[day] for day in days)} {start // 60:02}:{start % 60:02}-{end // 60:02}:{end % 60:02}"


def model_contains(week, zone, moment):
    wall = moment.astimezone(zone)
    today, minute = wall.weekday(), wall.hour * 60 + wall.minute
    for days, start, end in week:
        if start < end:
            if today in days and start <= minute < end:
                return True
        elif (today in days and minute >= start) or ((today - 1) % 7 in days and minute < end):
            return True
    return False


def test_the_listed_transitions_are_real():
    for name, time in TRANSITIONS:
        moment, zone = datetime.fromisoformat(time), ZoneInfo(name)
        assert moment.astimezone(zone).utcoffset() != (moment - MINUTE).astimezone(zone).utcoffset(), (name, time)


@pytest.mark.slow
@settings(derandomize=True, deadline=None, max_examples=200, database=None)
@given(st.lists(windows, min_size=1, max_size=3), st.sampled_from(TRANSITIONS), seconds_away, st.booleans())
def test_hours_agree_with_trying_every_minute(week, transition, seconds, named):
    zone = ZoneInfo(transition[0])
    hours = parse_hours(f"TZ={zone} " * named + "; ".join(map(spelled, week)))
    local = UTC if named else zone
    now = datetime.fromisoformat(transition[1]) + timedelta(seconds=seconds)
    this_minute, steps = now.replace(second=0), range(15 * 24 * 60)

    def is_open(moment):
        return model_contains(week, zone, moment)

    open_now = is_open(now)
    later = (this_minute + step * MINUTE for step in steps)
    earlier = (this_minute - step * MINUTE for step in steps)
    assert hours.contains(now, local) == open_now
    assert hours.next_change(now, local) == next((each for each in later if is_open(each) != open_now), None)
    closes = (each for each in earlier if not is_open(each) and is_open(each - MINUTE))
    assert hours.last_close(now, local) == next(closes, None)
