"""From a harness's lines in the journal to what it was doing."""

from datetime import UTC, datetime, timedelta

import pytest

from harnessgen.controller.views import timeline
from harnessgen.controller.views.timeline import Line

MIDNIGHT = datetime(2027, 1, 5, tzinfo=UTC)


def at(hour):
    return MIDNIGHT + timedelta(hours=hour)


def lines(story):
    """Each is "HOUR KIND FIELD=VALUE..."."""
    split = [part.split() for part in story.split(", ") if part]
    return [
        Line(at(int(hour)), kind, fields=dict(f"HARNESS_{field}".split("=") for field in fields))
        for hour, kind, *fields in split
    ]


# The period is from hour 0 to hour 9.
STORIES = {
    "nothing is made up": ("", ""),
    "the state is carried in": ("-9 hold HOLD=hours, -5 launch", "0-9 running"),
    "a close": ("-1 launch, 1 close-start, 2 hold HOLD=hours", "0-1 running, 1-2 closing, 2-9 off-hours"),
    "a close that is called off": ("1 close-start, 2 close-cancelled", "1-2 closing, 2-9 running"),
    "a restart in a close": ("1 close-start, 2 launch", "1-9 closing"),
    "a pause into the off-hours": (
        "1 hold HOLD=usage, 2 hold HOLD=usage, 3 pause-end, 3 hold HOLD=hours",
        "1-3 paused, 3-9 off-hours",
    ),
    "a crash, then a failure": ("1 exit NEXT=soon, 2 launch, 3 failed", "1-2 restarting, 2-3 running, 3-9 failed"),
    "a one-shot's end": ("1 launch, 2 exit", "1-2 running, 2-9 stopped"),
    "a power cut": ("1 launch, 2 boot-ended, 4 launch", "1-2 running, 2-4 machine-off, 4-9 running"),
    "a reboot while it is down": ("1 failed, 2 boot-ended", "1-9 failed"),
    "a clock set back": ("5 launch, 3 stop", "5-5 running, 5-9 stopped"),
    "fired: a skip does not end a run": (
        "1 start, 2 run-start RUN=1, 3 run-end RUN=2 OUTCOME=skipped, 4 run-end RUN=1 OUTCOME=failed",
        "1-2 armed, 2-4 running, 4-9 armed",
    ),
    "fired: a stop disarms": ("2 run-start RUN=1, 3 stop, 3 run-end RUN=1", "2-3 running, 3-9 stopped"),
    "fired: a paused run": ("2 run-start RUN=1, 3 run-end RUN=1 OUTCOME=paused", "2-3 running, 3-9 paused"),
}


@pytest.mark.parametrize("name", STORIES)
def test_spans(name):
    story, expected = STORIES[name]
    spans = timeline.spans(lines(story), at(0), at(9), fired=name.startswith("fired"))
    assert ", ".join(f"{span.start.hour}-{span.end.hour} {span.state}" for span in spans) == expected


def test_totals_put_the_longest_first():
    spans = timeline.spans(lines("0 launch, 2 stop, 6 launch"), at(0), at(9), fired=False)
    assert list(timeline.totals(spans).items()) == [("running", timedelta(hours=5)), ("stopped", timedelta(hours=4))]


def test_the_conversation_that_was_open_at_the_start_counts_too():
    story = "-9 conversation SESSION=old, -2 conversation SESSION=open, 1 launch, 3 conversation SESSION=new"
    assert timeline.sessions(lines(story), at(0)) == {"open", "new"}
