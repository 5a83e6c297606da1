"""What agents have reported and recorded, as facts. All of it is read outside the lock."""

from collections.abc import Callable, Iterable
from datetime import datetime
from functools import partial
from pathlib import Path

from ..agents.programs import workdir_of
from ..agents.registry import AGENTS
from ..agents.shared.usage_files import together
from ..base.paths import Paths
from ..base.values import replace
from ..model.config import Harness, is_capped
from ..model.facts import Facts, LaunchFacts
from ..model.phases import Phase
from ..model.program_config import Place
from ..model.readings import Report, Usage
from ..model.records import Conversation, Record
from ..model.turns import Ending
from ..store import launch_notes, reports
from . import metering, observing
from .masking import fit_to_tell
from .transcripts import awaited, find_delivery, read_transcript


def _read_launch(
    paths: Paths, facts: Facts, harness: Harness, adapter: str, place: Place, session: str | None
) -> LaunchFacts:
    """One launch, up or just over. `session` is the one that its process shows, if any."""
    agent, record = AGENTS[adapter], facts.state.record(harness.name)
    agent.collect(paths, harness.name)
    report = reports.read(paths, harness.name)
    named = agent.conversation_of(report.session, place) if session is None and report.session else None
    if named and agent.session_status(named, place) != "missing":
        session = named
    conversation = Conversation(session=session, adapter=adapter, workdir=str(place.workdir)) if session else None
    task, sought = facts.state.tasks_of(harness.name).in_hand, awaited(facts.state, harness.name)
    if sought and conversation is None:
        conversation, _ = find_delivery(agent, harness, place, record.conversation, sought, task)
    current = conversation or record.conversation
    if current is None or current.adapter != adapter:
        return LaunchFacts(report=report)

    # First: the usage is then no older, and a turn that ended in an error never looks finished.
    transcript = read_transcript(agent, harness, place, current.session, sought=sought, words=task is not None)
    usage = agent.session_usage(place, current.session)
    if usage.failure:
        usage = replace(usage, failure=replace(usage.failure, detail=fit_to_tell(harness, usage.failure.detail)))
    return LaunchFacts(conversation=conversation, report=report, session=usage, transcript=transcript)


def _with_counts(
    paths: Paths,
    facts: Facts,
    harness: Harness,
    adapter: str,
    place: Place,
    launch: LaunchFacts,
    now: datetime,
    *,
    due: bool,
) -> LaunchFacts:
    agent, record = AGENTS[adapter], facts.state.record(harness.name)
    # The one before as well, for what it spent between the last look and a /clear.
    known = [each for each in (record.conversation, launch.conversation) if each and each.adapter == adapter]
    sessions = list(dict.fromkeys(each.session for each in known))
    has_news = due or len(sessions) > 1 or launch.session.last_answer != record.budgets.counted_through
    due = due or len(sessions) > 1 or metering.is_count_due(record, launch.session.last_answer, now)
    due = due or metering.is_due_for_a_task(facts, harness.name, launch.transcript, now)
    if not (due or is_capped(harness, facts.applied.config.budget)):
        return launch
    if harness.one_shot and launch.launched_at and not sessions:
        sessions = agent.begun_between(place, launch.launched_at, now)
        if not sessions and facts.boot != facts.state.boot:
            sessions = _left_by_a_power_cut(facts, agent.recent_sessions(place, launch.launched_at))
    counts = metering.counts(paths, facts, harness, agent, place, sessions, now, has_news=has_news)
    return replace(launch, counts=counts, has_room=metering.has_room(agent, place))


def needs_recount(facts: Facts, harness: Harness) -> bool:
    """Whether its last run is over and judged, but not counted to its end."""
    record, is_down = facts.state.record(harness.name), facts.phase(harness.name) in (Phase.DOWN, Phase.QUEUED)
    is_judged = is_down and record.launch is None
    return harness.adapter in AGENTS and is_judged and record.budgets.spending.uncounted is not None


def recount(paths: Paths, facts: Facts, harness: Harness, now: datetime) -> LaunchFacts:
    place = last_place(harness, facts.state.record(harness.name))
    return _with_counts(paths, facts, harness, harness.adapter, place, LaunchFacts(), now, due=True)


