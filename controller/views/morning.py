"""What happened while the user was away, and what waits for them."""

from collections import defaultdict
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from ..agents.shared import records
from ..base.errors import Refusal
from ..base.paths import Paths
from ..base.text import masked, plain
from ..base.values import field, frozen
from ..model.asks import Ask
from ..model.facts import Facts
from ..model.notices import Priority
from ..rules.case import Case
from ..store import asks_file, known_secrets
from ..store.handoff import handoff_folder
from ..systemd.journal import LAST_SCREEN
from . import effort, history, needs, reviewing, tasks, timeline, usage
from .needs import Needs
from .reviewing import Reviewed
from .status import status_of
from .surveying import Survey, survey
from .timeline import Line, Span
from .work_done import Reader, WorkDone

MOST_NOTES = 10
MAX_NOTE = 4000  # characters

PAUSE_NOTICES = ("paused", "long-wait", "pause-end", "resumed", "resume-retry", "resume-failed", "resume-cancelled")


class Note(NamedTuple):
    path: Path
    modified: datetime
    text: str
    cut: bool


@frozen(kw_only=True)
class Night:
    """One harness's part of the report."""

    name: str
    state: str
    spans: list[Span]
    lines: list[Line]
    work: WorkDone
    notes: list[Note]
    rulings: list[Ask]  # the automatic ones

    @property
    def closes(self) -> list[Line]:
        return [line for line in self.lines if line.get("CLOSE")]

    @property
    def pauses(self) -> list[Line]:
        return [line for line in self.lines if line.kind in PAUSE_NOTICES]

    @property
    def runs(self) -> list[Line]:
        return [line for line in self.lines if line.kind == "run-end"]

    @property
    def warnings(self) -> list[Line]:
        """Its warnings and errors, less the ends of tasks, which are told with the tasks."""
        return [each for each in filter(_is_trouble, self.lines) if each.kind == "run-end" or not each.get("OUTCOME")]

    @property
    def troubles(self) -> list[Line]:
        """The warnings and errors that are none of the above."""
        return [
            line
            for line in self.lines
            if _is_trouble(line) and not (line.get("CLOSE") or line.get("OUTCOME") or line.kind in PAUSE_NOTICES)
        ]


@frozen(kw_only=True)
class Morning:
    since: datetime
    until: datetime
    needs: Needs
    nights: list[Night]
    general: list[Line]  # about no one harness
    accounts: list[usage.AccountUse]  # as they stand now
    gaps: list[str]  # what the report could not see
    shared: dict[str, list[Reviewed]] = field(default_factory=dict)  # the tasks that no agent has taken, by profile


def look_back(paths: Paths, since: datetime, now: datetime, *, only: str | None = None) -> Morning:
    """Gathers the report. With `only`, it has that harness or none."""
    seen = survey(paths)
    lines, gaps = _read_journal(since, seen)
    try:
        asks = asks_file.read(paths).book.asks
    except Refusal:
        asks = ()  # it is among the findings
    rulings = [ask for ask in asks if ask.ruling and ask.ruling.automatic and ask.ruling.at >= since]

    told = _tasks(paths, seen.facts, since, only)
    by_assignee, shared = defaultdict[str, list[Reviewed]](list), defaultdict[str, list[Reviewed]](list)
    for each in told:
        (by_assignee[each.task.assignee] if each.task.assignee else shared[each.task.profile]).append(each)

    # A harness that has left the config since still had its night.
    names = dict.fromkeys([*seen.rows, *(line.harness for line in lines if line.harness and line.time >= since)])
    names |= dict.fromkeys([*(ask.harness for ask in rulings), *by_assignee])
    by_harness: defaultdict[str, list[Line]] = defaultdict(list)
    for line in lines:
        for name in names if line.kind == timeline.BOOT_ENDED else filter(None, [line.harness]):
            by_harness[name].append(line)

    reader = Reader(paths, effort.Period(since, now), told)
    nights = [
        _night(paths, seen, reader, name, by_harness[name], by_assignee[name], rulings, since, now)
        for name in names
        if only in (None, name)
    ]
    return Morning(
        since=since,
        until=now,
        needs=needs.find(paths, seen, [each.task for each in told if not each.task.is_over], only=only),
        nights=nights,
        general=[
            line
            for line in lines
            if line.harness is None
            and line.time >= since
            and (_is_trouble(line) or line.kind in (timeline.BOOT_ENDED, "brake-off"))
        ],
        accounts=[use for use in usage.of_accounts(seen.cases) if only in (None, *use.harnesses)],
        gaps=gaps,
        shared=dict(shared),
    )


def _tasks(paths: Paths, facts: Facts, since: datetime, only: str | None) -> list[Reviewed]:
    """Those that ended in the period and those yet to end, whoever holds them."""
    # In this order, a task that ends meanwhile is found.
    waiting, ended = tasks.all_open(paths, facts), reviewing.history(paths, facts)
    found = {task.id: task for task in (*waiting, *(task for task in ended if (task.ended_at or since) >= since))}
    chosen = (task for _, task in sorted(found.items()) if only is None or tasks.concerns(facts, task, [only]))
    return reviewing.of(paths, facts, chosen)


def _read_journal(since: datetime, seen: Survey) -> tuple[list[Line], list[str]]:
    try:
        lines, cut = history.since(since, seen.rows)
    except Refusal as refusal:
        return [], [f"there are no timelines: {refusal}"]
    return lines, ([f"only the newest {history.MOST_LINES:,} lines of the journal were read"] if cut else [])


def _night(
    paths: Paths,
    seen: Survey,
    reader: Reader,
    name: str,
    lines: list[Line],
    own: list[Reviewed],
    rulings: list[Ask],
    since: datetime,
    now: datetime,
) -> Night:
    row = seen.rows.get(name)
    case, state = (row.case, status_of(row.decision).state) if row else (None, "removed")
    spans = timeline.spans(lines, since, now, fired=bool(case and case.harness.fired))
    was_paused = state == "paused" or any(span.state == "paused" for span in spans)
    return Night(
        name=name,
        state=state,
        spans=spans,
        lines=[line for line in lines if line.time >= since and line.harness],
        work=reader.work(row, spans, lines, own)
        if row
        else reader.work_of_a_removed(seen.facts, name, spans, lines, own),
        notes=_notes(paths, case, None if was_paused else since) if case else [],
        rulings=[ask for ask in rulings if ask.harness == name],
    )


def _is_trouble(line: Line) -> bool:
    levels = (f"{Priority.ERROR:d}", f"{Priority.WARNING:d}")
    return line.fields.get("PRIORITY") in levels and line.kind not in ("ask", LAST_SCREEN)


def _notes(paths: Paths, case: Case, since: datetime | None) -> list[Note]:
    # A link could name any file of the user's.
    files = [file for file in records.search(handoff_folder(paths, case.name), "[!.]*") if not file.is_symlink()]
    dated = [(file, at) for file in files if file.is_file() and (at := records.modified(file)) and at >= (since or at)]
    try:
        secrets = known_secrets.of_harness(case.harness)
    except Refusal:
        return [Note(file, at, "", cut=True) for file, at in dated[:MOST_NOTES]]
    notes = []
    for file, at in dated[:MOST_NOTES]:
        text = masked(plain(records.head(file).decode(errors="replace")), secrets).strip()
        notes.append(Note(file, at, text[:MAX_NOTE], cut=len(text) > MAX_NOTE))
    return notes
