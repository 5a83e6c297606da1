"""The report in words, as the terminal and the daily notification both have it. Each string is one line."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime, timedelta, tzinfo

from ..base.moments import spoken
from ..base.text import gist
from ..base.values import replace
from ..model.readings import SEVEN_DAY, WINDOW_NAMES
from ..model.tasks import Stage, Task, title_of
from . import effort, usage
from .effort import Effort, Period
from .morning import Morning, Night
from .needs import Needs, has_lost_its_place
from .night_commits import is_set_aside
from .reviewing import Reviewed
from .work_done import WorkDone

CELLS = 24
WORKING, SOME_WORK, IDLE, PAUSED, DOWN = "▇▃▁░·"
LEGEND = f"{WORKING} working  {SOME_WORK} a little  {IDLE} idle  {PAUSED} paused  {DOWN} down"
NAME_WIDTH = 24
MOST_NEEDS = 20
MOST_COMMITS = 5
MOST_FAILURES = 3
MOST_WARNINGS = 3
NOTE_LINES = 20
STATES = ("done", "unchanged", "rejected", "failed", "cancelled", "blocked", "running", "queued")


def needs(found: Needs) -> Iterator[str]:
    yield "Needs you now" if found.now else "Nothing needs you now."
    for need in found.now[:MOST_NEEDS]:
        yield f"  {need.harness or 'harnessgen'}: {need.detail}"
        yield f"    {need.hint}"
    if len(found.now) > MOST_NEEDS:
        yield f"  ({len(found.now) - MOST_NEEDS:,} more: `harnessgen report --json`)"
    if found.awaiting:
        yield awaiting_line(found.awaiting)
    if found.advice:
        yield f"  (`harnessgen doctor` has {counted(found.advice, 'other warning')}.)"


def awaiting_line(count: int) -> str:
    if not count:
        return "No task awaits review."
    return f"{counted(count, 'task')} await{'s' if count == 1 else ''} review: `harnessgen review`"


def shared_queues(morning: Morning) -> Iterator[str]:
    return (shared_queue(profile, (each.task for each in own)) for profile, own in morning.shared.items())


def accounts(morning: Morning, zone: tzinfo) -> Iterator[str]:
    return (usage.account_line(use, morning.until, zone) for use in morning.accounts if use.readings)


def since(morning: Morning, zone: tzinfo) -> str:
    return f"Since {spoken(morning.since.replace(second=0), zone)}"


def clock(moment: datetime, morning: Morning, zone: tzinfo) -> str:
    dated = morning.until - morning.since > timedelta(days=6)
    return moment.astimezone(zone).strftime("%Y-%m-%d %H:%M" if dated else "%a %H:%M")


def is_quiet(night: Night) -> bool:
    """Whether nothing came of it and nothing went wrong, though it may have been up."""
    work = night.work
    begun = any(each.task.stage is not Stage.QUEUED for each in work.tasks)
    did = effort.length(work.effort.worked or ()) or work.commits or work.last_message or work.tokens or begun
    return not (did or night.warnings or night.pauses or night.runs or night.notes or night.rulings)


def quiet_line(nights: Sequence[Night]) -> str:
    def one(night: Night) -> str:
        idle, queued = night.work.effort.idle, len(night.work.tasks)
        remarks = [night.state, idle and f"idle {length(idle)}", queued and f"{counted(queued, 'task')} queued"]
        return f"{night.name} ({', '.join(str(remark) for remark in remarks if remark)})"

    return f"Quiet: {', '.join(map(one, nights))}"


def headline(night: Night, morning: Morning, name_width: int) -> str:
    bar = strip(night.work.effort, Period(morning.since, morning.until))
    return "   ".join(filter(None, (night.name.ljust(name_width), bar, _times(night.work.effort), _spent(night.work))))


def name_width(nights: Sequence[Night]) -> int:
    return min(NAME_WIDTH, max((len(night.name) for night in nights), default=0))


def strip(spent: Effort, whole: Period) -> str:
    """The period as a row of cells. Each shows the most that happened in it, so that a short run is not lost."""

    def cell(part: Period) -> str:
        up, paused = effort.length(spent.up, part), effort.length(spent.paused, part)
        worked = up if spent.worked is None else effort.length(spent.worked, part)
        if worked:
            return WORKING if worked >= (part.end - part.start) / 2 else SOME_WORK
        return PAUSED if paused > up else IDLE if up else DOWN

    step = (whole.end - whole.start) / CELLS
    return "".join(cell(Period(whole.start + step * n, whole.start + step * (n + 1))) for n in range(CELLS))


def _times(spent: Effort) -> str:
    times = {"up": effort.length(spent.up)} if spent.worked is None else {"worked": effort.length(spent.worked)}
    times |= {"idle": spent.idle or timedelta(), "paused": effort.length(spent.paused)}
    return ", ".join(f"{what} {length(total)}" for what, total in times.items() if total >= timedelta(seconds=0.5))


def _spent(work: WorkDone) -> str:
    rises = [rise for rise in work.usage if rise.window == SEVEN_DAY] or work.usage
    parts = [f"{WINDOW_NAMES[each.window]} {each.start:.0f}% → {each.end:.0f}%" for each in rises]
    if work.cost_usd:
        parts.append(f"${work.cost_usd:,.2f}" if work.cost_usd >= 0.005 else "under $0.01")
    elif work.tokens:
        parts.append(counted(work.tokens, "token"))
    return ", ".join(parts)


def body(night: Night, morning: Morning, zone: tzinfo) -> Iterator[str]:
    work = night.work
    held = Counter(work.held_by.values())
    where = ", ".join(f"{branch} ({count:,})" for branch, count in held.items()) if len(held) > 1 else work.branch
    yield from filter(None, (_tasks(work), runs(night), _repository(work, where or "HEAD")))
    for commit in reversed(work.commits[-MOST_COMMITS:]):
        yield f"  {commit.id[:7]} {gist(commit.subject, 100)}" + (
            f" ({work.held_by[commit.id]})" if len(held) > 1 else ""
        )
    if len(work.commits) > MOST_COMMITS:
        yield f"  and {len(work.commits) - MOST_COMMITS:,} earlier"
    yield from _set_aside(work)
    if work.last_message:
        yield f'Last said: "{gist(work.last_message, 300)}"'
    for ask in night.rulings:
        yield f"Ask {ask.id}, {clock(ask.asked_at, morning, zone)}: {ask.question}"
        yield f"  {ask.ruling and ask.ruling.text}"


def figures(night: Night, morning: Morning, zone: tzinfo) -> Iterator[str]:
    """`body` and `warnings`, less all that an agent may have written: a branch's name and a journal line too."""
    work = replace(night.work, git_problem=night.work.git_problem and "`harnessgen report` says why")
    yield from filter(None, (_tasks(work), runs(night), _repository(work, "git")))
    if night.rulings:
        yield f"{counted(len(night.rulings), 'ask')} settled automatically"
    if night.warnings:
        last = ", ".join(f"{each.kind} {clock(each.time, morning, zone)}" for each in night.warnings[-MOST_WARNINGS:])
        yield f"{counted(len(night.warnings), 'warning')}, the last: {last}"


