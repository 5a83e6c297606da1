"""`harnessgen review`, as text."""

import shutil
from collections.abc import Sequence

import click

from ..controller.base.text import gist, one_line
from ..controller.model.tasks import Flag, Stage
from ..controller.views.reviewing import Overview, Reviewed
from ..controller.views.usage import money
from .output import Coloured, cut_to, paint, print_table, say, table_width

COLOURS = {"done": "green", "unchanged": "yellow", "failed": "red"}
DIFF_COLOURS = {"+": "green", "-": "red", "@": "cyan"}
FLAGS = {
    Flag.UNCHECKED: "no check was run",
    Flag.CHECK_CHANGED: "it edited a file that its check names",
    Flag.TESTS_REMOVED: "it removed tests",
    Flag.DENIED: "a tool call was denied",
}
LEAST_TITLE = 30  # columns
MOST_FILES = 200


def print_list(overview: Overview, *, is_all: bool) -> None:
    found = overview.awaiting
    if found:
        _print_table(found)
    else:
        say("Nothing awaits a verdict.")
    for note in overview.notes:
        say(f"\N{BULLET} {note}")
    if found:
        done = [str(each.task.id) for each in found if each.task.stage is Stage.DONE]
        verdict = f"accept {'--all' if is_all else ' '.join(done)}" if done else f"retry {found[0].task.id}"
        say()
        say(f"To see all of one: harnessgen review {found[0].task.id}")
        say(f"To {'take those that are done' if done else 'queue it again'}: harnessgen {verdict}")


def _print_table(found: Sequence[Reviewed]) -> None:
    rows: list[list[str | Coloured]] = [["ID", "HARNESS", "STATE", "CHANGES", "CHECK", "TIME", "COST"]]
    for each in found:
        task = each.task
        state = Coloured(task.state, "yellow" if task.flags and task.stage is Stage.DONE else COLOURS.get(task.state))
        rows.append([str(task.id), task.assignee or "-", state, _changes(each), _check(each), _time(each), _cost(each)])
    width = max(LEAST_TITLE, shutil.get_terminal_size().columns - table_width(rows))
    table: list[list[str | Coloured]] = [[*rows[0], "TASK"]]
    for row, each in zip(rows[1:], found, strict=True):
        task = each.task
        table.append([*row, cut_to(each.title, width)])
        why = task.summary if task.stage is Stage.UNCHANGED and task.summary else task.detail
        flags = ", ".join(flag for flag in task.flags if flag is not Flag.UNCHECKED)  # its column shows that one
        for remark in filter(None, (flags, why, *each.notes)):
            table.append([*("" for _ in row), f"↳ {gist(remark[:1000], max(width - 2, 60))}"])
    print_table(table)


def print_one(found: Reviewed, diff: str, conversation: Sequence[str] | None) -> None:
    task = found.task
    say(f"Task {task.id}: {found.title}")
    facts = {
        "state": f"{task.state}: {gist(task.detail, 1000)}" if task.detail else task.state,
        "verdict": found.verdict or ("awaited" if found.is_awaiting else ""),
        "flags": "; ".join(f"{flag} ({FLAGS.get(flag, flag)})" for flag in task.flags),
        "harness": task.assignee,
        "profile": task.profile,
        "after": ", ".join(map(str, task.after)),
        "branch": task.branch if found.verdict != "accepted" else "",
        "landed": "yes" if found.is_landed else "",
        "folder": task.repository or task.workdir,
        "time": _time(found) if task.spans else "",
        "cost": _cost(found) if task.cost_usd is not None else "",
        "notes": "; ".join(found.notes),
    }
    print_table([[f"  {name}", value] for name, value in facts.items() if value])
    _section("Text", task.text)
    _section("Your note", task.note)
    _section("The agent's last words", task.summary)
    if check := task.checked_with or task.check:
        _section(f"Check: {_check(found)}", f"$ {check}\n{task.check_output}")
    _section("Commits", "\n".join(f"{each.id[:10]} {each.subject}" for each in found.commits))
    files = [f"{'binary' if one.is_binary else f'+{one.added} -{one.removed}':12} {one.path}" for one in found.files]
    more = [f"and {len(files) - MOST_FILES:,} more"] if len(files) > MOST_FILES else []
    _section(f"Changes: {_changes(found)}", "\n".join([*files[:MOST_FILES], *more]))
    if diff:
        click.echo("\n" + "\n".join(paint(line, DIFF_COLOURS.get(line[:1])) for line in diff.split("\n")))
    if conversation is not None:
        click.echo("\n".join(["", paint("Conversation", "cyan"), *(conversation or ["    None is on record."])]))
    if found.is_awaiting:
        first = f"accept {task.id}" if task.stage is Stage.DONE else f"retry {task.id} 'YOUR NOTE'"
        say()
        say(f"Next: harnessgen {first}, or harnessgen reject {task.id}")


def _section(title: str, text: str) -> None:
    if text.strip():
        # Indented, so that a line of an agent's cannot pass for one of ours.
        lines = (f"    {one_line(line.expandtabs(4))}".rstrip() for line in text.strip("\n").split("\n"))
        click.echo("\n".join(["", paint(title, "cyan"), *lines]))


def _changes(found: Reviewed) -> str:
    count, lines = len(found.files), found.lines
    if not count:
        return "?" if found.problem else "-"
    return f"{count:,} file{'s' * (count != 1)} +{lines.added:,} -{lines.removed:,}"


def _check(found: Reviewed) -> str:
    status = found.task.check_status
    if Flag.UNCHECKED in found.task.flags:
        return Flag.UNCHECKED.value
    return "-" if status is None else "failed" if status else "passed"


def _time(found: Reviewed) -> str:
    minutes, seconds = divmod(round(found.seconds), 60)
    return f"{minutes // 60}h{minutes % 60:02}m" if minutes >= 60 else f"{minutes}m" if minutes else f"{seconds}s"


def _cost(found: Reviewed) -> str:
    return "-" if found.task.cost_usd is None else money(found.task.cost_usd)
