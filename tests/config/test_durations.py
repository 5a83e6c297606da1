from datetime import timedelta

import pytest

from harnessgen.controller.base.errors import Refusal
from harnessgen.controller.config.durations import format_duration, parse_duration

SECONDS = {"90s": 90, "1h30m": 5400, "1h 30m": 5400, "1.5h": 5400, "1.1h": 3960, "366d": 31622400, "1500ms": 2}
REFUSED = {
    "0": "not a positive",
    "0s": "not a positive",
    "-5m": "not a positive",
    "15": "has no unit",
    "": "not a duration",
    "1h30": "not a duration",
    "1,5h": "not a duration",
    "1M": "not a duration",
    "1e9s": "not a duration",
    "366d1s": "too long",
    "999999999999999d": "too long",
}


@pytest.mark.parametrize(("text", "seconds"), SECONDS.items())
def test_a_duration_is_read_in_whole_seconds(text, seconds):
    assert parse_duration(text) == timedelta(seconds=seconds)


@pytest.mark.parametrize(("text", "message"), REFUSED.items())
def test_a_wrong_duration_is_refused(text, message):
    with pytest.raises(Refusal, match=message):
        parse_duration(text)


@pytest.mark.parametrize(("seconds", "text"), {0: "0s", 59.9: "59s", 5400: "1h30m", 90061: "1d1h1m1s"}.items())
def test_a_duration_is_written_without_its_empty_parts(seconds, text):
    assert format_duration(timedelta(seconds=seconds)) == text
