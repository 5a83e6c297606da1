"""A snapshot as styled text. Every string goes into a Text, which reads no markup."""

from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta, tzinfo
from itertools import chain
from pathlib import Path

from rich.text import Text

from ...controller.base.text import one_line
from ...controller.model.config import zone_of
from ...controller.model.events import Priority
from ...controller.model.readings import WINDOW_NAMES, Reading
from ...controller.rules.asks import Ask
from ...controller.rules.usage import accounts, pauses
from ...controller.views.rows import Row
from ...controller.views.status import status_of
from ...controller.views.timeline import Line
from .. import hours, listing
from .source import Snapshot

COLUMNS = ("NAME", "STATE", "NEXT", "ACTIVITY")
NAME_WIDTH = 24
DAY_WIDTH = len("Mon ")
WEEK_WIDTH = DAY_WIDTH + 24 * 60 // hours.MINUTES_PER_CELL + len("24")
NOW_MARK = "▼"
WITHOUT_DATE_WITHIN = timedelta(days=6)

_LINE_STYLES = {f"{Priority.ERROR:d}": "red", f"{Priority.WARNING:d}": "yellow"}


def line_of(text: str, style: str = "") -> Text:
    return Text(one_line(text), style, no_wrap=True, overflow="ellipsis")


def stacked(lines: Iterable[Text]) -> Text:
    return Text("\n", no_wrap=True, overflow="ellipsis").join(lines)


def heading(snapshot: Snapshot) -> Text:
    """It counts the states, as the table may have to scroll."""
    counts = Counter(status_of(row.decision).state for row in snapshot.rows.values())
    failed = f"{counts.pop('failed')} failed  " if "failed" in counts else ""
    others = ", ".join(f"{count} {state}" for state, count in counts.most_common())
    time = f"{snapshot.now.astimezone(snapshot.zone):%a %H:%M %Z}"
    return Text.assemble(("harnessgen", "bold"), f"  {time}  ", (failed, "bold red"), (others, "dim"))


def cells(row: Row, *, narrow: bool) -> tuple[Text, ...]:
    case, status = row.decision.case, status_of(row.decision)
    line = row.line()
    upcoming = line.upcoming
    if narrow and status.next and status.next.at - case.now < WITHOUT_DATE_WITHIN:
        day = status.next.at.astimezone(zone_of(case.harness, case.facts.zone))
        upcoming = upcoming.replace(f" {day:%Y-%m-%d}", "")
    name = line_of(case.name)
    name.truncate(NAME_WIDTH, overflow="ellipsis")
    # Bold, so that a failure stands out with no colour too.
    style = ("bold " if status.state == "failed" else "") + (listing.colour_of(line) or "")
    return name, line_of(status.state, style), line_of(upcoming), line_of(listing.notes(line))


def week(row: Row) -> Text:
    case = row.decision.case
    now = case.now.astimezone(zone_of(case.harness, case.facts.zone))
    ruler, *days = hours.draw_week(case)
    lines = [Text(ruler, "dim")]
    for weekday, day in enumerate(days):
        line = Text(day[: WEEK_WIDTH - len("24")])
        if weekday == now.weekday():
            at = DAY_WIDTH + (now.hour * 60 + now.minute) // hours.MINUTES_PER_CELL
            line = Text.assemble((day[:DAY_WIDTH], "bold"), line[DAY_WIDTH:at], (NOW_MARK, "bold"), line[at + 1 :])
        line.highlight_regex("[█▒]+", "cyan")
        line.highlight_regex("·+", "dim")
        lines.append(line)
    return stacked(lines)


def week_title(row: Row) -> Text:
    case = row.decision.case
    week, zone = case.harness.operating_hours, zone_of(case.harness, case.facts.zone)
    return line_of(f"{week.expression if week else 'Any hour'}  {NOW_MARK} now {case.now.astimezone(zone):%H:%M %Z}")


def usage(snapshot: Snapshot, selected: Row | None, width: int, height: int) -> Text:
    """As many whole accounts as fit, that of the selected harness first."""
    rows = [*filter(None, [selected]), *snapshot.rows.values()]
    cases = [row.decision.case for row in rows if row.decision.case.harness.limits.mode != "off"]
    blocks: dict[str, list[Text]] = {}
    for case in cases:
        if (folder := case.record.account) and folder not in blocks:
            account = pauses.account_of(case)
            past_threshold = {
                reading.window for reading in accounts.past_threshold(account, case.harness.limits, case.now)
            }
            bars = [_bar(each, each.window in past_threshold, snapshot, width) for each in accounts.highest(account)]
            blocks[folder] = [line_of(_from_home(folder), "bold"), *(bars or [line_of("no reading yet", "dim")])]
    shown, notice = list(blocks.values()), list[Text]()
    while len(shown) > 1 and sum(map(len, shown)) + len(notice) > height:
        shown.pop()
        more = len(blocks) - len(shown)
        notice = [line_of(f"and {more} more account{'s' if more > 1 else ''}", "dim")]
    lines = [*chain(*shown), *notice]
    return stacked(lines or [line_of("no account yet" if cases else "limits are off", "dim")])


def _bar(reading: Reading, past_threshold: bool, snapshot: Snapshot, width: int) -> Text:
    label = f"{WINDOW_NAMES.get(reading.window, reading.window)} "
    figure = " " + accounts.brief(reading).removeprefix(label).rjust(len("97.4%"))
    reset = f"  resets {_clock(reading.resets_at, snapshot.zone)}" if reading.resets_at and width >= 44 else ""
    length = max(4, min(30, width - len(label + figure + reset)))
    filled = round(length * min(100, reading.percent) / 100)
    bar = ("█" * filled, "cyan" if past_threshold else "green"), ("░" * (length - filled), "dim")
    return Text.assemble(label, *bar, figure, (reset, "dim"))


def _from_home(folder: str) -> str:
    path = Path(folder)
    return f"~/{path.relative_to(Path.home())}" if path.is_relative_to(Path.home()) else folder


def ask_line(ask: Ask) -> Text:
    kind = " (blocking)" if ask.blocking else " (dialog)" if ask.dialog else ""
    who = line_of(f"{ask.id} {ask.harness}{kind}: ", "bold yellow" if ask.wakes else "bold")
    return Text.assemble(who, one_line(ask.question), no_wrap=True, overflow="ellipsis")


def journal(lines: Sequence[Line], zone: tzinfo) -> Text:
    return stacked(
        Text.assemble(
            (f"{_clock(line.time, zone)} ", "dim"),
            line_of(f"{line.harness or 'harnessgen'}: ", "bold"),
            line_of(line.message, _LINE_STYLES.get(line.fields.get("PRIORITY", ""), "")),
        )
        for line in lines
    )


def _clock(moment: datetime, zone: tzinfo) -> str:
    return f"{moment.astimezone(zone):%a %H:%M}"
