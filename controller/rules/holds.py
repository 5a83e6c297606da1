"""What keeps an enabled harness from running."""

import shlex
from dataclasses import dataclass
from datetime import datetime

from harnessgen.controller.rules.case import Case
from harnessgen.controller.rules.facts import LONG_AGO


@dataclass(frozen=True, kw_only=True)
class Hold:
    kind: str
    state: str  # what a harness that is down under this hold is shown as
    reason: str
    since: datetime  # a close's deadline counts from here, not from when we noticed
    until: datetime | None
    way_out: str  # how the operator gets it running all the same


def holds_on(case: Case) -> tuple[Hold, ...]:
    """Every hold in force, the one to show first."""
    return tuple(hold for rule in (_removal, _hours) if (hold := rule(case)))


def returns_at(holds: tuple[Hold, ...]) -> datetime | None:
    """When the last hold ends; None if one has no end."""
    ends = [hold.until for hold in holds if hold.until]
    return max(ends) if ends and len(ends) == len(holds) else None


def reasons(holds: tuple[Hold, ...]) -> str:
    return " and ".join(hold.reason for hold in holds)


def _removal(case: Case) -> Hold | None:
    if case.name in case.facts.applied.config.harnesses:
        return None
    retired = case.facts.applied.retired.get(case.name)
    return Hold(
        kind="removed",
        state="stopped",
        reason="removed from the config",
        since=retired.since if retired else LONG_AGO,
        until=None,
        way_out="put it back in the config to run it again",
    )


def _hours(case: Case) -> Hold | None:
    hours = case.harness.operating_hours
    if hours is None or case.in_hours or case.lease_until:
        return None
    allowed_until = (hours.last_close(case.now, case.facts.zone), case.record.excused_until, case.record.lease_until)
    name = shlex.quote(case.name)
    return Hold(
        kind="hours",
        state="off-hours",
        reason="outside operating hours",
        # An instant in the future is left over from before the clock was set back.
        since=max((moment for moment in allowed_until if moment and moment <= case.now), default=LONG_AGO),
        until=case.hours_next,
        way_out=f"`harnessgen start {name} --for 1h` runs it now, and `harnessgen stop {name}` keeps it down",
    )
