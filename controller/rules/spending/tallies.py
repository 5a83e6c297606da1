"""What a harness has spent, by day and in its run. A count may be taken in twice, or late, and adds nothing then."""

from collections.abc import Iterable, Mapping
from datetime import datetime, timedelta

from ...base.values import replace
from ...model.config import Budget, Harness
from ...model.days import Calendar, Day
from ...model.phases import Phase
from ...model.records import Record
from ...model.spending import Count, Price, RunSpending, Spending, Tally, Tokens
from ..case import Case
from ..work import one_shots

OTHER_DAYS = 3
# With no cap to keep, a count is only for the history, and each one that is saved is a synced write.
UNCAPPED_EVERY = timedelta(minutes=15)
# Conversations of one day that are told apart. Older ones are summed, or a job each minute would swell the state.
MOST_APART, MOST_APART_ON_OTHER_DAYS, WITH_CURSORS = 100, 4, 2
THE_REST = ""


def is_capped(harness: Harness, budget: Budget) -> bool:
    keys = (harness.daily_tokens, harness.daily_cost_usd, harness.max_tokens, harness.max_cost_usd)
    return any(key is not None for key in (*keys, budget.daily_cost_usd))


def is_count_due(record: Record, last_answer: datetime | None, now: datetime) -> bool:
    """For a harness that has no cap."""
    counted = record.counted_through
    return last_answer != counted and (counted is None or abs(now - counted) >= UNCAPPED_EVERY)


def days_to_count(record: Record, calendar: Calendar, now: datetime, *, has_news: bool) -> list[Day]:
    """Today, and any days before it whose end was not counted. Those after the first are taken as one."""
    today = calendar.day_at(now)
    began = max(filter(None, (record.counted_through, record.launch.at if record.launch else None)), default=now)
    if not has_news or began >= today.begins:
        return [today]
    first, last = calendar.day_at(began), calendar.day_at(today.begins - timedelta(seconds=1))
    return [first, today] if first == last else [first, last._replace(begins=first.ends), today]


def spending_on(record: Record, day: str) -> Spending:
    return next((each for each in (record.spending, *record.other_days) if each.day == day), Spending(day=day))


def has_a_day(case: Case) -> bool:
    """Whether anything that holds it starts afresh with each day."""
    harness, shared = case.harness, case.facts.applied.config.budget.daily_cost_usd
    return harness.has_budget or harness.limits.paces or (shared is not None and case.agent is not None)


def review(case: Case) -> Case:
    run_facts, record = case.run_facts, case.record
    counts = run_facts.counts if run_facts else None
    if not (counts or record.spending.day or has_a_day(case)):
        return case
    today = case.today.name
    if record.spending.day != today:
        case = _with_day(case.change(spending=spending_on(record, today)), _summed_up(record.spending))
    for count in counts or ():
        case = _take_in(case, count)
    if counts and case.phase in (Phase.CLEANING_UP, Phase.DOWN):
        for session in {count.session for count in counts}:
            case, _ = _settle(case, session, through=today)
    if run_facts and counts is not None:
        case = case.change(counted_through=run_facts.session.last_answer)
    spending, most = case.record.spending, case.harness.daily_tokens
    since = min(spending.tokens_spent_at or case.now, case.now) if most and spending.tokens >= most else None
    return case.change(spending=replace(spending, tokens_spent_at=since))


def _with_day(case: Case, spending: Spending) -> Case:
    today = case.record.spending.day
    if spending.day == today:
        return case.change(spending=spending)
    days = {each.day: each for each in (*case.record.other_days, spending)}
    kept = (each for day, each in days.items() if day != today and (each.runs or each.tallies))
    return case.change(other_days=tuple(kept)[-OTHER_DAYS:])


def _take_in(case: Case, count: Count) -> Case:
    spending = spending_on(case.record, count.day)
    known = spending.tallies.get(count.session)
    before = known or Tally(day=count.day, tokens=0, cursor="")
    after = merged(before, count, case.facts.applied.config.budget.prices)
    if (after.recorded or 0) > (before.recorded or 0):
        case, carried = _settle(case, count.session, through=count.day, but=count.day)
        after = replace(after, carried=round(after.carried + carried, 9))
    if known and _without_cursors(after) == _without_cursors(known):
        return case
    if case.harness.one_shot:
        run = case.record.run_spending
        tokens = run.tokens + (after.tokens - after.cache_read) - (before.tokens - before.cache_read)
        dollars = round(run.dollars + after.dollars - before.dollars, 9)
        case = case.change(run_spending=replace(run, tokens=tokens, dollars=dollars))
    others = {session: tally for session, tally in spending.tallies.items() if session != count.session}
    return _with_day(case, replace(spending, tallies=_bounded(others | {count.session: after}, MOST_APART)))


