"""`harnessgen usage`: where it went, and when it will run out."""

import math
import textwrap
from collections.abc import Iterable, Sequence
from datetime import date

import click

from ..controller.base.moments import rfc3339
from ..controller.base.names import known
from ..controller.base.paths import Paths
from ..controller.base.text import one_line
from ..controller.model.days import Day
from ..controller.model.readings import WINDOW_NAMES, Reading
from ..controller.rules.case import Case
from ..controller.rules.spending import budgets
from ..controller.rules.usage import accounts, week
from ..controller.store.past_days import MOST_DAYS, DayTotal
from ..controller.views import usage as view
from ..controller.views.usage import AccountUse
from .output import cut_to, json_option, paint, print_json, print_table, say, wants_json
from .showing import warned_survey

WIDTH = 80
BAR = 30
NAME_WIDTH = 16
MOST_CELLS = 18  # of a chart by day; with more days, a cell has several
LEVELS, NOTHING, PACE_LINE = "▁▂▃▄▅▆▇█", "·", "│"


@click.command(epilog="Example: harnessgen usage claude-src --days 30")
@click.argument("name", required=False)
@click.option("--days", "count", type=click.IntRange(1, MOST_DAYS), default=14, show_default=True, help="How far back.")
@json_option
def usage(name: str | None, count: int) -> None:
    """Show what was spent, and whether the week will last."""
    paths, rows = Paths.from_environment(), warned_survey().rows
    everyone = [row.case for row in rows.values()]
    chosen = [case for case in everyone if case.agent] if name is None else [rows[known(name, rows)].case]
    used = [use for use in view.of_accounts(everyone) if name is None or name in use.harnesses]
    days = view.last_days(chosen[0], count) if chosen else []
    if wants_json():
        print_json(
            {
                "accounts": [_account_json(paths, use, chosen[0], days) for use in used],
                "harnesses": [_harness_json(paths, case, days) for case in chosen],
            }
        )
    elif not chosen:
        say("No harness runs an agent, so nothing is spent.")
    else:
        for use in used:
            _print_account(paths, use, chosen[0], days)
            say()
        if name is None:
            _print_harnesses(paths, chosen, days)
        else:
            _print_days(paths, chosen[0], days)
        _print_footnotes(paths, chosen, days, is_subscription=any(use.readings for use in used))


def _print_account(paths: Paths, use: AccountUse, case: Case, days: list[Day]) -> None:
    _say_wrapped(f"{use.label} ({', '.join(use.harnesses)})")
    if not use.readings:
        say("  No reading yet. One comes with each answer under a subscription.")
    for reading in use.readings:
        click.echo(f"  {_window(reading, use, case)}")
    if words := "; ".join(view.pace_words(use)):
        _say_wrapped(f"by day  {chart(list(view.rises(paths, use, days).values()))}  {words}", "  ")
    if use.forecast:
        _say_wrapped(week.in_words(use.forecast, case.facts.zone), "  ")


def _window(reading: Reading, use: AccountUse, case: Case) -> str:
    filled = round(BAR * min(100, reading.percent) / 100)
    cells = ["█"] * filled + ["░"] * (BAR - filled)
    if reading.window == week.WINDOW and use.pace_line is not None:
        cells[min(BAR - 1, int(BAR * use.pace_line / 100))] = PACE_LINE
    bar = paint("".join(cells), "cyan" if reading.window in use.past_threshold else "green")
    figure = f"{'≥' if reading.lower_bound else ''}{int(reading.percent)}%"
    reset = f"resets {reading.resets_at.astimezone(case.facts.zone):%a %H:%M}" if reading.resets_at else "reset unknown"
    return f"{WINDOW_NAMES[reading.window]}  {bar} {figure:>5}  {reset}  {accounts.age(reading, case.now)}"


def chart(values: Sequence[float | None]) -> str:
    """A one-line bar chart, scaled to its highest cell. The last cell ends with today."""
    each = math.ceil(len(values) / MOST_CELLS)
    cells = [sum(filter(None, values[max(0, end - each) : end])) for end in range(len(values), 0, -each)][::-1]
    return "".join(LEVELS[math.ceil(cell / max(cells) * len(LEVELS)) - 1] if cell else NOTHING for cell in cells)


