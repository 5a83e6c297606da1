"""What a harness has spent since local midnight."""

from dataclasses import replace
from datetime import UTC, datetime, time, timedelta, tzinfo

from ...model.records import Spending
from ..case import Case
from ..life import failed_turns

OTHER_DAYS = 3


def day_of(now: datetime, zone: tzinfo) -> str:
    return now.astimezone(zone).date().isoformat()


def midnight(now: datetime, zone: tzinfo, days_ahead: int = 0) -> datetime:
    day = now.astimezone(zone).date() + timedelta(days=days_ahead)
    return datetime.combine(day, time(), zone).astimezone(UTC)


def review(case: Case) -> Case:
    harness, spending = case.harness, case.record.spending
    if harness.daily_tokens is None and harness.max_runs_per_day is None:
        return case
    today = day_of(case.now, case.facts.zone)
    if spending.day != today:
        days = (*case.record.other_days, spending)
        case = case.change(other_days=tuple(day for day in days if day.day not in ("", today))[-OTHER_DAYS:])
        spending = next((day for day in days if day.day == today), Spending(day=today))
    run_facts = case.run_facts
    for session, tally in run_facts.tallies.items() if run_facts else ():
        known = spending.tallies.get(session)
        if tally.day == today and tally.tokens > (known.tokens if known else 0):
            spending = replace(spending, tallies=spending.tallies | {session: tally})
    spent = harness.daily_tokens is not None and spending.tokens >= harness.daily_tokens
    since = min(spending.tokens_spent_at or case.now, case.now) if spent else None
    return case.change(spending=replace(spending, tokens_spent_at=since))


def continues_a_run(case: Case) -> bool:
    """Whether its next start finishes a run that a pause or an API error interrupted, and so is not one more."""
    record = case.record
    if case.harness.fired:
        return record.run is not None and record.goes_on_with(record.run)
    return record.owes_resume and (
        record.is_paused or record.resume is not None or failed_turns.retry_due(case) is not None
    )


def refund_run(case: Case) -> Case:
    """For a start that ran nothing."""
    spending = case.record.spending
    if case.harness.max_runs_per_day is None or continues_a_run(case):
        return case
    return case.change(spending=replace(spending, runs=max(0, spending.runs - 1)))


def count_run(case: Case) -> Case:
    if case.harness.max_runs_per_day is None or continues_a_run(case):
        return case
    return case.change(spending=replace(case.record.spending, runs=case.record.spending.runs + 1))
