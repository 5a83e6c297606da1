"""What a harness has spent, by day and in its run. A count may be taken in twice, or late, and adds nothing then."""

from collections.abc import Iterable, Mapping

from ...base.values import replace
from ...model.config import is_capped
from ...model.facts import LaunchFacts
from ...model.phases import Phase
from ...model.records import Record
from ...model.spending import NO_MODEL, Count, Price, RunSpending, Spending, Tally, Tokens
from ..case import Case
from ..tasks import one_shots
from . import task_costs

OTHER_DAYS = 3
# Conversations of one day that are told apart. Older ones are summed, or a job each minute would swell the state.
MOST_APART, MOST_APART_ON_OTHER_DAYS, WITH_CURSORS = 100, 4, 2
THE_REST = ""
# Counts that find new tokens and no new dollars, after which a status line is not late but silent.
SILENT_AFTER = 10


def spending_on(record: Record, day: str) -> Spending:
    return next((each for each in record.budgets.days if each.day == day), Spending(day=day))


def has_a_day(case: Case) -> bool:
    """Whether anything that holds it starts afresh with each day."""
    harness, budget = case.harness, case.facts.applied.config.budget
    return harness.has_budget or harness.limits.paces or (case.agent is not None and is_capped(harness, budget))


def has_a_cap(case: Case) -> bool:
    """In tokens or dollars: its own, that of all harnesses, or that of its task."""
    task = case.tasks.in_hand
    return is_capped(case.harness, case.facts.applied.config.budget) or bool(task and task.max_cost_usd is not None)


def counted_run(case: Case) -> LaunchFacts | None:
    return case.launch_facts or case.facts.recounts.get(case.name)


def review(case: Case) -> Case:
    run, record = counted_run(case), case.record
    counts = run.counts if run else None
    if not (counts or record.budgets.spending.day or has_a_day(case)):
        return case
    today = case.today.name
    if record.budgets.spending.day != today:
        summed_up = replace(case.spending, tallies=_bounded(case.spending.tallies, MOST_APART_ON_OTHER_DAYS))
        case = _with_day(case.change_budgets(spending=spending_on(record, today)), summed_up)
    case = _price_anew(case)
    for count in counts or ():
        case = _take_in(case, count)
    if counts is None or any(count.is_behind for count in counts):
        return case
    if case.phase in (Phase.CLEANING_UP, Phase.DOWN):
        for session in {count.session for count in counts}:
            case, _ = _settle(case, session, through=today)
        case = task_costs.end_launch(case)
    return case.change_budgets(counted_through=case.launch_facts.session.last_answer) if case.launch_facts else case


def _price_anew(case: Case) -> Case:
    """A price that is given later in the day also goes for conversations that nobody counts any more."""
    prices, spending = case.facts.applied.config.budget.prices, case.spending
    for session, tally in spending.tallies.items():
        if given := tally.to_price.keys() & prices.keys():
            dollars = sum(prices[model].of(Tokens(*tally.to_price[model])) for model in given)
            covered = 0 if tally.is_cost_unknown else dollars  # by the agent's own record
            after = replace(
                tally,
                priced=round(tally.priced + dollars, 9),
                replaced=tally.replaced + covered,
                settled=tally.settled + covered,
                unpriced=tuple(model for model in tally.unpriced if model not in given),
                to_price={model: each for model, each in tally.to_price.items() if model not in given},
            )
            if case.record.conversation and case.record.conversation.session == session:
                case = _add_to_run(case, tally, after)
            case = _with_day(case, replace(spending, tallies=case.spending.tallies | {session: after}))
    return case


def _with_day(case: Case, spending: Spending) -> Case:
    today = case.spending.day
    if spending.day == today:
        return case.change_budgets(spending=spending)
    days = {each.day: each for each in (*case.record.budgets.other_days, spending)}
    kept = (each for day, each in days.items() if day != today and (each.runs or each.tallies))
    return case.change_budgets(other_days=tuple(kept)[-OTHER_DAYS:])


def _take_in(case: Case, count: Count) -> Case:
    spending = spending_on(case.record, count.day)
    known = spending.tallies.get(count.session)
    before = known or Tally(day=count.day, tokens=0, cursor="")
    after = merged(before, count, case.facts.applied.config.budget.prices)
    if (after.recorded or 0) > (before.recorded or 0) and count.left_out is None:
        case, carried = _settle(case, count.session, through=count.day, but=count.day)
        after = replace(after, carried=round(after.carried + carried, 9))
    if known and _without_cursors(after) == _without_cursors(known):
        return case
    others = {session: tally for session, tally in spending.tallies.items() if session != count.session}
    spending = replace(spending, tallies=_bounded(others | {count.session: after}, MOST_APART))
    case = task_costs.charge(case, before, after, count)
    return _with_day(_add_to_run(case, before, after), spending)


def _add_to_run(case: Case, before: Tally, after: Tally) -> Case:
    if not case.harness.one_shot:
        return case
    run = case.record.budgets.run_spending
    tokens = run.tokens + (after.tokens - after.cache_read) - (before.tokens - before.cache_read)
    dollars = round(run.dollars + after.dollars - before.dollars, 9)
    return case.change_budgets(run_spending=replace(run, tokens=tokens, dollars=dollars))


