"""The facts that come from agents' files and processes. Each harness and each account is read apart from the others."""

from collections.abc import Callable, Collection, Mapping
from datetime import datetime, timedelta
from functools import partial
from typing import Any

from ..agents.interface import Observation
from ..agents.shared import records
from ..agents.shared.processes import kernel_now
from ..base.files import are_unchanged, stamps_of
from ..base.paths import Paths
from ..base.values import field, frozen, replace
from ..model.facts import Facts, LaunchFacts
from ..model.readings import Usage
from ..model.records import Need
from ..model.stalls import Progress
from ..model.turns import Turn, Waiting
from ..store import harness_folders
from ..store.faults import Fault
from . import listening, observing, progress_reads
from .isolation import read_apart
from .masking import fit_to_tell
from .observing import activity_of

DIALOGS_COME_WITHIN = timedelta(minutes=1)
SUBJECT = "files of "  # how the subjects of these faults begin
# The end of a turn is written to several files, one after another.
QUIET_FOR = timedelta(seconds=3)
Resting = dict[str, dict[str, str]]  # by harness, the stamps of the files that would end its rest


@frozen()
class AgentFacts:
    facts: Facts
    agents: observing.Agents = field(default_factory=dict)  # those that are running
    observations: dict[str, Observation] = field(default_factory=dict)
    faults: dict[Fault, str] = field(default_factory=dict)  # each with its details
    resting: Resting = field(default_factory=dict)


def read(paths: Paths, facts: Facts, names: Collection[str], now: datetime, *, closely: bool) -> AgentFacts:
    agents, read_at = observing.running_agents(paths, facts.running, facts), kernel_now()
    looks = {f"look {name}": partial(_look, paths, facts, name, each, now, closely) for name, each in agents.items()}
    recounts: dict[str, Callable[[], Any]] = {
        f"recount {each.name}": partial(listening.recount, paths, facts, each, now)
        for each in filter(None, map(facts.applied.find, names))
        if listening.needs_recount(facts, each)
    }
    launches = _launch_reads(paths, facts, names, agents, now, closely=closely)
    values, errors = read_apart(looks | recounts | _account_reads(facts, names, closely=closely) | launches)
    seen = {name: values.get(f"look {name}") or (_unseen(now), None, None) for name in agents}
    facts = replace(
        facts,
        launches=_of_kind("run", values),
        accounts=_of_kind("account", values),
        recounts=_of_kind("recount", values),
        unread=frozenset(name for name in names if {f"run {name}", f"recount {name}"} & errors.keys()),
        turns={**facts.turns, **{name: observation.turn for name, (observation, _, _) in seen.items()}},
        waiting={name: waiting for name, (_, waiting, _) in seen.items() if waiting},
        progress={name: progress for name, (_, _, progress) in seen.items() if progress},
    )
    asked = read_apart({f"clients {name}": ask for name, ask in observing.client_checks(paths, agents).items()})
    facts = replace(facts, attached=frozenset(_of_kind("clients", asked.values)))
    keys = read_apart({f"keys {name}": ask for name, ask in observing.key_checks(paths, facts, agents).items()})
    facts = replace(
        facts, typed_at=_of_kind("keys", keys.values), unreachable=observing.unreachable(paths, facts, agents)
    )
    faults = {_fault(*key.split(" ", 1)): details for key, details in errors.items()}
    observations = {name: observation for name, (observation, _, _) in seen.items()}
    return AgentFacts(facts, agents, observations, faults, {} if errors else resting(observations, read_at))


def collect(paths: Paths, agents: observing.Agents) -> None:
    """For a controller between ticks, so that a reading is acted on at once. A tick reports any fault."""
    waiting = (name for name in agents if harness_folders.to_collect(paths, name))
    read_apart({f"run {name}": partial(agents[name].agent.collect, paths, name) for name in waiting})


def have_records_changed(
    paths: Paths, facts: Facts, names: Collection[str], agents: observing.Agents, at_rest: Resting, now: datetime
) -> bool:
    """Whether `read` would find anything new in these launches, with less work, for a controller between ticks."""
    if not all(map(are_unchanged, at_rest.values())):
        return True
    if facts.attached and not facts.attached <= observing.client_checks(paths, agents).keys():
        return True
    reads = _launch_reads(paths, facts, [name for name in names if name not in at_rest], agents, now, closely=False)
    found, known = _of_kind("run", read_apart(reads).values), facts.launches
    return any(_less_routine(found.get(name)) != _less_routine(known.get(name)) for name in _of_kind("run", reads))


