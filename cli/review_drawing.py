"""The tasks that await review, as styled text. No string is read as markup, and every control is spelled out."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from datetime import timedelta
from typing import NamedTuple

from rich.cells import cell_len, chop_cells
from rich.text import Text

from ..controller.base.text import one_line
from ..controller.model.tasks import Stage
from ..controller.views.digest import awaiting_line, counted, length
from ..controller.views.needs import has_lost_its_place
from ..controller.views.reviewing import Reviewed
from ..controller.views.usage import money
from .review_text import FLAGS
from .top.drawing import line_of, stacked

LEAST_TITLE = 20
FILE = "bold yellow"  # the style of the line at which a file's diff begins
COLUMNS = ("ID", "HARNESS", "STATE", "TASK", "FLAGS", "DIFF", "CHECK", "TIME", "COST")
DROPPED_FIRST = ("HARNESS", "COST", "TIME", "CHECK", "DIFF", "FLAGS")  # where the title would be too short
_DIFF_STYLES = {"+": "green", "-": "red", "@": "cyan"}


class Line(NamedTuple):
    text: str
    style: str = ""
    is_prose: bool = False  # and so it is folded between words


def heading(entries: Sequence[Reviewed], index: int) -> Text:
    states = Counter(_state(each) for each in entries)
    position = f"  {index + 1} of {len(entries)}  " if entries else ""
    return Text.assemble(
        ("harnessgen review", "bold"), position, (", ".join(f"{n} {state}" for state, n in states.items()), "dim")
    )


def _state(entry: Reviewed) -> str:
    if entry.task.stage is not Stage.DONE:
        return entry.task.state
    return "not landed" if has_lost_its_place(entry) else "flagged" if entry.task.flags else "done"


def _style(entry: Reviewed) -> str:
    return {"done": "green", "failed": "bold red"}.get(_state(entry), "bold yellow")


def table(entries: Sequence[Reviewed], index: int, width: int, height: int) -> Text:
    """At most `height` tasks, around the chosen one."""
    rows = [dict(zip(COLUMNS, COLUMNS, strict=True)), *map(_cells, entries)]
    widths = {name: max(cell_len(row[name]) for row in rows) for name in COLUMNS if any(row[name] for row in rows[1:])}
    if len({each.task.assignee for each in entries}) == 1:
        widths.pop("HARNESS", None)
    gap = 2 if sum(widths.values()) + 2 * len(widths) <= width else 1

    def room() -> int:
        return width - len("> ") - sum(each + gap for name, each in widths.items() if name != "TASK")

    for name in DROPPED_FIRST:
        if room() < min(LEAST_TITLE, widths.get("TASK", 0)):
            widths.pop(name, None)
    widths["TASK"] = max(1, min(room(), widths.get("TASK", 0)))

    def drawn(cells: dict[str, str], styles: dict[str, str]) -> Text:
        parts = {name: Text(cells[name], styles.get(name, "")) for name in widths}
        for name, part in parts.items():
            part.truncate(widths[name], overflow="ellipsis", pad=True)
        return Text(" " * gap).join(parts.values())

    first = max(0, min(index - height // 2, len(entries) - height))
    lines = [Text.assemble("  ", drawn(rows[0], {}), style="dim")] if height > 2 else []
    for at, entry in enumerate(entries[first : first + height], first):
        if at == index:
            lines.append(Text.assemble("> ", drawn(rows[at + 1], {}), style="reverse"))
        else:
            lines.append(Text.assemble("  ", drawn(rows[at + 1], {"STATE": _style(entry), "FLAGS": "yellow"})))
    return stacked(lines)


def _cells(entry: Reviewed) -> dict[str, str]:
    task = entry.task
    flags = sorted(task.flags, key=lambda flag: flag == "unchecked")
    cells = (
        *(str(task.id), task.assignee, task.state + ("!" if _state(entry) != task.state else ""), entry.title),
        "".join(flags[:1]) + (f"+{len(flags) - 1}" if flags[1:] else ""),
        *_figures(entry),
    )
    return dict(zip(COLUMNS, map(one_line, cells), strict=True))


def _figures(entry: Reviewed) -> tuple[str, str, str, str]:
    """Its diffstat, check, time and cost."""
    task, lines = entry.task, entry.lines
    return (
        f"+{lines.added} -{lines.removed}" if entry.files else "?" if entry.problem else "",
        "" if task.check_status is None else "failed" if task.check_status else "passed",
        length(timedelta(seconds=entry.seconds)) if task.spans else "",
        "" if task.cost_usd is None else money(task.cost_usd),
    )


def keys(labels: Sequence[tuple[str, str]], width: int) -> Text:
    """As many of the first as fit. If the way out is not among them, the keys have no words."""
    each = [Text.assemble((key, "bold yellow"), f" {label}") for key, label in labels]
    while len(each) > 1 and Text("  ").join(each).cell_len > width:
        each.pop()
    if "q" in dict(labels[: len(each)]):
        return Text("  ").join(each)
    return line_of("a x r A  q quit", "bold yellow")


def page(entry: Reviewed | None, diff: str | None) -> list[Line]:
    """All of one task. `diff` is None while it is being read."""
    if entry is None:
        return [Line(awaiting_line(0), is_prose=True)]
    task, (diffstat, check, time, cost) = entry.task, _figures(entry)
    changes = f"{counted(len(entry.files), 'file')} {diffstat}" if entry.files else ""
    place = f"on {task.landing}" if entry.is_landed else f"not landed: on {task.branch}" if task.branch else ""
    figures = (task.assignee, changes, check and f"check {check}", time, cost, place if entry.commits else "")
    lines = [
        *_prose(f"Task {task.id}: {task.state}{', with flags' if task.flags else ''}", _style(entry)),
        *_prose("\n".join(f"{flag}: {FLAGS.get(flag, flag)}" for flag in task.flags), "yellow", "  "),
        *_prose("\n".join(entry.notes), "yellow", "  "),
        *_prose(task.detail, indent="  "),
        *_prose("; ".join(filter(None, figures)), "dim", "  "),
    ]
    sections = {
        "Text": task.text,
        "Your note": task.note,
        "Last words": task.summary,
        "Check": "\n".join(filter(None, [task.checked_with and f"$ {task.checked_with}", task.check_output])),
        "Commits": "\n".join(f"{each.id[:7]} {each.subject}" for each in entry.commits),
    }
    # Indented, so that nothing that an agent wrote can pass for a heading or a diff.
    for title, text in sections.items():
        lines += [Line(title, "bold"), *_prose(text, indent="  ")] if text.strip() else []
    if diff is None or not diff.strip():
        return [*lines, Line("Reading the diff…" if diff is None else "It has no diff.", "dim")]
    return [*lines, Line(""), *_diff(diff)]


def _lines(text: str) -> Iterator[str]:
    return (one_line(line.expandtabs(4)) for line in (text.strip("\n").split("\n") if text.strip() else ()))


def _prose(text: str, style: str = "", indent: str = "") -> list[Line]:
    return [Line(indent + line, style, is_prose=True) for line in _lines(text)]


def _diff(diff: str) -> Iterator[Line]:
    in_hunk = False
    for line in _lines(diff):
        begins_a_file = line.startswith("diff ")
        in_hunk = line.startswith("@@") or (in_hunk and not begins_a_file)
        yield Line(line, FILE if begins_a_file else _DIFF_STYLES.get(line[:1], "") if in_hunk else "bold")


def folded(page: Iterable[Line], width: int) -> list[Line]:
    """No line is cut off at the edge, where a change could hide."""
    lines = []
    for line in page:
        if cell_len(line.text) <= width:
            lines.append(line)
        else:
            lines += [line._replace(text=piece) for piece in _pieces(line, width)]
    return lines


def _pieces(line: Line, width: int) -> Iterator[str]:
    indent = "  " if width > 8 else ""
    at, before = 0, ""
    while at < len(line.text):
        room = max(2, width - len(before))
        rest = line.text[at : at + 2 * room]
        piece = rest[:room] if rest.isascii() else chop_cells(rest, room)[0] or rest[0]
        if line.is_prose and len(piece) < len(rest) and (space := piece.rfind(" ")) > room // 2:
            piece = piece[: space + 1]
        yield before + piece
        at, before = at + len(piece), indent