def _settle(case: Case, session: str, *, through: str, but: str = "") -> tuple[Case, float]:
    """What was priced on those days stands as it is. Returns how much of it had been waiting for a record."""
    waiting = 0.0
    for spending in case.record.budgets.days:
        tally = spending.tallies.get(session)
        if tally and tally.priced > tally.settled and but != spending.day <= through:
            waiting += tally.priced - tally.settled
            settled = replace(tally, settled=tally.priced)
            case = _with_day(case, replace(spending, tallies=spending.tallies | {session: settled}))
    return case, waiting


def merged(known: Tally, count: Count, prices: Mapping[str, Price]) -> Tally:
    """The user's prices stand in for the agent's own dollars until those come, and for good if a kill loses them."""
    tally = _with_tokens(replace(known, is_behind=count.is_behind), count, prices)
    stands_for_all = count.left_out is None
    if count.is_behind and stands_for_all and not count.records_as_it_goes:
        return tally  # its record would stand for tokens that have yet to be priced
    if count.is_behind or (count.recorded or 0) >= (known.recorded or 0):
        tally = replace(tally, cost_cursor=count.cost_cursor)
    if (count.recorded or 0) > (known.recorded or 0):
        tally = replace(tally, recorded=count.recorded)
        if stands_for_all:
            replaced = tally.replaced + max(0, tally.priced - tally.settled)
            tally = replace(tally, replaced=replaced, settled=tally.priced, unrecorded=0)
    if count.records_as_it_goes:
        if known.is_behind or count.is_behind:
            tally = replace(tally, unrecorded=0)
        tally = replace(tally, unpriced=(NO_MODEL,) if tally.unrecorded >= SILENT_AFTER else (), to_price={})
    return tally


def _with_tokens(known: Tally, count: Count, prices: Mapping[str, Price]) -> Tally:
    tokens = Tokens.added(count.tokens.values())
    if tokens.total < known.tokens:  # it came late, or has had to begin again
        return replace(known, cursor=count.cursor or known.cursor) if count.is_behind else known
    tally = replace(known, tokens=tokens.total, cache_read=tokens.cache_read, cursor=count.cursor)
    if count.left_out is not None:
        return replace(_at_prices(tally, count.left_out, prices), replaced=0.0, unrecorded=int(bool(count.left_out)))
    tally = replace(tally, unrecorded=known.unrecorded + (tokens.total > known.tokens))
    return tally if count.records_as_it_goes else _at_prices(tally, count.tokens, prices)


def _at_prices(tally: Tally, tokens: Mapping[str, Tokens], prices: Mapping[str, Price]) -> Tally:
    priced = sum(prices[model].of(each) for model, each in tokens.items() if model in prices)
    to_price = {model: tuple(each) for model, each in tokens.items() if each.total and model not in prices}
    return replace(tally, priced=round(priced, 9), unpriced=tuple(sorted(to_price)), to_price=to_price)


def _without_cursors(tally: Tally) -> Tally:
    return tally if tally.is_behind else replace(tally, cursor="", cost_cursor="")


def _bounded(tallies: Mapping[str, Tally], most: int) -> dict[str, Tally]:
    """The last `most` to have changed, and one that sums up the rest."""
    sessions = [session for session in tallies if session != THE_REST]
    rest = [tally for session, tally in tallies.items() if session not in sessions[-most:]]
    older = {session: _without_cursors(tallies[session]) for session in sessions[-most:-WITH_CURSORS]}
    newest = {session: tallies[session] for session in sessions[-WITH_CURSORS:]}
    return ({THE_REST: _sum(rest)} if rest else {}) | older | newest


def _sum(tallies: list[Tally]) -> Tally:
    to_price: dict[str, tuple[int, ...]] = {}
    for model, tokens in (each for tally in tallies if tally.is_cost_unknown for each in tally.to_price.items()):
        to_price[model] = tuple(Tokens.added([to_price.get(model, Tokens()), tokens]))
    return Tally(
        day=tallies[0].day,
        tokens=sum(each.tokens for each in tallies),
        cursor="",
        priced=round(sum(each.dollars for each in tallies), 9),
        unpriced=unpriced_models(tallies),
        to_price=to_price,
    )


def unpriced_models(tallies: Iterable[Tally]) -> tuple[str, ...]:
    return tuple(sorted({model for each in tallies if each.is_cost_unknown for model in each.unpriced}))


def begin_launch(case: Case) -> Case:
    """Begins a run's figures, at a start that is admitted. What finishes or retries a run goes on with them."""
    if conversation := case.record.conversation:  # after a power cut, this may be the first to know that it is over
        case, _ = _settle(case, conversation.session, through=case.today.name)
    record, run = case.record, case.run
    is_retried = case.harness.restart == "on-failure" and record.exits.failures > 0
    goes_on = run.has_begun if run else record.owes_resume or is_retried
    return case if goes_on or is_of_its_task(case) else case.change_budgets(run_spending=RunSpending())


def is_of_its_task(case: Case) -> bool:
    """Whether its run's figures are those of the task that it is to go on with."""
    task = case.tasks.in_hand
    return task is not None and task.id == case.record.budgets.run_spending.task and one_shots.is_for_tasks(case)