def warnings(night: Night, morning: Morning, zone: tzinfo) -> Iterator[str]:
    if (more := len(night.warnings) - MOST_WARNINGS) > 0:
        yield f"({counted(more, 'earlier warning')}: `harnessgen report --verbose`)"
    for line in night.warnings[-MOST_WARNINGS:]:
        yield f"{clock(line.time, morning, zone)}  {line.message}"


def notes(night: Night, morning: Morning, zone: tzinfo) -> Iterator[str]:
    for note in night.notes:
        yield f"Hand-off note, {clock(note.modified, morning, zone)}: {note.path}"
        lines = note.text.expandtabs(4).split("\n")
        yield from (f"  | {text}" for text in lines[:NOTE_LINES])
        if note.cut or len(lines) > NOTE_LINES:
            yield "  (the file has more)"


def shared_queue(profile: str, tasks: Iterable[Task]) -> str:
    return f"The queue of the profile {profile}: {_counts(Counter(task.state for task in tasks), {})}"


def _tasks(work: WorkDone) -> str:
    failed = [each.task for each in work.tasks if outcome(each) == "failed"]
    named = [
        f'"{gist(title_of(each.text), 50)}"' + (f" ({gist(each.check, 40)})" if each.check else "") for each in failed
    ]
    which = ", ".join(named[:MOST_FAILURES]) + (", …" if len(named) > MOST_FAILURES else "")
    return _counts(Counter(map(outcome, work.tasks)), {"failed": which})


def _counts(outcomes: Counter[str], which: Mapping[str, str]) -> str:
    text = ""
    for each in sorted(outcomes, key=lambda each: (STATES.index(each.partition(" ")[0]), each)):
        text += f"{outcomes[each]:,} {each}" if text else f"{counted(outcomes[each], 'task')} {each}"
        text += f": {which[each]}; " if each in which else ", "
    return text.rstrip(",; ")


def outcome(reviewed: Reviewed) -> str:
    """Its state, with whatever keeps a done one from being plainly done."""
    task = reviewed.task
    if task.stage is not Stage.DONE:
        return task.state
    if reviewed.verdict == "rejected":
        return "rejected"
    remarks = [*task.flags, *(["not landed"] if has_lost_its_place(reviewed) else [])]
    return f"done ({', '.join(remarks)})" if remarks else "done"


def _set_aside(work: WorkDone) -> Iterator[str]:
    found = list(filter(is_set_aside, work.tasks))
    for each in found[-MOST_FAILURES:]:
        task, made = each.task, counted(len(each.commits), "commit")
        yield f"not landed: {made} of task {task.id} ({each.verdict or task.state}), on {task.branch}"
    if len(found) > MOST_FAILURES:
        yield f"not landed: the commits of {counted(len(found) - MOST_FAILURES, 'earlier task')}"


def runs(night: Night) -> str:
    outcomes = Counter(line.get("OUTCOME").replace("_", " ") for line in night.runs)
    return "runs: " + ", ".join(f"{count} {outcome}" for outcome, count in outcomes.items()) if outcomes else ""


def _repository(work: WorkDone, label: str) -> str:
    if work.git_problem and not work.commits:
        return f"its commits cannot be read: {work.git_problem}"
    if not (work.commits or work.uncommitted):
        return ""
    made = counted(len(work.commits), "commit") if work.commits else "no commits"
    lines = f", +{work.lines.added:,} -{work.lines.removed:,}" if work.commits and work.lines else ""
    left = f"; {counted(work.uncommitted, 'file')} uncommitted" if work.uncommitted else ""
    return f"{label}: {made}{lines}{left}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def length(span: timedelta) -> str:
    seconds = round(span.total_seconds())
    hours, minutes = divmod(round(seconds / 60), 60)
    return f"{seconds}s" if seconds < 60 else (f"{hours}h" if hours else "") + (f"{minutes}m" if minutes else "")
