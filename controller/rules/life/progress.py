"""The stall clock: how long a turn has gone without progress.

It adds up the time between samples, and never reads the wall clock, so setting that or suspending adds nothing.
"""

from collections.abc import Collection
from datetime import timedelta

from ...base.values import replace
from ...model.stalls import Effort, Sample

MOST_REPEATS = 10
SAMPLE_EVERY = 60.0  # seconds, or a tenth of a short timeout
# A longer gap between samples counts as this: the machine may have been frozen, with the agent in it.
LONGEST_GAP = 2.0  # intervals
TICKS_APART = 10.0  # seconds, at most, while an agent runs
# Of one core. A shell that polls for a file stays below it, and so does a server that nobody calls.
LEAST_CPU = 0.01


def interval(timeout: timedelta) -> float:
    return max(1.0, min(SAMPLE_EVERY, timeout.total_seconds() / 10))


def is_due(last: Sample, taken: float, timeout: timedelta) -> bool:
    return not 0 <= taken - last.taken < interval(timeout)


def has_new_mark(last: Sample, marks: Collection[str]) -> bool:
    return not set(marks) <= set(last.marks)


def advance(last: Sample | None, new: Sample, serving: Collection[str], timeout: timedelta) -> Sample:
    """`serving` are those of its efforts that go into a running tool call."""
    if last is None or new.taken <= last.taken or has_new_mark(last, new.marks):
        return new
    gap = min(new.taken - last.taken, LONGEST_GAP * max(interval(timeout), TICKS_APART))
    pairs = [(last.efforts.get(key, Effort()), new.efforts[key]) for key in serving]
    wrote = any(after.written > before.written for before, after in pairs)
    cpu = sum(max(0.0, after.cpu - before.cpu) for before, after in pairs)
    return new if wrote or cpu > LEAST_CPU * gap else replace(new, quiet=last.quiet + gap)


def is_too_quiet(quiet: float, timeout: timedelta) -> bool:
    return 0 < timeout.total_seconds() <= quiet