def _settle(case: Case, session: str, *, through: str, but: str = "") -> tuple[Case, float]:
    """What was priced on those days stands as it is. Returns how much of it had been waiting for a record."""
    waiting = 0.0
    for spending in (case.record.spending, *case.record.other_days):
        tally = spending.tallies.get(session)
        if tally and tally.priced > tally.settled and but != spending.day <= through:
            waiting += tally.priced - tally.settled
            case = _with_day(
                case, replace(spending, tallies=spending.tallies | {session: replace(tally, settled=tally.priced)})
            )
    return case, waiting


def merged(known: Tally, count: Count, prices: Mapping[str, Price]) -> Tally:
    """The user's prices stand in for the agent's own dollars until those come, and for good if a kill loses them."""
    tally, tokens = known, Tokens.added(count.tokens.values())
    if tokens.total >= known.tokens:
        tally = replace(tally, tokens=tokens.total, cache_read=tokens.cache_read, cursor=count.cursor)
        if not count.records_as_it_goes:
            priced = sum(prices[model].of(each) for model, each in count.tokens.items() if model in prices)
            unpriced = sorted(model for model, each in count.tokens.items() if each.total and model not in prices)
            tally = replace(tally, priced=round(priced, 9), unpriced=tuple(unpriced))
    if (count.recorded or 0) >= (known.recorded or 0):
        tally = replace(tally, cost_cursor=count.cost_cursor, recorded=count.recorded or known.recorded)
    if (tally.recorded or 0) > (known.recorded or 0):
        tally = replace(tally, replaced=tally.replaced + max(0, tally.priced - tally.settled), settled=tally.priced)
    return tally


def _without_cursors(tally: Tally) -> Tally:
    return replace(tally, cursor="", cost_cursor="")


def _summed_up(spending: Spending) -> Spending:
    return replace(spending, tallies=_bounded(spending.tallies, MOST_APART_ON_OTHER_DAYS))


def _bounded(tallies: Mapping[str, Tally], most: int) -> dict[str, Tally]:
    """They are in the order of their last change."""
    sessions = [session for session in tallies if session != THE_REST]
    rest = [tally for session, tally in tallies.items() if session not in sessions[-most:]]
    older = {session: _without_cursors(tallies[session]) for session in sessions[-most:-WITH_CURSORS]}
    newest = {session: tallies[session] for session in sessions[-WITH_CURSORS:]}
    return ({THE_REST: _sum(rest)} if rest else {}) | older | newest


def _sum(tallies: list[Tally]) -> Tally:
    return Tally(
        day=tallies[0].day,
        tokens=sum(each.tokens for each in tallies),
        cursor="",
        priced=round(sum(each.dollars for each in tallies), 9),
        unpriced=unpriced_models(tallies),
    )


def unpriced_models(tallies: Iterable[Tally]) -> tuple[str, ...]:
    return tuple(sorted({model for each in tallies if each.is_cost_unknown for model in each.unpriced}))


def begin_run(case: Case) -> Case:
    """At a start that is admitted. What finishes or retries a run goes on with its figures."""
    if conversation := case.record.conversation:  # after a power cut, this may be the first to know that it is over
        case, _ = _settle(case, conversation.session, through=case.today.name)
    record, run = case.record, case.record.run
    is_retried = case.harness.restart == "on-failure" and record.failures > 0
    goes_on = bool(run.resumes or run.retrying_since) if run else record.owes_resume or is_retried
    return case if goes_on or is_of_its_task(case) else case.change(run_spending=RunSpending())


def is_of_its_task(case: Case) -> bool:
    """Whether its run's figures are those of the task that it is to go on with."""
    task = case.record.work.task
    return task is not None and task.id == case.record.run_spending.task and one_shots.is_for_tasks(case)
