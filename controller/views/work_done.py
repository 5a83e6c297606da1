"""What one harness got done in a period: its time, tasks, commits, last words and what it used."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import NamedTuple

from ..agents import programs
from ..agents.registry import AGENTS
from ..agents.shared.entries import Entry
from ..base.paths import Paths
from ..base.text import masked, plain
from ..base.values import field, frozen, replace
from ..facts import metering
from ..facts.masking import Mask, mask_for
from ..model.days import Day
from ..model.facts import Facts
from ..model.readings import WINDOW_NAMES, is_session_id
from ..model.spending import Tally
from ..model.tasks import Task
from ..rules.case import Case
from ..rules.spending import tallies
from ..rules.usage import accounts
from ..store import figures, known_secrets, worktrees
from ..store.figures import Figure
from . import commits, effort, night_commits, timeline
from .commits import Commit, Lines
from .conversation import place_of
from .effort import Beat, Effort, Period
from .existing_commits import HEAD
from .reviewing import Reviewed
from .rows import Row
from .timeline import Line, Span

LONGEST_WORDS = 4000
END_OF_TIME = datetime.max.replace(tzinfo=UTC)
EARLIER_ENTRIES = 20  # from before the period, for the turn that it begins in


class Rise(NamedTuple):
    window: str
    start: float
    end: float


@frozen(kw_only=True)
class WorkDone:
    """What one harness got done. Every text in it is masked."""

    effort: Effort
    tasks: list[Reviewed] = field(default_factory=list)  # those that ended in the period, and those yet to end
    commits: list[Commit] = field(default_factory=list)  # that still exist; of a task with a branch, once landed
    held_by: dict[str, str] = field(default_factory=dict)  # the branch of each, by its id
    branch: str | None = None  # of the newest, or else the one that is out
    lines: Lines | None = None
    uncommitted: int | None = None
    git_problem: str | None = None  # why the commits are unknown
    last_message: str | None = None
    tokens: int | None = None
    cost_usd: float | None = None
    usage: list[Rise] = field(default_factory=list)


class Reader:
    """Reads what each harness got done. Many may share a workdir, which is read once."""

    def __init__(self, paths: Paths, whole: Period, tasks: Iterable[Reviewed]) -> None:
        self._paths, self._whole = paths, whole
        self._commits, self._uncommitted = night_commits.Reader(whole, tasks), cache(commits.uncommitted)

    def work(self, row: Row, spans: Sequence[Span], lines: Sequence[Line], tasks: Sequence[Reviewed]) -> WorkDone:
        case, since = row.case, self._whole.start
        mask = mask_for(case.harness)
        if case.harness.adapter in AGENTS:
            sessions = _sessions(case, timeline.sessions(lines, since), (each.task for each in tasks))
            work = self._of_an_agent(row, spans, lines, sessions, mask)
        else:
            work = WorkDone(effort=effort.of_a_program(spans, one_shot=case.harness.one_shot or case.harness.fired))
        landing = worktrees.branch_of(case.harness.checkout_name) if case.harness.worktree else ""
        return self._with_git(work, tasks, programs.workdir_of(case.harness), landing, mask)

    def work_of_a_removed(
        self, facts: Facts, name: str, spans: Sequence[Span], lines: Sequence[Line], tasks: Sequence[Reviewed]
    ) -> WorkDone:
        """The config no longer says where it worked, so its tasks and its launches have to."""
        named = [*(each.task.workdir for each in tasks), *(line.get("WORKDIR") for line in lines)]
        folder = next((Path(each) for each in reversed(named) if each), None)
        work = WorkDone(effort=effort.of_a_program(spans, one_shot=False))
        # It may be any other, under an earlier name.
        known = map(known_secrets.of_harness_if_readable, facts.applied.config.harnesses.values())
        secrets = known_secrets.around(folder).union(*known)
        return self._with_git(work, tasks, folder, worktrees.branch_of(name), lambda text: masked(plain(text), secrets))

    def _of_an_agent(
        self, row: Row, spans: Sequence[Span], lines: Sequence[Line], sessions: Iterable[str], mask: Mask
    ) -> WorkDone:
        case, since = row.case, self._whole.start
        agent, place = AGENTS[case.harness.adapter], place_of(case.harness, case.record)
        transcripts, words, tokens, costs = [], [], [], []
        runs = effort.of_a_program(spans, one_shot=True).up if case.harness.one_shot else []
        for session in dict.fromkeys([*sessions, *(each for run in runs for each in agent.begun_between(place, *run))]):
            transcript, said = _read_transcript(agent.entries(place, session), since)
            transcripts.append(transcript)
            words += said
            count = metering.count(self._paths, case.name, agent, place, session, Day("", since, END_OF_TIME), None)
            prices = case.facts.applied.config.budget.prices
            tally = tallies.merged(Tally(day="", tokens=0, cursor=""), count, prices)
            if count.cursor:
                tokens.append(tally.tokens)
            is_known = not tally.is_cost_unknown and (count.recorded is not None or tally.tokens)
            cost = tally.dollars if is_known else None
            # Beside a conversation with no figure, a sum of the others would pass for the whole.
            if cost is not None or (said and transcript[-1].at >= since):
                costs.append(cost)
        spent = effort.of_an_agent(
            spans,
            transcripts,
            self._whole,
            launches=[line.time for line in lines if line.kind == "launch"],
            waits=[line.time for line in lines if line.kind == "needs-input"],
            one_shot=case.harness.one_shot,
            idle_now=row.activity == "idle",
        )
        last = max(words, key=lambda entry: entry.at, default=None)
        return WorkDone(
            effort=spent,
            last_message=mask(last.text).strip()[:LONGEST_WORDS] if last else None,
            tokens=sum(tokens) if tokens else None,
            cost_usd=round(sum(filter(None, costs)), 6) if costs and None not in costs else None,
            usage=self._usage(case),
        )

    def _usage(self, case: Case) -> list[Rise]:
        if not case.record.usage.account:
            return []
        latest = [
            Figure(
                at=min(each.observed_at or case.now, case.now), of=each.window, value=each.percent, until=each.resets_at
            )
            for each in accounts.highest(case.account)
        ]
        return rises([*figures.usage(self._paths, case.record.usage.account), *latest], self._whole.start)

    def _with_git(
        self, work: WorkDone, tasks: Sequence[Reviewed], folder: Path | None, landing: str, mask: Mask
    ) -> WorkDone:
        made = self._commits.made(folder, landing, work.effort.up, tasks, mask)
        uncommitted = self._uncommitted(folder) if folder else None
        branch = made.held[-1].branch if made.held else folder and mask(self._commits.branch_of(folder) or "")
        return replace(
            work,
            tasks=made.tasks,
            commits=[each.commit for each in made.held],
            held_by={each.commit.id: each.branch for each in made.held},
            branch=branch if branch and branch != HEAD else None,
            lines=made.lines,
            uncommitted=uncommitted,
            git_problem=(commits.refusal(folder) if folder and uncommitted is None else None) or made.problem,
        )


def rises(seen: Iterable[Figure], since: datetime) -> list[Rise]:
    """From each window's figure when the period began, or else its first in the period, to its last."""
    found, seen = [], sorted(seen, key=lambda figure: (figure.at, figure.value))
    for window in WINDOW_NAMES:
        live = [each for each in seen if each.of == window and (each.until or each.at) >= since]
        if live:
            first = [live[0], *(each for each in live if each.at <= since)][-1]
            found.append(Rise(window, first.value, live[-1].value))
    return found


def _sessions(case: Case, journalled: set[str], found: Iterable[Task]) -> list[str]:
    record = case.record
    sessions = {*journalled, *record.budgets.spending.tallies, *(run.session for run in record.runs.history)}
    sessions |= {
        record.conversation.session if record.conversation else None,
        *(task.session for task in found),
    }
    return sorted(each for each in sessions if each and is_session_id(each))


def _read_transcript(newest_first: Iterator[Entry], since: datetime) -> tuple[list[Beat], list[Entry]]:
    """Its beats in order, and its last words if they are of the period."""
    beats, said, earlier = [], list[Entry](), 0
    for entry in newest_first:
        beats.append(Beat(entry.at, entry.kind, entry.call))
        if entry.kind == "words" and entry.at >= since and not said:
            said.append(entry)
        if (earlier := earlier + (entry.at < since)) >= EARLIER_ENTRIES:
            break
    return sorted(reversed(beats), key=lambda beat: beat.at), said
