"""What agents have reported and recorded, as facts. All of it is read outside the lock."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from ..agents.interface import Observation
from ..agents.registry import AGENTS
from ..agents.shared.activity import GONE
from ..base.paths import Paths
from ..model.config import Harness
from ..model.facts import Facts, RunFacts
from ..model.places import Place
from ..model.readings import Usage
from ..model.records import Conversation, Record, Tally
from ..model.turns import Turn, Unattributed
from ..rules.holding import budgets
from ..rules.life.decide import Plan, decide
from ..rules.usage import pauses
from ..store import reports
from ..systemd.terminal import Terminal
from . import observing

NOT_AN_AGENT: Turn | Unattributed = Unattributed("harnessgen cannot see this program's turns")


def listen_and_decide(
    paths: Paths, facts: Facts, agents: observing.Agents, observations: Mapping[str, Observation], now: datetime
) -> tuple[Facts, Plan]:
    """A first decision shows who is paused, and whether it is worth a process to ask tmux who is attached."""
    facts = listen(paths, facts, agents, now)
    facts = replace(
        facts,
        turns=dict.fromkeys(facts.running, NOT_AN_AGENT)
        | {name: _turn(facts, name, seen) for name, seen in observations.items()},
        waiting=frozenset(name for name, seen in observations.items() if observing.activity_of(seen) == "waiting"),
    )
    plan = decide(facts, now)
    about_to_be_told = {event.harness for event in plan.events if event.kind == "needs-input"}
    attached = frozenset(
        name
        for name in agents.keys() & plan.decisions.keys()
        if (name in about_to_be_told or pauses.turns_on_a_client(plan.decisions[name].case))
        and Terminal(paths, name).has_client()
    )
    # Claude Code's menu at the wall needs nobody: the turn is over, and the pause is the answer.
    at_the_menu = {
        name: replace(turn, activity="idle")
        for name in facts.waiting & plan.decisions.keys()
        if isinstance(turn := facts.turns[name], Turn) and pauses.is_paused_at_the_wall(plan.decisions[name].case)
    }
    if not attached and not at_the_menu:
        return facts, plan
    facts = replace(
        facts, attached=attached, turns={**facts.turns, **at_the_menu}, waiting=facts.waiting - {*at_the_menu}
    )
    return facts, decide(facts, now)


def _turn(facts: Facts, name: str, seen: Observation) -> Turn | Unattributed:
    """A one-shot's turn lasts until it exits. Stopped between its last word and that, it would do its task again."""
    harness, has_begun = facts.applied.find(name), facts.runs.get(name, RunFacts()).conversation is not None
    return Turn(activity="working") if harness and harness.one_shot and (has_begun or seen == GONE) else seen.turn


def listen(paths: Paths, facts: Facts, agents: observing.Agents, now: datetime) -> Facts:
    runs: dict[str, RunFacts] = {}
    accounts: dict[str, Usage] = {}
    for name, (agent, run, adapter) in agents.items():
        if harness := facts.applied.find(name):
            runs[name] = read_run(paths, facts, harness, adapter, run.place, agent.session(run), now)
    for name, record in facts.state.harnesses.items():
        if record.account and record.account not in accounts and (harness := facts.applied.find(name)):
            accounts |= account_usage(harness, record)
    return replace(facts, runs=runs, accounts=accounts)


def read_run(
    paths: Paths, facts: Facts, harness: Harness, adapter: str, place: Place, session: str | None, now: datetime
) -> RunFacts:
    """One run, up or just over. `session` is the one that its process shows, if any."""
    agent, report = AGENTS[adapter], reports.read(paths, harness.name)
    record = facts.state.harnesses.get(harness.name, Record())
    if session is None and report.session and agent.session_status(report.session, place) != "missing":
        session = report.session
    conversation = Conversation(session=session, adapter=adapter, workdir=str(place.workdir)) if session else None
    current = conversation or record.conversation
    if current is None or current.adapter != adapter:
        return RunFacts(report=report)

    # Turning limits off ends a pause, and that resume has to be seen to work like any other.
    usage = agent.session_usage(place, current.session) if harness.limits.mode != "off" or record.resume else Usage()
    tallies = {}
    if harness.daily_tokens is not None:
        # The one before as well, for what it spent between the last look and a /clear.
        for each in {current.session, (record.conversation or current).session}:
            cursor = known.cursor if (known := record.spending.tallies.get(each)) else ""
            if counted := agent.tokens(place, each, budgets.midnight(now, facts.zone), cursor):
                tallies[each] = Tally(day=budgets.day_of(now, facts.zone), tokens=counted[0], cursor=counted[1])
    return RunFacts(conversation=conversation, report=report, session=usage, tallies=tallies)


def account_usage(harness: Harness, record: Record) -> dict[str, Usage]:
    agent = AGENTS.get(harness.adapter)
    if agent is None or record.account is None or harness.limits.mode == "off":
        return {}
    return {record.account: agent.account_usage(last_place(harness, record))}


def last_place(harness: Harness, record: Record) -> Place:
    """Where its last launch kept its records."""
    workdir = Path(record.conversation.workdir) if record.conversation else harness.workdir or Path.home()
    return Place(workdir=workdir, home=Path.home(), env=record.locations)