def _left_by_a_power_cut(facts: Facts, recent: list[str]) -> list[str]:
    """The one session that nobody owns, as the cut took the report that named it. Of several, any may be the user's."""
    owned = {each.conversation.session for each in facts.state.harnesses.values() if each.conversation}
    found = [session for session in recent if session not in owned]
    return found if len(found) == 1 else []


def last_place(harness: Harness, record: Record) -> Place:
    """Where its last launch kept its records."""
    workdir = Path(record.conversation.workdir) if record.conversation else workdir_of(harness)
    return Place(workdir=workdir, home=Path.home(), env=record.usage.locations)


def read_live_launch(
    paths: Paths, facts: Facts, harness: Harness, running: observing.RunningAgent, now: datetime, *, closely: bool
) -> LaunchFacts:
    agent, launch, adapter = running
    launch_facts = _read_launch(paths, facts, harness, adapter, launch.place, agent.session(launch))
    report = _with_screen(paths, harness, running, launch_facts)
    launch_facts = replace(launch_facts, launched_at=launch.started_at, report=report)
    return _with_counts(paths, facts, harness, adapter, launch.place, launch_facts, now, due=closely)


def _with_screen(paths: Paths, harness: Harness, running: observing.RunningAgent, launch_facts: LaunchFacts) -> Report:
    """Where the user's settings keep its figures from us, its screen still shows that it pays."""
    report, answered, limits = launch_facts.report, launch_facts.session.last_answer, harness.limits
    is_silent = running.agent.has_hooks and (report.readings_blocked or not report.hooks_fired)
    if not is_silent or running.launch.one_shot or answered is None or limits.mode == "off" or limits.paid_usage:
        return report
    from ..systemd.terminal import Terminal

    shown = running.agent.readings_on(Terminal(paths, harness.name).screen(), answered)
    return replace(report, readings=(*report.readings, *shown))


def may_be_over(facts: Facts, harness: Harness) -> bool:
    """Whether an agent's run has ended, and has yet to be judged."""
    is_over = facts.phase(harness.name) in (Phase.CLEANING_UP, Phase.DOWN, Phase.QUEUED)
    return harness.adapter in AGENTS and is_over and facts.state.record(harness.name).launch is not None


def read_launch_that_is_over(paths: Paths, facts: Facts, harness: Harness, now: datetime) -> LaunchFacts | None:
    """Without its note, which a power cut takes, the run is known only from the state."""
    record = facts.state.record(harness.name)
    note = launch_notes.read(paths, harness.name) if facts.phase(harness.name) is Phase.CLEANING_UP else None
    if note and note.adapter in AGENTS and note.workdir and not note.stood_down:
        adapter, place, launched_at = note.adapter, note.place(), note.started_at
    elif record.launch:
        adapter, place, launched_at = harness.adapter, last_place(harness, record), record.launch.at
    else:
        return None
    launch_facts = _read_launch(paths, facts, harness, adapter, place, None)
    conversation = launch_facts.conversation or record.conversation
    left = AGENTS[adapter].turn_left(place, conversation.session, launched_at) if conversation else None
    launch_facts = replace(launch_facts, launched_at=launched_at, left=left)
    return _with_counts(paths, facts, harness, adapter, place, launch_facts, now, due=True)


def account_reads(facts: Facts, harnesses: Iterable[Harness], *, closely: bool) -> dict[str, Callable[[], Usage]]:
    """One for each account whose usage or sign-in a decision turns on; for a view, one for each."""
    reads: dict[str, dict[Path | None, Callable[[], Usage]]] = {}
    for harness in harnesses:
        record = facts.state.record(harness.name)
        signed_out = record.last_turn is not None and record.last_turn.ending is Ending.SIGNED_OUT
        account, agent = record.usage.account, AGENTS.get(harness.adapter)
        if account and agent and (harness.limits.mode != "off" or signed_out or closely):
            for place in ((own := last_place(harness, record)).unconfined(), own):
                reads.setdefault(account, {}).setdefault(agent.account(place), partial(agent.account_usage, place))
    return {account: partial(_read_together, each.values()) for account, each in reads.items()}


def _read_together(reads: Iterable[Callable[[], Usage]]) -> Usage:
    """A confined agent keeps its records apart from the rest of its account's."""
    return together([read() for read in reads])
