"""A harness's newest conversation, whether or not its agent is up."""

from collections.abc import Iterator
from datetime import timedelta
from itertools import islice, takewhile
from pathlib import Path

from ..agents import programs
from ..agents.registry import AGENTS
from ..agents.shared.entries import Entry
from ..base import machine
from ..base.errors import Refusal
from ..base.moments import whole_second
from ..base.paths import Paths
from ..base.values import replace
from ..facts import listening, observing
from ..model.config import Harness
from ..model.facts import Facts
from ..model.program_config import Place
from ..model.records import Record
from ..model.tasks import Task

MOST_OF_A_TASK = 5000  # entries
PROMPT_LEAD = timedelta(seconds=2)


def newest_entries(paths: Paths, facts: Facts, harness: Harness) -> Iterator[Entry]:
    """Its entries, newest first and not yet masked."""
    if harness.adapter not in AGENTS:
        raise Refusal(f"{harness.name} is no agent, so it has no conversation", hint="leave out --conversation")
    # First, as no tick may have seen this launch yet.
    for agent, launch, _ in observing.running_agents(paths, [harness.name], facts).values():
        if session := agent.session(launch):
            return agent.entries(launch.place, session)
    record = facts.state.record(harness.name)
    place, known = place_of(harness, record), record.conversation
    if known and known.adapter in AGENTS:
        return AGENTS[known.adapter].entries(place, known.session)
    agent = AGENTS[harness.adapter]
    for run in filter(None, (record.runs.current, *reversed(record.runs.history))):
        start, end = run.started_at, run.ended_at or machine.now()
        begun = agent.begun_between(place, start, end) if start and not run.session else []
        if session := run.session or next(reversed(begun), None):
            return agent.entries(place, session)
    return iter(())


def entries_of(facts: Facts, task: Task) -> list[Entry]:
    """What was said and run while a task was in hand, oldest first and not yet masked. Only the last so many."""
    harness, start = facts.applied.find(task.assignee), task.started_at
    if not (task.session and start):
        return []
    if harness is None or harness.adapter not in AGENTS:
        problem = f"the agent of task {task.id} has left the config, so its conversation cannot be masked"
        raise Refusal(problem, hint="put it back, or leave out --conversation")
    place = place_of(harness, facts.state.record(harness.name))
    place = replace(place, workdir=Path(task.workdir)) if task.workdir else place
    entries = AGENTS[harness.adapter].entries(place, task.session)
    # Its prompt may show a moment before its first span, and other tasks may share the conversation.
    since = takewhile(lambda entry: entry.at >= start - PROMPT_LEAD, entries)
    found = list(islice((entry for entry in since if not task.ended_at or entry.at <= task.ended_at), MOST_OF_A_TASK))
    found.reverse()
    prompts = (place for place, entry in enumerate(found) if entry.kind == "prompt" and entry.at <= start)
    first = max(prompts, default=None)
    return found[first:] if first is not None else [entry for entry in found if entry.at >= whole_second(start)]


def place_of(harness: Harness, record: Record) -> Place:
    """Where it last ran, with its arguments, which may name the folder of its records."""
    place = replace(listening.last_place(harness, record), args=tuple(programs.expand(harness, harness.args)))
    return place if record.conversation else replace(place, workdir=programs.workdir_of(harness))