def have_accounts_changed(facts: Facts, names: Collection[str], *, answers_count: bool) -> bool:
    """The same for their accounts. `answers_count`: also if there is only a newer answer."""

    def news(accounts: Mapping[str, Usage]) -> Mapping[str, Usage]:
        return accounts if answers_count else {key: replace(each, last_answer=None) for key, each in accounts.items()}

    found = _of_kind("account", read_apart(_account_reads(facts, names, closely=False)).values)
    return news(found) != news(facts.accounts)


def _less_routine(launch: LaunchFacts | None) -> LaunchFacts | None:
    """Without what each answer in a turn changes, as a tick is due within seconds. Its figures and counts stay."""
    if launch is None or launch.transcript.end != "work":
        return launch
    return replace(
        launch, session=replace(launch.session, last_answer=None), transcript=replace(launch.transcript, at=None)
    )


def _account_reads(facts: Facts, names: Collection[str], *, closely: bool) -> dict[str, Callable[[], Any]]:
    reads = listening.account_reads(facts, filter(None, map(facts.applied.find, names)), closely=closely)
    return {f"account {account}": read for account, read in reads.items()}


def _launch_reads(
    paths: Paths, facts: Facts, names: Collection[str], agents: observing.Agents, now: datetime, *, closely: bool
) -> dict[str, Callable[[], Any]]:
    reads: dict[str, Callable[[], Any]] = {}
    for harness in filter(None, map(facts.applied.find, names)):
        if running := agents.get(harness.name):
            reads[f"run {harness.name}"] = partial(
                listening.read_live_launch, paths, facts, harness, running, now, closely=closely
            )
        elif listening.may_be_over(facts, harness):
            reads[f"run {harness.name}"] = partial(listening.read_launch_that_is_over, paths, facts, harness, now)
    return reads


def _of_kind(kind: str, values: Mapping[str, Any]) -> dict[str, Any]:
    return {key.partition(" ")[2]: value for key, value in values.items() if value and key.startswith(f"{kind} ")}


def _look(
    paths: Paths, facts: Facts, name: str, running: observing.RunningAgent, now: datetime, closely: bool
) -> tuple[Observation, Waiting | None, Progress | None]:
    if closely:
        seen = observing.observe_closely(paths, name, running)
    else:
        seen = observing.observe(paths, name, running, at_screen=_may_show_a_dialog(facts, name, running, now))
    harness = facts.applied.find(name)
    progress = progress_reads.read(paths, harness, running, seen) if harness else None
    if harness is None or activity_of(seen) != "waiting":
        return seen, None, progress
    if prompt := observing.oldest_prompt(paths, name):
        return seen, Waiting(detail=prompt.detail, prompt=prompt), progress
    return seen, Waiting(seen.at_dialog, seen.waiting_for and fit_to_tell(harness, seen.waiting_for)), progress


def _unseen(now: datetime) -> Observation:
    """It may be in a turn, and a fault of ours must not cut one: so it is never quiet, and a close waits it out."""
    return Observation(turn=Turn(activity="unknown", last_active=now))


def _may_show_a_dialog(facts: Facts, name: str, running: observing.RunningAgent, now: datetime) -> bool:
    """Whether to look at its screen: only early in a launch or while a dialog is up, as that takes a process."""
    attention = facts.state.record(name).attention
    is_early = abs(now - running.launch.started_at) < DIALOGS_COME_WITHIN
    return is_early or bool(attention and attention.kind is Need.DIALOG)


def _fault(kind: str, name: str) -> Fault:
    if kind == "account":
        message = f"the files of the account {name} cannot be read, so its usage is unknown"
        return Fault(subject=f"{SUBJECT}{name}", harness=None, message=message)
    message = "its agent's files cannot be read, so a close runs to its cap and its usage is unknown"
    return Fault(subject=f"{SUBJECT}{name}", harness=name, message=message)


def resting(observations: Mapping[str, Observation], read_at: datetime) -> Resting:
    """The agents that are idle, and need no look until one of their files changes.

    Only those whose files were already quiet when the reads began, so that no read can have missed a write.
    """
    found = {}
    for name, seen in observations.items():
        if seen.sources and activity_of(seen) == "idle":
            stamps, written = stamps_of(seen.sources), records.latest(map(records.modified, seen.sources))
            if written and written + QUIET_FOR <= read_at:
                found[name] = stamps
    return found
