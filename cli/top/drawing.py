"""A snapshot as styled text. Every string goes into a Text, which reads no markup."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, timedelta, tzinfo

from rich.cells import cell_len
from rich.text import Text

from ...controller.base.moments import roughly
from ...controller.base.text import gist, one_line
from ...controller.model.config import zone_of
from ...controller.model.notices import Priority
from ...controller.model.readings import SEVEN_DAY, WINDOW_NAMES, Reading
from ...controller.model.tasks import Task
from ...controller.views import needs
from ...controller.views import usage as view
from ...controller.views.rows import Row
from ...controller.views.status import status_of
from ...controller.views.timeline import Line
from ...controller.views.usage import AccountUse
from .. import hours, listing
from .source import Need, Snapshot

COLUMNS = ("NAME", "STATE", "NEXT", "ACTIVITY")
NAME_WIDTH = 24
LEAST_ACTIVITY = 16
DAY_WIDTH = len("Mon ")
DAY_CELLS = 24 * 60 // hours.MINUTES_PER_CELL
WORDY_BAR = 52  # columns, from which there is room for "resets"
NOW_ARROW = "▼"
WITHOUT_DATE_WITHIN = timedelta(days=6)

_NO_WORDS = re.compile(r"[\s\u2500-\u259f]*")  # lines and blocks
_TASK_STYLES = {"running": "green", "queued": "", "done": "green", "failed": "red"}
_LINE_STYLES = {f"{Priority.ERROR:d}": "red", f"{Priority.WARNING:d}": "yellow"}


def line_of(text: str, style: str = "") -> Text:
    return Text(one_line(text), style, no_wrap=True, overflow="ellipsis")


def stacked(lines: Iterable[Text]) -> Text:
    return Text("\n", no_wrap=True, overflow="ellipsis").join(lines)


def heading(snapshot: Snapshot) -> Text:
    """The top line. It counts the states, as the table may have to scroll."""
    counts = Counter(status_of(row.decision).state for row in snapshot.rows.values())
    failed = f"{counts.pop('failed')} failed  " if "failed" in counts else ""
    others = ", ".join(f"{count} {state}" for state, count in counts.most_common())
    time = f"{snapshot.now.astimezone(snapshot.zone):%a %H:%M %Z}"
    brake = "the brake is on  " if snapshot.braked else ""
    awaiting = f"{len(snapshot.awaiting):,} to review  " if snapshot.awaiting else ""
    shared = (f"{len(own):,} queued for {name}  " for name, own in needs.shared_queues(snapshot.waiting).items())
    return Text.assemble(
        *(("harnessgen", "bold"), f"  {time}  ", (brake, "bold yellow"), (failed, "bold red")),
        *((awaiting, "bold cyan"), one_line("".join(shared)), (others, "dim")),
    )


def cells(row: Row, *, narrow: bool) -> tuple[Text, ...]:
    case, status = row.case, status_of(row.decision)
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


def fit_activity(rows: Sequence[tuple[Text, ...]], width: int) -> None:
    """Cuts the last column to the room that is left. The sentence under the table has the whole of it."""
    others = zip(map(Text, COLUMNS[:-1]), *(row[:-1] for row in rows), strict=True)
    room = width - sum(max(cell.cell_len for cell in column) for column in others) - 2 * len(COLUMNS)
    for row in rows:
        row[-1].truncate(max(room, LEAST_ACTIVITY), overflow="ellipsis")


def week(row: Row, width: int) -> Text:
    """Its hours on one line, in as many cells a day as there is room for."""
    case = row.case
    now = case.now.astimezone(zone_of(case.harness, case.facts.zone))
    cells = next((count for count in (24, 16, 12, 8) if 7 * (count + len(" Mo")) - 1 <= width), 6)
    each, days = DAY_CELLS // cells, []
    for weekday, day in enumerate(hours.draw_week(case)[1:]):
        fine = day[DAY_WIDTH : DAY_WIDTH + DAY_CELLS]
        blocks = [_coarse(fine[at : at + each]) for at in range(0, DAY_CELLS, each)]
        if weekday == now.weekday():
            blocks[(now.hour * 60 + now.minute) * cells // (24 * 60)] = NOW_ARROW
        days.append(Text.assemble((day[:2], "bold" if weekday == now.weekday() else ""), "".join(blocks)))
    line = Text(" ", no_wrap=True).join(days)
    line.highlight_regex("[█▒]+", "cyan")
    line.highlight_regex("·+", "dim")
    return line


def _coarse(blocks: str) -> str:
    return blocks[0] if len(set(blocks)) == 1 else "▒" if {"█", "▒"} & set(blocks) else "x"


def week_title(row: Row) -> Text:
    case = row.case
    week, zone = case.harness.operating_hours, zone_of(case.harness, case.facts.zone)
    return line_of(f"{week.expression if week else 'Any hour'}  {NOW_ARROW} now {case.now.astimezone(zone):%H:%M %Z}")


def usage(snapshot: Snapshot, selected: Row | None, width: int, most: int) -> tuple[Text, Text]:
    """A title, the first `most` accounts, and the outlook of the selected harness, whose account comes first."""
    case = selected.case if selected else None
    found = view.of_accounts(row.case for row in snapshot.rows.values())
    own = next((use for use in found if case and case.name in use.harnesses), None)
    shown, more = sorted(found, key=lambda use: use is not own)[:most], len(found) - most
    name_width = min(max((cell_len(use.label) for use in shown), default=0), max(9, width // 6))
    lines = [_account(use, name_width, snapshot, width) for use in shown]
    if outlook := ", ".join(
        filter(None, [*(_outlook(own, snapshot.zone) if own else ()), view.today_words(case) if case else ""])
    ):
        lines.insert(1 if own else 0, line_of(f"{'' if own else 'Today: '}{outlook}", "dim"))
    title = "Usage" + (f" (and {more} more account{'s' if more > 1 else ''})" if more > 0 else "")
    return line_of(title), stacked(lines)


def _outlook(use: AccountUse, zone: tzinfo) -> Iterator[str]:
    if (found := use.forecast) and found.percent < 100:
        yield f"Runs out {_clock(found.runs_out, zone)}" if found.runs_out else f"Ends at {found.at_reset:.0f}%"
    yield from view.pace_words(use)


def _account(use: AccountUse, name_width: int, snapshot: Snapshot, width: int) -> Text:
    name = use.label
    label = line_of(name if cell_len(name) <= name_width else f"…{name[1 - name_width :]}", "bold")
    label.truncate(name_width, pad=True)
    wordy = (width - name_width) // len(WINDOW_NAMES) >= WORDY_BAR
    tails = [_after_bar(each, snapshot, wordy=wordy) for each in use.readings]
    room = width - name_width - sum(len("  5-hour ") + tail.cell_len for tail in tails)
    length = max(4, min(30, room // len(WINDOW_NAMES)))
    bars = [
        _bar(each, each.window in use.past_threshold, length) + tail
        for each, tail in zip(use.readings, tails, strict=True)
    ]
    return Text("  ").join([label, *(bars or [line_of("no reading yet", "dim")])])


def _bar(reading: Reading, past_threshold: bool, length: int) -> Text:
    filled = round(length * min(100, reading.percent) / 100)
    bar = ("█" * filled, "cyan" if past_threshold else "green"), ("░" * (length - filled), "dim")
    return Text.assemble(f"{WINDOW_NAMES.get(reading.window, reading.window)} ", *bar)


def _after_bar(reading: Reading, snapshot: Snapshot, *, wordy: bool) -> Text:
    """The figure, its reset and its age."""
    figure = " " + f"{'≥' if reading.lower_bound else ''}{int(reading.percent)}%".rjust(len("100%"))
    form = "%a %H:%M" if wordy or reading.window == SEVEN_DAY else "%H:%M"
    reset = (
        f" {'resets' if wordy else '→'} {reading.resets_at.astimezone(snapshot.zone):{form}}"
        if reading.resets_at
        else ""
    )
    age = roughly(snapshot.now - reading.observed_at) if reading.observed_at else "?"
    return Text.assemble(figure, (f"{reset}, {age:>3} old" if wordy else f"{reset} {age:>3}", "dim"))


def need_line(need: Need) -> Text:
    who = line_of(f"{need.harness}{need.label}: ", need.style)
    return Text.assemble(who, one_line(need.text), no_wrap=True, overflow="ellipsis")


def screen(text: str, height: int) -> Text:
    """The end of a screen, without the blank lines and the rules that would fill a small panel."""
    lines = [line.rstrip() for line in text.expandtabs(4).split("\n") if not _NO_WORDS.fullmatch(line)]
    return stacked(map(line_of, lines[-height:])) if lines else line_of("It has no screen.", "dim")


def queue(tasks: Sequence[tuple[str, Task]], height: int) -> Text:
    lines = [
        Text.assemble(
            (f"{task.id:>4} ", "dim"),
            (f"{state:7} ", _TASK_STYLES.get(state, "yellow")),
            line_of("" if task.assignee else f"(shared by {task.profile}) ", "dim"),
            one_line(gist(task.text[:3000], 300)),
        )
        for state, task in tasks[:height]
    ]
    if len(tasks) > height > 1:
        lines[-1] = line_of(f"     and {len(tasks) - height + 1:,} more", "dim")
    return stacked(lines or [line_of("It has no tasks.", "dim")])


def inside_title(tasks: int, views: Sequence[str], view: str) -> Text:
    count = f" ({tasks:,})" if tasks else ""
    tabs = (
        Text(each.capitalize() + (count if each == "queue" else ""), "" if each == view else "not bold dim")
        for each in views
    )
    return Text(" · ").join(tabs)


def keys(labels: Sequence[tuple[str, str]], width: int) -> Text:
    """The keys' labels, on one line if they fit, or else on two."""
    each = [Text.assemble((key, "bold yellow"), f" {label}") for key, label in labels]
    half = len(each) if Text("  ").join(each).cell_len <= width else len(each) // 2
    return stacked(Text("  ").join(part) for part in (each[:half], each[half:]) if part)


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
