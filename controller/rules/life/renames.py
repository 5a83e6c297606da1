"""A harness that is renamed keeps its record, and never runs beside its old self."""

from collections import defaultdict
from datetime import datetime

from ...base.values import replace
from ...model.config import Harness
from ...model.facts import Applied, Facts, Retired
from ...model.phases import Phase
from ...model.records import Closing, Record
from ...model.tasks import NOT_BEGUN
from ..turns import turns


def succeed(old: Applied, new: Applied, facts: Facts, now: datetime) -> Applied:
    """`new`, with what takes the place of what: the harnesses that are renamed, and those that have yet to go down."""
    before, after = old.config.harnesses, new.config.harnesses
    gone = [harness for name, harness in before.items() if name not in after]
    added = [harness for name, harness in after.items() if name not in before]
    retired = {
        name: entry._replace(
            successors=(*entry.successors, *(each.name for each in added if each.workdir == entry.harness.workdir))
        )
        for name, entry in ({harness.name: Retired(harness, now) for harness in gone} | dict(old.retired)).items()
        if name not in after and facts.phase(name) is not Phase.DOWN
    }
    records = facts.state.harnesses
    unfinished = {name: was for name, was in old.renamed.items() if was in records or was in old.renamed}
    unfinished = {name: was for name, was in unfinished.items() if was not in after}
    # A name that is given back while its unit is still up has never lost its record.
    found = {name: was for name, was in _pairs(gone, added).items() if name not in old.retired}
    return replace(new, retired=retired, renamed=unfinished | found)


def _pairs(gone: list[Harness], added: list[Harness]) -> dict[str, str]:
    """Each new name's old one, where exactly one table went, and exactly one that is the same came."""
    alike: defaultdict[Harness, tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
    for side, harnesses in enumerate((gone, added)):
        for harness in harnesses:
            alike[replace(harness, name="", worktree_name=None)][side].append(harness.name)
    return {new[0]: old[0] for old, new in alike.values() if len(old) == len(new) == 1}


def carry_over(facts: Facts) -> Facts:
    """Moves each renamed record, and its tasks, once the old unit is down. Until then, commands act on a copy."""
    records, tasks, stops = dict(facts.state.harnesses), facts.state.tasks, set(facts.noted_stops)
    queues = facts.state.queues
    for name, was in facts.applied.renamed.items():
        old, copy = records.get(was), records.get(name)
        if old is None:
            continue
        if copy is None or copy.renamed_from != was:
            copy = _copy(old, was)
            # What an earlier bearer of the name had begun goes with its record, and is queued again from its file.
            tasks = tuple(task for task in tasks if task.assignee != name or task.is_over or task.stage in NOT_BEGUN)
        if was in facts.applied.retired or old.renamed_from in records:
            records[name] = copy
            continue
        if was in stops or (old.enabled and not copy.enabled):
            stops = stops - {was} | {name}
        records[name] = _joined(old, copy)
        del records[was]
        tasks = tuple(replace(task, assignee=name) if task.assignee == was else task for task in tasks)
        queues = {name if each == was else each: value for each, value in queues.items() if each != name}
    if records == facts.state.harnesses:
        return facts
    state = replace(facts.state, harnesses=records, tasks=tasks, queues=queues)
    return replace(facts, state=state, noted_stops=frozenset(stops))


def _copy(old: Record, was: str) -> Record:
    copy = turns.without_run(old)
    return replace(copy, renamed_from=was, closing=Closing(), runs=replace(copy.runs, watchers_started=False))


def _joined(old: Record, copy: Record) -> Record:
    """The old record, with what has happened to its copy meanwhile."""
    runs = replace(old.runs, fired_through=copy.runs.fired_through, watchers_started=copy.runs.watchers_started)
    if copy.runs.waiting:
        runs = replace(runs, waiting=(*old.runs.waiting, *copy.runs.waiting), count=copy.runs.count)
    return replace(old, renamed_from=None, manual_hold=copy.manual_hold, closing=copy.closing, runs=runs)