def _print_harnesses(paths: Paths, cases: list[Case], days: list[Day]) -> None:
    rows = [["HARNESS", "", f"SINCE {date.fromisoformat(days[0].name):%b %-d}".upper(), "TOTAL", "TODAY"]]
    for case in cases:
        by_day, harness = list(view.totals(paths, case, days).values()), case.harness
        whole, today = _sum(by_day), by_day[-1]
        name = cut_to(one_line(case.name), NAME_WIDTH)
        if case.agent and case.agent.counts_tokens:
            most = view.out_of(harness.daily_tokens, view.short_count)
            counts = view.short_count(whole.tokens), view.short_count(today.tokens) + most
            rows.append([name, "tokens", chart([day.tokens for day in by_day]), *counts])
            name = ""
        most = view.out_of(harness.daily_cost_usd, "${:,.12g}".format)
        amounts = view.dollars(whole), view.dollars(today) + most
        rows.append([name, "dollars", chart([day.dollars for day in by_day]), *amounts])
    print_table(rows)


def _print_days(paths: Paths, case: Case, days: list[Day]) -> None:
    by_day = view.totals(paths, case, days)
    whole = _sum(by_day.values())
    sizes = {name: day.dollars if whole.dollars else day.tokens for name, day in by_day.items()}
    rows = [["DAY", "TOKENS", "DOLLARS", "BY DOLLARS" if whole.dollars else "BY TOKENS"]]
    for name, day in by_day.items():
        bar = "█" * math.ceil(BAR * sizes[name] / max(sizes.values())) if sizes[name] else NOTHING
        rows.append([f"{date.fromisoformat(name):%a} {name}", f"{day.tokens:,}", view.dollars(day), bar])
    print_table([*rows, ["in all", f"{whole.tokens:,}", view.dollars(whole), ""]])
    if today := view.today_words(case):
        say(f"Today: {today}.")


def _print_footnotes(paths: Paths, cases: list[Case], days: list[Day], *, is_subscription: bool) -> None:
    whole = _sum(day for case in cases for day in view.totals(paths, case, days).values())
    if shared := view.shared_words(cases[0]):
        say(f"All harnesses today: {shared}.")
    if whole.is_cost_unknown:
        say('$? and ≥ mark tokens with no known cost; see [budget.prices."MODEL"].')
    if is_subscription and whole.dollars:
        say(view.NOTIONAL)


def _say_wrapped(text: str, indent: str = "") -> None:
    for line in textwrap.wrap(one_line(text), WIDTH, initial_indent=indent, subsequent_indent="  "):
        say(line)


def _sum(totals: Iterable[DayTotal]) -> DayTotal:
    days = list(totals)
    return DayTotal(
        tokens=sum(day.tokens for day in days),
        dollars=sum(day.dollars for day in days),
        is_cost_unknown=any(day.is_cost_unknown for day in days),
    )


def _account_json(paths: Paths, use: AccountUse, case: Case, days: list[Day]) -> dict[str, object]:
    by_day = [{"day": day, "rise": rise} for day, rise in view.rises(paths, use, days).items()]
    return view.account_json(use, case.now, case.facts.zone) | {"days": by_day}


def _harness_json(paths: Paths, case: Case, days: list[Day]) -> dict[str, object]:
    def of(name: str, day: DayTotal) -> dict[str, object]:
        cost = None if day.is_cost_unknown and not day.dollars else round(day.dollars, 6)
        return {"day": name, "tokens": day.tokens, "cost_usd": cost, "cost_complete": not day.is_cost_unknown}

    return {
        "name": case.name,
        "account": case.record.usage.account,
        "day_ends": rfc3339(case.today.ends, case.facts.zone),
        "daily_tokens": case.harness.daily_tokens,
        "dollar_budgets": [
            {"key": key, "usd": most, "spent_usd": round(spent, 6)} for key, most, spent in budgets.dollar_budgets(case)
        ],
        "days": [of(*each) for each in view.totals(paths, case, days).items()],
    }
